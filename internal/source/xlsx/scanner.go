package xlsx

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/pool"
)

const (
	window = 128 << 10
	// maxText bounds a tag, a run of text and a row. Excel's cells hold 32,767 characters.
	maxText       = 16 << 20
	maxAttributes = 256
)

// scanner walks the elements of a part, by their names without prefixes. After an error it finds no more.
type scanner struct {
	part *part
	text io.Reader
	err  error
	// buffer[at:] has not been scanned, and so many bytes came before the buffer.
	buffer []byte
	at     int
	passed int64
	ended  bool

	// These describe the last start tag, until the next call. An empty element is yet to be left.
	name       []byte
	attributes []attribute
	empty      bool
}

// attribute holds offsets of the buffer.
type attribute struct{ name, nameEnd, value, valueEnd int32 }

// scan opens a part, and enters its root element.
func (a *archive) scan(key string) (*scanner, error) {
	p, err := a.open(key)
	if err != nil {
		return nil, err
	}
	text := bufio.NewReaderSize(p, 16)
	s := &scanner{part: p, text: text, buffer: pool.Get(window)[:0]}
	if mark, err := text.Peek(2); err != nil {
		s.fail("is empty, or fails its checksum")
	} else if string(mark) == "\xff\xfe" || string(mark) == "\xfe\xff" {
		s.text = transform.NewReader(text, unicode.BOMOverride(transform.Nop))
	}
	if !s.child() {
		s.fail("is not XML")
		s.close()
		return nil, s.err
	}
	return s, nil
}

func (s *scanner) close() {
	_ = s.part.raw.Close()
	pool.Put(s.buffer)
	s.buffer = nil
}

// finish reads what is left of the part, for its checksum.
func (s *scanner) finish() error {
	if s.err == nil && !s.ended {
		_, s.err = io.Copy(io.Discard, s.text)
		s.ended = true
	}
	return s.err
}

func (s *scanner) fail(what string) { s.stop(s.part.damaged(what)) }

func (s *scanner) stop(err error) {
	s.err, s.at, s.empty = cmp.Or(s.err, err), len(s.buffer), false
}

func (s *scanner) tooLong() {
	s.stop(fault.Inputf("%s has a row or a text of more than %d MiB, which is past the limit; save it as CSV", s.part.archive.file.Name, maxText>>20))
}

// more adds to what has not been scanned. It fails at the end of the part, as an element is still open.
func (s *scanner) more() bool {
	had := len(s.buffer) - s.at
	switch {
	case s.err != nil:
	case s.ended:
		s.fail("is cut short")
	case had > maxText:
		s.tooLong()
	default:
		copy(s.buffer, s.buffer[s.at:])
		s.buffer, s.at, s.passed = pool.Resize(s.buffer[:had], max(window, 2*had)), 0, s.passed+int64(s.at)
		var err error
		for had < len(s.buffer) && err == nil {
			var n int
			n, err = s.text.Read(s.buffer[had:])
			had += n
		}
		if s.buffer, s.ended = s.buffer[:had], err == io.EOF; err != nil && !s.ended { //nolint:errorlint // only a bare io.EOF is the end
			s.stop(err)
		}
	}
	return s.err == nil
}

// find returns how far ahead some text is, or -1.
func (s *scanner) find(text string) int {
	for {
		if n := bytes.Index(s.buffer[s.at:], []byte(text)); n >= 0 {
			return n
		} else if !s.more() {
			return -1
		}
	}
}

// child enters the next child of the current element, or else leaves the element and returns false.
func (s *scanner) child() bool { return s.next(nil) }

// skip leaves the current element.
func (s *scanner) skip() {
	for depth := 1; depth > 0 && s.err == nil; depth-- {
		if s.child() {
			depth += 2
		}
	}
}

// appendText appends the text of the current element, and leaves it.
func (s *scanner) appendText(dst []byte) []byte {
	if s.next(&dst) {
		s.fail("has an element inside a value")
	}
	return dst
}

// next is child, and appends the text on the way, if asked.
func (s *scanner) next(text *[]byte) bool {
	if s.empty {
		s.empty = false
		return false
	}
	for s.at+1 < len(s.buffer) || s.more() {
		b, at := s.buffer, s.at
		switch {
		case at+1 >= len(b):
		case b[at] != '<':
			n := bytes.IndexByte(b[at:], '<')
			if n < 0 {
				s.more()
				continue
			}
			if s.at += n; text != nil {
				*text = s.unescape(*text, b[at:at+n], true)
			}
		case b[at+1] == '/':
			for at += 2; at < len(b); at++ {
				if b[at] == '>' {
					s.at = at + 1
					return false
				}
			}
			s.more()
		case b[at+1] == '!' || b[at+1] == '?':
			s.special(text)
		case s.startTag():
			return true
		default:
			s.more()
		}
	}
	return false
}

// special passes a comment, an instruction or a CDATA section. A DOCTYPE is not allowed in a workbook.
func (s *scanner) special(text *[]byte) {
	s.find(">")
	for _, marks := range [][2]string{{"<![CDATA[", "]]>"}, {"<!--", "-->"}, {"<?", "?>"}} {
		if !bytes.HasPrefix(s.buffer[s.at:], []byte(marks[0])) {
			continue
		}
		s.at += len(marks[0])
		if n := s.find(marks[1]); n >= 0 {
			inside := s.buffer[s.at : s.at+n]
			if s.at += n + len(marks[1]); text != nil && marks[1] == "]]>" {
				*text = s.unescape(*text, inside, false)
			}
		}
		return
	}
	s.fail("has a DOCTYPE")
}

// startTag scans a start tag, unless the buffer ends inside it.
func (s *scanner) startTag() bool {
	b, at := s.buffer, s.at+1
	name := at
	for ; at < len(b) && b[at] > ' ' && b[at] != '>' && b[at] != '/'; at++ {
		if b[at] == ':' {
			name = at + 1
		}
	}
	s.name, s.attributes = b[name:at], s.attributes[:0]
	for ; at < len(b); at++ {
		if c := b[at]; c == '>' {
			s.at, s.empty = at+1, b[at-1] == '/'
			return true
		} else if c <= ' ' || c == '/' {
			continue
		}
		a := attribute{name: int32(at)}
		for at < len(b) && b[at] != '=' && b[at] > ' ' {
			at++
		}
		for a.nameEnd = int32(at); at < len(b) && (b[at] == '=' || b[at] <= ' '); {
			at++
		}
		if at == len(b) {
			break
		}
		quote := b[at]
		if quote != '"' && quote != '\'' || len(s.attributes) == maxAttributes {
			s.fail("is not XML")
			break
		}
		at++
		for a.value = int32(at); at < len(b) && b[at] != quote; {
			at++
		}
		a.valueEnd = int32(at)
		s.attributes = append(s.attributes, a)
	}
	return false
}

// attribute returns the value of an attribute of the last start tag, by its name without a prefix.
func (s *scanner) attribute(name string) string {
	for _, a := range s.attributes {
		prefix, found := bytes.CutSuffix(s.buffer[a.name:a.nameEnd], []byte(name))
		if found && (len(prefix) == 0 || prefix[len(prefix)-1] == ':' && string(prefix) != "xmlns:") {
			return string(unescapeCodes(s.unescape(nil, s.buffer[a.value:a.valueEnd], true), 0))
		}
	}
	return ""
}

var entities = map[string]rune{"amp": '&', "lt": '<', "gt": '>', "quot": '"', "apos": '\''}

// unescape appends text with its line ends as XML reads them, and its references replaced if it can have any.
func (s *scanner) unescape(dst, text []byte, references bool) []byte {
	if len(dst) > maxText {
		s.tooLong()
		return dst
	}
	for {
		n, all := 0, byte(0)
		for ; n < len(text) && text[n] != '\r' && (text[n] != '&' || !references); n++ {
			all |= text[n]
		}
		if all >= utf8.RuneSelf && !utf8.Valid(text[:n]) {
			s.fail("is not UTF-8")
		}
		if dst, text = append(dst, text[:n]...), text[n:]; len(text) == 0 {
			return dst
		} else if text[0] == '\r' {
			dst, text = append(dst, '\n'), bytes.TrimPrefix(text[1:], []byte("\n"))
			continue
		}
		name, rest, closed := bytes.Cut(text[1:], []byte(";"))
		c, known := entities[string(name)]
		if digits, numeric := bytes.CutPrefix(name, []byte("#")); numeric {
			base := 10
			if hex, ok := bytes.CutPrefix(digits, []byte("x")); ok {
				digits, base = hex, 16
			}
			code, err := strconv.ParseUint(string(digits), base, 31)
			c, known = rune(code), err == nil && utf8.ValidRune(rune(code))
		}
		if !closed || !known {
			s.fail("has an & that stands for no character")
			return dst
		}
		dst, text = utf8.AppendRune(dst, c), rest
	}
}

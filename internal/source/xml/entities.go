package xml

import (
	"bytes"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/source/document"
)

// decoder holds the text that is not as it was written.
type decoder struct {
	decoded []byte
	// entities holds the document's own. None is ever fetched.
	entities map[string]string
	// expanded counts the bytes and the uses of those, and nesting how many are being expanded.
	expanded int64
	nesting  int
}

// where is a sort of text.
type where int

const (
	inText where = iota
	inAttribute
	inCDATA
)

// A document's entities may expand to freeExpansion bytes, and to expansionRatio times its size more.
const freeExpansion, expansionRatio, maxNesting = 1 << 20, 10, 16

// decode appends the meaning of some text, which is at an index, to decoded.
func (s *scanner) decode(text []byte, in where, at int) error {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\r' && i+1 < len(text) && text[i+1] == '\n':
		case in == inAttribute && (c == '\r' || c == '\n' || c == '\t'):
			s.decoded = append(s.decoded, ' ')
		case c == '\r':
			s.decoded = append(s.decoded, '\n')
		case c == 0:
			return s.bad(at+i, "has a NUL byte")
		case in == inCDATA || c != '&' && c != '<':
			s.decoded = append(s.decoded, c)
		case c == '<':
			return s.bad(at+i, "has a < in an attribute or in an entity")
		default:
			length := bytes.IndexByte(text[i:], ';')
			if length < 2 {
				return s.bad(at+i, "has an & that should be written &amp;")
			} else if err := s.reference(text[i+1:i+length], in, at+i); err != nil {
				return err
			}
			i += length
		}
	}
	return nil
}

var predefined = map[string]byte{"lt": '<', "gt": '>', "amp": '&', "apos": '\'', "quot": '"'}

func (s *scanner) reference(name []byte, in where, at int) error {
	if c, ok := predefined[string(name)]; ok {
		s.decoded = append(s.decoded, c)
		return nil
	} else if digits, ok := bytes.CutPrefix(name, []byte("#")); ok {
		base := 10
		if digits, ok = bytes.CutPrefix(digits, []byte("x")); ok {
			base = 16
		}
		r, err := strconv.ParseUint(string(digits), base, 31)
		if err != nil || !utf8.ValidRune(rune(r)) {
			return s.bad(at, "has a reference to no character")
		}
		s.decoded = utf8.AppendRune(s.decoded, rune(r))
		return nil
	}
	value, declared := s.entities[string(name)]
	if !declared {
		return s.bad(at, "has an & that should be written &amp;, or an entity that the file itself does not define: external ones are never fetched")
	}
	s.expanded += int64(len(value)) + 1
	if s.expanded > freeExpansion+expansionRatio*(s.base+int64(at)) || s.nesting == maxNesting || len(s.decoded) > document.MaxRecord {
		return s.bad(at, "has entities that expand too far")
	}
	s.nesting++
	// Whatever is wrong inside an entity is placed at its use.
	err := s.decode([]byte(value), in, 0)
	s.nesting--
	if bad, ok := err.(*syntaxError); ok { //nolint:errorlint // never wrapped
		bad.at = at
	}
	return err
}

var entityPattern = regexp.MustCompile(`^<!ENTITY\s+([^\s%]+)\s+(?:"([^"]*)"|'([^']*)')`)

// doctype reads a document type declaration, of which only the internal entities count.
func (s *scanner) doctype(i int) (_ int, err error) {
	for open := 0; err == nil; {
		switch c := s.data[i]; {
		case i >= s.end:
			return 0, errShort
		case s.has(i, "<!--"), s.has(i, "<?"):
			i, err = s.aside(i)
		case c == '"' || c == '\'':
			i, err = s.past(i+1, string(c))
		case c == '<':
			if match := entityPattern.FindSubmatch(s.data[i:s.end]); match != nil && len(s.entities) < document.MaxColumns {
				if _, again := s.entities[string(match[1])]; !again {
					s.entities[string(match[1])] = string(match[2]) + string(match[3])
				}
			}
			open, i = open+1, i+1
		case c == '>' && open == 1:
			return i + 1, nil
		case c == '>':
			open, i = open-1, i+1
		default:
			i++
		}
	}
	return 0, err
}

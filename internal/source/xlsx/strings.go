package xlsx

import (
	"bytes"
	"sort"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/fault"
)

// maxShared bounds a workbook's shared strings, at four bytes more than its text for each.
const maxShared = 384 << 20

// sharedStrings is the table that text cells point into. It is read only as far as they point, so a header costs little.
type sharedStrings struct {
	// scanner is nil once the table has been read to its end.
	scanner *scanner
	// Each string lies whole in one block. Those of block i start with string number firsts[i].
	blocks [][]byte
	firsts []int
	// ends holds the end of each string within its block.
	ends []uint32
	size int
	text []byte
}

// get returns a string by its number.
func (t *sharedStrings) get(n int) (_ []byte, found bool, _ error) {
	for n < 0 || n >= len(t.ends) {
		if n < 0 || t.scanner == nil {
			return nil, false, nil
		} else if err := t.readOne(); err != nil {
			return nil, false, err
		}
	}
	block := len(t.firsts) - 1
	if t.firsts[block] > n {
		block = sort.SearchInts(t.firsts, n+1) - 1
	}
	start := uint32(0)
	if n > t.firsts[block] {
		start = t.ends[n-1]
	}
	return t.blocks[block][start:t.ends[n]], true, nil
}

func (t *sharedStrings) readOne() error {
	s := t.scanner
	if !s.child() {
		return t.finish()
	} else if string(s.name) != "si" {
		s.skip()
		return s.err
	}
	t.text = s.appendString(t.text[:0], true)
	if t.size += len(t.text) + 4; t.size > maxShared {
		return fault.Inputf("%s has more than %d MiB of distinct text, which is past the limit; save it as CSV", s.part.archive.file.Name, maxShared>>20)
	}
	last := len(t.blocks) - 1
	if last < 0 || len(t.text) > cap(t.blocks[last])-len(t.blocks[last]) {
		t.blocks = append(t.blocks, make([]byte, 0, max(len(t.text), min(4096+t.size, 4<<20))))
		t.firsts, last = append(t.firsts, len(t.ends)), last+1
	}
	t.blocks[last] = append(t.blocks[last], t.text...)
	t.ends = append(t.ends, uint32(len(t.blocks[last])))
	return s.err
}

// finish checks the table against its checksum. No more strings can be read after it.
func (t *sharedStrings) finish() (err error) {
	if t.scanner != nil {
		err = t.scanner.finish()
		t.close()
	}
	return err
}

func (t *sharedStrings) close() {
	if t.scanner != nil {
		t.scanner.close()
	}
	t.scanner = nil
}

// appendString appends the text of the current string and of its runs, without the phonetic ones, and leaves it.
func (s *scanner) appendString(dst []byte, hasRuns bool) []byte {
	for s.child() {
		switch {
		case string(s.name) == "t":
			dst = unescapeCodes(s.appendText(dst), len(dst))
		case string(s.name) == "r" && hasRuns:
			dst = s.appendString(dst, false)
		default:
			s.skip()
		}
	}
	return dst
}

const codeLength = len("_x000D_")

// codeAt returns the UTF-16 unit that text starts by spelling, as in _x000D_, or -1.
func codeAt(text []byte) rune {
	if len(text) < codeLength || text[0] != '_' || text[1] != 'x' || text[codeLength-1] != '_' {
		return -1
	}
	code, err := strconv.ParseUint(string(text[2:codeLength-1]), 16, 16)
	if err != nil {
		return -1
	}
	return rune(code)
}

// unescapeCodes replaces such codes from an offset on, in place. Half of a surrogate pair stays as it is spelt.
func unescapeCodes(text []byte, from int) []byte {
	first := bytes.IndexByte(text[from:], '_')
	if first < 0 {
		return text
	}
	done, rest := text[:from+first], text[from+first:]
	for len(rest) > 0 {
		c, length := codeAt(rest), codeLength
		if utf16.IsSurrogate(c) {
			if c, length = utf16.DecodeRune(c, codeAt(rest[codeLength:])), 2*codeLength; c == utf8.RuneError {
				c = -1
			}
		}
		if c < 0 {
			done, rest = append(done, rest[0]), rest[1:]
		} else {
			done, rest = utf8.AppendRune(done, c), rest[length:]
		}
	}
	return done
}

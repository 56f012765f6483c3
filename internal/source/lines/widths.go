package lines

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/fault"
)

// widths cuts lines into cells of so many characters, without the spaces around them. A line may stop short, as editors
// strip trailing blanks.
type widths struct {
	characters []int
	bounds     []int
	tooLong    string
}

func newWidths(items []string) (_ cutter, names []string, _ error) {
	w, total := &widths{bounds: make([]int, 2*len(items))}, 0
	for _, item := range items {
		colon := strings.LastIndexByte(item, ':')
		n, err := strconv.Atoi(strings.TrimSpace(item[colon+1:]))
		if err != nil || n < 1 || n > maxLine {
			return nil, nil, fault.Inputf("the width %q is not usable; write name:characters, as in amount:12, or bare characters", item)
		} else if colon >= 0 {
			names = append(names, strings.TrimSpace(item[:colon]))
		}
		w.characters, total = append(w.characters, n), total+n
	}
	if names != nil && len(names) != len(items) {
		return nil, nil, fault.Inputf("widths names only some columns; name all, or none to take the names from a header")
	}
	w.tooLong = fmt.Sprintf("has text past character %d, where the last column ends", total)
	return w, names, nil
}

func (w *widths) cut(line []byte) (bounds []int, why string) {
	at, ascii := 0, isASCII(line)
	for i, n := range w.characters {
		end := min(at+n, len(line))
		if !ascii {
			for end = at; n > 0 && end < len(line); n-- {
				for end++; end < len(line) && !utf8.RuneStart(line[end]); {
					end++
				}
			}
		}
		w.bounds[2*i], w.bounds[2*i+1] = trim(line, at, end)
		at = end
	}
	if start, end := trim(line, at, len(line)); start < end {
		return nil, w.tooLong
	}
	return w.bounds, ""
}

const eachByte = 0x0101010101010101

func isASCII(line []byte) bool {
	all := uint64(0)
	for ; len(line) >= 8; line = line[8:] {
		all |= binary.LittleEndian.Uint64(line)
	}
	for _, c := range line {
		all |= uint64(c)
	}
	return all&(utf8.RuneSelf*eachByte) == 0
}

// trim narrows line[start:end] past its spaces, eight bytes at a time where the line has them.
func trim(line []byte, start, end int) (_, _ int) {
	for n := 8; n == 8 && start < end && end >= 8; end -= n {
		n = bits.LeadingZeros64(binary.LittleEndian.Uint64(line[end-8:])^' '*eachByte) / 8
	}
	for end > start && line[end-1] == ' ' {
		end--
	}
	if end <= start {
		return start, start
	}
	for n := 8; n == 8 && start+8 <= len(line); start += n {
		n = bits.TrailingZeros64(binary.LittleEndian.Uint64(line[start:])^' '*eachByte) / 8
	}
	for line[start] == ' ' {
		start++
	}
	return start, end
}

package xlsx

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"
)

// maxColumns is Excel's own limit.
const maxColumns = 16384

// row is a row that is not empty.
type row struct {
	number int64
	// cells lists those that are not empty, from left to right. Their text lies end to end in data.
	cells []cell
	data  []byte
	// fault says why the row cannot be compared.
	fault string
}

type cell struct {
	column, start, end int
	boolean, number    bool
}

func (r *row) text(c cell) []byte { return r.data[c.start:c.end] }

// sheet streams the rows of a sheet, without its footer.
type sheet struct {
	book *workbook
	*scanner
	// number is that of the last row that was scanned.
	number int64
	done   bool
	footer int
	// held is a queue of the rows that may turn out to be the footer, and given is the last that did not.
	held  []*row
	given *row
	value []byte
}

func (w *workbook) openSheet(t tab, footer int) (*sheet, error) {
	s, err := w.scan(t.part)
	if err != nil {
		return nil, err
	}
	for s.child() {
		if string(s.name) == "sheetData" {
			return &sheet{book: w, scanner: s, footer: footer}, nil
		}
		s.skip()
	}
	s.fail("has no cells")
	s.close()
	return nil, s.err
}

// nextRow returns a row that is valid until the next call, or nil once the whole sheet is known to be sound.
func (s *sheet) nextRow() (*row, error) {
	for ; len(s.held) <= s.footer; s.given = nil {
		r := s.given
		if r == nil {
			r = &row{}
		}
		if found, err := s.readRow(r); err != nil {
			return nil, err
		} else if !found {
			return nil, s.book.strings.finish()
		} else if s.footer == 0 {
			s.given = r
			return r, nil
		}
		s.held = append(s.held, r)
	}
	s.given, s.held = s.held[0], s.held[1:]
	return s.given, nil
}

// readRow reads the next row that is not empty, if there is one.
func (s *sheet) readRow(r *row) (found bool, err error) {
	r.cells, r.data, r.fault = r.cells[:0], r.data[:0], ""
	for !s.done && len(r.cells) == 0 && r.fault == "" {
		if s.done = !s.child(); s.done {
			return false, s.finish()
		} else if string(s.name) != "row" {
			s.unknown()
			continue
		}
		r.number = s.number + 1
		for _, a := range s.attributes {
			if a.nameEnd-a.name == 1 && s.buffer[a.name] == 'r' {
				r.number = int64(natural(s.buffer[a.value:a.valueEnd]))
			}
		}
		if r.number <= s.number {
			s.fail(fmt.Sprintf("has its rows out of order after row %d", s.number))
		}
		s.number = r.number
		for column := -1; s.child(); {
			if string(s.name) == "c" {
				column = s.readCell(r, column)
			} else {
				s.unknown()
			}
		}
	}
	return !s.done, s.err
}

// unknown passes an element among the rows or cells. Any but an extension might hold some.
func (s *sheet) unknown() {
	if string(s.name) != "extLst" {
		s.fail(fmt.Sprintf("has an unknown element after the start of row %d", s.number))
	}
	s.skip()
}

// natural returns the number that some digits spell, or -1.
func natural(text []byte) (n int) {
	for _, c := range text {
		if n = n*10 + int(c-'0'); c-'0' > 9 {
			return -1
		}
	}
	if len(text) == 0 || len(text) > 9 {
		return -1
	}
	return n
}

// columnOf returns the column of a reference such as AB12, counted from 0, or -1.
func columnOf(reference []byte) (column int) {
	for i := 0; i < len(reference) && reference[i] >= 'A' && column <= maxColumns; i++ {
		column = column*26 + int(reference[i]&^0x20-'A') + 1
	}
	return column - 1
}

func columnName(column int) string {
	if column < 26 {
		return string(rune('A' + column))
	}
	return columnName(column/26-1) + columnName(column%26)
}

// The types of cells go by their first letter, but for this one, a formula's text.
const formulaText = 'f'

// readCell adds the current cell to a row, given the column of the last, and returns its own.
func (s *sheet) readCell(r *row, last int) int {
	c, kind, style := cell{column: last + 1, start: len(r.data)}, byte('n'), 0
	for _, a := range s.attributes {
		switch value := s.buffer[a.value:a.valueEnd]; {
		case a.nameEnd-a.name != 1 || len(value) == 0:
		case s.buffer[a.name] == 'r':
			c.column = columnOf(value)
		case s.buffer[a.name] == 's':
			style = natural(value)
		case s.buffer[a.name] == 't' && string(value) == "str":
			kind = formulaText
		case s.buffer[a.name] == 't':
			kind = value[0]
		}
	}
	if c.column <= last || c.column >= maxColumns {
		s.fail(fmt.Sprintf("has its cells out of order in row %d", r.number))
		return last
	}
	formula, saved, inline := false, false, false
	for s.value = s.value[:0]; s.child(); {
		switch string(s.name) {
		case "v":
			s.value, saved = s.appendText(s.value), true
		case "is":
			r.data, inline = s.appendString(r.data, true), true
		default:
			formula = formula || string(s.name) == "f"
			s.skip()
		}
	}
	switch {
	case inline && (kind == 'i' || len(r.data) > c.start):
	// A writer that cannot calculate saves no value, or a 0 that it asks Excel to replace.
	case formula && (!saved || len(s.value) == 0 && kind != formulaText || s.book.uncalculated && string(s.value) == "0" && kind == 'n'):
		r.blame(c, "a formula with no saved value", "; open the workbook in Excel and save it")
	case len(s.value) > 0:
		c.boolean, c.number = kind == 'b', kind == 'n'
		if !s.appendValue(r, kind, style) {
			r.data = append(r.data, s.value...)
			r.blame(c, "a value that does not fit its type", "")
		}
	}
	if c.end = len(r.data); c.end > maxText {
		s.tooLong()
	} else if c.end > c.start {
		r.cells = append(r.cells, c)
	}
	return c.column
}

func (r *row) blame(c cell, what, advice string) {
	r.fault = cmp.Or(r.fault, "has "+what+" in column "+columnName(c.column)+advice)
}

// appendValue spells the cell's value, if it is one of its type.
func (s *sheet) appendValue(r *row, kind byte, style int) bool {
	as, value := asNumber, s.value
	if uint(style) < uint(len(s.book.styles)) {
		as = s.book.styles[style]
	}
	switch {
	case kind == formulaText || kind == 'i' || kind == 'e':
		r.data = unescapeCodes(append(r.data, value...), len(r.data))
		return true
	case kind == 'n' && as == asNumber && isPlain(value):
		r.data = append(r.data, value...)
		return true
	}
	switch value = bytes.TrimSpace(value); kind {
	case 's':
		text, found, err := s.book.strings.get(natural(value))
		if r.data = append(r.data, text...); err != nil {
			s.stop(err)
		} else if !found {
			s.fail(fmt.Sprintf("points to a missing text in row %d", r.number))
		}
	case 'b':
		truth, err := strconv.ParseBool(string(value))
		if err != nil {
			return false
		} else if truth {
			r.data = append(r.data, "TRUE"...)
		} else {
			r.data = append(r.data, "FALSE"...)
		}
	case 'd':
		r.data = appendISO(r.data, value, as)
	case 'n':
		f, err := strconv.ParseFloat(string(value), 64)
		if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return false
		}
		r.data = appendSerial(r.data, f, as, s.book.from1904)
	default:
		return false
	}
	return true
}

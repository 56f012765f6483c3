package csv

import (
	"math/bits"

	"github.com/tieout/tieout/internal/table"
)

const blockSize = 64

// masks marks some of a block's bytes, one bit each.
type masks struct{ delimiter, newline, quote, high uint64 }

func classifyPortably(dst []masks, text []byte, delimiter, newline byte) {
	for b := range dst {
		var m masks
		for i, c := range text[b*blockSize:][:blockSize] {
			m.delimiter |= bit(c == delimiter) << i
			m.newline |= bit(c == newline) << i
			m.quote |= bit(c == '"') << i
			m.high |= uint64(c>>7) << i
		}
		dst[b] = m
	}
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// index finds the fields of text that starts at the start of a row, 64 bytes at a time.
//
// A quote opens a field only at its start; anywhere else in a bare field it is an ordinary byte.
type index struct {
	// starts holds 0, then the offset after each delimiter and each line end that is not inside quotes.
	starts []uint32
	// rows holds 0, then the index in starts of the offset after each row.
	rows []uint32
	// doubled holds the offset of the second of each pair of quotes that stands for one.
	doubled []uint32
	// trailing holds the offset of each byte that follows a closing quote and should not.
	trailing []uint32
	// quotes and high say whether the text has any quotes, or any bytes outside ASCII.
	quotes, high bool

	masks []masks
}

// build indexes text, which must have a block of room past its end.
func (x *index) build(text []byte, delimiter, newline byte) {
	padded := text[:(len(text)+blockSize-1)&^(blockSize-1)]
	x.masks = table.Sized(x.masks, len(padded)/blockSize)
	classify(x.masks, padded, delimiter, newline)
	if extra := len(padded) - len(text); extra > 0 {
		m, keep := &x.masks[len(x.masks)-1], ^uint64(0)>>extra
		*m = masks{m.delimiter & keep, m.newline & keep, m.quote & keep, m.high & keep}
	}
	x.doubled, x.trailing = x.doubled[:0], x.trailing[:0]

	// These carry over from the block before: all ones inside quotes; and one after a separator, or a closing quote.
	inside, separated, closed := uint64(0), uint64(1), uint64(0)
	var quotes, high uint64
	fields := 1
	for b := range x.masks {
		m := &x.masks[b]
		quotes, high = quotes|m.quote, high|m.high
		m.delimiter |= m.newline
		if m.quote|inside|closed != 0 {
			inside, closed = x.applyQuotes(text, b*blockSize, m, inside, separated, closed)
		}
		separated = m.delimiter >> 63
		fields += bits.OnesCount64(m.delimiter)
	}
	x.quotes, x.high = quotes != 0, high != 0
	x.starts, x.rows = table.Sized(x.starts, fields+blockSize), table.Sized(x.rows, fields+blockSize)
	x.starts[0], x.rows[0] = 0, 0
	rows := flatten(x.starts, x.rows, x.masks)
	x.starts, x.rows = x.starts[:fields], x.rows[:rows]
}

// applyQuotes takes the separators that are inside quotes out of a block's masks, and returns what carries over.
func (x *index) applyQuotes(text []byte, base int, m *masks, inside, separated, closed uint64) (_, _ uint64) {
	var within, closers uint64
	for {
		within = m.quote
		for shift := 1; shift < blockSize; shift *= 2 {
			within ^= within << shift
		}
		within ^= inside
		closers = m.quote &^ within
		stray := m.quote & within &^ ((m.delimiter|closers)<<1 | separated | closed)
		if stray == 0 {
			break
		}
		m.quote ^= stray & -stray
	}
	m.delimiter, m.newline = m.delimiter&^within, m.newline&^within
	for after := (closers<<1 | closed) &^ m.delimiter; after != 0; after &= after - 1 {
		switch at := base + bits.TrailingZeros64(after); {
		case m.quote&after&-after != 0:
			x.doubled = append(x.doubled, uint32(at))
		case at < len(text) && (text[at] != '\r' || at+1 < len(text) && text[at+1] != '\n'):
			x.trailing = append(x.trailing, uint32(at))
		}
	}
	return uint64(int64(within) >> 63), closers >> 63
}

// flattenPortably fills starts and rows from index 1 on, given masks whose delimiters include their newlines.
// It returns the length of rows.
func flattenPortably(starts, rows []uint32, blocks []masks) int {
	field, row := 1, 1
	for b, m := range blocks {
		for rest := m.delimiter; rest != 0; rest &= rest - 1 {
			at := bits.TrailingZeros64(rest)
			starts[field], rows[row] = uint32(b*blockSize+at+1), uint32(field)
			field, row = field+1, row+int(m.newline>>at&1)
		}
	}
	return row
}

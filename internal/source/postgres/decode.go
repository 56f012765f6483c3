package postgres

import (
	"encoding/binary"
	"math"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/table"
)

// PostgreSQL counts from the year 2000.
const (
	epochDays   = 10957
	epochMicros = epochDays * 86400 * 1_000_000
)

// decoder gathers one column of a batch.
type decoder struct {
	name    string
	wire    wire
	hasNull bool
	words   []uint64
	nulls   []bool
	// text holds numerics, which are the only values that are not left in the stream's buffer.
	text []byte
}

func newDecoder(name string, w wire, rows int) decoder {
	return decoder{name: name, wire: w, words: make([]uint64, rows), nulls: make([]bool, rows)}
}

func (d *decoder) reset() {
	if d.hasNull {
		clear(d.nulls)
	}
	d.hasNull, d.text = false, d.text[:0]
}

func (d *decoder) vector(buffer []byte, rows int) table.Vector {
	v := table.Vector{Words: d.words[:rows]}
	if d.hasNull {
		v.Nulls = d.nulls[:rows]
	}
	switch d.wire {
	case wireBytes, wireJSONB, wireUUID:
		v.Data = buffer
	case wireNumeric:
		v.Data = d.text
	}
	return v
}

// decodeRow parses the row that runs from at to the end of the buffer.
func decodeRow(decoders []decoder, buffer []byte, at, row int) error {
	be := binary.BigEndian
	if at+2 > len(buffer) || int(be.Uint16(buffer[at:])) != len(decoders) {
		return errProtocol
	}
	at += 2
	for i := range decoders {
		d := &decoders[i]
		if at+4 > len(buffer) {
			return errProtocol
		}
		size := int(int32(be.Uint32(buffer[at:])))
		if at += 4; size < 0 {
			d.words[row], d.nulls[row], d.hasNull = 0, true, true
			continue
		}
		if at+size > len(buffer) {
			return errProtocol
		}
		value := buffer[at : at+size]
		var word uint64
		switch w := d.wire; {
		case w == wireBytes, w == wireUUID && size == 16:
			word = table.Span(at, size)
		case w == wireInt8 && size == 8:
			word = be.Uint64(value)
		case w == wireInt4 && size == 4:
			word = uint64(int32(be.Uint32(value)))
		case w == wireTimestamp && size == 8:
			micros := int64(be.Uint64(value))
			switch {
			case micros == math.MinInt64:
				micros = -table.Infinity
			case micros < table.Infinity-epochMicros:
				micros += epochMicros
			case micros != math.MaxInt64:
				return fault.Inputf("the column %q holds a time after the year 294246, which cannot be compared; mend it, or leave the column out with --ignore", d.name)
			}
			word = uint64(micros)
		case w == wireNumeric && size >= 8 && size == 8+2*int(be.Uint16(value)):
			start := len(d.text)
			d.text = appendNumeric(d.text, value)
			word = table.Span(start, len(d.text)-start)
		case w == wireBool && size == 1:
			word = uint64(value[0] & 1)
		case w == wireDate && size == 4:
			word = uint64(days(int32(be.Uint32(value))))
		case w == wireInt2 && size == 2:
			word = uint64(int16(be.Uint16(value)))
		case w == wireFloat4 && size == 4:
			word = math.Float64bits(float64(math.Float32frombits(be.Uint32(value))))
		case w == wireJSONB && size > 0 && value[0] == 1:
			word = table.Span(at+1, size-1)
		default:
			return errProtocol
		}
		d.words[row] = word
		at += size
	}
	if at != len(buffer) {
		return errProtocol
	}
	return nil
}

func days(since2000 int32) int64 {
	switch since2000 {
	case math.MaxInt32:
		return table.Infinity
	case math.MinInt32:
		return -table.Infinity
	}
	return int64(since2000) + epochDays
}

// appendNumeric spells a numeric as the server would. After four words of header come its digits, in base 10,000.
// The first counts 10,000^weight, and those that are left out at either end are 0.
func appendNumeric(dst, value []byte) []byte {
	be := binary.BigEndian
	weight, scale, digits := int(int16(be.Uint16(value[2:]))), int(be.Uint16(value[6:])), value[8:]
	switch be.Uint16(value[4:]) {
	case 0x4000:
		dst = append(dst, '-')
	case 0xc000:
		return append(dst, "NaN"...)
	case 0xd000:
		return append(dst, "Infinity"...)
	case 0xf000:
		return append(dst, "-Infinity"...)
	}
	digit := func(i int) uint32 {
		if i < 0 || 2*i >= len(digits) {
			return 0
		}
		return uint32(be.Uint16(digits[2*i:]))
	}

	if weight < 0 {
		dst = append(dst, '0')
	} else {
		first, zeros := digit(0), 0
		for limit := uint32(1000); limit > 1 && first < limit; limit /= 10 {
			zeros++
		}
		dst = be.AppendUint32(dst, fourDigits(first)<<(8*zeros))
		dst = dst[:len(dst)-zeros]
		for i := 1; i <= weight; i++ {
			dst = be.AppendUint32(dst, fourDigits(digit(i)))
		}
	}
	if scale == 0 {
		return dst
	}
	dst = append(dst, '.')
	end := len(dst) + scale
	for i := weight + 1; len(dst) < end; i++ {
		dst = be.AppendUint32(dst, fourDigits(digit(i)))
	}
	return dst[:end]
}

// fourDigits returns the four characters of a number below 10,000, the first in the highest byte.
func fourDigits(n uint32) uint32 {
	return 0x30303030 | n/1000<<24 | n/100%10<<16 | n/10%10<<8 | n%10
}

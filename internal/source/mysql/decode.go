package mysql

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/tieout/tieout/internal/table"
)

// errOddValue is a value that the survey did not find.
var errOddValue = errors.New("a zero date, or a flag that is neither 0 nor 1, was written since the run began")

// decoder gathers one column of a batch.
type decoder struct {
	code byte
	// size is that of a value whose size is fixed. A signed one is extended by shifting it left and right by spare bits.
	size, spare int
	// flag says that a value must be 0 or 1.
	flag    bool
	hasNull bool
	words   []uint64
	nulls   []bool
	// The last date's bytes and its days since 1970, as neighbours tend to share it.
	date uint32
	days int64
}

var sizes = map[byte]int{typeTiny: 1, typeShort: 2, typeYear: 2, typeMedium: 4, typeLong: 4, typeFloat: 4, typeLongLong: 8, typeDouble: 8}

func newDecoders(columns []definition, rows int) []decoder {
	decoders := make([]decoder, len(columns))
	for i, c := range columns {
		decoders[i] = decoder{code: c.code, size: sizes[c.code], words: make([]uint64, rows), nulls: make([]bool, rows)}
		if c.flags&flagUnsigned == 0 {
			decoders[i].spare = 64 - 8*sizes[c.code]
		}
	}
	return decoders
}

func (d *decoder) reset() {
	if d.hasNull {
		clear(d.nulls)
	}
	d.hasNull = false
}

func (d *decoder) vector(buffer []byte, rows int) table.Vector {
	v := table.Vector{Words: d.words[:rows]}
	if d.hasNull {
		v.Nulls = d.nulls[:rows]
	}
	if !(definition{code: d.code}).model().Kind.InWord() {
		v.Data = buffer
	}
	return v
}

// decodeRow parses the row that runs from at to the end of the buffer. It starts with a bit for each NULL, after two
// that are unused.
func decodeRow(decoders []decoder, buffer []byte, at, row int) error {
	le := binary.LittleEndian
	nulls := at
	if at += (len(decoders) + 9) / 8; at > len(buffer) {
		return errProtocol
	}
	for i := range decoders {
		d := &decoders[i]
		if buffer[nulls+(i+2)>>3]>>((i+2)&7)&1 != 0 {
			d.words[row], d.nulls[row], d.hasNull = 0, true, true
			continue
		}
		size := d.size
		if size == 0 && at < len(buffer) && buffer[at] < 0xfb {
			size, at = int(buffer[at]), at+1
		} else if size == 0 {
			c := cursor{rest: buffer[at:]}
			if size = int(c.number()); c.short || size < 0 {
				return errProtocol
			}
			at = len(buffer) - len(c.rest)
		}
		if size > len(buffer)-at {
			return errProtocol
		}
		value, word := buffer[at:at+size], table.Span(at, size)
		switch d.code {
		case typeLongLong, typeDouble:
			word = le.Uint64(value)
		case typeLong, typeMedium:
			word = uint64(int64(le.Uint32(value)) << d.spare >> d.spare)
		case typeShort, typeYear:
			word = uint64(int64(le.Uint16(value)) << d.spare >> d.spare)
		case typeTiny:
			if word = uint64(int64(value[0]) << d.spare >> d.spare); d.flag && word > 1 {
				return errOddValue
			}
		case typeFloat:
			word = math.Float64bits(float64(math.Float32frombits(le.Uint32(value))))
		case typeDecimal:
			// ZEROFILL pads the digits.
			for skip := 1; skip < size && value[skip-1] == '0' && value[skip] != '.'; skip++ {
				word = table.Span(at+skip, size-skip)
			}
		case typeDate, typeDateTime, typeTimestamp:
			if size < 4 || !d.setDate(le.Uint32(value)) {
				return errOddValue
			}
			if word = uint64(d.days); d.code != typeDate {
				word = uint64(micros(d.days, value[4:]))
			}
		case typeTime:
			if word = 0; size >= 8 {
				word = uint64(micros(int64(le.Uint32(value[1:])), value[5:]) * (1 - 2*int64(value[0]&1)))
			}
		}
		d.words[row] = word
		at += size
	}
	if at != len(buffer) {
		return errProtocol
	}
	return nil
}

// setDate takes two bytes of year, one of month and one of day, and reports whether there is such a date.
func (d *decoder) setDate(date uint32) bool {
	if date == d.date {
		return date != 0
	}
	month, day := time.Month(date>>16&0xff), int(date>>24)
	at := time.Date(int(date&0xffff), month, day, 0, 0, 0, 0, time.UTC)
	if month == 0 || day == 0 || day > 28 && at.Day() != day {
		return false
	}
	d.date, d.days = date, at.Unix()/86400
	return true
}

// micros adds to days a byte each of hours, minutes and seconds, and four of microseconds. Zeros at the end are left out.
func micros(days int64, clock []byte) int64 {
	n := days * 86400e6
	if len(clock) >= 3 {
		n += (int64(clock[0])*3600 + int64(clock[1])*60 + int64(clock[2])) * 1e6
	}
	if len(clock) >= 7 {
		n += int64(binary.LittleEndian.Uint32(clock[3:]))
	}
	return n
}

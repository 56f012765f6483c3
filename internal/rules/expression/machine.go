package expression

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/rules/spelling"
	"github.com/tieout/tieout/internal/table"
)

// Machine evaluates terms, a row at a time. It belongs to one goroutine.
type Machine struct {
	// Zone is the job's.
	Zone    *time.Location
	Lookups map[string]map[string]string

	row int
	// turn counts the rows so far, over all batches.
	turn int64
	// made holds the text that has been made for the row, and stored counts what has been put in columns.
	made   []byte
	stored int
	// inputs are the columns of bytes that terms read.
	inputs []*table.Vector
}

// Seek makes a row of the columns' vectors the current one.
func (m *Machine) Seek(row int) { m.row, m.turn, m.made, m.stored = row, m.turn+1, m.made[:0], 0 }

// The text that is made for a row may take so many bytes, and so many times those that are read of it.
const freeText, textPerByte = 32 << 10, 16

const tooLong = "the text would be too long"

// room reports whether the row may have so many more bytes of text.
func (m *Machine) room(more int) bool {
	over := len(m.made) + m.stored + more - freeText
	for i := 0; over > 0 && i < len(m.inputs); i++ {
		if v := m.inputs[i]; m.turn > 0 {
			over -= textPerByte * len(v.Bytes(m.row))
		}
	}
	return over <= 0
}

// since returns the text that has been made from an offset on.
func (m *Machine) since(start int) Value { return textual(spelling.View(m.made[start:])) }

// Once returns a term that is evaluated at most once for a row, however often it is used under its name.
func (m *Machine) Once(name string, t Term) Term {
	eval, turn, last := t.Eval, int64(-1), Value{}
	t.name, t.Eval = name, func() Value {
		if turn != m.turn {
			last, turn = eval(), m.turn
		}
		return last
	}
	return t
}

// Column returns the term for a column, whose vector will hold each batch. The field is the rule that reads it.
func (m *Machine) Column(field string, column table.Column, v *table.Vector) Term {
	typ := column.Type
	t := Term{kind: text, name: column.Name, blank: typ.EmptyIsNull}
	if !typ.Kind.InWord() && !slices.Contains(m.inputs, v) {
		m.inputs = append(m.inputs, v)
	}
	read := func() Value {
		start := len(m.made)
		m.made = table.AppendText(m.made, typ, v, m.row)
		return m.since(start)
	}
	spells := typ.Spells
	switch typ.Kind {
	case table.Untyped, table.Text, table.Numeric:
		if t.cells = v; typ.Kind == table.Numeric {
			spells = table.Numeric
		} else if typ.Kind == table.Untyped {
			t.kind = untyped
		}
		t.Eval = func() Value {
			if v.Null(m.row) {
				return Value{}
			}
			return textual(spelling.View(v.Bytes(m.row)))
		}
	case table.Char:
		read = func() Value { return textual(strings.TrimRight(spelling.View(v.Bytes(m.row)), " ")) }
	case table.JSON:
		t.kind, read = untyped, func() Value { return textual(spelling.View(table.Unquoted(v.Bytes(m.row)))) }
	case table.Bool:
		t.kind, read = boolean, func() Value { return small(int64(v.Words[m.row]), 0) }
	case table.Int, table.Decimal:
		if spells = table.Numeric; typ.Scale <= mostPlaces {
			t.kind, read = number, func() Value { return small(int64(v.Words[m.row]), typ.Scale) }
		}
	case table.Uint, table.BigDecimal, table.Float32, table.Float64:
		spells = table.Numeric
	case table.Clock:
		t.kind, read = duration, func() Value { return small(int64(v.Words[m.row])*table.Pow10[9-typ.Scale], 0) }
	case table.Date, table.Timestamp, table.Instant:
		if t.kind = instant; typ.Kind == table.Date {
			t.kind = date
		}
		read = func() Value {
			seconds, nanos := table.Seconds(typ, v, m.row)
			if !typ.Zoned {
				seconds = canon.Instant(seconds, m.Zone)
			}
			return small(seconds, int(nanos))
		}
	default:
	}
	if t.Eval == nil {
		t.Eval = func() Value {
			if v.Null(m.row) {
				return Value{}
			}
			return read()
		}
	}
	declared := map[table.Kind]kind{table.Numeric: number, table.Date: instant, table.Timestamp: instant, table.Clock: duration, table.Bool: boolean}[spells]
	return (&compiler{Machine: m, field: field}).as(cmp.Or(declared, t.kind), t)
}

// Appender returns a function that evaluates a term and appends it to a vector of its type. It appends NULL for a
// failure, and returns that.
func (m *Machine) Appender(field string, t Term, v *table.Vector) func() Value {
	c := &compiler{Machine: m, field: field}
	long, far := c.failure(tooLong), c.failure(outOfRange)
	put := func(x Value) Value {
		v.AppendWord(uint64(x.n))
		return x
	}
	span := func(start int, x Value) Value {
		v.AppendWord(table.Span(start, len(v.Data)-start))
		return x
	}
	switch t.kind {
	case text, untyped:
		put = func(x Value) Value {
			if !m.room(len(x.text)) {
				return long
			}
			m.stored += len(x.text)
			v.AppendBytes(spelling.Bytes(x.text))
			return x
		}
	case number:
		put = func(x Value) Value {
			start := len(v.Data)
			v.Data = AppendNumber(v.Data, x)
			return span(start, x)
		}
	case date:
		put = func(x Value) Value {
			if x.finite() {
				x.n, _ = dayOf(x.n + canon.Offset(x.n, m.Zone))
			}
			v.AppendWord(uint64(x.n))
			return x
		}
	case instant:
		put = func(x Value) Value {
			if !x.finite() {
				return far
			}
			start := len(v.Data)
			days, seconds := dayOf(x.n)
			v.Data = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(v.Data, uint64(seconds*1e9+int64(x.scale))), uint32(days+table.Julian1970))
			return span(start, x)
		}
	default:
	}
	return func() Value {
		x := t.Eval()
		if x.state >= set {
			x = put(x)
		}
		if x.state < set {
			v.AppendNull()
		}
		return x
	}
}

// dayOf splits seconds since 1970 into days and the rest.
func dayOf(seconds int64) (days, rest int64) {
	const day = 86400
	rest = (seconds%day + day) % day
	return (seconds - rest) / day, rest
}

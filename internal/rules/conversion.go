package rules

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/rules/spelling"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// conversion respells a column's text, as the columns option says, in the way that comparisons read.
type conversion struct {
	// kind is Text, Numeric, Bool, Date, Timestamp or Clock.
	kind   table.Kind
	number *spelling.Number
	format *spelling.Format
}

func newConversion(option schema.Column) (c *conversion, err error) {
	c = &conversion{kind: map[string]table.Kind{"text": table.Text, "boolean": table.Bool, "date": table.Date, "time": table.Timestamp}[option.Type]}
	if option.Format == "" {
		if c.kind == 0 {
			c.kind, c.number = table.Numeric, spelling.NewNumber(option.Thousands, option.Decimal)
		}
		return c, nil
	}
	if c.format, err = spelling.NewFormat(option.Format); err != nil {
		return nil, err
	}
	switch {
	case !c.format.HasDate():
		c.kind = table.Clock
	case c.format.HasClock():
		c.kind = table.Timestamp
	default:
		c.kind = table.Date
	}
	return c, c.format.Check()
}

// changes reports whether a column needs the conversion, as its values are not yet of that sort.
func (c *conversion) changes(t table.Type) bool {
	switch t.Kind {
	case table.Int, table.Uint, table.Decimal, table.BigDecimal, table.Numeric, table.Float32, table.Float64:
		return c.kind != table.Numeric
	case table.Date, table.Timestamp, table.Instant, table.Clock:
		return !slices.Contains([]table.Kind{table.Date, table.Timestamp, table.Clock}, c.kind)
	case table.Char:
		return c.kind != table.Text
	default:
		return t.Kind != c.kind
	}
}

func (c *conversion) result(t table.Type) table.Type {
	if c.kind == table.Text {
		return table.Type{Kind: table.Text, EmptyIsNull: t.EmptyIsNull}
	}
	return table.Type{Kind: table.Untyped, Spells: c.kind, EmptyIsNull: t.EmptyIsNull}
}

// misfit follows a value that does not fit its column's spelling but would fit the plain one, as 1.5 does where the
// decimal mark is a comma. It keeps the value from being read as what it does not mean.
const misfit = " (does not fit)"

func (c *conversion) apply(into *table.Vector, t table.Type, from *table.Vector) {
	if c.kind == table.Text && t.Kind == table.Untyped {
		*into = *from
		return
	}
	into.Words, into.Data, into.Nulls = table.Sized(into.Words, len(from.Words)), into.Data[:0], from.Nulls
	var spelt []byte
	for row := range from.Words {
		start, typed := len(into.Data), c.kind == table.Numeric && len(from.Numbers) > 0 && from.Numbers[row]
		if t.Kind == table.Untyped || t.Kind == table.Text {
			spelt = from.Bytes(row)
		} else if spelt = table.AppendText(spelt[:0], t, from, row); t.Kind == table.JSON {
			typed, spelt = c.kind == table.Numeric && !bytes.HasPrefix(spelt, []byte(`"`)), table.Unquoted(spelt)
		}
		text := bytes.TrimSpace(spelt)
		if c.kind == table.Text || typed {
			into.Data = append(into.Data, spelt...)
		} else if data, ok := c.append(into.Data, text); ok {
			into.Data = data
		} else if into.Data = append(into.Data, spelt...); canon.Readable(text) {
			into.Data = append(into.Data, misfit...)
		}
		into.Words[row] = table.Span(start, len(into.Data)-start)
	}
}

// append appends a value in the plain spelling, and reports whether it fits.
func (c *conversion) append(dst, text []byte) ([]byte, bool) {
	switch view := spelling.View(text); {
	case view == "":
		return dst, true
	case c.kind == table.Numeric && (view == "NaN" || view == "Infinity" || view == "-Infinity"):
		return append(dst, text...), true
	case c.kind == table.Numeric:
		return c.number.AppendPlain(dst, view)
	case c.kind == table.Bool:
		truth, ok := spelling.Truth(view)
		return strconv.AppendBool(dst, truth), ok
	case c.format != nil:
		if r, ok := c.format.Parse(view); ok {
			return c.appendTime(dst, r), true
		} else if c.format.Contradicts() {
			return dst, false
		}
	}
	// ISO 8601 has just one meaning, and is how a sheet gives the cells that hold real dates.
	if c.kind == table.Clock {
		_, ok := canon.ParseClock(text)
		return append(dst, text...), ok
	}
	_, _, ok := canon.ParseTime(text, time.UTC)
	return append(dst, text...), ok
}

func (c *conversion) appendTime(dst []byte, r spelling.Reading) []byte {
	start := len(dst)
	dst = time.Unix(r.Seconds, r.Nanos).UTC().AppendFormat(dst, time.RFC3339Nano)
	switch {
	case c.kind == table.Date:
		return dst[:start+len(time.DateOnly)]
	case c.kind == table.Clock:
		return append(dst[:start], dst[start+len("1970-01-01T"):len(dst)-len("Z")]...)
	case r.Zoned:
		return dst
	}
	return dst[:len(dst)-len("Z")]
}

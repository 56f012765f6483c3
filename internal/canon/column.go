// Package canon defines what "equal" means.
//
// Each pair of columns has one canonical encoding, which Column.Append gives: two values are equal exactly when
// their encodings are, and they sort as their encodings do. Everything else here is a quicker way to the same answer:
// a Form reduces a whole vector to words or bytes that can be compared and hashed in bulk.
package canon

import (
	"bytes"
	"cmp"
	"time"

	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// The sides, as indexes.
const (
	Left  = 0
	Right = 1
)

// domain is what a pair's values are read as.
type domain string

const (
	asText   domain = "text"
	asNumber domain = "number"
	asTime   domain = "time"
	asClock  domain = "time of day"
	asUUID   domain = "uuid"
	asBinary domain = "binary"
	asJSON   domain = "json"
	asAuto   domain = "auto"         // each value is a plain number, an ISO 8601 time or text
	asDated  domain = "text or time" // each value is an ISO 8601 time or text
)

func domainOf(kind table.Kind) domain {
	switch kind {
	case table.Bool, table.Int, table.Uint, table.Decimal, table.BigDecimal, table.Numeric, table.Float32, table.Float64:
		return asNumber
	case table.Date, table.Timestamp, table.Instant:
		return asTime
	case table.Clock:
		return asClock
	case table.UUID:
		return asUUID
	case table.Binary:
		return asBinary
	case table.JSON:
		return asJSON
	default:
		return asText
	}
}

// meet returns the domain of two kinds: the more particular one, as the other can be read from its text.
func meet(left, right table.Kind) domain {
	l, r := domainOf(left), domainOf(right)
	switch {
	case l == r, r == asText:
		return l
	case l == asText, l == asBinary:
		return r
	case r == asBinary:
		return l
	case l == asJSON, r == asJSON:
		return asJSON
	}
	return asText
}

// Column is a left and a right column that are compared. It holds scratch memory, so each goroutine needs its own.
type Column struct {
	// Name is the name on the left.
	Name string
	// Index is the column's place in each source.
	Index [2]int
	Types [2]table.Type
	Key   bool

	domain      domain
	element     table.Kind // of an array's items
	named       bool       // the user named the domain
	emptyIsNull bool
	padded      bool
	caseless    bool
	trimmed     bool
	zone        *time.Location
	tolerance   *tolerance
	form        form
	// unquoted marks a side of JSON whose strings count as text, and quoted one of text that counts as JSON's strings.
	unquoted, quoted [2]bool

	text    [2][]byte // a value's spelling, for each side
	folded  [2][]byte
	digits  [2][]byte
	encoded [2][]byte
}

func newColumn(left, right table.Column, key bool, options schema.Compare, zone *time.Location) *Column {
	l, r := left.Type, right.Type
	c := &Column{
		Name: left.Name, Types: [2]table.Type{l, r}, Key: key, zone: zone,
		domain:      meet(cmp.Or(l.Spells, l.Kind), cmp.Or(r.Spells, r.Kind)),
		caseless:    options.IgnoreCase,
		trimmed:     options.Trim,
		emptyIsNull: l.EmptyIsNull || r.EmptyIsNull,
		padded:      l.Kind == table.Char || r.Kind == table.Char,
		element:     l.Element,
	}
	if r.Element != 0 && domainOf(l.Element) == asText {
		c.element = r.Element
	}
	switch {
	case options.As != "":
		c.domain, c.named = domain(options.As), true
	case l.Kind == table.Untyped && r.Kind == table.Untyped && c.domain == asText && !key:
		c.domain = asAuto
	case c.domain == asText && (l.Seems != 0 && r.Kind == table.Text || r.Seems != 0 && l.Kind == table.Text):
		c.domain = domainOf(cmp.Or(l.Seems, r.Seems))
	}
	c.meetTagged(Left)
	c.meetTagged(Right)
	return c
}

// meetTagged keeps a JSON file's strings apart from another's numbers, and lets them face anything else as text does.
func (c *Column) meetTagged(side int) {
	own, other := c.Types[side], c.Types[1-side]
	switch {
	case !own.Tagged:
	case own.Kind == table.Text && other.Tagged && other.Kind != table.Text && !c.named:
		c.domain, c.quoted[side] = asJSON, true
	case own.Kind == table.Text && other.Kind == table.Untyped && c.domain == asText && !c.named && !c.Key:
		// JSON can write a number as one, but has only strings for times.
		c.domain = asDated
	case own.Kind == table.JSON && (c.named || !other.Tagged && other.Kind != table.JSON):
		c.unquoted[side] = true
		if d := domainOf(cmp.Or(other.Spells, other.Kind)); !c.named && d != asText {
			c.domain = d
		}
	}
}

// ComparedAs names the way that the column's values are read.
func (c *Column) ComparedAs() string {
	if c.domain == asAuto && c.tolerance != nil {
		return string(c.tolerance.domain)
	} else if c.domain == asDated {
		return string(asText)
	}
	return string(c.domain)
}

// Faithful reports whether values that a side's own database tells apart are told apart here too.
func (c *Column) Faithful(side int) bool {
	kind := c.Types[side].Kind
	return domainOf(kind) == c.domain && c.domain != asJSON && (!c.padded || kind == table.Char) &&
		(kind != table.Float64 || !c.has(table.Float32)) && (kind.InWord() || !c.caseless && !c.trimmed)
}

// hasText reports whether what the domain leaves as it is, is text.
func (c *Column) hasText() bool { return c.domain != asJSON && c.domain != asBinary }

func (c *Column) has(kind table.Kind) bool {
	l, r := &c.Types[Left], &c.Types[Right]
	return l.Kind == kind || r.Kind == kind || l.Spells == kind || r.Spells == kind
}

// Append appends the canonical encoding of value i of a side's vector. No encoding is the start of another,
// so those of several columns can be joined.
func (c *Column) Append(dst []byte, side int, v *table.Vector, i int) []byte {
	var x value
	c.read(&x, side, v, i)
	return x.append(dst)
}

// Equal reports whether a left and a right value are canonical twins.
func (c *Column) Equal(left *table.Vector, i int, right *table.Vector, j int) bool {
	c.encoded[Left] = c.Append(c.encoded[Left][:0], Left, left, i)
	c.encoded[Right] = c.Append(c.encoded[Right][:0], Right, right, j)
	return bytes.Equal(c.encoded[Left], c.encoded[Right])
}

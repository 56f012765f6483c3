// Package expression compiles the expressions of rules, and evaluates them on the rows of a batch.
//
// The syntax and the parser are expr-lang's. Its machine boxes each value and has no decimals, so an expression here
// becomes a tree of typed closures, whose values stay in registers. A failure is a value too, so that a condition can
// pass over one that does not matter.
package expression

import (
	"cmp"
	"time"

	"github.com/tieout/tieout/internal/table"
)

type state uint8

const (
	null   state = iota
	failed       // the text is the reason
	set
	wide // a number that is held as its plain text
)

// Value is a value of a kind that its term knows. The zero Value is NULL.
type Value struct {
	// text may be a view of a batch or of the machine's memory, which lasts for one row.
	text string
	// n is a truth, a number times 10^scale, a time's seconds since 1970, or a duration's nanoseconds.
	n int64
	// scale is also a time's nanoseconds.
	scale int32
	state state
}

// Null reports whether the value is NULL.
func (v Value) Null() bool { return v.state == null }

// Failed reports whether there is no value, as the row cannot be handled.
func (v Value) Failed() bool { return v.state == failed }

// Reason says why a value failed, as a source.Reject does.
func (v Value) Reason() string { return v.text }

// True reports whether a condition holds.
func (v Value) True() bool { return v.state == set && v.n != 0 }

func truth(b bool) Value {
	if b {
		return small(1, 0)
	}
	return small(0, 0)
}

func textual(text string) Value { return Value{text: text, state: set} }

// kind is the type of a term, by the name that messages give it.
type kind string

const (
	nothing  kind = "nil"
	boolean  kind = "true or false"
	number   kind = "a number"
	text     kind = "text"
	untyped  kind = "untyped text"
	date     kind = "a date" // held as its midnight in the job's zone
	instant  kind = "a time"
	duration kind = "a duration"
)

func (k kind) isText() bool { return k == text || k == untyped }

func (k kind) isTime() bool { return k == date || k == instant }

// Term is a compiled expression. It belongs to its Machine.
type Term struct {
	// Eval returns the value in the machine's current row.
	Eval func() Value

	kind     kind
	constant bool
	// blank says that empty text stands for NULL too.
	blank bool
	// zone is the one in which a time has its parts, if not the job's.
	zone *time.Location
	// pattern is a constant's text as a regular expression, in which a parameter matches only itself.
	pattern string
	// name is the column that the term is, and cells holds that column if it is text.
	name  string
	cells *table.Vector
	// at is the term's place in its expression.
	at int
}

func constant(k kind, v Value) Term {
	return Term{kind: k, constant: true, Eval: func() Value { return v }}
}

// subject is what a reason calls the term.
func (t *Term) subject() string { return cmp.Or(t.name, "a value") }

// isNull is for a value of the term.
func (t *Term) isNull(v Value) bool {
	return v.state == null || t.blank && v.state == set && v.text == "" && t.kind.isText()
}

// Type returns the type of a column that holds the term.
func (t *Term) Type() table.Type {
	typ := map[kind]table.Type{
		nothing: {Kind: table.Untyped}, untyped: {Kind: table.Untyped}, text: {Kind: table.Text}, boolean: {Kind: table.Bool},
		number: {Kind: table.Numeric}, date: {Kind: table.Date}, instant: {Kind: table.Instant, Zoned: true}, duration: {Kind: table.Clock, Scale: 9},
	}[t.kind]
	typ.EmptyIsNull = t.blank
	return typ
}

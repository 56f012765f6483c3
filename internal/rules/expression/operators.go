package expression

import (
	"cmp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/rules/spelling"
)

func (c *compiler) unary(operator string, t Term) Term {
	switch operator {
	case "+":
		return c.as(number, t)
	case "-":
		return c.binary("*", t, constant(number, small(-1, 0)), t.at)
	}
	t = c.as(boolean, t)
	return c.derived(boolean, func() Value {
		v := t.Eval()
		if v.Failed() {
			return v
		}
		return truth(!v.True())
	}, t)
}

// pair applies a function to two values, unless one has failed or is NULL. The reason is for its own failures.
func (c *compiler) pair(k kind, a, b Term, reason string, f func(x, y Value) Value) Term {
	left, right, failure := a.Eval, b.Eval, c.failure(reason)
	return c.derived(k, func() Value {
		x, y := left(), right()
		switch {
		case x.state >= set && y.state >= set:
			if v := f(x, y); !v.Failed() {
				return v
			}
			return failure
		case x.Failed():
			return x
		case y.Failed():
			return y
		}
		return Value{}
	}, a, b)
}

const tooLarge = "a number is out of range"

var arithmetic = map[string]struct {
	do     func(a, b Value) Value
	reason string
}{
	"+": {Add, tooLarge}, "-": {subtract, tooLarge}, "*": {multiply, tooLarge},
	"/": {divide, "it divides by zero"}, "%": {remainder, "it divides by zero"},
	"**": {power, "a power is not whole, or is out of range"}, "^": {power, "a power is not whole, or is out of range"},
}

func (c *compiler) binary(operator string, a, b Term, at int) Term {
	timed := a.kind.isTime() || b.kind.isTime() || a.kind == duration || b.kind == duration
	switch operator {
	case "and", "&&":
		return c.logic(false, a, b)
	case "or", "||":
		return c.logic(true, a, b)
	case "??":
		return c.coalesce(a, b)
	case "==", "!=", "<", "<=", ">", ">=":
		return c.compare(operator, a, b)
	case "contains", "startsWith", "endsWith", "matches":
		return c.apply(operator, textFunctions[operator], []Term{a, b}, at)
	case "..":
		return c.fail(at, "a range can be used only after in")
	}
	switch {
	case timed:
		return c.timeArithmetic(operator, a, b, at)
	case operator == "+" && (a.kind == text || b.kind == text) && a.kind != number && b.kind != number:
		m := c.Machine
		joined := c.pair(text, c.as(text, a), c.as(text, b), tooLong, func(x, y Value) Value { return m.join(x.text, y.text) })
		joined.pattern = a.pattern + b.pattern
		return joined
	case operator == "+" && (a.kind == text || b.kind == text):
		return c.fail(at, "this adds text and a number; write string(…) to join them, or number(…) to add them")
	}
	return c.pair(number, c.as(number, a), c.as(number, b), arithmetic[operator].reason, arithmetic[operator].do)
}

// logic is "or" if the decisive value is true, and else "and". Either operand decides, even if the other fails, so
// that their order does not matter, nor which of them a source has applied.
func (c *compiler) logic(decisive bool, a, b Term) Term {
	a, b = c.as(boolean, a), c.as(boolean, b)
	return c.derived(boolean, func() Value {
		x := a.Eval()
		if !x.Failed() && x.True() == decisive {
			return truth(decisive)
		}
		y := b.Eval()
		switch {
		case !y.Failed() && y.True() == decisive:
			return truth(decisive)
		case x.Failed():
			return x
		case y.Failed():
			return y
		}
		return truth(!decisive)
	}, a, b)
}

// outcomes gives what each comparison makes of less, equal, greater and unordered.
var outcomes = map[string][4]bool{
	"==": {1: true}, "!=": {true, false, true, true}, "<": {true}, "<=": {true, true}, ">": {2: true}, ">=": {1: true, 2: true},
}

func (c *compiler) compare(operator string, a, b Term) Term {
	if facesTime(b, a) {
		return c.compare(mirrored[operator], b, a)
	}
	outcome, nullsEqual := outcomes[operator], operator == "==" || operator == "!="
	k, both := c.alike(a, b)
	order := orderOf(k)
	switch {
	case a.kind == untyped && b.kind == untyped:
		order = c.orderUntyped
	case facesTime(a, b):
		order = c.orderAgainst(parseISO(b.Eval().text, c.Zone))
	case nullsEqual && k.isText():
		order = func(x, y Value) int { return int(truth(x.text != y.text).n) }
	}
	a, b = both[0], both[1]
	return c.derived(boolean, func() Value {
		x, y := a.Eval(), b.Eval()
		switch {
		case x.state >= set && y.state >= set:
			return truth(outcome[1+order(x, y)])
		case x.Failed():
			return x
		case y.Failed():
			return y
		case nullsEqual && a.isNull(x) && b.isNull(y):
			return truth(outcome[1])
		}
		return truth(outcome[1+unordered])
	}, a, b)
}

func orderOf(k kind) func(x, y Value) int {
	switch {
	case k == number:
		return compareNumbers
	case k.isText():
		return func(x, y Value) int { return strings.Compare(x.text, y.text) }
	}
	return func(x, y Value) int { return cmp.Or(cmp.Compare(x.n, y.n), cmp.Compare(x.scale, y.scale)) }
}

// orderUntyped compares two plain numbers or two times as such, and anything else as text. An empty cell is
// neither before nor after anything.
func (m *Machine) orderUntyped(x, y Value) int {
	if a, b := spelling.Bytes(x.text), spelling.Bytes(y.text); canon.IsPlain(a) && canon.IsPlain(b) {
		if a, b := ParseNumber(a), ParseNumber(b); !a.Failed() && !b.Failed() {
			return compareNumbers(a, b)
		}
	} else if a, b := parseISO(x.text, m.Zone), parseISO(y.text, m.Zone); !a.Failed() && !b.Failed() {
		return orderOf(instant)(a, b)
	} else if (x.text == "") != (y.text == "") {
		return unordered
	}
	return strings.Compare(x.text, y.text)
}

// facesTime reports whether untyped text faces a constant that spells a time. A filter on a CSV file's dates must keep
// the rows that it keeps of a database's.
func facesTime(t, other Term) bool {
	return t.kind == untyped && other.kind == text && other.constant && canon.IsTime(other.Eval().text)
}

// orderAgainst is orderUntyped where the second value is always one time.
func (m *Machine) orderAgainst(at Value) func(x, y Value) int {
	inTime := orderOf(instant)
	return func(x, y Value) int {
		if own := parseISO(x.text, m.Zone); !own.Failed() {
			return inTime(own, at)
		} else if x.text == "" {
			return unordered
		}
		return strings.Compare(x.text, y.text)
	}
}

// in tests a value against a list, a range, or the keys of a lookup table.
func (c *compiler) in(t Term, node ast.Node) Term {
	t = c.Once(t.name, t)
	if span, ok := node.(*ast.BinaryNode); ok && span.Operator == ".." {
		return c.logic(false, c.compare(">=", t, c.compile(span.Left)), c.compare("<=", t, c.compile(span.Right)))
	} else if name, _ := nameOf(node); c.Lookups[name] != nil {
		entries := c.Lookups[name]
		return c.test(c.as(text, t), func(v Value) bool { _, ok := entries[v.text]; return ok })
	}
	list, ok := node.(*ast.ArrayNode)
	if !ok {
		return c.fail(node.Location().From, `in needs a list such as ["a", "b"], a range such as 1..5, or a table of lookups`)
	}
	found, items := constant(boolean, truth(false)), []Term{t}
	for _, node := range list.Nodes {
		if item := c.compile(node); item.constant && !item.Eval().Null() && !facesTime(t, item) {
			items = append(items, item)
		} else {
			found = c.logic(true, found, c.compare("==", t, item))
		}
	}
	k, items := c.alike(items...)
	values, order := make([]Value, len(items)-1), orderOf(k)
	for i, item := range items[1:] {
		values[i] = item.Eval()
	}
	slices.SortFunc(values, order)
	return c.logic(true, c.test(items[0], func(v Value) bool { _, ok := slices.BinarySearchFunc(values, v, order); return ok }), found)
}

// test is false for NULL.
func (c *compiler) test(t Term, holds func(Value) bool) Term {
	return c.derived(boolean, func() Value {
		v := t.Eval()
		if v.Failed() {
			return v
		}
		return truth(!v.Null() && holds(v))
	}, t)
}

func (c *compiler) choose(condition, yes, no Term) Term {
	k, both := c.alike(yes, no)
	condition, yes, no = c.as(boolean, condition), both[0], both[1]
	return c.derived(k, func() Value {
		if v := condition.Eval(); v.Failed() {
			return v
		} else if v.True() {
			return yes.Eval()
		}
		return no.Eval()
	}, yes, no, condition)
}

func (c *compiler) coalesce(terms ...Term) Term {
	k, terms := c.alike(terms...)
	return c.derived(k, func() (v Value) {
		for i := range terms {
			if v = terms[i].Eval(); !terms[i].isNull(v) {
				break
			}
		}
		return v
	}, terms...)
}

package expression

import (
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/expr-lang/expr/ast"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/rules/spelling"
)

// function is a function of expressions.
type function struct {
	// takes has a letter for each argument: t for text, n for a number, i for a whole number, w for a time, d for a
	// duration, c for constant text and ? for anything. After a * the last may repeat.
	takes string
	// least is how many arguments it needs.
	least int
	build builder
}

type builder = func(c *compiler, args []Term) Term

// functions holds them all, by their folded names.
var functions = func() map[string]function {
	all := map[string]function{}
	for _, some := range []map[string]function{generalFunctions, textFunctions, timeFunctions} {
		for name, f := range some {
			all[canon.Fold(name)] = f
		}
	}
	return all
}()

var generalFunctions = map[string]function{
	"coalesce": {"?*", 1, func(c *compiler, args []Term) Term { return c.coalesce(args...) }},
	"nullif": {"??", 2, func(c *compiler, args []Term) Term {
		value := c.Once(args[0].name, args[0])
		return c.choose(c.compare("==", value, args[1]), constant(nothing, Value{}), value)
	}},
	"min":    {"?*", 2, extreme(-1)},
	"max":    {"?*", 2, extreme(1)},
	"string": {"t", 1, func(c *compiler, args []Term) Term { return c.as(text, args[0]) }},
	"bool":   {"?", 1, toBoolean},
	"number": {"?cc", 1, toNumber},
	"float":  {"?", 1, toNumber},
	"abs": {"n", 1, strict(number, tooLarge, func(_ *Machine, a []Value) Value {
		if compareNumbers(a[0], small(0, 0)) < 0 {
			return negate(a[0])
		}
		return a[0]
	})},
	"round": {"ni", 1, rounding(apd.RoundHalfUp)},
	"floor": {"ni", 1, rounding(apd.RoundFloor)},
	"ceil":  {"ni", 1, rounding(apd.RoundCeiling)},
	"int":   {"n", 1, rounding(apd.RoundDown)},
}

func (c *compiler) call(name string, nodes []ast.Node, at int) Term {
	switch {
	case name == "lookup":
		return c.lookup(nodes, at)
	case name == "first" && len(nodes) == 1:
		return c.item(nodes[0], constant(number, small(0, 0)))
	case name == "last" && len(nodes) == 1:
		return c.item(nodes[0], constant(number, small(-1, 0)))
	case name == "split":
		return c.fail(at, `split needs an index, as in split(name, " ")[0]`)
	case name == "now":
		return c.fail(at, "a rule cannot depend on the clock; use a parameter whose value is today")
	}
	f, ok := functions[canon.Fold(name)]
	if !ok {
		return c.fail(at, "there is no function %s; docs/rules.md lists those that there are", name)
	}
	args := make([]Term, len(nodes))
	for i, node := range nodes {
		args[i] = c.compile(node)
	}
	return c.apply(name, f, args, at)
}

// apply checks and converts a function's arguments.
func (c *compiler) apply(name string, f function, args []Term, at int) Term {
	takes, repeats := strings.CutSuffix(f.takes, "*")
	if len(args) < f.least {
		return c.fail(at, "%s takes %d or more arguments, not %d", name, f.least, len(args))
	} else if len(args) > len(takes) && !repeats {
		return c.fail(at, "%s takes no more than %d arguments, not %d", name, len(takes), len(args))
	}
	for i, arg := range args {
		switch letter := takes[min(i, len(takes)-1)]; {
		case letter == 'c' && (!arg.constant || !arg.kind.isText()):
			c.fail(arg.at, "%s needs text in quotes here", name)
		case letter == 't' && !arg.kind.isText():
			args[i] = c.as(text, arg)
		case letter == 'n':
			args[i] = c.as(number, arg)
		case letter == 'i':
			args[i] = strict(number, "a count or a position is not a whole number", toWhole)(c, []Term{c.as(number, arg)})
		case letter == 'w' && arg.kind != date:
			args[i] = c.as(instant, arg)
		case letter == 'd':
			args[i] = c.as(duration, arg)
		}
	}
	if c.err != nil {
		return constant(nothing, Value{})
	}
	return f.build(c, args)
}

// strict builds a function that gives NULL for any NULL. The reason is for its own failures. A result that is given as
// untyped is text, unless the first argument is untyped too.
func strict(k kind, reason string, f func(m *Machine, args []Value) Value) builder {
	return func(c *compiler, args []Term) Term {
		m, values, failure, k := c.Machine, make([]Value, len(args)), c.failure(reason), k
		if k == untyped && args[0].kind != untyped {
			k = text
		}
		return c.derived(k, func() Value {
			anyNull := false
			for i := range args {
				v := args[i].Eval()
				if v.Failed() {
					return v
				}
				values[i], anyNull = v, anyNull || v.Null()
			}
			if anyNull {
				return Value{}
			} else if v := f(m, values); !v.Failed() {
				return v
			}
			return failure
		}, args...)
	}
}

func toWhole(_ *Machine, a []Value) Value {
	if n, ok := a[0].whole(); ok {
		return small(int64(n), 0)
	}
	return noResult
}

func rounding(how apd.Rounder) builder {
	return strict(number, tooLarge, func(_ *Machine, a []Value) Value {
		if len(a) == 1 {
			return round(a[0], 0, how)
		}
		return round(a[0], int(max(a[1].n, -mostDigits)), how)
	})
}

// extreme builds min or max, which take untyped text for numbers.
func extreme(sign int) builder {
	return func(c *compiler, args []Term) Term {
		k, args := c.alike(args...)
		if k == untyped {
			k, args = c.alike(append(args[1:], c.as(number, args[0]))...)
		}
		order := orderOf(k)
		return strict(k, "a value is NaN", func(_ *Machine, a []Value) Value {
			best := a[0]
			for _, v := range a[1:] {
				if o := order(v, best); o == unordered {
					return noResult
				} else if o == sign {
					best = v
				}
			}
			return best
		})(c, args)
	}
}

func toBoolean(c *compiler, args []Term) Term {
	if args[0].kind != number {
		return c.as(boolean, args[0])
	}
	return strict(boolean, "", func(_ *Machine, a []Value) Value { return truth(compareNumbers(a[0], small(0, 0)) != 0) })(c, args)
}

// toNumber is number(text[, decimal[, thousands]]).
func toNumber(c *compiler, args []Term) Term {
	if len(args) == 1 || !args[0].kind.isText() {
		return c.as(number, args[0])
	}
	decimal, thousands := args[1].Eval().text, ""
	if len(args) == 3 {
		thousands = args[2].Eval().text
	}
	if decimal == thousands {
		return c.fail(args[1].at, "the decimal mark and the thousands mark must differ")
	}
	spelt := spelling.NewNumber(thousands, decimal)
	var plain []byte
	return c.reading(number, args[0], func(text string) Value {
		var ok bool
		if plain, ok = spelt.AppendPlain(plain[:0], text); ok {
			return ParseNumber(plain)
		}
		return noResult
	})
}

// reading reads text in a spelling that the expression gives.
func (c *compiler) reading(k kind, t Term, parse func(string) Value) Term {
	return strict(k, t.subject()+" is not "+string(k)+" in that spelling", func(_ *Machine, a []Value) Value {
		if t.blank && strings.TrimSpace(a[0].text) == "" {
			return Value{}
		}
		return parse(a[0].text)
	})(c, []Term{t})
}

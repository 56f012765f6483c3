package expression

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/schema"
)

// Scope returns the term that a name stands for. An input error is taken to say where it arose.
type Scope func(name string) (Term, error)

// compiler keeps its first error, and goes on with NULL.
type compiler struct {
	*Machine
	field string
	*Expression
	scope Scope
	local map[string]Term
	terms int
	err   error
}

// Compile checks an expression's names and types, and returns its term.
func (m *Machine) Compile(e *Expression, scope Scope) (Term, error) {
	c := &compiler{Machine: m, field: e.Field, Expression: e, scope: scope}
	t := c.compile(e.root)
	return t, c.err
}

// Condition is Compile for an expression that must be true or false.
func (m *Machine) Condition(e *Expression, scope Scope) (Term, error) {
	c := &compiler{Machine: m, field: e.Field, Expression: e, scope: scope}
	t := c.as(boolean, c.compile(e.root))
	return t, c.err
}

// Number returns a term as a number.
func (m *Machine) Number(field string, t Term) (Term, error) {
	if t.kind.isTime() || t.kind == duration {
		return t, fault.Inputf("%s: %s is %s, not a number", field, t.name, t.kind)
	}
	t.constant = false
	return (&compiler{Machine: m, field: field}).as(number, t), nil
}

func (c *compiler) fail(at int, format string, args ...any) Term {
	if c.err == nil {
		c.err = c.errorAt(at, format, args...)
	}
	return constant(nothing, Value{})
}

// failure is the value of a row that the rule cannot handle. It quotes nothing of the row.
func (c *compiler) failure(why string) Value {
	return Value{state: failed, text: fmt.Sprintf("fails %s, as %s", c.field, why)}
}

// derived returns a term that is made of others, and works it out now if they are all constants.
func (c *compiler) derived(k kind, eval func() Value, from ...Term) Term {
	t := Term{kind: k, Eval: eval, constant: true, at: from[0].at}
	for _, part := range from {
		t.constant, t.blank, t.zone = t.constant && part.constant, t.blank || part.blank, cmp.Or(t.zone, part.zone)
	}
	if t.constant && c.Expression != nil {
		v := eval()
		if v.text, c.made = strings.Clone(v.text), c.made[:0]; v.Failed() {
			return c.fail(t.at, "%s", strings.TrimPrefix(v.text, c.failure("").text))
		}
		t.Eval = func() Value { return v }
		t.pattern = regexp.QuoteMeta(v.text)
	}
	return t
}

func (c *compiler) compile(node ast.Node) Term {
	at := node.Location().From
	if c.terms++; c.terms > mostTerms || c.err != nil {
		return c.fail(at, "the expression has more than %d parts; put long lists in lookups", mostTerms)
	}
	t := c.build(node, at)
	t.at = at
	return t
}

func (c *compiler) build(node ast.Node, at int) Term {
	if name, ok := nameOf(node); ok {
		return c.name(name, at)
	}
	switch node := node.(type) {
	case *ast.NilNode:
		return constant(nothing, Value{})
	case *ast.BoolNode:
		return constant(boolean, truth(node.Value))
	case *ast.IntegerNode:
		t := c.literals[at]
		t.pattern = regexp.QuoteMeta(t.Eval().text)
		return t
	case *ast.StringNode:
		t := constant(text, textual(c.fill(node.Value, at, strings.Clone)))
		t.pattern = c.fill(node.Value, at, regexp.QuoteMeta)
		return t
	case *ast.UnaryNode:
		return c.unary(node.Operator, c.compile(node.Node))
	case *ast.BinaryNode:
		if node.Operator == "in" {
			return c.in(c.compile(node.Left), node.Right)
		}
		return c.binary(node.Operator, c.compile(node.Left), c.compile(node.Right), at)
	case *ast.ConditionalNode:
		if node.Cond == node.Exp1 {
			return c.coalesce(c.compile(node.Cond), c.compile(node.Exp2))
		}
		return c.choose(c.compile(node.Cond), c.compile(node.Exp1), c.compile(node.Exp2))
	case *ast.VariableDeclaratorNode:
		outer, inner := c.local, map[string]Term{}
		maps.Copy(inner, outer)
		inner[node.Name], c.local = c.Once(node.Name, c.compile(node.Value)), inner
		defer func() { c.local = outer }()
		return c.compile(node.Expr)
	case *ast.BuiltinNode:
		return c.call(node.Name, node.Arguments, at)
	case *ast.CallNode:
		if method, ok := node.Callee.(*ast.MemberNode); ok {
			name, _ := method.Property.(*ast.StringNode)
			return c.call(name.Value, slices.Concat([]ast.Node{method.Node}, node.Arguments), at)
		}
		name, _ := nameOf(node.Callee)
		return c.call(name, node.Arguments, at)
	case *ast.MemberNode:
		return c.item(node.Node, c.compile(node.Property))
	case *ast.SliceNode:
		bounds := []Term{c.compile(node.Node), constant(number, small(0, 0)), constant(number, small(1<<31-1, 0))}
		for i, bound := range []ast.Node{node.From, node.To} {
			if bound != nil {
				bounds[1+i] = c.compile(bound)
			}
		}
		return c.apply("a slice", function{"tii", 3, slice}, bounds, at)
	}
	return c.fail(at, "lists and maps can be used only after in, and in lookups")
}

func (c *compiler) name(name string, at int) Term {
	if t, ok := c.local[name]; ok {
		return t
	}
	t, err := c.scope(name)
	if fault.IsInput(err) {
		c.err = err
	}
	if err != nil {
		return c.fail(at, "%v", err)
	}
	return t
}

// fill puts parameters into a string.
func (c *compiler) fill(literal string, at int, quote func(string) string) string {
	return schema.Placeholder.ReplaceAllStringFunc(literal, func(placeholder string) string {
		value, err := schema.Param(c.params, schema.Placeholder.FindStringSubmatch(placeholder)[1])
		if err != nil {
			c.fail(at, "%v", err)
		}
		return quote(value)
	})
}

// item returns one of the parts that split makes, which is the only list that can be indexed.
func (c *compiler) item(list ast.Node, index Term) Term {
	split, ok := list.(*ast.BuiltinNode)
	if !ok || split.Name != "split" || len(split.Arguments) != 2 {
		return c.fail(list.Location().From, `only split(text, separator) has items, as in split(name, " ")[0]`)
	}
	return c.apply("split", function{"tti", 3, part}, []Term{c.compile(split.Arguments[0]), c.compile(split.Arguments[1]), index}, index.at)
}

// lookup is lookup(table, value[, default]).
func (c *compiler) lookup(nodes []ast.Node, at int) Term {
	if len(nodes) != 2 && len(nodes) != 3 {
		return c.fail(at, "lookup takes a table, a value and perhaps a default")
	}
	name, _ := nameOf(nodes[0])
	if quoted, ok := nodes[0].(*ast.StringNode); ok {
		name = quoted.Value
	}
	entries, ok := c.Lookups[name]
	if !ok {
		return c.fail(nodes[0].Location().From, "lookups has no table %q; it has %q", name, slices.Sorted(maps.Keys(c.Lookups)))
	}
	key := c.as(text, c.compile(nodes[1]))
	missing := c.failure(key.subject() + " is not in the lookup table " + name)
	if len(nodes) == 3 {
		missing = Value{}
	}
	found := c.derived(untyped, func() Value {
		v := key.Eval()
		if entry, ok := entries[v.text]; ok && v.state == set {
			return textual(entry)
		} else if v.Failed() {
			return v
		} else if key.isNull(v) {
			return Value{}
		}
		return missing
	}, key)
	if len(nodes) == 2 {
		return found
	}
	// An entry that is empty is still an entry.
	found.blank = false
	t := c.coalesce(found, c.compile(nodes[2]))
	t.blank = t.blank || key.blank
	return t
}

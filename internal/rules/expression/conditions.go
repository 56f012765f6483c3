package expression

import (
	"errors"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
)

// Conditions returns comparisons of a column with constants that hold wherever the expression is true or fails.
// The columns have the names that it gives them.
func (e *Expression) Conditions() []source.Condition { return e.conditions(e.root) }

var mirrored = map[string]string{"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

func (e *Expression) conditions(node ast.Node) []source.Condition {
	not, negated := node.(*ast.UnaryNode)
	if negated = negated && (not.Operator == "not" || not.Operator == "!"); negated {
		node = not.Node
	}
	binary, ok := node.(*ast.BinaryNode)
	if !ok {
		return nil
	}
	list, isList := binary.Right.(*ast.ArrayNode)
	switch operator := binary.Operator; {
	case operator == "in" && isList && negated:
		return e.condition(binary.Left, "!=", list.Nodes...)
	case operator == "in" && isList:
		return e.condition(binary.Left, "==", list.Nodes...)
	case negated:
	case operator == "and" || operator == "&&":
		return append(e.conditions(binary.Left), e.conditions(binary.Right)...)
	case mirrored[operator] != "":
		return append(e.condition(binary.Left, operator, binary.Right), e.condition(binary.Right, mirrored[operator], binary.Left)...)
	}
	return nil
}

func (e *Expression) condition(column ast.Node, operator string, constants ...ast.Node) []source.Condition {
	name, ok := nameOf(column)
	if !ok || len(constants) == 0 {
		return nil
	}
	condition := source.Condition{Column: name, Operator: operator}
	for _, node := range constants {
		// The job's zone is not known here, so no function is called.
		if ast.Find(node, isCall) != nil {
			return nil
		}
		c := &compiler{Machine: &Machine{Zone: time.UTC}, Expression: e, scope: func(string) (Term, error) { return Term{}, errors.ErrUnsupported }}
		t := c.compile(node)
		k := map[kind]table.Kind{number: table.Numeric, text: table.Text, boolean: table.Bool}[t.kind]
		if c.err != nil || !t.constant || k == 0 || condition.Kind != 0 && k != condition.Kind || t.Eval().Null() {
			return nil
		}
		condition.Kind, condition.Values = k, append(condition.Values, c.as(text, t).Eval().text)
	}
	return []source.Condition{condition}
}

func isCall(node ast.Node) bool {
	switch node.(type) {
	case *ast.CallNode, *ast.BuiltinNode:
		return true
	}
	return false
}

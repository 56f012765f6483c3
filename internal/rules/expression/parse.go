package expression

import (
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/schema"
)

// longest is the most bytes in an expression, and mostTerms the most terms that it may come to.
const longest, mostTerms = 256 << 10, 20_000

// Expression is a parsed expression. It is safe for concurrent use.
type Expression struct {
	// Field is its place in the job, such as left.derive.email.
	Field  string
	source []rune
	params map[string]string
	root   ast.Node
	// literals holds the numbers and the bare parameters, by their offsets. The parser sees a 0 in the place of each,
	// as it would round the one and does not know the other.
	literals map[int]Term
}

// Parse checks the syntax of an expression, and that its parameters have values.
func Parse(field, source string, params map[string]string) (*Expression, error) {
	e := &Expression{Field: field, source: []rune(source), params: params, literals: map[int]Term{}}
	if len(source) > longest {
		return nil, fault.Inputf("%s: the expression is longer than %d KiB; put long lists in lookups", field, longest>>10)
	}
	tokens, err := lexer.Lex(file.NewSource(source))
	masked := []rune(source)
	for i := 0; i < len(tokens); i++ {
		token := tokens[i]
		var literal Term
		switch {
		case token.Kind == lexer.Number:
			if literal = numeral(token.Value); literal.Eval().Failed() {
				return nil, e.errorAt(token.From, "this is not a number of up to %d digits", mostDigits)
			}
		case token.Is(lexer.Bracket, "{") && i+4 < len(tokens) && isPlaceholder(string(e.source[token.From:tokens[i+4].To])):
			value, err := schema.Param(params, tokens[i+2].Value)
			if err != nil {
				return nil, e.errorAt(token.From, "%v", err)
			}
			literal, token.To, i = parameter(value), tokens[i+4].To, i+4
		default:
			continue
		}
		e.literals[token.From] = literal
		copy(masked[token.From:token.To], []rune("0"+strings.Repeat(" ", token.To-token.From)))
	}
	var tree *parser.Tree
	if err == nil {
		tree, err = parser.Parse(string(masked))
	}
	if syntax := new(file.Error); errors.As(err, &syntax) {
		return nil, e.errorAt(syntax.From, "%s", e.explain(syntax))
	} else if err != nil {
		return nil, e.errorAt(0, "%v", err)
	}
	e.root = tree.Node
	return e, nil
}

func isPlaceholder(text string) bool { return schema.Placeholder.FindString(text) == text }

func (e *Expression) explain(syntax *file.Error) string {
	token := string(e.source[min(max(syntax.From, 0), len(e.source)):min(max(syntax.To, 0), len(e.source))])
	switch {
	case strings.HasSuffix(syntax.Message, "EOF"):
		return "the expression stops short"
	case !strings.HasPrefix(syntax.Message, "unexpected token"):
		return syntax.Message
	case token == "=":
		return "write == to compare"
	case strings.Contains(syntax.Message, "Identifier"):
		return fmt.Sprintf(`%s is not expected here; write and, or, not and in in lower case, and a name with spaces as $env["unit price"]`, token)
	}
	return token + " is not expected here"
}

func numeral(digits string) Term {
	digits = strings.ReplaceAll(digits, "_", "")
	if len(digits) > 2 && strings.ContainsAny(digits[1:2], "xXoObB") {
		if n, ok := new(big.Int).SetString(digits, 0); ok {
			digits = n.String()
		}
	}
	return constant(number, ParseNumber([]byte(digits)))
}

// parameter is a number or a truth if it is plainly one, and else text.
func parameter(value string) Term {
	if value == "true" || value == "false" {
		return constant(boolean, truth(value == "true"))
	} else if n := ParseNumber([]byte(value)); canon.IsPlain([]byte(value)) && !n.Failed() {
		return constant(number, n)
	}
	return constant(text, textual(value))
}

func (e *Expression) errorAt(offset int, format string, args ...any) error {
	return fault.Inputf("%s: %s", schema.Within(e.Field, e.source, offset), fmt.Sprintf(format, args...))
}

// nameOf returns the column that a node names: as price, as $env["unit price"], or as item.price.
func nameOf(node ast.Node) (string, bool) {
	switch node := node.(type) {
	case *ast.IdentifierNode:
		return node.Value, true
	case *ast.MemberNode:
		outer, ok := nameOf(node.Node)
		if inner, isText := node.Property.(*ast.StringNode); ok && isText && !node.Method {
			return strings.TrimPrefix(outer+"."+inner.Value, "$env."), true
		}
	}
	return "", false
}

// Name returns the column that the expression is, if it is no more than that.
func (e *Expression) Name() (string, bool) { return nameOf(e.root) }

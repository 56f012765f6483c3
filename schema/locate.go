package schema

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// Within names a character of a field's text, for a message that Locate can place in the job's file.
func Within(field string, text []rune, offset int) string {
	at := cursor{line: 1, column: 1}
	for at.offset < min(offset, len(text)) {
		at.advance(text)
	}
	return fmt.Sprintf("%s (line %d, column %d)", field, at.line, at.column)
}

var within = regexp.MustCompile(`^(?: \(line (\d+), column (\d+)\))?:`)

type cursor struct{ offset, line, column int }

func (c *cursor) advance(text []rune) {
	if c.column++; text[c.offset] == '\n' {
		c.line, c.column = c.line+1, 1
	}
	c.offset++
}

func (c *cursor) seek(text []rune, line, column int) {
	for c.offset < len(text) && (c.line < line || c.line == line && c.column < column) {
		c.advance(text)
	}
}

// Locate gives a message about a side's rules, such as "left.where (line 1, column 8): …", the line and column of the
// job's file instead: "line 5, column 17: left.where: …". It returns any other message as it is.
func Locate(file []byte, message string) string {
	file = bytes.TrimPrefix(file, []byte("\ufeff"))
	tree, err := parser.ParseBytes(bytes.ReplaceAll(file, []byte("\t"), []byte(" ")), 0)
	if err != nil {
		return message
	}
	located, longest := message, 0
	for _, document := range tree.Docs {
		walk(document.Body, "", func(field string, key *token.Token, value ast.Node) {
			before, after, found := strings.Cut(message, field)
			match := within.FindStringSubmatch(after)
			if !found || match == nil || len(field) <= longest || !strings.Contains(field, ".") {
				return
			}
			at := cursor{line: key.Position.Line, column: key.Position.Column}
			if text, ok := scalar(value); ok && match[1] != "" {
				line, _ := strconv.Atoi(match[1])
				column, _ := strconv.Atoi(match[2])
				at = find([]rune(string(file)), value, []rune(text), line, column)
			}
			located, longest = fmt.Sprintf("%sline %d, column %d: %s:%s", before, at.line, at.column, field, after[len(match[0]):]), len(field)
		})
	}
	return located
}

// walk visits each field under a node, by its path in the job.
func walk(node ast.Node, path string, visit func(field string, key *token.Token, value ast.Node)) {
	switch node := node.(type) {
	case *ast.AnchorNode:
		walk(node.Value, path, visit)
	case *ast.SequenceNode:
		for i, item := range node.Values {
			walk(item, ItemPath(strings.TrimSuffix(path, ".sources"), i), visit)
		}
	case *ast.MappingNode:
		for _, pair := range node.Values {
			key, _ := scalar(pair.Key)
			field := strings.TrimPrefix(path+"."+key, ".")
			visit(field, pair.Key.GetToken(), pair.Value)
			walk(pair.Value, field, visit)
		}
	}
}

// find returns where a character of a value is in the file. The file holds the value's characters in order, among
// quotes, escapes and indentation.
func find(file []rune, value ast.Node, text []rune, line, column int) cursor {
	at, wanted, start := cursor{line: 1, column: 1}, cursor{line: 1, column: 1}, value.GetToken()
	wanted.seek(text, line, column)
	at.seek(file, start.Position.Line, start.Position.Column)
	if _, block := value.(*ast.LiteralNode); block {
		at.seek(file, start.Position.Line+1, 1)
	} else if start.Type == token.SingleQuoteType || start.Type == token.DoubleQuoteType {
		at.seek(file, at.line, at.column+1)
	}
	first, last := at, at
	for _, r := range text[:min(wanted.offset+1, len(text))] {
		if r <= ' ' {
			continue
		}
		for at.offset < len(file) && file[at.offset] != r {
			at.advance(file)
		}
		if last = at; at.offset == len(file) {
			return first
		}
		at.advance(file)
	}
	return last
}

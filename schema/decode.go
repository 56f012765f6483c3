package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// ParseJob reads a job from YAML or JSON, without validating it. An unknown field is an error. Errors give the line
// and column but quote no value, as that may be a secret.
func ParseJob(data []byte) (Job, error) { return parse[Job](data, "the job") }

// UnmarshalJSON is ParseJob, so that a workflow's input is read as strictly as a file.
func (j *Job) UnmarshalJSON(data []byte) (err error) {
	*j, err = ParseJob(data)
	return err
}

// decoder fills values from a syntax tree. It takes every scalar as it was written, where a YAML library would turn
// a tolerance into a float, the column 007 into 7, and the field named null into nothing.
type decoder struct {
	json    bool
	anchors map[string]ast.Node
}

func parse[T any](data []byte, what string) (T, error) {
	var value T
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	d := decoder{json: json.Valid(data), anchors: map[string]ast.Node{}}
	if d.json { // Outside its strings, where it cannot be raw, a tab means nothing to JSON but does to YAML.
		data = bytes.ReplaceAll(data, []byte("\t"), []byte(" "))
	}
	file, err := parser.ParseBytes(data, 0)
	if err != nil {
		return value, syntaxError(err)
	}
	documents := slices.DeleteFunc(file.Docs, func(document *ast.DocumentNode) bool { return document.Body == nil })
	switch len(documents) {
	case 0:
		return value, nil
	case 1:
		err = d.decode(documents[0].Body, reflect.ValueOf(&value).Elem(), what)
		return value, err
	}
	return value, errorAt(documents[1].Body.GetToken(), "a second document starts; keep one to a file")
}

func syntaxError(err error) error {
	var syntax yaml.Error
	if !errors.As(err, &syntax) {
		return errors.New("this is not YAML or JSON")
	}
	message := syntax.GetMessage()
	switch {
	case strings.Contains(message, "reserved character"):
		message = `a value that starts with @ needs quotes, as in "@shop#orders"`
	case strings.Contains(message, "already defined"):
		message = "this field is given twice"
	case strings.ContainsAny(message, `"@=`):
		message = "this is not valid YAML"
	}
	return errorAt(syntax.GetToken(), "%s", message)
}

func errorAt(at *token.Token, format string, args ...any) error {
	return fmt.Errorf("line %d, column %d: %s", at.Position.Line, at.Position.Column, fmt.Sprintf(format, args...))
}

func (d decoder) decode(node ast.Node, into reflect.Value, name string) error {
	switch node := node.(type) {
	case *ast.AnchorNode:
		err := d.decode(node.Value, into, name)
		d.anchors[node.Name.GetToken().Value] = node.Value
		return err
	case *ast.AliasNode:
		if target, ok := d.anchors[node.Value.GetToken().Value]; ok {
			return d.decode(target, into, name)
		}
		return errorAt(node.GetToken(), "a value that starts with * needs quotes, or an anchor of that name")
	case *ast.NullNode:
		// To YAML the NULL of "null: NULL" is nothing, but to its writer it is a spelling.
		if d.json || into.Kind() != reflect.Pointer && into.Kind() != reflect.String ||
			node.GetToken().Type == token.ImplicitNullType || node.GetToken().Value == "~" {
			return nil
		}
	case *ast.MappingNode:
		if into.Kind() == reflect.Pointer && into.Type().Elem().Kind() == reflect.Struct || isLone(into) {
			into = allocate(into)
		}
		if into.Kind() == reflect.Struct || into.Kind() == reflect.Map {
			return d.mapping(node, into, name)
		}
	case *ast.SequenceNode:
		if into.Type() == reflect.TypeFor[Side]() {
			into = into.FieldByName("Sources")
		}
		if into.Kind() == reflect.Slice {
			into.Set(reflect.MakeSlice(into.Type(), len(node.Values), len(node.Values)))
			for i, item := range node.Values {
				if err := d.decode(item, into.Index(i), "an item of "+name); err != nil {
					return err
				}
			}
			return nil
		}
	}
	if text, ok := scalar(node); !ok || !set(into, text) {
		return errorAt(node.GetToken(), "%s must be %s", name, expected(into.Type()))
	}
	return nil
}

var plainName = regexp.MustCompile(`^[\w -]{1,40}$`)

func (d decoder) mapping(node *ast.MappingNode, into reflect.Value, name string) error {
	for _, pair := range node.Values {
		key, ok := scalar(pair.Key)
		if !ok {
			return errorAt(pair.Key.GetToken(), "%s has a field whose name is not plain text", name)
		}
		if into.Kind() != reflect.Map {
			if err := d.field(into, key, pair, name); err != nil {
				return err
			}
			continue
		}
		item := reflect.New(into.Type().Elem()).Elem()
		if err := d.decode(pair.Value, item, shown(key)); err != nil {
			return err
		}
		if into.IsNil() {
			into.Set(reflect.MakeMap(into.Type()))
		}
		into.SetMapIndex(reflect.ValueOf(key), item)
	}
	return nil
}

func shown(key string) string {
	if plainName.MatchString(key) {
		return key
	}
	return "this field"
}

// field fills the field of a block that a key names.
func (d decoder) field(block reflect.Value, key string, pair *ast.MappingValueNode, name string) error {
	names, indexes := fields(block.Type())
	at := slices.Index(names, cmp.Or(synonyms[block.Type()][key], key))
	if at >= 0 && !block.FieldByIndex(indexes[at]).IsZero() {
		return errorAt(pair.Key.GetToken(), "%s is given twice; keep one", names[at])
	} else if done, err := d.otherwise(block, key, pair.Value); done {
		return err
	} else if at < 0 {
		return errorAt(pair.Key.GetToken(), "%s is unknown; the fields of %s are %s", shown(key), name, strings.Join(names, ", "))
	}
	return d.decode(pair.Value, block.FieldByIndex(indexes[at]), key)
}

func fields(t reflect.Type) (names []string, indexes [][]int) {
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names, indexes = append(names, name), append(indexes, field.Index)
		}
	}
	return names, indexes
}

// isLone reports whether a list's one item may be written without brackets.
func isLone(list reflect.Value) bool {
	return list.Type() == reflect.TypeFor[Files]() || list.Type() == reflect.TypeFor[[]Notify]()
}

// allocate gives a pointer its value, or a list its one item, and returns that.
func allocate(into reflect.Value) reflect.Value {
	if into.Kind() == reflect.Slice {
		into.Set(reflect.MakeSlice(into.Type(), 1, 1))
		return into.Index(0)
	}
	into.Set(reflect.New(into.Type().Elem()))
	return into.Elem()
}

func scalar(node ast.Node) (string, bool) {
	switch node := node.(type) {
	case *ast.LiteralNode:
		return node.Value.Value, true
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.NullNode, *ast.InfinityNode, *ast.NanNode:
		return node.GetToken().Value, true
	}
	return "", false
}

// set stores a scalar, and reports whether it fits. A block that has a location may be written as just that.
func set(into reflect.Value, text string) bool {
	switch into.Kind() {
	case reflect.String:
		into.SetString(text)
		return true
	case reflect.Pointer, reflect.Slice:
		return (into.Kind() == reflect.Pointer || isLone(into)) && set(allocate(into), text)
	case reflect.Int, reflect.Int64:
		number, err := strconv.ParseInt(text, 10, into.Type().Bits())
		into.SetInt(number)
		return err == nil
	case reflect.Float64:
		number, err := strconv.ParseFloat(text, 64)
		into.SetFloat(number)
		return err == nil && json.Valid([]byte(text))
	case reflect.Bool:
		into.SetBool(text == "true")
		return text == "true" || text == "false"
	case reflect.Struct:
		return set(into.FieldByName("Location"), text)
	default:
		return false
	}
}

func expected(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return expected(t.Elem())
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list, such as [a, b]"
	case reflect.Map:
		return "a block of names"
	case reflect.Struct:
		names, _ := fields(t)
		return "a block with the fields " + strings.Join(names, ", ")
	default:
		return "a single value"
	}
}

package schema

import (
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// synonyms holds the other names that people give the fields of a block. A job is always stored with the usual ones.
var synonyms = map[reflect.Type]map[string]string{
	reflect.TypeFor[Auth]():    {"token": "bearer", "user": "username", "scope": "scopes"},
	reflect.TypeFor[Compare](): {"absolute": "tolerance", "relative": "tolerance", "relative_tolerance": "tolerance"},
}

var typeSynonyms = map[string]string{
	"string": "text", "int": "number", "integer": "number", "decimal": "number", "numeric": "number", "float": "number",
	"timestamp": "time", "datetime": "time", "bool": "boolean",
}

// otherwise fills a field that is written in some other way than its type's, and reports whether it was.
func (d decoder) otherwise(block reflect.Value, key string, value ast.Node) (done bool, err error) {
	text, isScalar := scalar(value)
	if _, isNull := value.(*ast.NullNode); isNull {
		return false, nil
	}
	switch block := block.Addr().Interface().(type) {
	case *Side:
		if key == "widths" {
			return d.widths(block, value)
		}
		return d.rules(&block.Rules, key, value)
	case *Rules:
		return d.rules(block, key, value)
	case *Column:
		if done = key == "type" && typeSynonyms[text] != ""; done {
			block.Type = typeSynonyms[text]
		}
	case *Compare:
		if share, ok := fraction(text); ok && strings.HasPrefix(key, "relative") {
			share.Mul(share, big.NewRat(100, 1))
			places, _ := share.FloatPrec()
			block.Tolerance, done = Tolerance(share.FloatString(places)+"%"), true
		} else if key == "absolute" && strings.HasSuffix(text, "%") || strings.HasPrefix(key, "relative") && !strings.HasSuffix(text, "%") {
			return true, errorAt(value.GetToken(), "write tolerance: 0.01 for a gap, or tolerance: 0.1%% for a share")
		}
	case *HTTP:
		count, unit, _ := strings.Cut(text, "/")
		seconds := map[string]float64{"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}[strings.TrimSpace(unit)]
		if n, err := strconv.ParseUint(strings.TrimSpace(count), 10, 32); key == "rate" && seconds > 0 && err == nil {
			block.Rate, done = float64(n)/seconds, true
		}
	case *Auth:
		// The other fields tell the kind, so naming it adds nothing.
		kinds := []string{"bearer", "basic", "oauth2", "client_credentials", "oauth2_client_credentials"}
		if fields, ok := value.(*ast.MappingNode); ok && slices.Contains(kinds, key) {
			return true, d.mapping(fields, reflect.ValueOf(block).Elem(), key)
		} else if isScalar && (key == "scope" || key == "scopes") {
			block.Scopes = strings.Fields(text)
			return true, nil
		}
		done = key == "type" && slices.Contains(kinds, text)
	}
	return done, nil
}

// fraction reads a decimal such as 0.001 or 1e-6.
func fraction(text string) (*big.Rat, bool) {
	if f, err := strconv.ParseFloat(text, 64); err != nil || f < 1e-300 && text != "0" {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

// rules takes a lone column for a list of one, count: true, and sum and count inside group_by.
func (d decoder) rules(rules *Rules, key string, value ast.Node) (bool, error) {
	list := map[string]*[]string{"group_by": &rules.GroupBy, "sum": &rules.Sum, "select": &rules.Select}[key]
	switch value := value.(type) {
	case *ast.StringNode:
		if list != nil {
			*list = []string{value.Value}
		}
		return list != nil, nil
	case *ast.BoolNode:
		if key == "count" && value.Value {
			rules.Count = "count"
		}
		return key == "count", nil
	case *ast.MappingNode:
		if key != "group_by" {
			break
		}
		for _, pair := range value.Values {
			name, _ := scalar(pair.Key)
			if slices.Contains([]string{"by", "key", "keys", "columns"}, name) {
				name = key
			} else if name != "sum" && name != "count" {
				return true, errorAt(pair.Key.GetToken(), "write group_by: [columns], with sum: [columns] and count: name beside it")
			}
			if err := d.field(reflect.ValueOf(rules).Elem(), name, pair, key); err != nil {
				return true, err
			}
		}
		return true, nil
	}
	return false, nil
}

// widths takes name: characters pairs, and items that are such a pair or have a name and a width.
func (d decoder) widths(side *Side, value ast.Node) (bool, error) {
	items := []ast.Node{value}
	if list, ok := value.(*ast.SequenceNode); ok {
		items = list.Values
	}
	if len(items) == 0 || slices.ContainsFunc(items, func(item ast.Node) bool { return item.Type() != ast.MappingType }) {
		return false, nil
	}
	for _, item := range items {
		var pairs []string
		named := map[string]string{}
		for _, pair := range item.(*ast.MappingNode).Values {
			name, _ := scalar(pair.Key)
			text, ok := scalar(pair.Value)
			if !ok {
				return true, errorAt(pair.Value.GetToken(), `widths must be a list, such as ["id:8", "amount:12"]`)
			}
			named[name], pairs = text, append(pairs, name+":"+text)
		}
		if _, err := strconv.Atoi(named["name"]); err != nil && len(pairs) == 2 && named["name"] != "" && named["width"] != "" {
			pairs = []string{named["name"] + ":" + named["width"]}
		}
		side.Widths = append(side.Widths, pairs...)
	}
	return true, nil
}

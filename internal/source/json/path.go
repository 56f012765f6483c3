package json

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Path is a JSON path of names, indexes and wildcards.
type Path []step

// step picks a member by its name, an item by its index, or all of either.
type step struct {
	name string
	// index is -1 for a name.
	index int
	all   bool
}

var (
	stepPattern = regexp.MustCompile(`^(?:\.([^.\[\]]+)|\.?\[\s*(?:(\d{1,9})|(\*?)|'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")\s*\])`)
	escape      = regexp.MustCompile(`\\(['"\\])`)
	bareName    = regexp.MustCompile(`^[\pL\pN_@-]+$`)
)

// ParsePath reads a path such as $.data, $['a b'][0] or $.pages[*].items. The $ may be left out.
func ParsePath(text string) (Path, error) {
	rest, rooted := strings.CutPrefix(text, "$")
	if !rooted && rest != "" && rest[0] != '.' && rest[0] != '[' {
		rest = "." + rest
	}
	var path Path
	for rest != "" && rest != "." {
		match := stepPattern.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("the JSON path %s cannot be followed from %s on; use only $, .name, ['a name'], [0] and [*]", text, rest)
		}
		s := step{name: match[1] + escape.ReplaceAllString(match[4]+match[5], "$1"), index: -1}
		if match[2] != "" {
			s.index, _ = strconv.Atoi(match[2])
		} else {
			s.all = match[1] == "*" || match[1] == "" && !strings.ContainsAny(match[0], `'"`)
		}
		path, rest = append(path, s), rest[len(match[0]):]
	}
	return path, nil
}

// spellName returns the step that picks a member.
func spellName(name string) string {
	if bareName.MatchString(name) {
		return "." + name
	}
	return "['" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(name) + "']"
}

// Find returns the value at a path without wildcards, or nil. It is for small documents.
func (p Path) Find(value []byte) []byte {
	for _, s := range p {
		var members map[string]json.RawMessage
		var items []json.RawMessage
		switch {
		case s.index < 0 && !s.all && json.Unmarshal(value, &members) == nil:
			value = members[s.name]
		case s.index >= 0 && json.Unmarshal(value, &items) == nil && s.index < len(items):
			value = items[s.index]
		default:
			return nil
		}
	}
	return value
}

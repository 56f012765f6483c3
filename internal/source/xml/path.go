package xml

import (
	"cmp"
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
)

// path is the part of XPath that can be followed in one pass.
type path []step

type step struct {
	// anywhere is //.
	anywhere bool
	test     test
	// conditions must all hold, and inside says that some are on children.
	conditions []condition
	inside     bool
}

// test picks names. An empty part of it picks any.
type test struct{ prefix, local string }

func (t test) picks(n *name) bool {
	return (t.local == "" || t.local == n.local) && (t.prefix == "" || t.prefix == n.prefix)
}

type condition struct {
	attribute bool
	test      test
	// operator is =, != or, where the node need only exist, empty.
	operator, value string
	numeric         bool
}

// states is a set of the steps that an element's children may take.
type states uint64

const testPattern = `(?:([\pL_][\pL\pM\pN_.-]*|\*):)?([\pL_][\pL\pM\pN_.-]*|\*)`

var (
	stepPattern      = regexp.MustCompile(`^(//?)` + testPattern)
	conditionPattern = regexp.MustCompile(`^(?:\[|and\s)\s*(@?)` + testPattern + `\s*(?:(!?=)\s*(?:'([^']*)'|"([^"]*)"|(-?\d+(?:\.\d+)?))\s*)?(\]?)`)
)

func newTest(prefix, local string) test {
	return test{strings.TrimPrefix(prefix, "*"), strings.TrimPrefix(local, "*")}
}

// parsePath reads a path. One that does not start with a slash may start anywhere.
func parsePath(text string) (p path, err error) {
	rest := text
	if strings.HasPrefix(rest, ".//") {
		rest = rest[1:]
	} else if !strings.HasPrefix(rest, "/") {
		rest = "//" + rest
	}
	for open := false; rest != "" || open; {
		if match := stepPattern.FindStringSubmatch(rest); match != nil && !open && len(p) < 63 {
			p, rest = append(p, step{anywhere: match[1] == "//", test: newTest(match[2], match[3])}), rest[len(match[0]):]
			continue
		}
		match := conditionPattern.FindStringSubmatch(rest)
		if match == nil || len(p) == 0 || open == (rest[0] == '[') {
			return nil, fmt.Errorf("the XPath %s cannot be followed from %s on; use only /, //, names, * and conditions such as [@type='x'] or [status!='paid']",
				text, cmp.Or(rest, "its end"))
		}
		last := &p[len(p)-1]
		last.conditions = append(last.conditions, condition{match[1] == "@", newTest(match[2], match[3]), match[4], match[5] + match[6] + match[7], match[7] != ""})
		last.inside = last.inside || match[1] == ""
		rest, open = rest[len(match[0]):], match[8] == ""
	}
	return p, nil
}

// needsWhole reports whether an element must be read to its end before it can be judged, or as it may be a record.
func (p path) needsWhole(from states, n *name) bool {
	for ; from != 0; from &= from - 1 {
		if i := bits.TrailingZeros64(uint64(from)); (p[i].inside || i == len(p)-1) && p[i].test.picks(n) {
			return true
		}
	}
	return false
}

// take returns the states of an element's children, and whether it ends the path.
func (p path) take(from states, nodes []node, element int) (to states, ends bool) {
	for ; from != 0; from &= from - 1 {
		i := bits.TrailingZeros64(uint64(from))
		if p[i].anywhere {
			to |= 1 << i
		}
		picked := p[i].test.picks(nodes[element].name)
		for c := 0; picked && c < len(p[i].conditions); c++ {
			picked = p[i].conditions[c].holds(nodes, element)
		}
		if picked && i == len(p)-1 {
			return 0, true
		} else if picked {
			to |= 2 << i
		}
	}
	return to, false
}

// holds reports whether any of an element's attributes or children meets the condition.
func (c *condition) holds(nodes []node, element int) bool {
	for i := element + 1; i < nodes[element].end; i = nodes[i].end {
		if nodes[i].attribute == c.attribute && c.test.picks(nodes[i].name) && (c.operator == "" || c.equals(nodes, i) == (c.operator == "=")) {
			return true
		}
	}
	return false
}

func (c *condition) equals(nodes []node, i int) bool {
	text := nodes[i].text
	if nodes[i].end > i+1 {
		text = appendText(nil, nodes, i)
	}
	if !c.numeric {
		return string(text) == c.value
	}
	// XPath's numbers are doubles.
	have, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	want, _ := strconv.ParseFloat(c.value, 64)
	return err == nil && have == want
}

// appendText appends all the text inside an element.
func appendText(dst []byte, nodes []node, element int) []byte {
	for i := element + 1; i < nodes[element].end; i = nodes[i].end {
		if !nodes[i].attribute {
			dst = appendText(append(dst, nodes[i].before...), nodes, i)
		}
	}
	return append(dst, nodes[element].text...)
}

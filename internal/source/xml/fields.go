package xml

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/table"
)

// role is what a field is to its parent.
type role string

const (
	child     role = ""
	attribute role = "@"
	// ownText and ownName are those of the record's element.
	ownText role = "#text"
	ownName role = "#name"
)

type key struct {
	Role  role   `json:"role,omitempty"`
	Space string `json:"space,omitempty"`
	Local string `json:"local,omitempty"`
}

// field is a place in records. Fields form a tree, and those that hold values are columns.
type field struct {
	key
	parent   *field
	children map[key]*field
	// name is the first spelling of it that a survey saw, or the last that a reader did.
	name *name
	// first is the child that last came first, and next the sibling that last followed it.
	first, next *field
	// visit is the number of the last element that had it as a child, and last the node of that child.
	visit, last int
	// valued says that it has held more than space, and parted that it has had attributes or children.
	valued, parted bool
	// place is its place in a batch, or -1.
	place int
}

// flattener turns records into values.
type flattener struct {
	root field
	// all lists the fields in the order that they were first seen.
	all    []*field
	nodes  []node
	visits int
	// give takes a field's value, which lasts until it returns. It is nil in a survey.
	give func(place int, value []byte)
	// spelt and order are scratch memory.
	spelt []byte
	order []int
}

func (x *flattener) child(parent *field, k key, n *name) *field {
	f := parent.children[k]
	if f == nil {
		if f = (&field{key: k, parent: parent, name: n, place: -1}); parent.children == nil {
			parent.children = map[key]*field{}
		}
		parent.children[k], x.all = f, append(x.all, f)
	}
	return f
}

// record gives the values of one.
func (x *flattener) record(nodes []node, element int) {
	x.nodes = nodes
	n := &nodes[element]
	if !blank(n.text) || x.mixed(element) {
		x.value(x.child(&x.root, key{Role: ownText, Local: n.name.local}, n.name), element)
	}
	x.parts(&x.root, element, true)
}

// mixed reports whether an element has both child elements and text that is more than space.
func (x *flattener) mixed(element int) bool {
	has, text := false, !blank(x.nodes[element].text)
	for i := element + 1; i < x.nodes[element].end && (!has || !text); i = x.nodes[i].end {
		has, text = has || !x.nodes[i].attribute, text || !blank(x.nodes[i].before)
	}
	return has && text
}

// parts gives the values of an element's attributes, and of its children if asked.
func (x *flattener) parts(parent *field, element int, children bool) {
	x.visits++
	nodes, guess, end := x.nodes, &parent.first, element+1
	for ; end < nodes[element].end && (children || nodes[end].attribute); end = nodes[end].end {
		n, f, as := &nodes[end], *guess, child
		if n.attribute {
			as = attribute
		}
		if f == nil || f.name != n.name || f.Space != n.space || f.Role != as {
			f = x.child(parent, key{as, n.space, n.name.local}, n.name)
			if *guess = f; x.give != nil {
				f.name = n.name
			}
		}
		if n.field, n.twin = f, 0; f.visit == x.visits {
			n.field, nodes[f.last].twin = nil, end
		}
		f.visit, f.last, guess = x.visits, end, &f.next
	}
	for i := element + 1; i < end; i = nodes[i].end {
		switch f := nodes[i].field; {
		case f == nil:
		case nodes[i].twin != 0:
			x.repeats(f, i)
		case nodes[i].end == i+1:
			x.value(f, i)
		default:
			mixed := x.mixed(i)
			if f.parted = true; mixed || !x.hasChildren(i) {
				x.value(f, i)
			}
			x.parts(f, i, !mixed)
		}
	}
}

func (x *flattener) hasChildren(element int) bool {
	for i := element + 1; i < x.nodes[element].end; i++ {
		if !x.nodes[i].attribute {
			return true
		}
	}
	return false
}

// value gives a node's text, with its markup if it is mixed with elements.
func (x *flattener) value(f *field, i int) {
	n := &x.nodes[i]
	switch marked := x.hasChildren(i); {
	case x.give == nil:
		f.valued = f.valued || marked || !blank(n.text)
	case f.place < 0:
	case marked:
		x.spelt = x.appendMarkup(x.spelt[:0], i)
		x.give(f.place, x.spelt)
	case !n.null || !blank(n.text):
		x.give(f.place, n.text)
	}
}

// repeats gives a node and its twins as one JSON array.
func (x *flattener) repeats(f *field, i int) {
	if f.valued = true; f.place < 0 {
		return
	}
	x.spelt = x.spelt[:0]
	for mark := byte('['); i != 0; i, mark = x.nodes[i].twin, ',' {
		x.spelt = x.appendJSON(append(x.spelt, mark), i)
	}
	x.spelt = append(x.spelt, ']')
	x.give(f.place, x.spelt)
}

// appendJSON spells a node as a string or null, or else as an object whose members are sorted.
func (x *flattener) appendJSON(dst []byte, element int) []byte {
	n, nodes := &x.nodes[element], x.nodes
	if n.end == element+1 && n.null && blank(n.text) {
		return append(dst, "null"...)
	} else if n.end == element+1 {
		return table.AppendQuoted(dst, n.text)
	}
	mixed, from := x.mixed(element), len(x.order)
	for i := element + 1; i < n.end && (!mixed || nodes[i].attribute); i = nodes[i].end {
		x.order = append(x.order, i)
	}
	compare := func(a, b int) int {
		if nodes[a].attribute != nodes[b].attribute {
			return a - b
		}
		return strings.Compare(nodes[a].name.local, nodes[b].name.local)
	}
	order := x.order[from:]
	slices.SortStableFunc(order, compare)
	dst = append(dst, '{')
	if mixed {
		dst = append(table.AppendQuoted(append(dst, `"#text":`...), x.appendMarkup(nil, element)), ',')
	} else if len(n.text) > 0 && !x.hasChildren(element) {
		dst = append(table.AppendQuoted(append(dst, `"#text":`...), n.text), ',')
	}
	for at, i := range order {
		first, last := at == 0 || compare(order[at-1], i) != 0, at == len(order)-1 || compare(i, order[at+1]) != 0
		if first {
			if dst = append(dst, '"'); nodes[i].attribute {
				dst = append(dst, '@')
			}
			if dst = append(append(dst, nodes[i].name.local...), `":`...); !last {
				dst = append(dst, '[')
			}
		}
		if dst = x.appendJSON(dst, i); last && !first {
			dst = append(dst, ']')
		}
		dst = append(dst, ',')
	}
	x.order, dst[len(dst)-1] = x.order[:from], '}'
	return dst
}

// appendMarkup spells what an element holds as XML, in one way whatever its quotes, references and comments were.
func (x *flattener) appendMarkup(dst []byte, element int) []byte {
	for i := element + 1; i < x.nodes[element].end; i = x.nodes[i].end {
		n := &x.nodes[i]
		if n.attribute {
			continue
		}
		dst = append(append(appendEscaped(dst, n.before, '<'), '<'), n.name.written...)
		for a := i + 1; a < n.end && x.nodes[a].attribute; a++ {
			dst = append(append(append(dst, ' '), x.nodes[a].name.written...), `="`...)
			dst = append(appendEscaped(dst, x.nodes[a].text, '"'), '"')
		}
		dst = append(append(append(x.appendMarkup(append(dst, '>'), i), "</"...), n.name.written...), '>')
	}
	return appendEscaped(dst, x.nodes[element].text, '<')
}

func appendEscaped(dst, text []byte, ender byte) []byte {
	for _, c := range text {
		switch c {
		case '&':
			dst = append(dst, "&amp;"...)
		case '<':
			dst = append(dst, "&lt;"...)
		case ender:
			dst = append(dst, "&quot;"...)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

// keys returns the way to a field from the record.
func (f *field) keys() (keys []key) {
	for ; f.parent != nil; f = f.parent {
		keys = append(keys, f.key)
	}
	slices.Reverse(keys)
	return keys
}

// spellings is how many ways there are to name a field. The last is never that of another field.
const spellings = 4

// spell names a field, the more exactly the higher the level.
func (f *field) spell(level int) string {
	own, separator := f.Local, "."
	if level == 2 && f.name.prefix != "" && f.Role != ownText {
		own = f.name.written
	} else if level == 3 {
		if separator = "/"; f.Space != "" {
			own = "{" + f.Space + "}" + own
		}
	}
	if level > 0 || f.Role == ownName {
		own = string(f.Role) + own
	}
	if f.parent.parent == nil {
		return own
	}
	return f.parent.spell(level) + separator + own
}

// columnNames gives each field the plainest name that no other has.
func columnNames(fields []*field) []string {
	names := make([]string, len(fields))
	var uses map[string]int
	for level := range spellings + 1 {
		had := uses
		uses = map[string]int{}
		for i, f := range fields {
			if level == 0 || had[names[i]] > 1 {
				names[i] = f.spell(min(level, spellings-1))
			}
			uses[names[i]]++
		}
	}
	return names
}

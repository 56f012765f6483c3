package xml

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/source/document"
)

// name is a name as it is written. There is one for each spelling.
type name struct {
	written, prefix, local string
	// next is the name that last followed this one, which is compared first.
	next *name
	// tag is the number of the last tag that had it as an attribute.
	tag int
}

// node is an element or an attribute. Nodes lie in document order, and an element's attributes come straight after it.
type node struct {
	name      *name
	space     string
	attribute bool
	// null is xsi:nil.
	null bool
	// before is the text between an element and the tag before it. text is that before its end tag, or a value.
	before, text []byte
	// end is the index after the last node that this one holds.
	end int
	// field and twin are set as a record is flattened: twin is the next sibling of the same field, or 0.
	field *field
	twin  int
}

// binding gives a prefix its namespace.
type binding struct {
	Prefix string `json:"prefix"`
	Space  string `json:"space"`
}

const (
	instanceSpace = "http://www.w3.org/2001/XMLSchema-instance"
	// maxNodes bounds the memory of a record, and maxBindings the time to look a prefix up.
	maxNodes, maxBindings = 1 << 19, 1000
)

// errShort says that the text ends too soon to tell.
var errShort = errors.New("more text is needed")

// syntaxError is damage at an index of the text.
type syntaxError struct {
	at   int
	what string
}

func (e *syntaxError) Error() string { return e.what }

// scanner reads markup. Its methods take the index at which something starts, and return the index after it.
type scanner struct {
	// data[:end] is the text, which starts at the offset base. A 0 follows it.
	data []byte
	end  int
	base int64

	nodes    []node
	bindings []binding
	names    map[string]*name
	last     *name
	tags     int
	decoder
}

// bad returns the error for what is at an index, unless that is past the text.
func (s *scanner) bad(at int, what string) error {
	if at >= s.end {
		return errShort
	}
	return &syntaxError{at, what}
}

// The classes of bytes.
const (
	isSpace = 1 << iota
	endsName
	endsText
)

var classes = func() (classes [256]uint8) {
	for c := range ' ' + 1 {
		classes[c] = endsName
	}
	for class, members := range map[uint8]string{isSpace: " \t\r\n", endsName: `/<>="'&!?\`, endsText: "\x00<&\r"} {
		for _, c := range []byte(members) {
			classes[c] |= class
		}
	}
	return classes
}()

func (s *scanner) space(i int) int {
	for classes[s.data[i]]&isSpace != 0 {
		i++
	}
	return i
}

func blank(text []byte) bool {
	for _, c := range text {
		if classes[c]&isSpace == 0 {
			return false
		}
	}
	return true
}

func (s *scanner) has(i int, text string) bool {
	return i+len(text) <= s.end && string(s.data[i:i+len(text)]) == text
}

// past returns the index after the next occurrence of a mark.
func (s *scanner) past(i int, mark string) (int, error) {
	at := bytes.Index(s.data[i:s.end], []byte(mark))
	if at < 0 {
		return 0, errShort
	}
	return i + at + len(mark), nil
}

func (s *scanner) name(i int) (*name, int, error) {
	if n := s.last.next; n != nil && s.has(i, n.written) && classes[s.data[i+len(n.written)]]&endsName != 0 {
		s.last = n
		return n, i + len(n.written), nil
	}
	end := i
	for classes[s.data[end]]&endsName == 0 {
		end++
	}
	if end == i || end == s.end || s.data[i]-'0' < 10 {
		return nil, 0, s.bad(end, "has a malformed tag, or a < that should be written &lt;")
	}
	n := s.intern(s.data[i:end])
	s.last.next, s.last = n, n
	return n, end, nil
}

func (s *scanner) intern(written []byte) *name {
	n := s.names[string(written)]
	if n == nil {
		n = &name{written: string(written)}
		if n.local = n.written; strings.Contains(n.written, ":") {
			n.prefix, n.local, _ = strings.Cut(n.written, ":")
		}
		if len(s.names) > 4*document.MaxColumns {
			for _, old := range s.names {
				old.next = nil
			}
			clear(s.names)
		}
		s.names[n.written] = n
	}
	return n
}

// resolve returns a prefix's namespace. One that was never declared is its own, as in a fragment of a larger document.
func (s *scanner) resolve(prefix string) string {
	for i := len(s.bindings) - 1; i >= 0; i-- {
		if s.bindings[i].Prefix == prefix {
			return s.bindings[i].Space
		}
	}
	if prefix == "xsi" {
		return instanceSpace
	}
	return prefix
}

// startTag adds the nodes and the bindings of a start tag.
func (s *scanner) startTag(i int) (next int, empty bool, err error) {
	element, i, err := s.name(i + 1)
	if err != nil {
		return 0, false, err
	}
	first := len(s.nodes)
	s.nodes, s.tags = append(s.nodes, node{name: element}), s.tags+1
	for err == nil && len(s.nodes) <= maxNodes {
		from := i
		switch i = s.space(i); {
		case s.data[i] == '>':
			s.qualify(first)
			return i + 1, false, nil
		case s.data[i] == '/' && s.data[i+1] == '>':
			s.qualify(first)
			return i + 2, true, nil
		case i == from:
			return 0, false, s.bad(i+1, "has a malformed tag, or a < that should be written &lt;")
		}
		i, err = s.attribute(i)
	}
	if err == nil {
		err = errCrowded
	}
	return 0, false, err
}

var errCrowded = fmt.Errorf("starts a record of more than %d elements and attributes; %w", maxNodes, document.ErrTooLong)

func (s *scanner) attribute(i int) (int, error) {
	n, i, err := s.name(i)
	if err != nil {
		return 0, err
	} else if i = s.space(i); s.data[i] != '=' {
		return 0, s.bad(i, "has an attribute without a value")
	} else if n.tag == s.tags {
		return 0, s.bad(i, "has one attribute twice in a tag")
	}
	n.tag, i = s.tags, s.space(i+1)
	if s.data[i] != '"' && s.data[i] != '\'' {
		return 0, s.bad(i, "has an attribute whose value is not in quotes")
	}
	length := bytes.IndexByte(s.data[i+1:s.end], s.data[i])
	if length < 0 {
		return 0, errShort
	}
	value := s.data[i+1:][:length]
	for _, c := range value {
		if c < ' ' || c == '&' || c == '<' {
			from := len(s.decoded)
			if err := s.decode(value, inAttribute, i+1); err != nil {
				return 0, err
			}
			value = s.decoded[from:]
			break
		}
	}
	switch {
	case n.written != "xmlns" && n.prefix != "xmlns":
		s.nodes = append(s.nodes, node{name: n, attribute: true, text: value, end: len(s.nodes) + 1})
	case len(s.bindings) == maxBindings:
		return 0, s.bad(i, fmt.Sprintf("has more than %d namespaces in scope", maxBindings))
	case n.prefix == "":
		s.bindings = append(s.bindings, binding{"", s.intern(value).written})
	default:
		s.bindings = append(s.bindings, binding{n.local, s.intern(value).written})
	}
	return i + length + 2, nil
}

// qualify gives a tag's names their namespaces, and drops the attributes that are not data.
func (s *scanner) qualify(first int) {
	element, kept := &s.nodes[first], first+1
	element.space = s.resolve(element.name.prefix)
	for _, a := range s.nodes[kept:] {
		if a.name.prefix != "" {
			a.space = s.resolve(a.name.prefix)
		}
		if a.space != instanceSpace || a.name.local == "type" {
			a.end = kept + 1
			s.nodes[kept], kept = a, kept+1
		} else if truth := bytes.TrimSpace(a.text); a.name.local == "nil" {
			element.null = string(truth) == "true" || string(truth) == "1"
		}
	}
	s.nodes, element.end = s.nodes[:kept], kept
}

func (s *scanner) endTag(i int, written string) (int, error) {
	if i += 2; !s.has(i, written) {
		return 0, s.bad(i+len(written), "has an end tag that does not match its start tag")
	} else if i = s.space(i + len(written)); s.data[i] != '>' {
		return 0, s.bad(i, "has an end tag that does not match its start tag")
	}
	return i + 1, nil
}

// text reads up to the next start or end tag, through references, CDATA sections, comments and instructions.
func (s *scanner) text(i int) (text []byte, next int, err error) {
	data, start := s.data, i
	for classes[data[i]]&endsText == 0 {
		i++
	}
	if data[i] == '<' && classes[data[i+1]]&endsName == 0 || data[i] == '<' && data[i+1] == '/' {
		return data[start:i], i, nil
	}
	from := len(s.decoded)
	for i = start; err == nil; {
		length := bytes.IndexByte(data[i:s.end], '<')
		if length < 0 || i+length+1 == s.end {
			return nil, 0, errShort
		} else if err = s.decode(data[i:i+length], inText, i); err != nil {
			break
		}
		if i += length; data[i+1] != '!' && data[i+1] != '?' {
			return s.decoded[from:], i, nil
		}
		i, err = s.aside(i)
	}
	return nil, 0, err
}

// aside reads a comment, an instruction or a CDATA section.
func (s *scanner) aside(i int) (int, error) {
	const cdata = "<![CDATA["
	switch {
	case s.has(i, "<?"):
		return s.past(i+2, "?>")
	case s.has(i, "<!--"):
		return s.past(i+4, "-->")
	case !s.has(i, cdata):
		return 0, s.bad(i+len(cdata), "has markup that XML does not allow there")
	}
	end, err := s.past(i+len(cdata), "]]>")
	if err != nil {
		return 0, err
	}
	return end, s.decode(s.data[i+len(cdata):end-len("]]>")], inCDATA, i)
}

// content reads what the element whose start tag was just read holds, and its end tag.
func (s *scanner) content(i, element, depth int) (int, error) {
	if depth > document.MaxDepth {
		return 0, s.bad(i, tooDeep)
	}
	for {
		text, next, err := s.text(i)
		if err != nil {
			return 0, err
		} else if s.data[next+1] == '/' {
			n := &s.nodes[element]
			n.text, n.end = text, len(s.nodes)
			return s.endTag(next, n.name.written)
		}
		child, bound := len(s.nodes), len(s.bindings)
		var empty bool
		if i, empty, err = s.startTag(next); err == nil && !empty {
			i, err = s.content(i, child, depth+1)
		}
		if err != nil {
			return 0, err
		}
		s.nodes[child].before, s.bindings = text, s.bindings[:bound]
	}
}

var tooDeep = fmt.Sprintf("nests elements more than %d deep", document.MaxDepth)

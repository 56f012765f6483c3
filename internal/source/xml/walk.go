package xml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/document"
)

// frame is an element that a walk is inside.
type frame struct {
	Name   string `json:"name"`
	States states `json:"states"`
	// Bound is how many bindings were in scope outside it.
	Bound int `json:"bound,omitempty"`
}

// edge is a point between records, and what a walk needs to go on from there.
type edge struct {
	// Row counts the records before it.
	Row      int64     `json:"row"`
	Offset   int64     `json:"offset"`
	Stack    []frame   `json:"stack,omitempty"`
	Bindings []binding `json:"bindings,omitempty"`
}

// walker finds the elements at a path. It holds in memory only those that it needs whole.
type walker struct {
	scanner
	window *document.Window
	path   path
	stack  []frame
	// found lists the records among the nodes, of which those before taken have been given out.
	found []int
	taken int
	row   int64
	// rooted says that there has been an element, and stray that there has been text outside the records.
	rooted, stray bool
}

func newWalker(window *document.Window, p path, from edge, entities map[string]string) *walker {
	w := &walker{window: window, path: p, stack: from.Stack, row: from.Row}
	w.bindings, w.names, w.last, w.entities = from.Bindings, map[string]*name{}, &name{}, entities
	return w
}

// edge returns where the walk is, unless that is among the records of one element.
func (w *walker) edge() (edge, bool) {
	return edge{w.row, w.window.Offset(w.window.At), slices.Clone(w.stack), slices.Clone(w.bindings)}, w.taken == len(w.found)
}

// next returns the node of the next record, or io.EOF. The nodes last until the next call.
func (w *walker) next() (int, error) {
	for w.taken == len(w.found) {
		window, bound, expanded := w.window, len(w.bindings), w.expanded
		w.data, w.end, w.base = window.Data[:len(window.Data)+document.Padding], len(window.Data), window.Offset(0)
		w.nodes, w.decoded, w.found, w.taken = w.nodes[:0], w.decoded[:0], w.found[:0], 0
		next, err := w.step(window.At)
		if err == nil {
			window.At = next
			continue
		} else if err != errShort || window.Ended { //nolint:errorlint // never wrapped
			return 0, w.explain(err)
		}
		w.bindings, w.expanded = w.bindings[:bound], expanded
		if err := window.More(); err != nil {
			return 0, err
		}
	}
	w.taken, w.row = w.taken+1, w.row+1
	return w.found[w.taken-1], nil
}

func (w *walker) explain(err error) error {
	file := w.window.File
	switch bad, ok := errors.AsType[*syntaxError](err); {
	case ok:
		return file.ErrAt(w.window.Offset(bad.at), bad.what+"; fix it")
	case errors.Is(err, errCrowded):
		return fmt.Errorf("%w %w", file.ErrAt(w.window.Offset(w.window.At), "or the next"), err)
	case len(w.stack) == 0 && w.window.At == w.end:
		return io.EOF
	}
	return fault.Inputf("%s ends in the middle of its XML; check that it is whole, and that its last tags are closed", file.Name)
}

// step reads a tag, a whole element, or something between tags. It changes the stack only if it succeeds.
func (w *walker) step(i int) (int, error) {
	depth := len(w.stack)
	switch spaced := w.space(i); {
	case spaced > i:
		return spaced, nil
	case i == w.end:
		return 0, errShort
	case w.data[i] != '<' && depth == 0:
		return 0, w.bad(i, "has text outside any element")
	case w.data[i] != '<':
		length := bytes.IndexByte(w.data[i:w.end], '<')
		if w.stray = true; length < 0 {
			return 0, errShort
		}
		return i + length, w.decode(w.data[i:i+length], inText, i)
	case w.has(i, "<!DOCTYPE") && !w.rooted:
		return w.doctype(i)
	case w.data[i+1] == '!', w.data[i+1] == '?':
		next, err := w.aside(i)
		w.stray = w.stray || len(w.decoded) > 0
		return next, err
	case w.data[i+1] != '/':
		return w.element(i)
	case depth == 0:
		return 0, w.bad(i, "has an end tag without a start tag")
	}
	next, err := w.endTag(i, w.stack[depth-1].Name)
	if err == nil {
		w.bindings, w.stack = w.bindings[:w.stack[depth-1].Bound], w.stack[:depth-1]
	}
	return next, err
}

func (w *walker) element(i int) (int, error) {
	from, bound := states(1), len(w.bindings)
	if len(w.stack) > 0 {
		from = w.stack[len(w.stack)-1].States
	}
	i, empty, err := w.startTag(i)
	switch w.rooted = true; {
	case err != nil:
		return 0, err
	case empty:
	case w.path.needsWhole(from, w.nodes[0].name):
		if i, err = w.content(i, 0, len(w.stack)+1); err != nil {
			return 0, err
		}
	case len(w.stack) == document.MaxDepth:
		return 0, w.bad(i, tooDeep)
	default:
		to, _ := w.path.take(from, w.nodes, 0)
		w.stack = append(w.stack, frame{w.nodes[0].name.written, to, bound})
		return i, nil
	}
	w.bindings = w.bindings[:bound]
	w.search(from, 0)
	return i, nil
}

// search finds the records at or inside a node. What is inside a record is part of it, and never another.
func (w *walker) search(from states, element int) {
	to, ends := w.path.take(from, w.nodes, element)
	if ends {
		w.found = append(w.found, element)
	}
	for i := element + 1; to != 0 && i < w.nodes[element].end; i = w.nodes[i].end {
		if !w.nodes[i].attribute {
			w.search(to, i)
		}
	}
}

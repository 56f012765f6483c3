package json

import (
	"bytes"
	"errors"
	"io"

	"github.com/tieout/tieout/internal/source/document"
	"github.com/tieout/tieout/internal/source/text"
)

// frame is an array or an object that a walk is inside, and on the path.
type frame struct {
	Closer byte `json:"closer"`
	// Values counts the items or members so far.
	Values int `json:"values"`
}

// walker finds the records of a window: its lines, or the values at a path of its documents.
type walker struct {
	parser
	window *document.Window
	path   Path
	// stack[:live] is on the path, and the rest is being passed over.
	stack []frame
	live  int
	// matched says that the path has led somewhere, if only to an empty array.
	matched bool
	// start is the index of the last record, which ends at the window's At.
	start int
	// broken says that the last record was a line that is not JSON.
	broken bool
}

func newWalker(window *document.Window, lines bool, path Path) *walker {
	w := &walker{window: window, path: path}
	w.lines, w.fields = lines, map[string]*field{}
	return w
}

// errMore asks for the window to be moved on. Nothing is lost by it.
var errMore = errors.New("more text is needed")

// syntaxError is damage that a walk cannot go on from.
type syntaxError struct {
	offset int64
	what   string
}

func (e *syntaxError) Error() string { return e.what }

// explain gives a syntax error its place.
func (w *walker) explain(err error) error {
	if bad, ok := errors.AsType[*syntaxError](err); ok {
		return w.window.File.ErrAt(bad.offset, bad.what+"; fix it, or check that the file is whole")
	}
	return err
}

func (w *walker) offset() int64 { return w.window.Offset(w.window.At) }

// advance is next for callers that keep nothing in the window.
func (w *walker) advance() (found bool, err error) {
	for {
		if found, err = w.next(); err != errMore { //nolint:errorlint // never wrapped
			return found, err
		} else if err = w.window.More(); err != nil {
			return false, err
		}
	}
}

// next consumes the text up to the end of the next record, or else a blank line. It returns io.EOF at the end.
func (w *walker) next() (found bool, err error) {
	w.reset(w.window.Data)
	if w.lines {
		return w.line()
	}
	for !found && err == nil {
		found, err = w.step()
	}
	return found, err
}

func (w *walker) line() (found bool, err error) {
	from := w.window.At
	if w.data[from] == '{' {
		if end := w.record(from); end > 0 {
			if end = w.space(end); w.data[end] == '\n' {
				w.start, w.window.At, w.broken = from, end+1, false
				return true, nil
			}
		}
	}
	switch n := bytes.IndexByte(w.window.Data[from:], '\n'); {
	case n >= 0:
		w.end, w.window.At = from+n, from+n+1
	case !w.window.Ended:
		return false, errMore
	case from == w.end:
		return false, io.EOF
	default:
		w.window.At = w.end
	}
	// Files that were joined keep their marks.
	if w.data[from] != '{' && bytes.HasPrefix(w.data[from:w.end], []byte(text.Mark)) {
		from += len(text.Mark)
	}
	if w.start = w.space(from); w.start == w.end {
		return false, nil
	}
	switch i := w.record(w.start); {
	case i < 0:
		w.flaw, w.broken = w.malformed(^i), true
	case w.space(i) != w.end:
		w.flaw, w.broken = "has text after its JSON value", true
	default:
		w.broken = false
	}
	return true, nil
}

// step consumes a bracket or a value, with the comma and the name before it, or else nothing.
func (w *walker) step() (found bool, err error) {
	i, depth := w.space(w.window.At), len(w.stack)
	w.window.At, w.tooDeep = i, false
	if depth == 0 && i == w.end && w.window.Ended {
		return false, io.EOF
	}
	onPath := true
	if depth > 0 {
		top := &w.stack[depth-1]
		if w.data[i] == top.Closer {
			w.matched = w.matched || top.Values == 0 && depth == w.live && depth <= len(w.path) && w.path[depth-1].all
			w.stack, w.live, w.window.At = w.stack[:depth-1], min(w.live, depth-1), i+1
			return false, nil
		} else if i, onPath = w.enter(top, i); i < 0 {
			return false, w.failed(^i)
		}
	}
	open := w.data[i]
	found = onPath && (depth > len(w.path) || depth == len(w.path) && open != '[')
	var end int
	switch holds := open == '[' || open == '{'; {
	case found:
		w.start, end = i, w.record(i)
	// What is off the path is passed over at once if the window holds it all. That is tried only at its top.
	case !holds, !onPath && depth == w.live:
		if end = w.value(i, depth); !holds || ^end < w.end {
			break
		}
		fallthrough
	default:
		if w.tooDeep = depth >= document.MaxDepth; w.tooDeep {
			return false, w.failed(i)
		}
		w.stack, end = append(w.stack, frame{Closer: closer(open)}), i+1
		if onPath {
			w.live, w.matched = depth+1, w.matched || depth == len(w.path)
		}
	}
	if end < 0 {
		return false, w.failed(^end)
	} else if end == w.end && !w.window.Ended && len(w.stack) == depth {
		return false, errMore // A number may go on.
	}
	if w.window.At = end; depth > 0 {
		w.stack[depth-1].Values++
	}
	// A path that ends at null leads nowhere.
	found = found && (open != 'n' || depth != len(w.path) || depth == 0 || w.path[depth-1].all)
	w.matched = w.matched || found
	return found, nil
}

// enter scans up to the next value of the innermost frame, and says whether that is on the path.
func (w *walker) enter(top *frame, i int) (next int, onPath bool) {
	if top.Values > 0 {
		if w.data[i] != ',' {
			return ^i, false
		}
		i = w.space(i + 1)
	}
	next, depth := i, len(w.stack)
	var name []byte
	if top.Closer == '}' {
		var end int
		if next, end = w.name(i); next < 0 {
			return next, false
		}
		name = w.data[i+1 : end-1]
	}
	if depth > w.live || depth > len(w.path) {
		return next, depth == w.live
	}
	s := w.path[depth-1]
	if top.Closer == ']' {
		return next, s.all || s.index == top.Values
	}
	w.spelt = unescape(w.spelt[:0], name)
	return next, s.all || s.index < 0 && s.name == string(w.spelt)
}

func (w *walker) failed(at int) error {
	if at >= w.end && !w.window.Ended {
		return errMore
	}
	return &syntaxError{w.window.Offset(min(at, max(w.end-1, 0))), w.malformed(at)}
}

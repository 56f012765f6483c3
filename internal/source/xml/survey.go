package xml

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/document"
	"github.com/tieout/tieout/internal/source/text"
)

// survey is what a pass over a file has found.
type survey struct {
	columns  []*field
	rows     int64
	edges    []edge
	entities map[string]string
	// stopped, if set, is the offset at which a preview ended.
	stopped int64
}

// A file has an edge for each stretch of at least edgeGap bytes, and about mostEdges at the most.
const edgeGap, mostEdges = 256 << 10, 1024

// errAmbiguous says that the root's children are not plainly the rows.
var errAmbiguous = errors.New("the rows are not known")

func (f format) survey(file text.File) (*survey, error) {
	part := f.spec.At.Part
	s, err := f.surveyPath(file)
	switch {
	case part == "" && (errors.Is(err, errAmbiguous) || errors.Is(err, document.ErrTooLong)):
		return nil, fault.Inputf("%s has no one sort of element under its root that is plainly its rows; end its location with %s",
			file.Name, document.Offer(candidates(file)))
	case part != "" && err == nil && s.rows == 0:
		return nil, fault.Inputf("%s has nothing at %s; try %s", file.Name, part, document.Offer(candidates(file)))
	}
	return s, err
}

func (f format) surveyPath(file text.File) (*survey, error) {
	w, err := f.walk(file, edge{}, file.Size, map[string]string{})
	if err != nil {
		return nil, err
	}
	defer w.window.Close()
	w.window.Verifies = true
	var x flattener
	var first string
	s, gap, guessed, wraps := &survey{entities: w.entities}, max(edgeGap, file.Size/mostEdges), f.spec.At.Part == "", false
	for nextEdge := gap; s.stopped == 0; s.rows++ {
		element, err := w.next()
		if err == io.EOF { //nolint:errorlint // only a bare io.EOF is the end
			break
		} else if err != nil {
			return nil, err
		}
		n := w.nodes[element].name
		if x.record(w.nodes, element); s.rows == 0 {
			first, wraps = n.local, slices.ContainsFunc(w.nodes, func(n node) bool { return n.twin != 0 && w.nodes[n.twin].end > n.twin+1 })
		} else if n.local != first && guessed {
			return nil, errAmbiguous
		} else if n.local != first {
			x.child(&x.root, key{Role: ownName}, n)
		}
		if len(x.all) > document.MaxColumns {
			return nil, fault.Inputf("%s has more than %d different fields; check its #path", file.Name, document.MaxColumns)
		}
		offset := w.window.Offset(w.window.At)
		if offset >= nextEdge && !file.Whole() {
			if e, ok := w.edge(); ok {
				s.edges, nextEdge = append(s.edges, e), offset+gap
			}
		}
		if f.spec.Preview && offset >= document.PreviewSize && s.rows > 0 {
			s.stopped = offset
		}
	}
	if guessed && (w.stray || s.rows == 1 && wraps) {
		return nil, errAmbiguous
	} else if !w.rooted && w.window.Offset(w.window.At) > 0 {
		return nil, fault.Inputf("%s has no element; check that it was written whole", file.Name)
	}
	s.columns = slices.DeleteFunc(x.all, func(f *field) bool { return f.parted && !f.valued })
	return s, w.window.Verify()
}

// candidates returns the paths that could lead to rows, near the start of a file: those of the outermost elements that
// repeat, else those of the root's children, else the root's.
func candidates(file text.File) []string {
	const reach, deepest = 16 << 20, 16
	reader, err := file.Open(0, file.Size)
	if err != nil {
		return []string{"/*"}
	}
	defer reader.Close()
	decoder := xml.NewDecoder(io.LimitReader(reader, reach))
	decoder.Strict, decoder.CharsetReader = false, func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	var open, repeated, shallow []string
	seen := map[string]int{}
	for len(seen) < document.MaxColumns {
		token, err := decoder.RawToken()
		if err != nil {
			break
		}
		switch token := token.(type) {
		case xml.EndElement:
			open = open[:max(len(open)-1, 0)]
		case xml.StartElement:
			open = append(open, token.Name.Local)
			if len(open) > deepest {
				continue
			}
			path := "/" + strings.Join(open, "/")
			if seen[path]++; seen[path] == 2 {
				repeated = append(repeated, path)
			} else if seen[path] == 1 && len(open) <= 2 {
				shallow = append(shallow, path)
			}
		}
	}
	all := slices.Clone(repeated)
	repeated = slices.DeleteFunc(repeated, func(path string) bool {
		return slices.ContainsFunc(all, func(outer string) bool { return strings.HasPrefix(path, outer+"/") })
	})
	if len(shallow) > 1 {
		shallow = slices.DeleteFunc(shallow[1:], func(path string) bool { return slices.Contains(repeated, path) })
	}
	return append(repeated, shallow...)
}

package json

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/document"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/text"
)

// survey is what a pass over some records has found.
type survey struct {
	columns Columns
	rows    int64
	// end is the offset at which it stopped, and partial says that the text goes on from there.
	end     int64
	partial bool
	// flaw is what was wrong with the first record that was no row, at the offset flawed.
	flaw   string
	flawed int64
	// broken says that some line was not JSON.
	broken  bool
	matched bool
	// lone says that the only record is all of a document.
	lone  bool
	edges []edge
}

// edge is the end of a record of a document, and what a walk needs to go on from there.
type edge struct {
	Offset int64   `json:"offset"`
	Stack  []frame `json:"stack,omitempty"`
}

const (
	// A document has an edge for each stretch of at least edgeGap bytes, and about mostEdges at the most.
	edgeGap, mostEdges = 256 << 10, 2048
	// stretch is how many bytes of lines one goroutine surveys.
	stretch = 8 << 20
)

// surveyRange goes through the records that start between two offsets.
func surveyRange(file text.File, lines bool, path Path, from, to int64) (*survey, error) {
	window, err := document.Open(file, from, to)
	if err != nil {
		return nil, err
	}
	defer window.Close()
	window.Verifies = true
	w, s, gap := newWalker(window, lines, path), &survey{}, max(edgeGap, file.Size/mostEdges)
	var skimmer skimmer
	for nextEdge := gap; ; {
		if lines && w.offset() < to {
			s.rows += skimmer.skim(w, to)
		}
		if s.partial = w.offset() >= to; s.partial {
			break
		}
		found, err := w.advance()
		if err == io.EOF { //nolint:errorlint // only a bare io.EOF is the end
			break
		} else if err != nil {
			return s, w.explain(err)
		} else if !found {
			continue
		}
		s.lone = s.rows == 0 && !lines && len(w.stack) == 0
		if w.flaw != "" {
			if s.broken = s.broken || w.broken; s.flaw == "" {
				s.flaw, s.flawed = w.flaw, window.Offset(w.start)
			}
		} else if s.rows++; len(w.novelties) > 0 {
			if err := s.columns.learn(&w.parser); err != nil {
				return nil, fault.Inputf("%s %w", file.Name, err)
			}
		}
		if !lines && !file.Whole() && w.offset() >= nextEdge {
			s.edges, nextEdge = append(s.edges, edge{w.offset(), slices.Clone(w.stack)}), w.offset()+gap
		}
	}
	s.end, s.matched = w.offset(), w.matched
	return s, window.Verify()
}

// surveyLines goes through the lines up to an offset, on every core where the file allows.
func surveyLines(file text.File, to int64) (*survey, error) {
	if file.Whole() || file.Size <= stretch || to != fileset.ToEnd {
		return surveyRange(file, true, nil, 0, to)
	}
	parts := make([]*survey, (file.Size+stretch-1)/stretch)
	failures := make([]error, len(parts))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range parts {
		group.Go(func() error {
			from, err := lineStart(file, int64(i)*stretch, int64(i+1)*stretch)
			if parts[i] = (&survey{}); err == nil && from < min(int64(i+1)*stretch, file.Size) {
				parts[i], err = surveyRange(file, true, nil, from, int64(i+1)*stretch)
			}
			failures[i] = err
			return nil
		})
	}
	_ = group.Wait()
	if err := cmp.Or(failures...); err != nil {
		return nil, err
	}
	all := &survey{end: file.Size}
	for _, part := range parts {
		if all.rows, all.broken = all.rows+part.rows, all.broken || part.broken; all.flaw == "" {
			all.flaw, all.flawed = part.flaw, part.flawed
		}
		if err := all.columns.Add(part.columns.List...); err != nil {
			return nil, fault.Inputf("%s %w", file.Name, err)
		}
	}
	return all, nil
}

// lineStart returns the first start of a line at or after an offset. It gives up at a limit, which it then returns.
func lineStart(file text.File, offset, limit int64) (int64, error) {
	if offset == 0 {
		return 0, nil
	}
	limit = min(limit, file.Size)
	for at, size := offset-1, 4<<10; at < limit; at, size = at+int64(size), min(4*size, 1<<20) {
		data, _, err := file.Sample(at, size)
		if end := bytes.IndexByte(data, '\n'); end >= 0 || err != nil {
			return at + int64(end) + 1, err
		}
	}
	return limit, nil
}

// surveyEither takes a file for lines if it is named or starts like them, unless it is whole only as documents.
func surveyEither(file text.File, named bool, to int64) (s *survey, lines bool, err error) {
	head, _, err := file.Sample(0, 64<<10)
	if err != nil {
		return nil, false, err
	}
	head = bytes.TrimSpace(bytes.TrimPrefix(head, []byte(text.Mark)))
	first, _, several := bytes.Cut(head, []byte("\n"))
	if lines = named && !bytes.HasPrefix(head, []byte("[")) || several && isObject(first); !lines {
		s, err = surveyRange(file, false, nil, 0, to)
		if !named || !fault.IsInput(err) || s == nil || s.rows > 0 {
			return s, false, err
		}
	}
	if s, err = surveyLines(file, to); err == nil && s.broken || errors.Is(err, document.ErrTooLong) {
		if whole, failed := surveyRange(file, false, nil, 0, to); !fault.IsInput(failed) {
			return whole, false, failed
		}
	}
	return s, true, err
}

func isObject(line []byte) bool {
	var s scanner
	s.reset(padded(line))
	end := s.value(0, 0)
	return s.data[0] == '{' && end > 0 && s.space(end) == s.end
}

// padded copies text to where a scanner can read it.
func padded(data []byte) []byte { return append(make([]byte, 0, len(data)+document.Padding), data...) }

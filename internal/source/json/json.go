// Package json reads JSON and JSON Lines. A record is an object, and each of its fields is a column. Offsets count bytes.
package json

import (
	"bufio"
	"encoding/json"
	"errors"
	"sort"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/document"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/text"
	"github.com/tieout/tieout/internal/table"
)

type format struct {
	spec source.Spec
	// lines says that the files are said to hold a record on each line.
	lines bool
}

// New returns the format of files that hold one JSON document, or several.
func New(spec source.Spec) fileset.Format { return format{spec: spec} }

// NewLines returns the format of JSON Lines.
func NewLines(spec source.Spec) fileset.Format { return format{spec: spec, lines: true} }

// detail is how one file is read.
type detail struct {
	text.Coding
	Lines   bool     `json:"lines,omitempty"`
	Columns []Column `json:"columns"`
	Edges   []edge   `json:"edges,omitempty"`
	// Surveyed, if set, is where a preview's survey stopped, and so where reading does.
	Surveyed int64 `json:"surveyed,omitempty"`
}

// Inspect implements fileset.Format. It goes through the whole file, as any record may bring a new field.
func (f format) Inspect(raw fileset.File) (fileset.Info, error) {
	if err := source.CheckOptions(f.spec.Side, raw.Name, "JSON", "encoding"); err != nil {
		return fileset.Info{}, err
	}
	file, err := text.Detect(raw, f.spec.Encoding)
	if err != nil {
		return fileset.Info{}, err
	}
	s, lines, err := f.survey(file)
	if err != nil {
		return fileset.Info{}, err
	} else if s.rows == 0 && s.flaw != "" {
		return fileset.Info{}, file.ErrAt(s.flawed, s.flaw+", and no other record is a row; check the file, its format and its #path")
	}
	d := detail{Coding: file.Coding, Lines: lines, Columns: s.columns.List, Edges: s.edges}
	if s.partial {
		d.Surveyed, s.rows = s.end, max(s.rows, int64(float64(s.rows)*float64(file.Estimate())/float64(s.end)))
	}
	return d.info(file.Size, s.rows)
}

func (f format) survey(file text.File) (s *survey, lines bool, err error) {
	part, to := f.spec.At.Part, int64(fileset.ToEnd)
	if f.spec.Preview {
		to = document.PreviewSize
	}
	path, err := ParsePath(part)
	if err != nil {
		return nil, false, fault.Inputf("%w", err)
	}
	if len(path) > 0 {
		if s, err = surveyRange(file, false, path, 0, to); err == nil && !s.matched {
			err = fault.Inputf("%s has nothing at %s; %s", file.Name, part, advise(candidatesOf(file)))
		}
		return s, false, err
	}
	s, lines, err = surveyEither(file, f.lines, to)
	if part == "" && !lines && (errors.Is(err, document.ErrTooLong) || err == nil && s.lone && !s.partial) {
		if paths := candidatesOf(file); len(paths) > 0 && paths[0] != "$" {
			err = fault.Inputf("%s %w", file.Name, errWraps(paths))
		}
	}
	return s, lines, err
}

func errWraps(paths []string) error {
	return errors.New("is one object that holds arrays; end its location with " + document.Offer(paths) + " to read those rows, or with #$ to read it as one row")
}

func advise(paths []string) string {
	if len(paths) == 0 {
		return "check the path"
	}
	return "try " + document.Offer(paths)
}

func candidatesOf(file text.File) []string {
	reader, err := file.Open(0, file.Size)
	if err != nil {
		return nil
	}
	defer reader.Close()
	buffered := bufio.NewReader(reader)
	if mark, _ := buffered.Peek(len(text.Mark)); string(mark) == text.Mark {
		_, _ = buffered.Discard(len(mark))
	}
	return candidates(buffered)
}

func (d detail) info(size, rows int64) (info fileset.Info, err error) {
	info = fileset.Info{Evolves: true, Rows: rows, Extent: size, Whole: d.Whole()}
	for _, column := range d.Columns {
		info.Columns = append(info.Columns, table.Column{Name: column.Name, Type: table.Type{Kind: column.kind(), Tagged: column.kind() != 0}})
	}
	info.Detail, err = json.Marshal(d)
	return info, err
}

// LinesInfo returns what Inspect would of JSON Lines in UTF-8 whose columns are already known.
func LinesInfo(columns Columns, size, rows int64) (fileset.Info, error) {
	return detail{Lines: true, Columns: columns.List}.info(size, rows)
}

func decodeDetail(info fileset.Info) (*detail, error) {
	d := &detail{}
	return d, json.Unmarshal(info.Detail, d)
}

// walk returns a walker at the first end of a record, or start of a line, that is not before an offset.
func (f format) walk(file text.File, d *detail, offset, until int64) (*walker, error) {
	var from edge
	var path Path
	if d.Lines {
		from.Offset = offset
	} else if after := sort.Search(len(d.Edges), func(i int) bool { return d.Edges[i].Offset > offset }); after > 0 {
		from = d.Edges[after-1]
	}
	if !d.Lines {
		path, _ = ParsePath(f.spec.At.Part) // checked by Inspect
	}
	window, err := document.Open(file, from.Offset, until)
	if err != nil {
		return nil, err
	}
	w := newWalker(window, d.Lines, path)
	w.stack, w.live = from.Stack, len(from.Stack)
	for err == nil && w.offset() < offset {
		_, err = w.advance()
	}
	if err != nil && !isEnd(err) {
		window.Close()
		return nil, w.explain(err)
	}
	return w, nil
}

// Near implements fileset.Format. Its answer is never a guess.
func (f format) Near(raw fileset.File, info fileset.Info, offset int64) (int64, error) {
	d, err := decodeDetail(info)
	if err != nil {
		return 0, err
	}
	file := text.File{File: raw, Coding: d.Coding}
	if d.Lines {
		return lineStart(file, offset, file.Size)
	} else if d.Surveyed > 0 {
		return info.Extent, nil
	}
	w, err := f.walk(file, d, offset, offset)
	if err != nil {
		return 0, err
	}
	defer w.window.Close()
	return w.offset(), nil
}

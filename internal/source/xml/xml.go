// Package xml reads XML. A record is an element, and its attributes and descendants are columns of untyped text.
// Offsets count records.
package xml

import (
	"cmp"
	"encoding/json"
	"io"
	"regexp"
	"sort"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/document"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/text"
	"github.com/tieout/tieout/internal/table"
)

type format struct{ spec source.Spec }

// New returns the format.
func New(spec source.Spec) fileset.Format { return format{spec} }

// detail is how one file is read.
type detail struct {
	text.Coding
	Columns  [][]key           `json:"columns"`
	Entities map[string]string `json:"entities,omitempty"`
	Edges    []edge            `json:"edges,omitempty"`
}

// Inspect implements fileset.Format. It goes through the whole file, as any record may bring a new field.
func (f format) Inspect(raw fileset.File) (info fileset.Info, err error) {
	if err := source.CheckOptions(f.spec.Side, raw.Name, "XML", "encoding", "null"); err != nil {
		return info, err
	}
	file, err := f.detect(raw)
	if err != nil {
		return info, err
	}
	s, err := f.survey(file)
	if err != nil {
		return info, err
	}
	info = fileset.Info{Evolves: true, Rows: s.rows, Extent: s.rows, Whole: file.Whole()}
	if s.stopped > 0 {
		info.Rows = max(s.rows, int64(float64(s.rows)*float64(file.Estimate())/float64(s.stopped)))
	}
	d := detail{Coding: file.Coding, Entities: s.entities, Edges: s.edges}
	for i, name := range columnNames(s.columns) {
		d.Columns = append(d.Columns, s.columns[i].keys())
		info.Columns = append(info.Columns, table.Column{Name: name, Type: table.Type{Kind: table.Untyped, EmptyIsNull: f.spec.Null == nil}})
	}
	info.Detail, err = json.Marshal(d)
	return info, err
}

var declaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)["']`)

// detect goes by the byte order mark, else the option, else the declaration.
func (f format) detect(raw fileset.File) (text.File, error) {
	file, err := text.Detect(raw, f.spec.Encoding)
	if err != nil || f.spec.Encoding != "" || file.Encoding != "" {
		return file, err
	}
	head, _, err := file.Sample(0, 256)
	match := declaration.FindSubmatch(head)
	switch {
	case err != nil:
		return file, err
	case strings.HasPrefix(string(head), "<\x00?\x00"):
		return text.Detect(raw, "utf-16le")
	case strings.HasPrefix(string(head), "\x00<\x00?"):
		return text.Detect(raw, "utf-16be")
	// A declaration that can be read as ASCII is not UTF-16, whatever it says: .NET writes such files.
	case match == nil || strings.HasPrefix(strings.ToLower(string(match[1])), "utf-16"):
		return file, nil
	}
	return text.Detect(raw, string(match[1]))
}

func (f format) walk(file text.File, from edge, until int64, entities map[string]string) (*walker, error) {
	p, err := parsePath(cmp.Or(f.spec.At.Part, "/*/*"))
	if err != nil {
		return nil, fault.Inputf("%w", err)
	}
	window, err := document.Open(file, from.Offset, until)
	if err != nil {
		return nil, err
	}
	return newWalker(window, p, from, entities), nil
}

// Near implements fileset.Format.
func (format) Near(_ fileset.File, _ fileset.Info, offset int64) (int64, error) { return offset, nil }

// reader streams a range of a file's records.
type reader struct {
	*walker
	flattener flattener
	null      *string
	// name is the field of the record's own name, if that is being read.
	name  *field
	to    int64
	batch source.Batch
	// values holds the bytes of all the batch's vectors.
	values []byte
}

// Read implements fileset.Format.
func (f format) Read(raw fileset.File, info fileset.Info, within fileset.Range) (fileset.Reader, error) {
	d := detail{Entities: map[string]string{}}
	if err := json.Unmarshal(info.Detail, &d); err != nil {
		return nil, err
	}
	after := func(row int64) int {
		return sort.Search(len(d.Edges), func(i int) bool { return d.Edges[i].Row > row })
	}
	from, until := edge{}, raw.Size
	if i := after(within.From); i > 0 {
		from = d.Edges[i-1]
	}
	if i := after(within.To); i < len(d.Edges) {
		until = d.Edges[i].Offset
	}
	w, err := f.walk(text.File{File: raw, Coding: d.Coding}, from, until, d.Entities)
	if err != nil {
		return nil, err
	}
	r := &reader{walker: w, null: f.spec.Null, to: min(within.To, info.Extent)}
	for w.row < within.From {
		if _, err := r.record(); err != nil {
			r.Close()
			return nil, err
		}
	}
	for place, column := range within.Columns {
		field := &r.flattener.root
		for _, k := range d.Columns[column] {
			field = r.flattener.child(field, k, nil)
		}
		if field.place = place; field.Role == ownName {
			r.name = field
		}
	}
	r.flattener.give, r.batch.Columns = r.give, make([]table.Vector, len(within.Columns))
	return r, nil
}

// record returns the node of a record that the survey counted.
func (r *reader) record() (int, error) {
	element, err := r.next()
	if err == io.EOF { //nolint:errorlint // only a bare io.EOF is the end
		err = fault.Inputf("%s has changed since the run began; start a new run once it is no longer being written", r.window.File.Name)
	}
	return element, err
}

// Offset implements fileset.Reader.
func (r *reader) Offset() int64 { return r.row }

// Close implements fileset.Reader.
func (r *reader) Close() { r.window.Close() }

// Next implements fileset.Reader.
func (r *reader) Next() (*source.Batch, error) {
	const enough = 1 << 20
	most := int(min(r.to-r.row, int64(table.BatchRows(len(r.batch.Columns)))))
	if most <= 0 {
		return nil, io.EOF
	}
	// A field is empty, or NULL where that can be told, until its record gives it.
	for i := range r.batch.Columns {
		v := &r.batch.Columns[i]
		if v.Words = table.Sized(v.Words, most); r.null != nil {
			v.Nulls = table.Sized(v.Nulls, most)
		}
		clear(v.Words)
		for row := range v.Nulls {
			v.Nulls[row] = true
		}
	}
	for r.batch.Rows, r.values = 0, r.values[:0]; r.batch.Rows < most && len(r.values) < enough; r.batch.Rows++ {
		element, err := r.record()
		if err != nil {
			return nil, err
		}
		if r.flattener.record(r.nodes, element); r.name != nil {
			r.give(r.name.place, []byte(r.nodes[element].name.local))
		}
	}
	for i := range r.batch.Columns {
		v := &r.batch.Columns[i]
		v.Words, v.Nulls, v.Data = v.Words[:r.batch.Rows], v.Nulls[:min(len(v.Nulls), r.batch.Rows)], r.values
	}
	return &r.batch, nil
}

func (r *reader) give(place int, value []byte) {
	v := &r.batch.Columns[place]
	if r.null != nil {
		if string(value) == *r.null {
			return
		}
		v.Nulls[r.batch.Rows] = false
	}
	v.Words[r.batch.Rows], r.values = table.Span(len(r.values), len(value)), append(r.values, value...)
}

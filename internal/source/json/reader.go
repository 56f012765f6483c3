package json

import (
	"bytes"
	"io"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/text"
	"github.com/tieout/tieout/internal/table"
)

// reader streams the records of a range of a file. Its vectors point into its window.
type reader struct {
	*walker
	// at is the offset after the last record.
	at, to int64
	read   []*field
	batch  source.Batch
	// allNull is as long as a batch can be.
	allNull []bool
}

// Read implements fileset.Format.
func (f format) Read(raw fileset.File, info fileset.Info, within fileset.Range) (fileset.Reader, error) {
	d, err := decodeDetail(info)
	if err != nil {
		return nil, err
	}
	w, err := f.walk(text.File{File: raw, Coding: d.Coding}, d, within.From, within.To)
	if err != nil {
		return nil, err
	}
	r := &reader{walker: w, at: within.From, to: within.To, allNull: slices.Repeat([]bool{true}, table.BatchRows(len(within.Columns)))}
	if d.Surveyed > 0 {
		r.to = min(r.to, d.Surveyed)
	}
	w.first, w.fields = lead{}, make(map[string]*field, len(d.Columns))
	for _, column := range d.Columns {
		w.fields[column.Name] = &field{name: column.Name, sorts: column.Sorts}
	}
	for i, column := range within.Columns {
		f := w.fields[d.Columns[column].Name]
		f.raw = within.Types[i].Kind == table.JSON
		f.words, f.nulls = make([]uint64, len(r.allNull)), slices.Clone(r.allNull)
		r.read = append(r.read, f)
	}
	r.batch.Columns = make([]table.Vector, len(r.read))
	return r, nil
}

func isEnd(err error) bool { return err == io.EOF } //nolint:errorlint // only a bare io.EOF is the end

// Offset implements fileset.Reader.
func (r *reader) Offset() int64 { return r.at }

// Close implements fileset.Reader.
func (r *reader) Close() { r.window.Close() }

// Next implements fileset.Reader.
func (r *reader) Next() (*source.Batch, error) {
	r.blank(0, r.row)
	r.row, r.batch = 0, source.Batch{Batch: table.Batch{Columns: r.batch.Columns}}
	for taken := 0; ; {
		found, err := false, io.EOF
		if r.at < r.to && taken < len(r.allNull) {
			found, err = r.next()
		}
		if err != nil {
			if r.blank(r.row, min(r.row+1, len(r.allNull))); taken > 0 {
				return r.finish(), nil
			} else if isEnd(err) && r.at < r.to {
				r.at = r.offset()
			} else if err == errMore { //nolint:errorlint // never wrapped
				err = r.window.More()
			}
			if err != nil {
				return nil, r.explain(err)
			}
			continue
		}
		switch r.at, taken = r.offset(), taken+1; {
		case !found:
			r.batch.Blank++
		case r.flaw != "":
			r.blank(r.row, r.row+1)
			r.window.Text.Reject(&r.batch, r.window.Offset(r.start), r.flaw, bytes.TrimRight(r.data[r.start:r.window.At], "\r\n"))
		case len(r.novelties) > 0:
			return nil, fault.Inputf("%s has changed since the run began; start a new run once it is no longer being written", r.window.File.Name)
		default:
			r.unescapeRow()
			r.row++
		}
	}
}

// blank makes some rows NULL, as a field is until its record names it.
func (r *reader) blank(from, to int) {
	for _, f := range r.read {
		clear(f.words[from:to])
		copy(f.nulls[from:to], r.allNull)
	}
}

func (r *reader) finish() *source.Batch {
	r.batch.Rows = r.row
	for i, f := range r.read {
		v := table.Vector{Words: f.words[:r.row], Data: r.data, Nulls: f.nulls[:r.row]}
		if bytes.IndexByte(table.Raw(v.Nulls), 1) < 0 {
			v.Nulls = nil
		}
		r.batch.Columns[i] = v
	}
	return &r.batch
}

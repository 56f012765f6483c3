package api

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
)

// stored is the files.Handle of some chunks, end to end.
type stored struct {
	ctx    context.Context
	store  store.Store
	name   string
	chunks []chunk
	// starts holds the offset of each chunk, then that of the end.
	starts []int64
}

func (s *api) file(ctx context.Context, d *detail) fileset.File {
	h := &stored{ctx: ctx, store: s.scratch(), name: s.name, chunks: d.Chunks, starts: make([]int64, 1, len(d.Chunks)+1)}
	file := files.File{Path: s.name, Name: s.name}
	for _, c := range d.Chunks {
		file.Size, file.Version = file.Size+c.Size, c.Name
		h.starts = append(h.starts, file.Size)
	}
	return fileset.File{File: file, Handle: h}
}

func (h *stored) size() int64 { return h.starts[len(h.chunks)] }

func (h *stored) Fill(p []byte, offset int64) error {
	if offset < 0 || offset > h.size()-int64(len(p)) {
		return fault.Inputf("%s is damaged: it has %d bytes, but points to %d at offset %d; check that it is served whole", h.name, h.size(), len(p), offset)
	}
	for len(p) > 0 {
		after, _ := slices.BinarySearch(h.starts, offset+1)
		n := min(int64(len(p)), h.starts[after]-offset)
		if err := h.store.ReadAt(h.ctx, h.chunks[after-1].Name, p[:n], offset-h.starts[after-1]); err != nil {
			return err
		}
		p, offset = p[n:], offset+n
	}
	return nil
}

func (h *stored) ReadAt(p []byte, offset int64) (int, error) {
	if err := h.Fill(p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (h *stored) Stream(offset, until int64) io.ReadCloser {
	const least, most = 4 << 10, 2 << 20
	rest := io.NewSectionReader(h, offset, max(h.size()-offset, 0))
	return io.NopCloser(bufio.NewReaderSize(rest, int(min(max(min(until, h.size())-offset, least), most))))
}

func (h *stored) Remote() bool { return true }

func (h *stored) Close() error { return nil }

func decode(layout *source.Layout) (*detail, error) {
	d := &detail{}
	if err := json.Unmarshal(layout.Detail, d); err != nil {
		return nil, fmt.Errorf("the plan's list of pages is damaged (%w); start a new run", err)
	}
	return d, nil
}

// Cut implements source.Source.
func (s *api) Cut(ctx context.Context, layout *source.Layout, cuts source.Cuts) (positions []source.Position, _ error) {
	for i := 1; i < cuts.Splits; i++ {
		at, err := s.Near(ctx, layout, layout.Line().At(float64(i)/float64(cuts.Splits)))
		if err != nil {
			return nil, err
		} else if at.Offset > 0 {
			positions = append(positions, at)
		}
	}
	slices.SortFunc(positions, source.Position.Compare)
	return slices.Compact(positions), nil
}

// Near implements source.Seeker.
func (s *api) Near(ctx context.Context, layout *source.Layout, at source.Position) (source.Position, error) {
	d, err := decode(layout)
	if err != nil || at.Offset == 0 {
		return at, err
	} else if !d.Info.Whole && at.Offset < d.Info.Extent {
		at.Offset, err = s.format(d.Format).Near(s.file(ctx, d), d.Info, at.Offset)
	}
	if d.Info.Whole || at.Offset >= d.Info.Extent {
		at = layout.End()
	}
	return at, err
}

// reader reads a split of the download, which is a layout's only part.
type reader struct {
	ctx     context.Context
	detail  *detail
	read    source.Read
	file    fileset.Reader // nil for an empty split
	at      source.Position
	batch   source.Batch
	columns []table.Vector
	null    table.Vector
}

// Read implements source.Source.
func (s *api) Read(ctx context.Context, layout *source.Layout, read source.Read) (source.Reader, error) {
	d, err := decode(layout)
	r := &reader{ctx: ctx, detail: d, read: read, at: read.Split.From, columns: make([]table.Vector, len(read.Columns))}
	if err != nil || read.Split.From.Compare(read.Split.To) >= 0 {
		return r, err
	}
	within := fileset.Range{From: read.Split.From.Offset, To: read.Split.To.Offset, Memory: read.Memory}
	if read.Split.To == layout.End() {
		within.To = fileset.ToEnd
	}
	within.Columns = slices.DeleteFunc(slices.Clone(read.Columns), d.isNull)
	for _, column := range within.Columns {
		within.Types = append(within.Types, layout.Columns[column].Type)
	}
	r.file, err = s.format(d.Format).Read(s.file(ctx, d), d.Info, within)
	return r, err
}

func (d *detail) isNull(column int) bool {
	_, found := slices.BinarySearch(d.Null, column)
	return found
}

func (r *reader) Next() (*source.Batch, error) {
	if r.file == nil {
		return nil, io.EOF
	} else if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	batch, err := r.file.Next()
	r.at = source.Position{Offset: r.file.Offset()}
	if info := &r.detail.Info; errors.Is(err, io.EOF) && r.read.Split.To.Part > 0 || !info.Whole && r.at.Offset >= info.Extent {
		r.at = source.Position{Part: 1}
	}
	if err != nil {
		return nil, err
	}
	own := batch.Columns
	for i, column := range r.read.Columns {
		if !r.detail.isNull(column) {
			r.columns[i], own = own[0], own[1:]
			continue
		} else if len(r.null.Words) < batch.Rows {
			r.null = table.Vector{Words: make([]uint64, batch.Rows), Nulls: slices.Repeat([]bool{true}, batch.Rows)}
		}
		r.columns[i] = table.Vector{Words: r.null.Words[:batch.Rows], Nulls: r.null.Nulls[:batch.Rows]}
	}
	r.batch = *batch
	r.batch.Columns = r.columns
	return &r.batch, nil
}

func (r *reader) Position() (source.Position, bool) { return r.at, true }

func (r *reader) Close() error {
	if r.file != nil {
		r.file.Close()
	}
	r.file = nil
	return nil
}

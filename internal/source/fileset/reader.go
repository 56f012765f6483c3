package fileset

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/tieout/tieout/internal/bucket"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/internal/table"
)

// Small remote files are opened ahead of need, as each costs a round trip or two.
const (
	openAhead = 16
	smallFile = 8 << 20
)

// reader reads a split's files one after another.
type reader struct {
	source *Source
	ctx    context.Context
	cancel context.CancelFunc
	layout *source.Layout
	list   *listing
	read   source.Read

	at      source.Position
	done    bool
	queue   []*opened // the current file, then those opened ahead
	opening int       // the next part to open
	batch   source.Batch
}

// opened is a file that is open, or will be once ready is closed.
type opened struct {
	ready  chan struct{}
	handle files.Handle
	reader Reader
	err    error
	// constants holds a vector for each column that the file itself lacks.
	constants []table.Vector
}

// Read implements source.Source.
func (s *Source) Read(ctx context.Context, layout *source.Layout, read source.Read) (source.Reader, error) {
	list, err := s.listing(layout)
	if err != nil {
		return nil, err
	}
	r := &reader{source: s, layout: layout, list: list, read: read, at: read.Split.From, opening: read.Split.From.Part}
	r.done = read.Split.From.Compare(read.Split.To) >= 0
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.batch.Columns = make([]table.Vector, len(read.Columns))
	return r, nil
}

// open starts to open the files that the queue has room for.
func (r *reader) open() {
	for held := int64(0); len(r.queue) < openAhead && (source.Position{Part: r.opening}).Compare(r.read.Split.To) < 0; r.opening++ {
		part, entry := r.opening, r.list.Files[r.opening]
		for ahead := r.at.Part + 1; ahead <= part; ahead++ {
			held += r.list.Files[ahead].File.Size
		}
		if len(r.queue) > 0 && (!bucket.IsURL(entry.File.Path) || entry.File.Size > smallFile || held > r.read.Memory/4) {
			return
		}
		held = 0
		o := &opened{ready: make(chan struct{})}
		r.queue = append(r.queue, o)
		if len(r.queue) == 1 {
			r.start(o, part)
		} else {
			go r.start(o, part)
		}
	}
}

func (r *reader) start(o *opened, part int) {
	defer close(o.ready)
	entry, split := r.list.Files[part], r.read.Split
	within := Range{To: ToEnd, Memory: r.read.Memory}
	if part == split.From.Part {
		within.From = split.From.Offset
	}
	if part == split.To.Part {
		within.To = split.To.Offset
	}
	o.constants = make([]table.Vector, len(r.read.Columns))
	for _, column := range r.read.Columns {
		if own := r.list.Shapes[entry.Shape][column]; own >= 0 {
			within.Columns, within.Types = append(within.Columns, own), append(within.Types, r.layout.Columns[column].Type)
		}
	}
	open := func() (files.Handle, error) { return files.Open(r.ctx, r.source.Location, entry.File) }
	handle, err := open()
	if o.err = err; err == nil {
		o.handle = &lasting{Handle: handle, reopen: open}
		o.reader, o.err = r.source.Formats[entry.Format].Read(File{entry.File, o.handle}, entry.Info, within)
	}
}

func (o *opened) close() error {
	<-o.ready
	if o.reader != nil {
		o.reader.Close()
	}
	if o.handle == nil {
		return nil
	}
	return o.handle.Close()
}

func (r *reader) Next() (*source.Batch, error) {
	for !r.done {
		if err := r.ctx.Err(); err != nil {
			return nil, err
		}
		if len(r.queue) == 0 {
			r.open()
		}
		current := r.queue[0]
		if <-current.ready; current.err != nil {
			return nil, current.err
		}
		batch, err := current.reader.Next()
		r.at.Offset = current.reader.Offset()
		if err == nil {
			return r.widen(current, batch), nil
		}
		// A file that has changed explains any other error.
		r.queue = r.queue[1:]
		if changed := current.close(); changed != nil || !errors.Is(err, io.EOF) {
			failed := &opened{ready: current.ready, err: cmp.Or(changed, err)}
			r.queue = slices.Insert(r.queue, 0, failed)
			return nil, failed.err
		}
		if r.at.Part != r.read.Split.To.Part {
			r.at = source.Position{Part: r.at.Part + 1}
		}
		if r.done = r.at.Part == r.read.Split.To.Part && (r.at.Offset > 0 || r.read.Split.To.Offset == 0); !r.done {
			r.open()
		}
	}
	return nil, io.EOF
}

// widen adds to a file's batch the columns that come from its directories, or that it lacks.
func (r *reader) widen(o *opened, batch *source.Batch) *source.Batch {
	entry, columns, own := &r.list.Files[r.at.Part], r.batch.Columns, batch.Columns
	for i, column := range r.read.Columns {
		if r.list.Shapes[entry.Shape][column] >= 0 {
			columns[i], own = own[0], own[1:]
			continue
		}
		if len(o.constants[i].Words) < batch.Rows {
			o.constants[i] = constant(entry.File.Hive, r.layout.Columns[column].Name, batch.Rows)
		}
		columns[i] = o.constants[i]
		columns[i].Words, columns[i].Nulls = columns[i].Words[:batch.Rows], columns[i].Nulls[:min(batch.Rows, len(columns[i].Nulls))]
	}
	r.batch = *batch
	r.batch.Columns = columns
	return &r.batch
}

// constant repeats the value of the innermost directory of a name, or NULL.
func constant(directories []files.Hive, name string, rows int) table.Vector {
	for _, hive := range slices.Backward(directories) {
		if hive.Name == name && hive.Null {
			break
		} else if hive.Name == name {
			return table.Vector{Words: slices.Repeat([]uint64{table.Span(0, len(hive.Value))}, rows), Data: []byte(hive.Value)}
		}
	}
	return table.Vector{Words: make([]uint64, rows), Nulls: slices.Repeat([]bool{true}, rows)}
}

func (r *reader) Position() (source.Position, bool) {
	if r.at.Part < len(r.list.Files) {
		if info := &r.list.Files[r.at.Part].Info; !info.Whole && r.at.Offset >= info.Extent && r.at.Offset > 0 {
			return source.Position{Part: r.at.Part + 1}, true
		}
	}
	return r.at, true
}

func (r *reader) Close() error {
	r.cancel()
	var err error
	for _, o := range r.queue {
		err = cmp.Or(err, o.close())
	}
	r.queue, r.done = nil, true
	return err
}

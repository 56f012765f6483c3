package diff

import (
	"bytes"
	"cmp"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
)

// verdicts judges paired rows a block at a time, and stores the differences in the order that it is given them.
type verdicts struct {
	*work
	resolved
	err   error
	out   *store.Writer
	types []table.Type

	// pending holds rows of blocks, or table.Absent, that face each other.
	pending [2][]int32
	blocks  [2]*block
	limit   int

	rows          [2]*canon.Rows
	batch, strict table.Batch
	runs          []canon.Run
	picked        []int32
	// written counts the chunks that belong to runs which have ended.
	written int
	first   []byte
}

func (w *work) verdicts() *verdicts {
	v := &verdicts{work: w, out: w.writer(resultsFolder + "/chunks"), types: differenceTypes(w.pairing)}
	v.Columns = make([]int64, len(w.pairing.Columns))
	v.batch.Columns = make([]table.Vector, len(v.types))
	for side := range v.rows {
		v.rows[side] = w.pairing.NewRows(side, w.plan.Seed)
	}
	return v
}

// add takes the rows at two cursors, of which one may be nil.
func (v *verdicts) add(left, right *cursor) {
	if len(v.pending[canon.Left]) >= v.limit || v.leaves(canon.Left, left) || v.leaves(canon.Right, right) {
		v.judge()
	}
	for side, c := range [2]*cursor{left, right} {
		row := int32(table.Absent)
		if c != nil {
			if row = c.row(); v.blocks[side] == nil {
				v.blocks[side] = c.block
				v.limit = min(v.limit, max(1, v.blockSize()/2*c.block.Rows/c.block.Size()))
			}
		}
		v.pending[side] = append(v.pending[side], row)
	}
}

func (v *verdicts) leaves(side int, c *cursor) bool {
	return c != nil && v.blocks[side] != nil && c.block != v.blocks[side]
}

// judge stores the pending rows that differ.
func (v *verdicts) judge() {
	if len(v.pending[canon.Left]) > 0 && v.err == nil {
		d := Differences{&v.batch, len(v.pairing.Columns)}
		v.gather(d)
		v.compare(d)
		if differing := v.count(d); differing.Rows > 0 {
			d = Differences{differing, d.columns}
			if v.first == nil {
				v.first = bytes.Clone(d.keys().Bytes(0))
			}
			d.dropCopies()
			v.err = appendBlock(v.out, differing, v.chunkSize())
		}
		v.err = cmp.Or(v.err, v.ctx.Err())
	}
	v.pending[canon.Left], v.pending[canon.Right] = v.pending[canon.Left][:0], v.pending[canon.Right][:0]
	v.blocks, v.limit = [2]*block{}, 4096
}

// gather fills in all of the differences but their changed columns.
func (v *verdicts) gather(d Differences) {
	d.batch.Reset()
	d.batch.Rows = len(v.pending[canon.Left])
	for side, rows := range v.pending {
		for c, column := range v.pairing.Columns {
			from := &table.Vector{}
			if v.blocks[side] != nil {
				from = &v.blocks[side].Columns[c]
			}
			d.batch.Columns[side*d.columns+c].Gather(column.Types[side].Kind, from, rows)
		}
		v.rows[side].Load(&table.Batch{Rows: len(rows), Columns: d.batch.Columns[side*d.columns:][:d.columns]})
	}
	v.runs = v.runs[:0]
	for i, left := range v.pending[canon.Left] {
		change, side, row := Changed, canon.Left, left
		if right := v.pending[canon.Right][i]; left == table.Absent {
			change, side, row = Added, canon.Right, right
		} else if right == table.Absent {
			change = Removed
		} else if last := len(v.runs) - 1; last >= 0 && v.runs[last].Left+v.runs[last].Rows == i {
			v.runs[last].Rows++
		} else {
			v.runs = append(v.runs, canon.Run{Left: i, Right: i, Rows: 1})
		}
		d.changes().AppendWord(uint64(change))
		d.keys().AppendBytes(v.blocks[side].Columns[d.columns].Bytes(int(row)))
	}
}

// compare fills in the changed columns.
func (v *verdicts) compare(d Differences) {
	masks, width := d.masks(), (d.columns+7)/8
	masks.Data = table.Sized(masks.Data, width*d.Len())
	clear(masks.Data)
	for i := range d.Len() {
		masks.AppendWord(table.Span(i*width, width))
	}
	for c, column := range v.pairing.Columns {
		if column.Key || len(v.pairing.Key) == 0 || len(v.runs) == 0 {
			continue
		}
		v.picked = column.Unequal(v.picked[:0], v.rows[canon.Left].Form(c), v.rows[canon.Right].Form(c), v.runs)
		for _, row := range v.picked {
			if !column.Tolerates(d.Value(canon.Left, c), int(row), d.Value(canon.Right, c), int(row)) {
				masks.Data[int(row)*width+c/8] |= 1 << (c % 8)
				v.Columns[c]++
			}
		}
	}
}

// count adds up the verdicts, and returns the rows that are not equal.
func (v *verdicts) count(d Differences) *table.Batch {
	v.picked = v.picked[:0]
	for i := range d.Len() {
		changed := byte(0)
		for _, bits := range d.ChangedColumns(i) {
			changed |= bits
		}
		switch change := d.Change(i); {
		case change == Removed:
			v.Removed++
		case change == Added:
			v.Added++
		case changed != 0:
			v.Changed++
		default:
			v.Equal++
			continue
		}
		v.picked = append(v.picked, int32(i))
	}
	if len(v.picked) == d.Len() {
		return d.batch
	}
	v.strict.Reset()
	v.strict.Gather(v.types, d.batch, v.picked)
	return &v.strict
}

// endRun ends a sorted run of differences. Its last chunk is stored while the next run is being made.
func (v *verdicts) endRun() error {
	v.judge()
	if v.err = cmp.Or(v.err, v.out.EndChunk()); len(v.out.Chunks) > v.written {
		v.Runs, v.written, v.first = append(v.Runs, sorted{v.first, v.out.Chunks[v.written:]}), len(v.out.Chunks), nil
	}
	return v.err
}

// take returns the verdicts of the runs that have ended since the last call.
func (v *verdicts) take() (resolved, error) {
	_, err := v.out.Take()
	taken := v.resolved
	v.resolved, v.written = resolved{Columns: make([]int64, len(taken.Columns))}, 0
	return taken, err
}

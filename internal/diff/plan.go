package diff

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math/bits"
	"math/rand/v2"
	"runtime"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/schema"
)

const planName = "plan.json"

// plan is what is settled once for a run.
type plan struct {
	Seed    uint64            `json:"seed"`
	Layouts [2]*source.Layout `json:"layouts"`
	// Shards holds a left and a right split each. Any pairing gives the right answer; a good one leaves little residue.
	Shards [][2]source.Split `json:"shards"`
	// Shuffled says that the sides do not seem to be in one order, so that shards need not try to align them.
	Shuffled bool `json:"shuffled,omitempty"`
	// The residue and the marks are divided by the leading bits of a key's hash.
	ResidueBits int `json:"residue_bits"`
	MarkBits    int `json:"mark_bits"`
}

// Plan plans the run, or checks that the plan of an earlier attempt still fits its sources.
func (r *Run) Plan(ctx context.Context) (Outline, error) {
	layouts, err := r.describe(ctx)
	if err != nil {
		return Outline{}, err
	}
	w, err := r.open(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		if w, err = r.newPlan(ctx, layouts); err == nil {
			return w.outline(), nil
		} else if errors.Is(err, fs.ErrExist) {
			w, err = r.open(ctx)
		}
	}
	if err != nil {
		return Outline{}, err
	}
	for side, layout := range layouts {
		if layout.Version != w.plan.Layouts[side].Version {
			return Outline{}, onSide(side, fault.Inputf("the data has changed since this run began, so it cannot be resumed; start a new run"))
		}
	}
	return w.outline(), nil
}

func (r *Run) describe(ctx context.Context) ([2]*source.Layout, error) {
	var failures [2]error
	layouts, _ := each(2, func(side int) (layout *source.Layout, _ error) {
		layout, failures[side] = r.Sources[side].Describe(ctx)
		return layout, nil
	})
	return [2]*source.Layout(layouts), cmp.Or(onSide(canon.Left, failures[canon.Left]), onSide(canon.Right, failures[canon.Right]))
}

func (w *work) outline() Outline {
	outline := Outline{Shards: len(w.plan.Shards)}
	for side, layout := range w.plan.Layouts {
		outline.Rows += layout.Rows
		if w.held(side) {
			outline.Hold = append(outline.Hold, side)
		}
	}
	return outline
}

// These size the parts of a run. Partitions are small enough to be worked on in the processor's cache.
const (
	fewestCellsPerShard = 640_000
	mostCellsPerShard   = 40_000_000
	mostShards          = 10_000
	shardsPerCore       = 4
	rowsPerResiduePart  = 250_000
	rowsPerMarkPart     = 100_000
	mostResidueBits     = 8
	mostMarkBits        = 11
)

func (r *Run) newPlan(ctx context.Context, layouts [2]*source.Layout) (*work, error) {
	rows := (layouts[canon.Left].Rows + layouts[canon.Right].Rows) << r.magnify
	p := &plan{
		Seed: rand.Uint64(), Layouts: layouts,
		ResidueBits: min(bits.Len64(uint64(rows/rowsPerResiduePart)), mostResidueBits),
		MarkBits:    min(bits.Len64(uint64(rows/rowsPerMarkPart)), mostMarkBits),
	}
	w, err := r.with(ctx, p)
	if err != nil {
		return nil, err
	}
	if err := w.pairSplits(w.shardCount()); err != nil {
		return nil, err
	}
	return w, store.CreateJSON(ctx, r.Store, planName, p)
}

// shardCount by default gives each core a few shards, so that all end together, and the same number each.
func (w *work) shardCount() int {
	cores := int64(max(runtime.GOMAXPROCS(0), w.Cores))
	rows := max(w.plan.Layouts[canon.Left].Rows, w.plan.Layouts[canon.Right].Rows)
	switch {
	case w.Readers == 1: // There is no connection to spare for holding a snapshot.
		return 1
	case w.Job.Shards > 0:
		return w.Job.Shards
	case w.Job.ShardRows > 0:
		return int(min(1+max(rows-1, 0)/w.Job.ShardRows, schema.MostShards))
	}
	cells := rows * int64(max(len(w.pairing.Columns), 4))
	shards := max(min(cells/fewestCellsPerShard, shardsPerCore*cores), cells/mostCellsPerShard)
	for _, layout := range w.plan.Layouts {
		if layout.Grain > 0 {
			shards = min(shards, layout.Rows/layout.Grain/2)
		}
	}
	if shards > cores {
		shards = (shards + cores - 1) / cores * cores
	}
	return int(min(max(shards, 1), mostShards))
}

// columns returns where some of the pairing's columns are in a side's source.
func (w *work) columns(side int, compared []int) []int {
	columns := make([]int, len(compared))
	for i, c := range compared {
		columns[i] = w.pairing.Columns[c].Index[side]
	}
	return columns
}

// pinned reports whether both sides can be read again.
func (w *work) pinned() bool {
	return w.plan.Layouts[canon.Left].Pinned && w.plan.Layouts[canon.Right].Pinned
}

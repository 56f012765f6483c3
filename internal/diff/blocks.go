package diff

import (
	"github.com/tieout/tieout/internal/pool"
	"github.com/tieout/tieout/internal/table"
)

// Block is the place of one batch of differences: its part, and its index among those that Part gives.
type Block struct{ Part, Index int }

// Blocks lists every batch of differences.
func (r *Results) Blocks() (all []Block) {
	for part, c := range r.parts {
		for index := range c.Ends {
			all = append(all, Block{part, index})
		}
	}
	return all
}

// Block is Part for a single batch.
func (r *Results) Block(b Block, use func(Differences)) error {
	c := r.parts[b.Part]
	buffer := pool.Get(int(c.Size(b.Index, b.Index+1)))
	defer pool.Put(buffer)
	sections, err := c.Read(r.work.ctx, r.work.Store, b.Index, b.Index+1, buffer)
	if err != nil {
		return err
	}
	d := Differences{&table.Batch{}, len(r.Pairing.Columns)}
	if _, err = d.batch.Decode(sections[0]); err == nil {
		use(d)
	}
	return err
}

// Name returns a side's own name for a compared column.
func (r *Results) Name(side, column int) string {
	return r.work.plan.Layouts[side].Columns[r.Pairing.Columns[column].Index[side]].Name
}

package postgres

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational"
)

// mostVisits is how often key ranges may fetch each block. It about doubles the server's work.
const mostVisits = 8

func (db *database) Cut(ctx context.Context, layout *source.Layout, cuts source.Cuts) (at []source.Position, err error) {
	defer db.explain(ctx, &err)
	d, err := detailOf(layout)
	if err != nil {
		return nil, err
	}
	parts := relational.Parts(layout.Rows, cuts.Splits)
	d.Keys, d.Blocks = nil, nil
	layout.Parts, layout.Fragile = []int64{max(1, layout.Rows)}, false

	if parts > 1 && d.Query == nil {
		if at, err = db.divide(ctx, layout, d, cuts, parts); err != nil {
			return nil, err
		}
	}
	if at == nil {
		at = relational.EvenCuts(layout.Parts, cuts.Splits)
	}
	layout.Detail, err = json.Marshal(d)
	return at, err
}

// divide records about so many parts in the layout and its detail. It returns cuts only if they follow the other side's.
func (db *database) divide(ctx context.Context, layout *source.Layout, d *detail, cuts source.Cuts, parts int) ([]source.Position, error) {
	s, err := db.begin(ctx, d, "")
	if err != nil {
		return nil, err
	}
	defer s.close()
	r, err := s.reinspect(ctx, layout, d)
	if err != nil {
		return nil, err
	}

	// Before version 14 a range of blocks is found by reading them all.
	var version int
	if err := s.conn.QueryRow(ctx, "select current_setting('server_version_num')::int").Scan(&version); err != nil {
		return nil, err
	}
	blocks, estimates := r.blockRanges(layout.Rows, parts, version >= 140000)

	keys := r.keyRanges(cuts.Key)
	if keys != nil && r.granted && len(blocks) > parts/2 && layout.Rows > 2*relational.PartRows {
		visits, err := s.visits(ctx, r, keys, parts)
		if err != nil {
			return nil, err
		}
		if visits > mostVisits {
			keys = nil
		}
	}
	if keys != nil {
		at, err := s.chooseBounds(ctx, r, keys, layout.Rows, cuts, parts)
		if err != nil {
			return nil, err
		}
		// A column with few values gives a few huge parts, where blocks give even ones.
		if ranges := len(keys.Bounds) + 1; ranges > 1 && (at != nil || ranges*4 > len(blocks)) {
			d.Keys = keys
			layout.Parts = keys.Extents(layout.Rows)
			return at, nil
		}
	}
	if len(blocks) > 1 {
		d.Blocks, layout.Parts, layout.Fragile = blocks, estimates, true
	}
	return nil, nil
}

// blockRange is some blocks of one leaf. To is 0 in a leaf's last range, as the leaf may grow before the snapshot.
type blockRange struct {
	Table string `json:"table"`
	From  int64  `json:"from,omitempty"`
	To    int64  `json:"to,omitempty"`
}

func (b blockRange) tests() (tests []string) {
	if b.From > 0 {
		tests = append(tests, fmt.Sprintf("ctid >= '(%d,0)'", b.From))
	}
	if b.To > 0 {
		tests = append(tests, fmt.Sprintf("ctid < '(%d,0)'", b.To))
	}
	return tests
}

// blockRanges shares about so many parts among the leaves, and estimates the rows of each.
// It returns none if a leaf can be read only through its parent.
func (r *relation) blockRanges(rows int64, parts int, withinLeaves bool) (ranges []blockRange, estimates []int64) {
	for _, l := range r.leaves {
		if !l.Direct {
			return nil, nil
		}
		share, n := float64(l.Blocks)/float64(max(1, r.blocks())), int64(1)
		if l.Heap && withinLeaves {
			n = max(1, min(l.Blocks, int64(share*float64(parts)+0.5)))
		}
		for i := range n {
			ranges = append(ranges, blockRange{Table: l.Name, From: l.Blocks * i / n, To: l.Blocks * (i + 1) / n})
			estimates = append(estimates, max(1, int64(share*float64(rows))/n))
		}
		ranges[len(ranges)-1].To = 0
	}
	return ranges, estimates
}

package diff

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/rejects"
	"github.com/tieout/tieout/internal/store"
)

const (
	rejectChunks = "rejects/chunks"
	// rejectsName lists the chunks of each side's rejected rows. A run that has none lacks it.
	rejectsName = "rejects/all.json"
)

var errTooManyRejects = errors.New("too many rows were rejected")

// keepRejects accounts for the rejected rows of a side's batch.
func (s *shard) keepRejects(i int) error {
	side := &s.sides[i]
	described, err := rejects.Describe(&side.batch)
	if err != nil {
		return onSide(i, err)
	} else if side.FirstReject == "" {
		side.FirstReject = described[0].String()
	}
	side.Rejected += int64(len(described))
	if side.rejected += int64(len(described)); side.rejected > s.Job.MaxRejects {
		return errTooManyRejects
	}
	return rejects.Keep(side.refused, described)
}

// checkRejects fails if there are too many rejected rows, and otherwise adds them to the run's results.
func (w *work) checkRejects(m *manifest) error {
	var kept [2][]chunk
	total := int64(0)
	for side := range m.FirstRejects {
		for _, c := range slices.Concat(m.Shards...) {
			if s := c.Sides[side]; m.FirstRejects[side] == "" {
				m.FirstRejects[side] = s.FirstReject
			}
			kept[side] = append(kept[side], c.Sides[side].Rejects...)
			if total += c.Sides[side].Rejected; total > w.Job.MaxRejects {
				return onSide(side, rejects.TooMany(m.FirstRejects[side], w.Job.MaxRejects))
			}
		}
	}
	m.Rejects = kept
	return nil
}

// commitRejects keeps the list of rejected rows beyond the scratch data.
func (w *work) commitRejects(m *manifest) error {
	if m.FirstRejects == [2]string{} {
		return nil
	} else if err := store.CreateJSON(w.ctx, w.Store, rejectsName, m.Rejects); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Rejects calls use with each rejected row of a run that has been summarised: the left's, then the right's.
func (r *Run) Rejects(ctx context.Context, use func(side int, reject source.Reject) error) error {
	kept, err := store.GetJSON[[2][]chunk](ctx, r.Store, rejectsName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for side, chunks := range kept {
		for i := 0; i < len(chunks) && err == nil; i++ {
			var some []source.Reject
			some, err = rejects.Load(ctx, r.Store, chunks[i])
			for j := 0; j < len(some) && err == nil; j++ {
				err = use(side, some[j])
			}
		}
	}
	return err
}

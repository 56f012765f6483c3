package diff

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/rejects"
	"github.com/tieout/tieout/internal/store"
)

const manifestName = "scratch/manifest.json"

// manifest is the outcome of the cancel step, and what the later steps have to do.
type manifest struct {
	// Shards holds the checkpoints of each shard.
	Shards [][]checkpoint `json:"shards"`
	// Unproven says of each side that the keys which were left unmarked are not known to be unique.
	Unproven     [2]bool    `json:"unproven"`
	FirstRejects [2]string  `json:"first_rejects"`
	Rejects      [2][]chunk `json:"rejects"`
	Stages       []Stage    `json:"stages"`
}

// tasks returns the indexes of a step's tasks.
func (m *manifest) tasks(step Step) (indexes []int) {
	for _, stage := range m.Stages {
		if stage.Step == step && stage.Only != nil {
			return stage.Only
		}
		for i := 0; stage.Step == step && i < stage.Tasks; i++ {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// share returns the range of partitions that a task of a step works on.
func (m *manifest) share(task Task, bits int) (from, to int) {
	tasks := len(m.tasks(task.Step))
	return task.Index << bits / tasks, (task.Index + 1) << bits / tasks
}

// Check follows the cancel step, once every shard has committed. It returns either one Cancel stage, of shards to redo
// before it is called again, or the stages that remain, in order. Snapshots are not needed for those.
func (r *Run) Check(ctx context.Context) ([]Stage, error) {
	if m, err := store.GetJSON[manifest](ctx, r.Store, manifestName); !errors.Is(err, fs.ErrNotExist) {
		return m.Stages, err
	}
	w, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	histories, err := w.histories()
	if err != nil {
		return nil, err
	}
	if redo, err := w.shardsToRedo(histories); err != nil || len(redo) > 0 {
		return []Stage{{Step: Cancel, Tasks: len(histories), Only: redo}}, err
	}
	m := &manifest{}
	for _, h := range histories {
		m.Shards = append(m.Shards, h.live)
	}
	if err := w.checkRejects(m); err != nil {
		return nil, err
	}
	for side := range m.Unproven {
		m.Unproven[side] = w.countsKeys(side) && !proven(slices.Concat(m.Shards...), side)
	}
	if redo, err := w.confirmSettled(m, histories); err != nil || len(redo) > 0 {
		return []Stage{{Step: Cancel, Tasks: len(histories), Only: redo}}, err
	}
	w.planStages(m)
	if err := store.CreateJSON(ctx, r.Store, manifestName, m); errors.Is(err, fs.ErrExist) {
		return r.Check(ctx)
	} else if err != nil {
		return nil, err
	}
	return m.Stages, nil
}

// shardsToRedo restarts each shard that did not start where the one before it ended, or that read block ranges under
// a snapshot that was since lost.
func (w *work) shardsToRedo(histories []*history) (redo []int, err error) {
	stale, err := w.staleShards(histories)
	if err != nil {
		return nil, err
	}
	// ends is where the shard before ended, if known says that it got there.
	ends, known := [2]source.Position{}, true
	for i, h := range histories {
		start := h.start
		if known {
			start = ends
		}
		if known = h.done(); !known {
			redo = append(redo, i)
			continue
		}
		faulty := slices.IndexFunc(h.live[len(h.live)-1].Sides[:], func(s segment) bool { return s.Faulty })
		ends, known = [2]source.Position{h.cursor(canon.Left), h.cursor(canon.Right)}, faulty < 0
		sure := len(redo) == 0
		if start == h.start && !stale[i] && (faulty < 0 || !sure) {
			continue
		}
		if faulty >= 0 && sure && start == h.start {
			err = w.explainFault(h, faulty)
		}
		// A shard is restarted after real bad input too, so that a run can go on once, say, a permission is mended.
		if err = errors.Join(err, w.restart(h, start)); err != nil {
			return nil, err
		}
		redo = append(redo, i)
	}
	if len(redo) == 0 && ends != [2]source.Position{w.plan.Layouts[canon.Left].End(), w.plan.Layouts[canon.Right].End()} {
		return nil, fmt.Errorf("the shards stop short of the end of the data, at %v; this is a fault in tieout", ends)
	}
	return redo, nil
}

func (w *work) staleShards(histories []*history) (map[int]bool, error) {
	stale := map[int]bool{}
	for side, layout := range w.plan.Layouts {
		if !layout.Fragile || len(snapshots(histories, side)) <= 1 {
			continue
		}
		var latest snapshot
		if w.held(side) {
			var err error
			if latest, err = w.awaitSnapshot(side, ""); err != nil {
				return nil, err
			}
		}
		for i, h := range histories {
			names := snapshots([]*history{h}, side)
			stale[i] = stale[i] || len(names) != 1 || !names[latest.name]
		}
	}
	return stale, nil
}

func snapshots(histories []*history, side int) map[string]bool {
	names := map[string]bool{}
	for _, h := range histories {
		for _, c := range h.live {
			if name := c.Sides[side].Snapshot; name != "" {
				names[name] = true
			}
		}
	}
	return names
}

// explainFault returns what a shard gave up at on one side, now that its start is known to be right.
func (w *work) explainFault(h *history, side int) error {
	for _, c := range h.live {
		if first := c.Sides[side].FirstReject; first != "" && h.live[len(h.live)-1].Sides[side].Rejected > 0 {
			return onSide(side, rejects.TooMany(first, w.Job.MaxRejects))
		}
	}
	split := source.Split{From: h.start[side], To: w.plan.Shards[h.shard][side].To}
	return w.visit(side, split, w.all(), func(s *scan) (err error) {
		if s.batch.Rejected > 0 {
			_, err = rejects.Describe(&s.batch)
		}
		return onSide(side, err)
	})
}

// confirmSettled commits what the shards settled, if all keys are proven unique. If not, it restarts those shards.
func (w *work) confirmSettled(m *manifest, histories []*history) (redo []int, err error) {
	var all resolved
	for i, h := range histories {
		for _, c := range h.live {
			if c.Settled != nil && m.Unproven != [2]bool{} {
				h.wary, redo = true, append(redo, i)
				if err := w.restart(h, h.start); err != nil {
					return nil, err
				}
				break
			} else if c.Settled != nil {
				all.add(*c.Settled)
			}
		}
	}
	if all.Equal+all.Changed > 0 {
		if err := store.CreateJSON(w.ctx, w.Store, resultsFolder+"/settled.json", all); !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	return redo, nil
}

// These size the tasks of the later steps.
const (
	marksPerTask   = 128 << 20
	residuePerTask = 64 << 20
	// worthSharing is the size from which a step gets more than one task, and fewestTasks how many it then gets.
	worthSharing, fewestTasks = 1 << 20, 4
	// strayBytes is a guess at the residue that each row comes to that a mark stands for.
	strayBytes = 4
)

func (w *work) planStages(m *manifest) {
	var rekey, fetch []int
	var marks, residue int64
	for i, checkpoints := range m.Shards {
		var unmarked, standing int64
		for _, c := range checkpoints {
			for side, s := range c.Sides {
				if standing += s.Standing; m.Unproven[side] {
					unmarked += s.Unmarked
				}
			}
			_, size := store.Slab(c.Marks, 0, 1<<w.plan.MarkBits, 1<<62)
			marks += size
			_, size = store.Slab(c.Residue, 0, 1<<w.plan.ResidueBits, 1<<62)
			residue += size
		}
		if marks += unmarked * markSize; unmarked > 0 {
			rekey = append(rekey, i)
		}
		if residue += standing * strayBytes; standing > 0 {
			fetch = append(fetch, i)
		}
	}
	tasks := func(size, each int64, bits int) int {
		if size <<= w.magnify; size < worthSharing {
			return int(min(size, 1))
		}
		return int(min(max(size/each&^1, fewestTasks), 1<<bits))
	}
	for _, stage := range []Stage{
		{Step: Rekey, Tasks: len(m.Shards) * min(len(rekey), 1), Only: rekey},
		{Step: Match, Tasks: tasks(marks, marksPerTask, w.plan.MarkBits)},
		{Step: Fetch, Tasks: len(m.Shards) * min(len(fetch), 1), Only: fetch},
		{Step: Resolve, Tasks: tasks(residue, residuePerTask, w.plan.ResidueBits)},
	} {
		if stage.Tasks > 0 {
			m.Stages = append(m.Stages, stage)
		}
	}
}

// proven reports whether all of a side's keys lie in rising runs that do not overlap.
func proven(checkpoints []checkpoint, side int) bool {
	var runs []segment
	for _, c := range checkpoints {
		if s := c.Sides[side]; s.Unmarked != s.Rows {
			return false
		} else if s.Rows > 0 {
			runs = append(runs, s)
		}
	}
	slices.SortFunc(runs, func(a, b segment) int { return bytes.Compare(a.Lowest, b.Lowest) })
	for i := 1; i < len(runs); i++ {
		if bytes.Compare(runs[i-1].Highest, runs[i].Lowest) >= 0 {
			return false
		}
	}
	return true
}

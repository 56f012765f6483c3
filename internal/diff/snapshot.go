package diff

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
)

// held reports whether a side's shards must share a snapshot. A lone shard takes its own.
func (w *work) held(side int) bool {
	_, changes := w.Sources[side].(source.Snapshotter)
	return changes && len(w.plan.Shards) > 1
}

func snapshotFolder(side int) string { return fmt.Sprintf("scratch/snapshot/%d", side) }

// Hold keeps a side's snapshot alive until ctx ends.
func (r *Run) Hold(ctx context.Context, side int) error {
	w, err := r.open(ctx)
	if err != nil || !w.held(side) {
		return err
	}
	holder, _ := r.Sources[side].(source.Snapshotter)
	return onSide(side, holder.Hold(ctx, w.plan.Layouts[side], func(snapshot string) error {
		for {
			names, err := r.Store.List(ctx, snapshotFolder(side))
			if err == nil {
				err = r.Store.Create(ctx, fmt.Sprintf("%s/%06d", snapshotFolder(side), len(names)), []byte(snapshot))
			}
			if !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}))
}

// snapshot is a side's snapshot, under its name in the store, as a database may use its own name twice.
type snapshot struct{ name, exported string }

const (
	snapshotPoll = 10 * time.Millisecond
	snapshotWait = 30 * time.Second
)

// awaitSnapshot returns a side's latest snapshot, waiting for one that is not the one known to be lost.
func (w *work) awaitSnapshot(side int, lost string) (snapshot, error) {
	for waited := time.Duration(0); waited < snapshotWait; {
		names, err := w.Store.List(w.ctx, snapshotFolder(side))
		if err != nil {
			return snapshot{}, err
		}
		if len(names) > 0 && names[len(names)-1] != lost {
			exported, err := w.Store.Get(w.ctx, snapshotFolder(side)+"/"+names[len(names)-1])
			return snapshot{names[len(names)-1], string(exported)}, err
		}
		pause := snapshotPoll + waited/8
		select {
		case <-w.ctx.Done():
			return snapshot{}, w.ctx.Err()
		case <-time.After(pause):
			waited += pause
		}
	}
	return snapshot{}, onSide(side, fault.Transient(errors.New("no snapshot of the database is being held; check that it can be reached")))
}

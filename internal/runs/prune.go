package runs

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/schema"
)

// Lifetime is how long a run is kept after it last started or stopped.
const Lifetime = 30 * 24 * time.Hour

// expirySample bounds the work of Expire. As each run adds one run and examines this many, few outlive their time.
const expirySample = 16

// Status is a run's verdict, or else failed or unfinished.
func (r Run) Status() string {
	switch {
	case r.Summary != nil:
		return string(r.Summary.Status)
	case r.Error != "":
		return "failed"
	}
	return "unfinished"
}

// Idle returns the time since the run last started or stopped.
func (r Run) Idle() time.Duration { return min(time.Since(r.Started), time.Since(r.At)) }

// List returns the runs that this version can read, newest first.
func (r *Runs) List(ctx context.Context) ([]Run, error) {
	ids, err := r.store.List(ctx, "")
	if err != nil {
		return nil, err
	}
	var all []Run
	for _, id := range ids {
		run, err := r.Get(ctx, id)
		if err == nil {
			all = append(all, run)
		} else if !fault.IsInput(err) {
			return nil, err
		}
	}
	slices.SortStableFunc(all, func(a, b Run) int { return b.Started.Compare(a.Started) })
	return all, nil
}

// Remove deletes a run. Its record goes first, so that what a kill leaves is never taken for a run.
func (r *Runs) Remove(ctx context.Context, id string) error {
	if err := schema.CheckRunID(id); err != nil {
		return err
	}
	if err := r.Folder(id).Remove(ctx, recordFolder); err != nil {
		return err
	}
	return r.store.Remove(ctx, id)
}

// Expire examines a few runs other than the given one, and removes those that are past their Lifetime.
// It may be cut off at any point.
func (r *Runs) Expire(ctx context.Context, except string) error {
	ids, err := r.store.List(ctx, "")
	if err != nil {
		return err
	}
	rand.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	for _, id := range ids[:min(len(ids), expirySample)] {
		if id != except && r.expired(ctx, id) {
			err = errors.Join(err, r.Remove(ctx, id))
		}
	}
	return err
}

func (r *Runs) expired(ctx context.Context, id string) bool {
	names, err := r.store.List(ctx, id)
	if err != nil || len(names) == 0 {
		return false
	}
	run, err := r.Get(ctx, id)
	if errors.Is(err, ErrUnknown) {
		return leftovers(names)
	}
	return err == nil && run.Idle() > Lifetime
}

// leftovers reports whether a folder that has no record is what a cut-off removal left. One that holds anything
// else, or that is only now getting its record, is not ours to remove.
func leftovers(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		return !slices.Contains([]string{stopsFolder, summaryName, planName, "scratch", "results", "rejects", "tables"}, name)
	})
}

package runs

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/schema"
)

// shownKeys is how many keys of each age a History names.
const shownKeys = 10

// Complete reports whether a run has compared every row. Only then does a key's absence from it mean anything.
func (r Run) Complete() bool { return r.Finished && r.Summary.Status != schema.Incomplete }

// Previous returns, of runs that are listed newest first, the last complete one of the same name before a run.
func Previous(all []Run, run Run) (Run, bool) {
	at := slices.IndexFunc(all, func(other Run) bool {
		return run.Job.Name != "" && other.Job.Name == run.Job.Name && other.Complete() && other.Started.Before(run.Started)
	})
	if at < 0 {
		return Run{}, false
	}
	return all[at], true
}

// History sets a complete run of a named job beside the one before it. It is nil if there is none with the same key.
func (r *Runs) History(ctx context.Context, run Run, memory int64) (*schema.History, error) {
	if run.Job.Name == "" || !run.Complete() {
		return nil, nil
	}
	all, err := r.List(ctx)
	previous, found := Previous(all, run)
	if err != nil || !found || len(run.Summary.Tables) > 0 != (len(previous.Summary.Tables) > 0) {
		return nil, err
	}
	var both [2]map[string]*diff.Run
	for i, one := range []Run{run, previous} {
		engine := &diff.Run{Store: r.Folder(one.ID), Job: one.Job, Memory: memory}
		if both[i] = map[string]*diff.Run{"": engine}; len(one.Summary.Tables) > 0 {
			if both[i], err = engine.Tables(ctx); err != nil {
				return nil, err
			}
		}
	}
	history := &schema.History{Since: previous.ID}
	names := slices.AppendSeq(slices.Collect(maps.Keys(both[0])), maps.Keys(both[1]))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		// What a table that is no longer compared once had is not thereby fixed.
		if now, compared := run.Summary.Tables[name]; name != "" && (!compared || now.Only != "") {
			continue
		}
		if err := addHistory(ctx, history, name, both[0][name], both[1][name]); errors.Is(err, diff.ErrOtherKey) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	return history, nil
}

// addHistory adds one table, whose run is nil where it had no differences.
func addHistory(ctx context.Context, history *schema.History, table string, now, then *diff.Run) (err error) {
	var results [2]*diff.Results
	for i, run := range []*diff.Run{now, then} {
		if run != nil && err == nil {
			results[i], err = run.Results(ctx)
		}
	}
	count := func(age diff.Age, spell func() []string) {
		keys := [...]*schema.Keys{diff.New: &history.New, diff.Fixed: &history.Fixed, diff.Open: &history.Open}[age]
		if keys.Count++; len(keys.First) < shownKeys {
			keys.First = append(keys.First, strings.TrimPrefix(table+": "+strings.Join(spell(), ", "), ": "))
		}
	}
	switch {
	case err != nil:
		return err
	case then == nil:
		return results[0].Keys(func(spell func() []string) { count(diff.New, spell) })
	case now == nil:
		return results[1].Keys(func(spell func() []string) { count(diff.Fixed, spell) })
	}
	return results[0].Since(results[1], count)
}

package tables

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/connections"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/sides"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/sources"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/schema"
)

const (
	planName = "tables/plan.json"
	// A table is small up to these sizes.
	smallRows, smallBytes = 200_000, 32 << 20
	// mostTables is far above real use, and keeps a summary of them all within memory.
	mostTables                 = 50_000
	mostInGroup, groupsPerCore = 200, 2
)

// Run is a run over many tables. Its engine has no sources, and lends its settings to each table's.
type Run struct {
	*diff.Run
	Access *connections.Access
}

// List pairs the tables as they are now.
func (r Run) List(ctx context.Context) ([]Pair, error) {
	var listed [2][]sources.Table
	var failures [2]error
	var group errgroup.Group
	for side := range listed {
		group.Go(func() error {
			spec, err := r.Access.Side(r.Job, side)
			if failures[side] = err; err == nil {
				if listed[side], err = sources.Tables(ctx, spec); err != nil {
					failures[side] = fmt.Errorf("%s: %w", schema.Sides[side], err)
				}
			}
			return nil
		})
	}
	if err := cmp.Or(group.Wait(), failures[0], failures[1]); err != nil {
		return nil, err
	}
	pairs, err := pairUp(r.Job, listed)
	if len(pairs) > mostTables {
		return nil, fault.Inputf("there are %d tables, and the limit is %d; compare some at a time", len(pairs), mostTables)
	}
	return pairs, err
}

// Plan settles the pairs, once for a run, and returns the number of their groups.
func (r Run) Plan(ctx context.Context) (groups int, err error) {
	pairs, err := r.pairs(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		if pairs, err = r.List(ctx); err != nil {
			return 0, err
		}
		groups = min(len(pairs), max(groupsPerCore*r.Cores, 1+len(pairs)/mostInGroup))
		for i := range pairs {
			pairs[i].Group = i % groups // Tables of like names are often of like size.
		}
		if err = store.CreateJSON(ctx, r.Store, planName, pairs); errors.Is(err, fs.ErrExist) {
			return r.Plan(ctx)
		}
	}
	return countGroups(pairs), err
}

func (r Run) pairs(ctx context.Context) ([]Pair, error) {
	return store.GetJSON[[]Pair](ctx, r.Store, planName)
}

func countGroups(pairs []Pair) (n int) {
	for _, p := range pairs {
		n = max(n, p.Group+1)
	}
	return n
}

// Job returns the job of one pair.
func (p Pair) Job(job schema.Job) schema.Job {
	own, has := job.Overrides[p.Override]
	if job.Overrides = nil; has {
		job.Overrides = map[string]schema.Override{p.Override: own}
	}
	job.Left.Rules, job.Right.Rules = *cmp.Or(own.Left, &job.Left.Rules), *cmp.Or(own.Right, &job.Right.Rules)
	return job
}

// Access returns the access under which a job's sides are the pair's tables.
func (p Pair) Access(all *connections.Access) *connections.Access {
	return all.Adjusted(func(side int, spec *source.Spec) { spec.At = sources.Within(*spec, p.Sides[side]) })
}

// Folder is where the run of a large table is kept.
func (p Pair) Folder() string {
	return fmt.Sprintf("tables/runs/%x", xxh3.HashString128(p.Name).Bytes())
}

// entry is what has become of a table. With neither a summary nor an error, it is large and not yet compared.
type entry struct {
	Summary *schema.Summary `json:"summary,omitempty"`
	Folder  string          `json:"folder,omitempty"`
	Large   bool            `json:"large,omitempty"`
	Error   string          `json:"error,omitempty"`
}

func groupFolder(group int) string { return fmt.Sprint("tables/groups/", group) }

func (r Run) entries(ctx context.Context, group int) (map[string]entry, error) {
	commits, err := store.Appended[map[string]entry](ctx, r.Store, groupFolder(group))
	all := map[string]entry{}
	for _, commit := range commits {
		for name, e := range commit {
			if was := all[name]; was.Summary == nil {
				e.Large = e.Large || was.Large
				all[name] = e
			}
		}
	}
	return all, err
}

// Compare goes through the tables of a group that no attempt has dealt with, and then those that failed before. It
// stops at an error that may pass, and records any other as the table's.
func (r Run) Compare(ctx context.Context, group int) (done diff.Done, err error) {
	pairs, err := r.pairs(ctx)
	if err != nil {
		return done, err
	}
	known, err := r.entries(ctx, group)
	if err != nil {
		return done, err
	}
	pairs = slices.DeleteFunc(pairs, func(p Pair) bool {
		return p.Group != group || p.only() != "" || p.Clash != "" || known[p.Name].Summary != nil || known[p.Name].Large
	})
	slices.SortStableFunc(pairs, func(a, b Pair) int { return min(len(known[a.Name].Error), 1) - min(len(known[b.Name].Error), 1) })

	ctx, hangUp := source.KeepConnections(ctx)
	defer hangUp()
	done.Resumed = len(known) > 0
	fresh, since := map[string]entry{}, time.Now()
	for i, p := range pairs {
		e, failure := r.compare(ctx, p)
		if ctx.Err() != nil {
			return done, ctx.Err()
		} else if failure != nil {
			e.Error = failure.Error()
		} else if e.Summary != nil {
			done.Rows += e.Summary.Left.Rows + e.Summary.Right.Rows
			r.Progress(done.Rows)
		}
		fresh[p.Name] = e
		last := i == len(pairs)-1
		stop := fault.IsTransient(failure) || r.Leaving()
		if !last && !stop && time.Since(since) < time.Second {
			continue
		} else if err := store.Append(ctx, r.Store, groupFolder(group), fresh); err != nil {
			return done, err
		}
		fresh, since, done.Advanced = map[string]entry{}, time.Now(), done.Advanced || known[p.Name].Error == ""
		if done.Unfinished = stop && !last; fault.IsTransient(failure) {
			return done, failure
		} else if stop {
			break
		}
	}
	return done, nil
}

// compare runs a small table in memory, and stores the run only if there is something in it to show.
func (r Run) compare(ctx context.Context, p Pair) (e entry, err error) {
	if max(p.Sides[0].Bytes, p.Sides[1].Bytes) > smallBytes {
		return entry{Large: true}, nil
	}
	held := store.InMemory(r.Memory / 4)
	engine := &diff.Run{Store: held, Job: p.Job(r.Job), Memory: r.Memory / 2, Read: r.Read}
	if engine.Sources, err = sides.Open(p.Access(r.Access), engine.Job, held, engine.Memory); err != nil {
		return e, err
	}
	summary, err := engine.Whole(ctx, smallRows)
	// A recheck waits, which a workflow does without holding up other tables.
	if errors.Is(err, diff.ErrLarge) || errors.Is(err, store.ErrFull) || err == nil && r.Job.Recheck > 0 && summary.Changed+summary.Removed+summary.Added > 0 {
		return entry{Large: true}, nil
	} else if err != nil {
		return e, err
	}
	if e.Summary = &summary; summary.Status == schema.Equal {
		return e, nil
	}
	e.Folder = "tables/runs/" + rand.Text()
	var group errgroup.Group
	group.SetLimit(store.Requests)
	err = engine.Clean(ctx)
	for name, data := range held.All("") {
		group.Go(func() error { return r.Store.Create(ctx, e.Folder+"/"+name, data) })
	}
	if err = cmp.Or(group.Wait(), err); err != nil {
		return entry{}, err
	}
	return e, nil
}

// Large returns the large tables that are still to be compared.
func (r Run) Large(ctx context.Context) ([]Pair, error) {
	pairs, entries, err := r.all(ctx)
	return slices.DeleteFunc(pairs, func(p Pair) bool { return !entries[p.Name].Large || entries[p.Name].Summary != nil }), err
}

// Record keeps the summary of a large table, or else why it has none.
func (r Run) Record(ctx context.Context, p Pair, summary schema.Summary, failure string) error {
	e := entry{Large: true, Error: failure}
	if failure == "" {
		e.Summary, e.Folder = &summary, p.Folder()
	}
	return store.Append(ctx, r.Store, groupFolder(p.Group), map[string]entry{p.Name: e})
}

// Recorded returns the summary that Record has kept, if any.
func (r Run) Recorded(ctx context.Context, p Pair) (*schema.Summary, error) {
	entries, err := r.entries(ctx, p.Group)
	return entries[p.Name].Summary, err
}

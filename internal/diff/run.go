// Package diff is the engine: it plans a run, cancels the rows that agree and resolves the rest.
//
// A run keeps all its state in its store:
//
//	plan.json                  the pinned sources, the seed and the shards
//	scratch/cancel/S/N.json    checkpoint N of shard S
//	scratch/manifest.json      the sum of all checkpoints, once they are known to cover each side exactly once
//	scratch/STEP/I.json        the commit of task I of a later step
//	scratch/snapshot/SIDE/N    the name of a side's Nth snapshot
//	scratch/chunks/NAME        residue, marks and sorted runs
//	results/settled.json       the verdicts that the shards reached themselves
//	results/I.json             the commit of resolve task I
//	results/chunks/NAME        the differences
//	rejects/all.json           the chunks of rejected rows that count
//	rejects/chunks/NAME        rejected rows
//
// A chunk counts only once a checkpoint or a commit names it. Those are created only if absent, so of two attempts at
// one task just one is ever counted.
package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// Run is one run's view of its store and sources. Every method may be called again, and by two workers at once.
type Run struct {
	// Store is the run's own folder. The engine writes plan.json, scratch/, results/ and rejects/ in it.
	Store store.Store
	Job   schema.Job
	// Sources are the left and the right side. Summarise, Clean and the readers of results do not use them.
	Sources [2]source.Source
	// Memory is how many bytes one call may use.
	Memory int64
	// Progress, if set, is told how many of a task's rows, over both sides, are done.
	Progress func(rows int64)
	// Read, if set, is shown each batch that a shard reads. It may hold the shard back.
	Read func(side int, types []table.Type, batch *table.Batch)
	// Leave, once closed, has a shard stop at its next checkpoint.
	Leave <-chan struct{}
	// Cores, if set, is how many tasks all the workers together run at once.
	Cores int
	// Readers, if set, is how many times a side may be open at once, its snapshot's holder included.
	Readers int

	// Cache, if set, spares the calls of one run from each decoding its plan. It must not be shared between runs.
	Cache *Cache

	// Tests set these to reach with small data what large data does: interval replaces checkpointInterval, and work
	// is divided as if it were 2^magnify times as large.
	interval time.Duration
	magnify  int
}

// Outline is what the workflow needs to know of a plan.
type Outline struct {
	Shards int
	// Rows estimates the rows of both sides together.
	Rows int64
	// Hold lists the sides, 0 for left and 1 for right, that need Hold to run beside the shards.
	Hold []int
}

// Step names a kind of task.
type Step string

// The steps, in order.
const (
	// Cancel streams a shard, and drops the rows that have twins in it.
	Cancel Step = "cancel"
	// Rekey marks the keys of a shard that took them to be unique, where that turned out not to be proven.
	Rekey Step = "rekey"
	// Match counts duplicate keys, and finds the twins among the rows that were kept only as marks.
	Match Step = "match"
	// Fetch reads again those of a shard's marked rows that have no twin.
	Fetch Step = "fetch"
	// Resolve pairs the residue by key, and writes the differences.
	Resolve Step = "resolve"
)

// Task is the work of one activity.
type Task struct {
	Step  Step
	Index int
}

// Done reports on a finished task.
type Done struct {
	// Rows is the last figure given to Progress.
	Rows int64
	// Resumed says that the task went on from a checkpoint, or found itself already committed.
	Resumed bool
	// Advanced says that a shard made a checkpoint, and Unfinished that it left before its end.
	Advanced, Unfinished bool
}

// Stage is a set of tasks that may run at once.
type Stage struct {
	Step Step
	// Tasks is the number of tasks, with indexes from 0. If Only is set, just those indexes run.
	Tasks int
	Only  []int
}

// work is one call's hold on a planned run.
type work struct {
	*Run
	ctx     context.Context
	plan    *plan
	pairing *canon.Pairing
}

// Cache holds the parts of a run that never change once they are stored.
type Cache struct {
	plan     atomic.Pointer[plan]
	manifest atomic.Pointer[manifest]
}

func cached[T any](ctx context.Context, s store.Store, name string, cache *atomic.Pointer[T]) (*T, error) {
	if value := cache.Load(); value != nil {
		return value, nil
	}
	value, err := store.GetJSON[*T](ctx, s, name)
	if err == nil {
		cache.Store(value)
	}
	return value, err
}

func (r *Run) manifest(ctx context.Context) (*manifest, error) {
	return cached(ctx, r.Store, manifestName, &cmp.Or(r.Cache, &Cache{}).manifest)
}

func (r *Run) open(ctx context.Context) (*work, error) {
	p, err := cached(ctx, r.Store, planName, &cmp.Or(r.Cache, &Cache{}).plan)
	if err != nil {
		return nil, err
	}
	return r.with(ctx, p)
}

func (r *Run) with(ctx context.Context, p *plan) (*work, error) {
	if len(p.Layouts[canon.Left].Columns)+len(p.Layouts[canon.Right].Columns) == 0 {
		return nil, fault.Inputf("both sides are empty, so there is no column to compare; check that they were written whole")
	}
	var sides [2]canon.Side
	for side, layout := range p.Layouts {
		if len(layout.Columns) == 0 && !layout.Empty {
			layout = &source.Layout{Columns: p.Layouts[1-side].Columns, Version: layout.Version, Parts: []int64{0}, Pinned: true, Empty: true}
			p.Layouts[side] = layout
		}
		if layout.Empty {
			emptied := *r
			emptied.Sources[side], r = empty{r.Sources[side]}, &emptied
		}
		sides[side] = canon.Side{Columns: layout.Columns, PrimaryKey: layout.PrimaryKey}
	}
	job := fitted(r.Job, sides)
	if p.Layouts[canon.Left].Empty || p.Layouts[canon.Right].Empty { // It may be the empty side's columns that are ignored.
		job.Ignore = present(job.Ignore, sides)
	}
	pairing, err := canon.Pair(sides, job)
	return &work{Run: r, ctx: ctx, plan: p, pairing: pairing}, err
}

// Do runs one task.
func (r *Run) Do(ctx context.Context, task Task) (Done, error) {
	w, err := r.open(ctx)
	if err != nil {
		return Done{}, err
	} else if task.Step == Cancel {
		return w.cancel(task.Index)
	}
	m, err := r.manifest(ctx)
	if err != nil {
		return Done{}, err
	}
	switch task.Step {
	case Rekey:
		return commit(w, m, task, w.rekey)
	case Match:
		return commit(w, m, task, w.match)
	case Fetch:
		return commit(w, m, task, w.fetch)
	case Resolve:
		return commit(w, m, task, w.resolve)
	default:
		return Done{}, fmt.Errorf("the step %q is not known; run the same version of tieout on every worker", task.Step)
	}
}

func (t Task) commitName() string {
	if t.Step == Resolve {
		return fmt.Sprintf("%s/%d.json", resultsFolder, t.Index)
	}
	return fmt.Sprintf("scratch/%s/%d.json", t.Step, t.Index)
}

// commit does a task and stores its result, unless another attempt has.
func commit[T any](w *work, m *manifest, task Task, do func(*manifest, int) (T, error)) (Done, error) {
	if _, err := w.Store.Get(w.ctx, task.commitName()); !errors.Is(err, fs.ErrNotExist) {
		return Done{Resumed: true}, err
	}
	result, err := do(m, task.Index)
	if err == nil {
		err = store.CreateJSON(w.ctx, w.Store, task.commitName(), result)
	}
	if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	return Done{}, err
}

// commits returns the results of a step's tasks.
func commits[T any](w *work, m *manifest, step Step) ([]T, error) {
	tasks := m.tasks(step)
	return each(len(tasks), func(i int) (T, error) {
		return store.GetJSON[T](w.ctx, w.Store, Task{step, tasks[i]}.commitName())
	})
}

const (
	scratchChunks = "scratch/chunks"
	resultsFolder = "results"
	requests      = store.Requests
)

type chunk = store.Chunk

func (w *work) writer(folder string) *store.Writer { return store.NewWriter(w.ctx, w.Store, folder) }

// each calls get for 0 to n-1, several at a time.
func each[T any](n int, get func(i int) (T, error)) ([]T, error) { return eachOf(n, requests, get) }

func eachOf[T any](n, atOnce int, get func(i int) (T, error)) ([]T, error) {
	results := make([]T, n)
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := range n {
		group.Go(func() (err error) {
			results[i], err = get(i)
			return err
		})
	}
	return results, group.Wait()
}

// Clean removes the scratch data of a run whose summary has been stored.
func (r *Run) Clean(ctx context.Context) error { return r.Store.Remove(ctx, "scratch") }

// onSide names the side that an error arose on, unless the error starts with a field of it.
func onSide(side int, err error) error {
	if err == nil || strings.HasPrefix(err.Error(), schema.Sides[side]+".") {
		return err
	}
	return fmt.Errorf("%s: %w", schema.Sides[side], err)
}

// Package activities adapts the engine to Temporal. What goes in and comes out is kept in history, so it is only
// ever the job, references and counts.
package activities

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/tieout/tieout/internal/connections"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/memory"
	"github.com/tieout/tieout/internal/report"
	"github.com/tieout/tieout/internal/runs"
	"github.com/tieout/tieout/internal/sides"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/schema"
)

// The engine's words, as workflows use them.
type (
	// Step names a kind of task.
	Step = diff.Step
	// Task is the work of one Do.
	Task = diff.Task
	// Done reports on a finished task.
	Done = diff.Done
	// Stage is a set of tasks that may run at once.
	Stage = diff.Stage
)

// Cancel is the step whose tasks are the shards.
const Cancel = diff.Cancel

// Run names a run to an activity.
type Run struct {
	ID  string
	Job schema.Job
	// Token is what Plan found in the store. A worker that does not find it too has another store.
	Token string
}

// Planned is the result of Plan.
type Planned struct {
	diff.Outline
	Token string
}

// Activities are the steps of a run, as one process does them. Every exported method is an activity.
type Activities struct {
	runs   *runs.Runs
	access *connections.Access
	memory int64
	slots  chan struct{}
	// shared is the last token that was found in the store.
	shared atomic.Pointer[string]
	// last is the run that was last worked on.
	last atomic.Pointer[opened]
}

// opened is what the tasks of one run share, so that what they decode of its plan is decoded once.
type opened struct {
	token   string
	sources [2]source.Source
	cache   diff.Cache
}

// New returns the activities of a process that has the given store, access and bytes of memory.
func New(store *runs.Runs, access *connections.Access, bytes int64) *Activities {
	return &Activities{runs: store, access: access, memory: bytes, slots: make(chan struct{}, memory.Slots(bytes))}
}

// Slots returns how many activities, other than Hold, work at once. Any more wait their turn.
func Slots(a *Activities) int { return cap(a.slots) }

// slowPlan is how long a failed attempt at Plan may have taken and still be repeated. Without it, each attempt would
// wait in full for a server that never answers.
const slowPlan = 8 * time.Second

// Plan checks the job, records the run or takes it up again, and plans it.
func (a *Activities) Plan(ctx context.Context, run Run) (Planned, error) {
	return attend(ctx, a, &run, endsRun, func(func(int64)) (planned Planned, err error) {
		if err := run.Job.Validate(); err != nil {
			return planned, fault.Inputf("%w", err)
		}
		engine, err := a.open(run)
		if err != nil {
			return planned, err
		}
		if err := report.CheckOut(a.access, run.Job); err != nil {
			return planned, err
		}
		record := runs.Record{Job: run.Job, Dir: a.access.Dir, Piped: a.access.Spooled()}
		record.Inputs = [2]string{a.access.Identity(run.Job, 0), a.access.Identity(run.Job, 1)}
		if planned.Token, err = a.runs.Begin(ctx, run.ID, record); err != nil {
			return planned, err
		}
		run.Token = planned.Token
		a.shared.Store(&run.Token)
		began := time.Now()
		if planned.Outline, err = engine.Plan(ctx); fault.IsTransient(err) && time.Since(began) > slowPlan {
			err = errors.New(err.Error())
		}
		return planned, err
	})
}

// steadyHold is how long a snapshot must last for its loss not to count against the attempts of Hold.
const steadyHold = 30 * time.Second

// Hold keeps a side's snapshot alive until it is cancelled. It returns nil if it is to be started afresh.
func (a *Activities) Hold(ctx context.Context, run Run, side int) error {
	_, err := attend(ctx, a, &run, endsRun|noSlot, func(func(int64)) (none struct{}, err error) {
		engine, err := a.open(run)
		if err != nil {
			return none, err
		}
		began := time.Now()
		if err = engine.Hold(ctx, side); fault.IsTransient(err) && time.Since(began) > steadyHold {
			return none, nil
		}
		return none, errors.Join(err, ctx.Err())
	})
	return err
}

// Do runs one task.
func (a *Activities) Do(ctx context.Context, run Run, task Task) (Done, error) {
	return attend(ctx, a, &run, 0, func(progress func(int64)) (Done, error) {
		engine, err := a.open(run)
		if err != nil {
			return Done{}, err
		}
		engine.Progress = progress
		return engine.Do(ctx, task)
	})
}

// Check returns either the shards to redo, or the stages that remain.
func (a *Activities) Check(ctx context.Context, run Run) ([]Stage, error) {
	return attend(ctx, a, &run, endsRun, func(func(int64)) ([]Stage, error) {
		engine, err := a.open(run)
		if err != nil {
			return nil, err
		}
		return engine.Check(ctx)
	})
}

// Summarise adds up a run, given the Resumed, Failed and Errors of its shards. Unless some failed, it then writes
// the differences, finishes the run and removes its scratch data.
func (a *Activities) Summarise(ctx context.Context, run Run, shards schema.ShardSummary) (schema.Summary, error) {
	return attend(ctx, a, &run, endsRun, func(func(int64)) (summary schema.Summary, err error) {
		engine, err := a.open(run)
		if err != nil {
			return summary, err
		}
		// An attempt whose answer was lost may have removed the data that this one would add up.
		stored, err := a.runs.Get(ctx, run.ID)
		if err != nil {
			return summary, err
		}
		if stored.Finished {
			summary = *stored.Summary
		} else if summary, err = a.finish(ctx, run, engine, shards); err != nil || shards.Failed > 0 {
			return summary, err
		}
		if err := engine.Clean(ctx); err != nil {
			activity.GetLogger(ctx).Warn("The scratch data stays until the run is pruned.", "error", err)
		}
		return summary, nil
	})
}

func (a *Activities) finish(ctx context.Context, run Run, engine *diff.Run, shards schema.ShardSummary) (schema.Summary, error) {
	summary, err := engine.Summarise(ctx, shards.Errors)
	if err != nil {
		return summary, err
	}
	shards.Total = summary.Shards.Total
	summary.Run, summary.Shards = run.ID, shards
	if shards.Failed > 0 {
		return summary, a.runs.Stopped(ctx, run.ID, runs.Stop{Summary: &summary})
	}
	if err := report.PublishOut(ctx, a.access, engine, summary); err != nil {
		return summary, err
	}
	return summary, a.runs.Finish(ctx, run.ID, summary)
}

// open returns the engine's view of a run. It does no I/O.
func (a *Activities) open(run Run) (*diff.Run, error) {
	bytes := a.memory
	if run.Job.Memory != "" {
		asked, err := schema.ParseMemory(run.Job.Memory)
		if err != nil {
			return nil, err
		}
		bytes = min(bytes, asked)
	}
	engine := &diff.Run{Store: a.runs.Folder(run.ID), Job: run.Job, Memory: memory.Share(bytes, cap(a.slots))}
	var err error
	if engine.Sources, err = sides.Open(a.access, run.Job, engine.Store, engine.Memory); err != nil {
		return nil, err
	}
	if run.Token != "" {
		last := a.last.Load()
		if last == nil || last.token != run.Token {
			last = &opened{token: run.Token, sources: engine.Sources}
			a.last.Store(last)
		}
		engine.Sources, engine.Cache = last.sources, &last.cache
	}
	return engine, nil
}

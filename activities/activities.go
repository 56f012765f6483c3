// Package activities adapts the engine to Temporal. What goes in and comes out is kept in history, so it is only
// ever the job, references and counts.
package activities

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"golang.org/x/time/rate"

	"github.com/tieout/tieout/internal/connections"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/memory"
	"github.com/tieout/tieout/internal/report"
	"github.com/tieout/tieout/internal/runs"
	"github.com/tieout/tieout/internal/webhook"
	"github.com/tieout/tieout/schema"
)

// The engine's words, as workflows use them.
type (
	// Step names a kind of task.
	Step = diff.Step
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
	// Table, if set, narrows a run over many tables to one.
	Table *Table `json:",omitempty"`
}

// Moment is the time that a run's today is taken from, and the zone to take it in, if not the job's.
type Moment struct {
	At   time.Time
	Zone string
}

// Planned is the result of Plan.
type Planned struct {
	diff.Outline
	Token string
	// Params are the job's, with today and yesterday as dates.
	Params map[string]string
	// Most is how many shards the connections allow at once, if they set a limit. Capacity is as in Done.
	Most, Capacity int
	// Patient says that the run is on a cluster.
	Patient bool
}

// Activities are the steps of a run, as one process does them. Every exported method is an activity.
type Activities struct {
	runs   *runs.Runs
	access *connections.Access
	memory int64
	slots  chan struct{}
	fleet  fleet

	mutex sync.Mutex
	// open holds, by token, the runs that are being worked on, and those that just were.
	open     map[string]*opened
	releases int
}

// New returns the activities of a process that has the given store, access and bytes of memory.
func New(store *runs.Runs, access *connections.Access, bytes int64) *Activities {
	return &Activities{
		runs: store, access: access, memory: bytes, slots: make(chan struct{}, memory.Slots(bytes)), open: map[string]*opened{},
		fleet: fleet{asking: rate.Sometimes{Interval: 3 * time.Second}},
	}
}

// Slots returns how many activities, other than those that only wait, work at once.
func Slots(a *Activities) int { return cap(a.slots) }

// alone reports whether this is a one-shot run's own process.
func (a *Activities) alone() bool { return a.access.Dir != "" }

// slowPlan is how long a failed attempt at Plan may have taken and still be repeated. Without it, each attempt would
// wait in full for a server that never answers.
const slowPlan = 8 * time.Second

// Plan checks the job, records the run or takes it up again, and plans it.
func (a *Activities) Plan(ctx context.Context, run Run, moment Moment) (Planned, error) {
	return attend(ctx, a, &run, endsRun, func(ctx context.Context, _ *attendance) (planned Planned, err error) {
		if run.Table != nil {
			err = a.checkStore(ctx, run)
		} else {
			err = a.begin(ctx, &run, moment)
		}
		if err != nil {
			return planned, err
		}
		engine, _, err := a.engine(run)
		if err != nil {
			return planned, err
		}
		defer a.release(run)
		planned = Planned{Token: run.Token, Params: run.Job.Params, Capacity: a.capacity(ctx), Patient: !a.alone()}
		if engine.Cores = planned.Capacity; a.alone() {
			engine.Cores = cap(a.slots)
		}
		began := time.Now()
		if run.overTables() {
			planned.Shards, err = a.tables(run, engine).Plan(ctx)
		} else {
			planned.Outline, err = engine.Plan(ctx)
		}
		if fault.IsTransient(err) && time.Since(began) > slowPlan {
			err = errors.New(err.Error())
		}
		if planned.Most = engine.Readers; len(planned.Hold) > 0 && planned.Most > 1 {
			planned.Most--
		}
		return planned, err
	})
}

// begin freezes a run's parameters and gives it its token.
func (a *Activities) begin(ctx context.Context, run *Run, moment Moment) (err error) {
	if err := run.Job.Validate(); err != nil {
		return fault.Inputf("%w", err)
	}
	record := runs.Record{Dir: a.access.Dir, Piped: a.access.Spooled()}
	if record.Today, err = a.runs.Today(ctx, run.ID, run.Job.Today(moment.At, moment.Zone)); err != nil {
		return err
	}
	run.Job.Freeze(record.Today)
	if err := Check(a.access, run.Job); err != nil {
		return err
	}
	record.Job, record.Inputs = run.Job, [2]string{a.access.Identity(run.Job, 0), a.access.Identity(run.Job, 1)}
	token, err := a.runs.Begin(ctx, run.ID, record)
	if err == nil {
		run.Token = token
	}
	return err
}

// Check returns the first of a job's locations that a process cannot use, without opening any.
func Check(access *connections.Access, job schema.Job) error {
	for side := range schema.Sides {
		if _, err := access.Side(job, side); err != nil {
			return err
		}
	}
	for _, hook := range job.Notify {
		if _, err := access.Webhook(hook); err != nil {
			return err
		}
	}
	return report.CheckOut(access, job)
}

// steadyHold is how long a snapshot must last for its loss not to count against the attempts of Hold.
const steadyHold = 30 * time.Second

// Hold keeps a side's snapshot alive until it is cancelled. It returns nil if it is to be started afresh.
func (a *Activities) Hold(ctx context.Context, run Run, side int) error {
	_, err := withEngine(ctx, a, run, endsRun|onlyWaits, func(ctx context.Context, engine *diff.Run, at *attendance) (none struct{}, err error) {
		began := time.Now()
		if err = engine.Hold(ctx, side); at.workerStops() || fault.IsTransient(err) && time.Since(began) > steadyHold {
			return none, nil
		}
		return none, errors.Join(err, ctx.Err())
	})
	return err
}

// Check returns either the shards to redo, or the stages that remain.
func (a *Activities) Check(ctx context.Context, run Run) ([]Stage, error) {
	return withEngine(ctx, a, run, endsRun, func(ctx context.Context, engine *diff.Run, _ *attendance) ([]Stage, error) {
		return engine.Check(ctx)
	})
}

// Summarise adds up a run, given the Resumed, Failed and Errors of its shards. Unless some failed, it then writes
// the differences, finishes the run and removes its scratch data.
func (a *Activities) Summarise(ctx context.Context, run Run, shards schema.ShardSummary) (schema.Summary, error) {
	return withEngine(ctx, a, run, endsRun, func(ctx context.Context, engine *diff.Run, _ *attendance) (summary schema.Summary, err error) {
		finish := a.finish
		if run.Table != nil {
			finish = a.finishTable
		}
		if summary, err = finish(ctx, run, engine, shards); err != nil || shards.Failed > 0 || summary.Unfinished() {
			return forHistory(summary), err
		}
		if err := engine.Clean(ctx); err != nil {
			activity.GetLogger(ctx).Warn("The scratch data stays until the run is pruned.", "run", run.ID, "error", err)
		}
		return forHistory(summary), nil
	})
}

func (a *Activities) finish(ctx context.Context, run Run, engine *diff.Run, shards schema.ShardSummary) (schema.Summary, error) {
	// An attempt whose answer was lost may have removed the data that this one would add up.
	if stored, err := a.runs.Get(ctx, run.ID); err != nil {
		return schema.Summary{}, err
	} else if stored.Finished {
		return *stored.Summary, nil
	}
	summarise := engine.Summarise
	if run.overTables() {
		summarise = a.tables(run, engine).Summarise
	}
	summary, err := summarise(ctx, shards.Errors)
	if err != nil {
		return summary, err
	}
	summary.Run, summary.Params = run.ID, run.Job.Params
	summary.Shards.Resumed, summary.Shards.Failed = summary.Shards.Resumed+shards.Resumed, shards.Failed
	if run.Job.Judge(&summary); shards.Failed == 0 {
		err = report.PublishOut(ctx, a.access, engine, summary)
	}
	if err == nil && summary.Unfinished() {
		err = a.runs.Stopped(ctx, run.ID, runs.Stop{Summary: &summary})
	} else if err == nil {
		err = a.runs.Finish(ctx, run.ID, summary)
	}
	if err == nil {
		ended(ctx, run, string(summary.Status))
	}
	return summary, err
}

// Notify posts a run's outcome to a webhook.
func (a *Activities) Notify(ctx context.Context, hook schema.Notify, outcome schema.Outcome) error {
	_, err := attend(ctx, a, &Run{ID: outcome.Run}, onlyWaits, func(ctx context.Context, _ *attendance) (none struct{}, err error) {
		to, err := a.access.Webhook(hook)
		if err != nil {
			return none, err
		}
		return none, webhook.Post(ctx, hook, to, outcome, activity.GetInfo(ctx).WorkflowExecution.RunID)
	})
	return err
}

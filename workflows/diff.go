// Package workflows puts a run's steps in order. It is deterministic, and sees no data.
//
// Runs in flight replay this code after an upgrade. A change to the order of its commands needs workflow.GetVersion,
// which the histories in testdata check.
package workflows

import (
	"cmp"
	"fmt"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tieout/tieout/activities"
	"github.com/tieout/tieout/schema"
)

// Diff compares a job's two sides. Its workflow ID names the run, and finding differences is a success.
func Diff(ctx workflow.Context, job schema.Job) (schema.Summary, error) {
	r, err := newRunner(ctx, activities.Run{ID: workflow.GetInfo(ctx).WorkflowExecution.ID, Job: job}, limits{Pace: job.Pace()})
	if err != nil {
		return schema.Summary{}, err
	}
	summary, err := r.diff(ctx)
	outcome := schema.OutcomeOf(r.run.ID, job, summary)
	if err = plain(err); err != nil {
		message, _ := explain(err)
		outcome = schema.FailureOf(r.run.ID, job, message, temporal.IsCanceledError(err))
	}
	summary.Undelivered = r.notify(ctx, outcome)
	workflow.SetCurrentDetails(ctx, schema.NotMarkdown(outcome.Text))
	return summary, err
}

func (r *runner) diff(ctx workflow.Context) (summary schema.Summary, err error) {
	var planned activities.Planned
	if err := execute(ctx, "plan", steps.Plan, r.run, moment(ctx)).Get(ctx, &planned); err != nil {
		return summary, err
	}
	r.run.Token, r.run.Job.Params = planned.Token, planned.Params
	r.Most, r.Capacity, r.Patient = planned.Most, planned.Capacity, planned.Patient

	var shards schema.ShardSummary
	if len(r.run.Job.Tables) > 0 && r.run.Table == nil {
		shards, err = r.tables(ctx, planned.Shards)
	} else {
		shards, err = r.compare(ctx, planned)
	}
	if err != nil {
		return summary, err
	}
	r.begin(ctx, schema.Progress{Step: "summarise"})
	err = execute(ctx, "summarise", steps.Summarise, r.run, shards).Get(ctx, &summary)
	return summary, err
}

// compare cancels the rows that agree, resolves the rest, and reads the differing keys again if the job says so.
func (r *runner) compare(ctx workflow.Context, planned activities.Planned) (schema.ShardSummary, error) {
	stages, resumed, err := r.cancel(ctx, planned)
	r.Most = 0 // The later steps open no connection.
	for _, stage := range stages {
		if err == nil && r.tally.Failed == 0 {
			err = r.stage(ctx, stage, 0)
		}
	}
	shards := schema.ShardSummary{Resumed: resumed, Failed: r.tally.Failed, Errors: r.tally.Errors}
	if err == nil && shards.Failed == 0 && r.run.Job.Recheck > 0 {
		err = r.recheck(ctx)
	}
	return shards, err
}

// recheck reads the differing keys again, after a wait each time, for as long as any are left.
func (r *runner) recheck(ctx workflow.Context) error {
	r.begin(ctx, schema.Progress{Step: "recheck", Tasks: r.run.Job.Recheck})
	wait, err := r.run.Job.Settling()
	for round := 0; err == nil; round++ {
		var more bool
		label := fmt.Sprintf("recheck %d of %d", round, r.run.Job.Recheck)
		if err := execute(r.patiently(ctx), label, steps.Recheck, r.run, round).Get(ctx, &more); err != nil || !more || round == r.run.Job.Recheck {
			return err
		}
		r.tally.Ended = round
		err = cmp.Or(workflow.Sleep(ctx, wait), workflow.Await(ctx, func() bool { return !r.Paused }))
	}
	return err
}

// moment returns when the run was meant to start, which for a late or backfilled run of a schedule is not now.
func moment(ctx workflow.Context) activities.Moment {
	info := workflow.GetInfo(ctx)
	m := activities.Moment{At: info.WorkflowStartTime}
	if at, ok := workflow.GetTypedSearchAttributes(ctx).GetTime(temporal.NewSearchAttributeKeyTime("TemporalScheduledStartTime")); ok {
		m.At = at
	}
	if zone := info.Memo.GetFields()[schema.ZoneMemo]; zone != nil {
		_ = converter.GetDefaultDataConverter().FromPayload(zone, &m.Zone) // The job's own zone stands otherwise.
	}
	return m
}

// cancel runs the shards, under their snapshots, until Check is content. It returns the stages that remain.
func (r *runner) cancel(ctx workflow.Context, planned activities.Planned) (stages []activities.Stage, resumed int, err error) {
	ctx, release := workflow.WithCancel(ctx)
	defer release()
	var lost error
	for _, side := range planned.Hold {
		workflow.Go(ctx, func(ctx workflow.Context) {
			if err := r.hold(ctx, side); ctx.Err() == nil {
				lost = err
				release() // The shards would wait for a snapshot for ever.
			}
		})
	}

	err = r.stage(ctx, activities.Stage{Step: activities.Cancel, Tasks: planned.Shards}, planned.Rows)
	resumed = r.tally.Resumed
	for err == nil && r.tally.Failed == 0 {
		err = execute(ctx, "check the shards", steps.Check, r.run).Get(ctx, &stages)
		if err != nil || len(stages) == 0 || stages[0].Step != activities.Cancel {
			break
		}
		err, stages = r.stage(ctx, stages[0], 0), nil
	}
	return stages, resumed, cmp.Or(lost, err)
}

func (r *runner) hold(ctx workflow.Context, side int) (err error) {
	ctx = workflow.WithTaskQueue(r.patiently(ctx), schema.HoldQueue)
	for err == nil {
		err = execute(ctx, "hold the "+schema.Sides[side]+" snapshot", steps.Hold, r.run, side).Get(ctx, nil)
	}
	return err
}

// notify tells the job's webhooks, even if the run was cancelled. It returns why any of them was not told.
func (r *runner) notify(ctx workflow.Context, outcome schema.Outcome) (failures []string) {
	ctx, _ = workflow.NewDisconnectedContext(r.patiently(ctx))
	var posts []workflow.Future
	for _, hook := range r.run.Job.Notify {
		if hook.On != "alert" || !outcome.Passed {
			posts = append(posts, execute(ctx, fmt.Sprint("notify ", len(posts)+1), steps.Notify, hook, outcome))
		}
	}
	for _, post := range posts {
		if err := post.Get(ctx, nil); err != nil {
			message, _ := explain(err)
			failures = append(failures, message)
		}
	}
	return failures
}

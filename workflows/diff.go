// Package workflows puts a run's steps in order. It is deterministic, and sees no data.
package workflows

import (
	"cmp"
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tieout/tieout/activities"
	"github.com/tieout/tieout/schema"
)

// steps only names the activities.
var steps *activities.Activities

// Diff compares a job's two sides. Its workflow ID names the run, and finding differences is a success.
func Diff(ctx workflow.Context, job schema.Job) (summary schema.Summary, err error) {
	r, err := newRunner(ctx, activities.Run{ID: workflow.GetInfo(ctx).WorkflowExecution.ID, Job: job})
	if err != nil {
		return summary, err
	}
	var planned activities.Planned
	if err := execute(ctx, "plan", steps.Plan, r.run).Get(ctx, &planned); err != nil {
		return summary, plain(err)
	}
	r.run.Token = planned.Token

	stages, resumed, err := r.cancel(ctx, planned)
	for _, stage := range stages {
		if err == nil && r.tally.Failed == 0 {
			err = r.stage(ctx, stage, 0)
		}
	}
	if err != nil {
		return summary, plain(err)
	}

	r.progress = schema.Progress{Step: "summarise"}
	shards := schema.ShardSummary{Resumed: resumed, Failed: r.tally.Failed, Errors: r.tally.Errors}
	err = execute(ctx, "summarise", steps.Summarise, r.run, shards).Get(ctx, &summary)
	return summary, plain(err)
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
		err = execute(ctx, "check", steps.Check, r.run).Get(ctx, &stages)
		if err != nil || len(stages) == 0 || stages[0].Step != activities.Cancel {
			break
		}
		err, stages = r.stage(ctx, stages[0], 0), nil
	}
	return stages, resumed, cmp.Or(lost, err)
}

func (r *runner) hold(ctx workflow.Context, side int) (err error) {
	ctx = workflow.WithTaskQueue(ctx, schema.HoldQueue)
	for err == nil {
		err = execute(ctx, "hold "+schema.Sides[side], steps.Hold, r.run, side).Get(ctx, nil)
	}
	return err
}

// execute starts an activity. Its heartbeats show that it is alive, so it may take as long as its data needs.
// Its retries take about eight seconds in all.
func execute(ctx workflow.Context, label string, activity any, arguments ...any) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:           workflow.GetActivityOptions(ctx).TaskQueue,
		Summary:             label,
		StartToCloseTimeout: 30 * 24 * time.Hour,
		HeartbeatTimeout:    15 * time.Second,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 250 * time.Millisecond, MaximumAttempts: activities.Attempts},
	}), activity, arguments...)
}

// plain strips an error of all that Temporal has wrapped it in.
func plain(err error) error {
	if err == nil || temporal.IsCanceledError(err) {
		return err
	}
	message, class := explain(err)
	return temporal.NewNonRetryableApplicationError(message, class, nil)
}

func explain(err error) (message, class string) {
	if temporal.IsTimeoutError(err) {
		return "a task's workers kept falling silent; check that they have enough memory, and resume the run", activities.TaskError
	}
	if cause, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return cause.Message(), cause.Type()
	}
	return err.Error(), activities.TaskError
}

package starter

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/tieout/tieout/schema"
)

// Run is one attempt at a run: from its start or resume until it ends.
type Run struct {
	client        client.Client
	id, execution string
}

// ErrUnknown says that the cluster has no such run, or has forgotten it.
var ErrUnknown = errors.New("the cluster has no run")

// Find returns the latest attempt at a run.
func Find(ctx context.Context, c client.Client, id string) (*Run, Info, error) {
	description, err := c.DescribeWorkflowExecution(ctx, id, "")
	found := description.GetWorkflowExecutionInfo()
	if errors.As(err, new(*serviceerror.NotFound)) || err == nil && found.GetType().GetName() != schema.DiffWorkflow {
		return nil, Info{}, fmt.Errorf("%w %s; see `tieout runs`", ErrUnknown, id)
	} else if err != nil {
		return nil, Info{}, fmt.Errorf("cannot ask Temporal about run %s: %w", id, err)
	}
	return &Run{client: c, id: id, execution: found.GetExecution().GetRunId()}, infoOf(found), nil
}

// ID names the run.
func (r *Run) ID() string { return r.id }

// Job returns the job that the attempt was started with. Passing it to Diff under the same ID resumes the run.
func (r *Run) Job(ctx context.Context) (job schema.Job, err error) {
	history := r.client.GetWorkflowHistory(ctx, r.id, r.execution, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	history.HasNext()
	first, err := history.Next()
	if err == nil {
		err = converter.GetDefaultDataConverter().FromPayloads(first.GetWorkflowExecutionStartedEventAttributes().GetInput(), &job)
	}
	return job, err
}

// ErrCancelled says that a run was stopped before its end. Its checkpoints stay, so it can be resumed.
var ErrCancelled = errors.New("the run was cancelled")

// Wait returns the run's summary. It outlasts a restart of Temporal.
func (r *Run) Wait(ctx context.Context) (summary schema.Summary, err error) {
	for retry := true; retry && ctx.Err() == nil; {
		err = r.client.GetWorkflow(ctx, r.id, r.execution).Get(ctx, &summary)
		// The SDK has already tried for a while, with pauses.
		retry = errors.As(err, new(*serviceerror.Unavailable)) || errors.As(err, new(*serviceerror.DeadlineExceeded))
	}
	if cause, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return summary, errors.New(cause.Message())
	}
	if temporal.IsCanceledError(err) || temporal.IsTerminatedError(err) {
		return summary, fmt.Errorf("%w; go on with `tieout resume %s`", ErrCancelled, r.id)
	}
	if ctx.Err() != nil {
		return summary, ctx.Err()
	}
	return summary, err
}

// Cancel asks the run to checkpoint its shards, tell its webhooks and end. Wait says when it has.
func (r *Run) Cancel(ctx context.Context) error {
	return r.client.CancelWorkflow(ctx, r.id, r.execution)
}

// Stop ends the run at once, even if no worker is there. It can be resumed.
func (r *Run) Stop(ctx context.Context) error {
	return r.client.TerminateWorkflow(ctx, r.id, r.execution, "stopped by its starter")
}

// Tune changes the run's pace, and returns the new one. It needs a worker to answer.
func (r *Run) Tune(ctx context.Context, tuning schema.Tuning) (pace schema.Pace, err error) {
	if err := pace.Tuned(tuning).Validate(); err != nil {
		return pace, err
	}
	update, err := r.client.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
		WorkflowID: r.id, RunID: r.execution, UpdateName: schema.TuneUpdate, Args: []any{tuning}, WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err == nil {
		err = update.Get(ctx, &pace)
	}
	if errors.As(err, new(*serviceerror.NotFound)) {
		return pace, fmt.Errorf("run %s has ended, so there is nothing to tune", r.id)
	}
	return pace, err
}

// Progress says how far the run has come. It needs a worker to answer.
func (r *Run) Progress(ctx context.Context) (schema.Progress, error) {
	return r.progress(ctx, r.id, r.execution)
}

// progress adds to what a workflow has counted the work under way. As it asks in that order, a task that ends
// meanwhile is missed for once, and never counted twice.
func (r *Run) progress(ctx context.Context, id, execution string) (progress schema.Progress, err error) {
	answer, err := r.client.QueryWorkflow(ctx, id, execution, schema.ProgressQuery)
	if err == nil {
		err = answer.Get(&progress)
	}
	if err != nil {
		return progress, err
	}
	description, err := r.client.DescribeWorkflowExecution(ctx, id, execution)
	if err != nil {
		return progress, err
	}
	for _, child := range description.GetPendingChildren() {
		// A large stage's own workflow knows better, unless it has not begun. A large table's knows only of itself.
		if own, err := r.progress(ctx, child.GetWorkflowId(), ""); err == nil && progress.Step != schema.LargeTablesStep {
			return own, nil
		} else if err == nil {
			progress.Rows += own.Rows
		}
	}
	for _, activity := range description.GetPendingActivities() {
		var rows int64
		if converter.GetDefaultDataConverter().FromPayloads(activity.GetHeartbeatDetails(), &rows) == nil {
			progress.Rows += rows
		}
	}
	return progress, nil
}

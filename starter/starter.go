// Package starter starts tieout's workflows on a Temporal cluster, and follows them.
package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/tieout/tieout/schema"
)

// Run is a workflow that has been started.
type Run struct {
	client   client.Client
	workflow client.WorkflowRun
}

// Diff starts a run of a job, or resumes the unfinished run of that ID.
func Diff(ctx context.Context, c client.Client, id string, job schema.Job) (*Run, error) {
	// Validating here keeps a password out of history.
	if err := cmp.Or(schema.CheckRunID(id), job.Validate()); err != nil {
		return nil, err
	}
	workflow, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID:                                       id,
		TaskQueue:                                schema.TaskQueue,
		EnableEagerStart:                         true,
		WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, schema.DiffWorkflow, job)
	if errors.As(err, new(*serviceerror.WorkflowExecutionAlreadyStarted)) {
		return nil, fmt.Errorf("run %s is still running on the cluster; wait for it, or choose another --run-id", id)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the run on Temporal: %w", err)
	}
	return &Run{c, workflow}, nil
}

// Wait returns the run's summary. An error from the run itself is one line for its user.
func (r *Run) Wait(ctx context.Context) (schema.Summary, error) {
	var summary schema.Summary
	err := r.workflow.Get(ctx, &summary)
	if cause, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return summary, errors.New(cause.Message())
	}
	if temporal.IsCanceledError(err) || temporal.IsTerminatedError(err) {
		return summary, fmt.Errorf("the run was stopped on the cluster; go on with `tieout resume %s`", r.workflow.GetID())
	}
	return summary, err
}

// Stop ends the workflow at once, even if no worker is there. The run's checkpoints stay, so it can be resumed.
func (r *Run) Stop(ctx context.Context) error {
	return r.client.TerminateWorkflow(ctx, r.workflow.GetID(), r.workflow.GetRunID(), "stopped by its starter")
}

// Progress says how far the run has come. It needs a worker to answer.
func (r *Run) Progress(ctx context.Context) (schema.Progress, error) {
	return r.progress(ctx, r.workflow.GetID(), r.workflow.GetRunID())
}

// progress adds to what a workflow has counted the work under way. As it asks in that order, a task that ends
// meanwhile is missed for once, and never counted twice.
func (r *Run) progress(ctx context.Context, id, runID string) (progress schema.Progress, err error) {
	answer, err := r.client.QueryWorkflow(ctx, id, runID, schema.ProgressQuery)
	if err == nil {
		err = answer.Get(&progress)
	}
	if err != nil {
		return progress, err
	}
	description, err := r.client.DescribeWorkflowExecution(ctx, id, runID)
	if err != nil {
		return progress, err
	}
	for _, activity := range description.GetPendingActivities() {
		var rows int64
		if converter.GetDefaultDataConverter().FromPayloads(activity.GetHeartbeatDetails(), &rows) == nil {
			progress.Rows += rows
		}
	}
	for _, child := range description.GetPendingChildren() {
		// A child that cannot answer has not begun.
		if batch, err := r.progress(ctx, child.GetWorkflowId(), child.GetRunId()); err == nil {
			progress.Done += batch.Done
			progress.Rows += batch.Rows
		}
	}
	return progress, nil
}

// HasWorker reports whether a worker has lately asked the cluster for work.
func HasWorker(ctx context.Context, c client.Client) (bool, error) {
	queue, err := c.DescribeTaskQueue(ctx, schema.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	return slices.ContainsFunc(queue.GetPollers(), func(poller *taskqueue.PollerInfo) bool {
		// A poll lasts up to a minute, but the cluster remembers its worker for five.
		return time.Since(poller.GetLastAccessTime().AsTime()) < 90*time.Second
	}), err
}

// Package starter starts tieout's runs on a Temporal cluster, and follows, tunes, cancels and schedules them.
//
// It takes a client of Temporal's own SDK, and needs `tieout worker` or `tieout serve` to be serving that cluster.
// A job's locations are those of the workers: name them by @connection. Errors are single lines, fit to show to a user.
package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/tieout/tieout/schema"
)

// Diff starts a run of a job, or resumes the unfinished run of that ID. schema.NewRunID makes a fresh one.
func Diff(ctx context.Context, c client.Client, id string, job schema.Job) (*Run, error) {
	// Validating here keeps a password out of history.
	if err := cmp.Or(schema.CheckRunID(id), job.Validate()); err != nil {
		return nil, err
	}
	started, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID:                                       id,
		TaskQueue:                                schema.TaskQueue,
		StaticSummary:                            headline(job),
		Memo:                                     map[string]any{schema.TitleMemo: title(job)},
		EnableEagerStart:                         true,
		WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, schema.DiffWorkflow, job)
	if errors.As(err, new(*serviceerror.WorkflowExecutionAlreadyStarted)) {
		return nil, fmt.Errorf("run %s is still running on the cluster; wait for it, or choose another --run-id", id)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the run on Temporal: %w", err)
	}
	return &Run{client: c, id: id, execution: started.GetRunID()}, nil
}

// title and headline keep within Temporal's 400 bytes for a summary.
func title(job schema.Job) string {
	text := []rune(job.Title())
	for len(string(text)) > 160 {
		text = append(text[:min(len(text)-2, 160)], '…')
	}
	return string(text)
}

func headline(job schema.Job) string { return schema.NotMarkdown(title(job)) }

// State says whether a run's workflow is at work. That of a Done one has a summary.
type State string

// The states.
const (
	Running   State = "running"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Info is what a cluster knows of a run without asking a worker.
type Info struct {
	ID      string
	State   State
	Started time.Time
	// Title is empty for a run that was not started through this package.
	Title string
}

func infoOf(execution *workflow.WorkflowExecutionInfo) Info {
	info := Info{ID: execution.GetExecution().GetWorkflowId(), Started: execution.GetStartTime().AsTime()}
	info.State = cmp.Or(map[enums.WorkflowExecutionStatus]State{
		enums.WORKFLOW_EXECUTION_STATUS_RUNNING:    Running,
		enums.WORKFLOW_EXECUTION_STATUS_PAUSED:     Running,
		enums.WORKFLOW_EXECUTION_STATUS_COMPLETED:  Done,
		enums.WORKFLOW_EXECUTION_STATUS_CANCELED:   Cancelled,
		enums.WORKFLOW_EXECUTION_STATUS_TERMINATED: Cancelled,
	}[execution.GetStatus()], Failed)
	if memo := execution.GetMemo().GetFields()[schema.TitleMemo]; memo != nil {
		_ = converter.GetDefaultDataConverter().FromPayload(memo, &info.Title) // Anyone may write a memo.
	}
	return info
}

// List returns up to 1,000 runs: those that are running, then the newest. A change can take a second to show.
func List(ctx context.Context, c client.Client) (all []Info, err error) {
	page, err := c.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{
		PageSize: 1000, Query: fmt.Sprintf("WorkflowType = '%s' AND TaskQueue = '%s'", schema.DiffWorkflow, schema.TaskQueue),
	})
	if err != nil {
		return nil, fmt.Errorf("cannot list the runs on Temporal: %w", err)
	}
	seen := map[string]bool{}
	for _, execution := range page.GetExecutions() {
		if info := infoOf(execution); !seen[info.ID] { // A resume is a further execution under the same ID.
			all, seen[info.ID] = append(all, info), true
		}
	}
	return all, nil
}

// Slots returns how many tasks the workers that have lately asked for work run at once. It is 0 without any.
func Slots(ctx context.Context, c client.Client) (slots int, err error) {
	queue, err := c.DescribeTaskQueue(ctx, schema.TaskQueue, enums.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		return 0, err
	}
	// That answer covers one of the queue's partitions, and so misses many workers of a large cluster. This one covers
	// them all, but is a few seconds old, and a server need not give it.
	whole, _ := c.DescribeTaskQueueEnhanced(ctx, client.DescribeTaskQueueEnhancedOptions{TaskQueue: schema.TaskQueue, ReportPollers: true})
	seen := map[string]bool{}
	count := func(identity string, polled time.Time) {
		// A poll lasts up to a minute, but the cluster remembers its worker for five.
		if time.Since(polled) < 90*time.Second && !seen[identity] {
			slots, seen[identity] = slots+schema.SlotsOf(identity), true
		}
	}
	for _, poller := range queue.GetPollers() {
		count(poller.GetIdentity(), poller.GetLastAccessTime().AsTime())
	}
	for _, kind := range whole.VersionsInfo[""].TypesInfo {
		for _, poller := range kind.Pollers {
			count(poller.Identity, poller.LastAccessTime)
		}
	}
	return slots, nil
}

// Package worker serves tieout's workflows and activities.
package worker

import (
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	sdk "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tieout/tieout/activities"
	"github.com/tieout/tieout/schema"
	"github.com/tieout/tieout/workflows"
)

// Options says how a worker shares its cluster.
type Options struct {
	// Version names the build in histories.
	Version string
	// Alone says that no other worker serves the queue, so that taking tasks early keeps them from nobody.
	Alone bool
	// NoHolds leaves schema.HoldQueue unserved, where no run can have a snapshot to hold.
	NoHolds bool
	// OnFatalError is called if the worker stops by itself.
	OnFatalError func(error)
}

// Start starts a worker. Calling stop has its shards checkpoint, and hands them back.
func Start(c client.Client, steps *activities.Activities, options Options) (stop func(), err error) {
	sdk.SetBinaryChecksum(options.Version) // or the SDK would hash the whole executable
	common := sdk.Options{
		Identity:                     schema.WorkerIdentity(activities.Slots(steps)),
		MaxHeartbeatThrottleInterval: activities.Pulse,
		WorkerStopTimeout:            activities.Grace + 2*time.Second,
		OnFatalError:                 options.OnFatalError,
	}

	settings := common
	settings.MaxConcurrentActivityExecutionSize = activities.Slots(steps)
	if options.Alone { // The next task is then at hand when a slot frees.
		settings.MaxConcurrentActivityExecutionSize = 2*activities.Slots(steps) + 2
	}
	settings.DisableEagerActivities = !options.Alone
	settings.DeadlockDetectionTimeout = 8 * time.Second // Tasks keep every core busy.
	settings.StickyScheduleToStartTimeout = 2 * time.Second
	tasks := sdk.New(c, schema.TaskQueue, settings)
	Register(tasks)
	tasks.RegisterActivity(steps)
	if err := tasks.Start(); err != nil || options.NoHolds {
		return tasks.Stop, err
	}

	common.DisableWorkflowWorker = true
	holds := sdk.New(c, schema.HoldQueue, common)
	holds.RegisterActivity(steps.Hold)
	return func() { tasks.Stop(); holds.Stop() }, holds.Start()
}

// Registry is a worker, or a replayer of histories.
type Registry interface {
	RegisterWorkflowWithOptions(workflow any, options workflow.RegisterOptions)
}

// Register gives the workflows their names.
func Register(r Registry) {
	r.RegisterWorkflowWithOptions(counted, workflow.RegisterOptions{Name: schema.DiffWorkflow})
	r.RegisterWorkflowWithOptions(workflows.Stage, workflow.RegisterOptions{Name: "Stage"})
	r.RegisterWorkflowWithOptions(workflows.Table, workflow.RegisterOptions{Name: "Table"})
}

// counted is workflows.Diff, with its end counted once, however it came about.
func counted(ctx workflow.Context, job schema.Job) (schema.Summary, error) {
	summary, err := workflows.Diff(ctx, job)
	switch {
	case workflow.IsReplaying(ctx):
	case temporal.IsCanceledError(err):
		activities.CountRun("cancelled")
	case err != nil:
		activities.CountRun("failed")
	default:
		activities.CountRun(string(summary.Status))
	}
	return summary, err
}

// Package worker serves tieout's workflows and activities.
package worker

import (
	"context"
	"time"

	"go.temporal.io/sdk/client"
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

// Start starts a worker, whose activities are cancelled when ctx ends. Calling stop waits a moment for them to return.
func Start(ctx context.Context, c client.Client, steps *activities.Activities, options Options) (stop func(), err error) {
	sdk.SetBinaryChecksum(options.Version) // or the SDK would hash the whole executable
	common := sdk.Options{
		BackgroundActivityContext:    ctx,
		MaxHeartbeatThrottleInterval: activities.Pulse,
		WorkerStopTimeout:            time.Second,
		OnFatalError:                 options.OnFatalError,
	}

	// The worker takes more tasks than it has slots, so that the next one is at hand when a slot frees.
	settings := common
	settings.MaxConcurrentActivityExecutionSize = activities.Slots(steps) + 1
	if options.Alone {
		settings.MaxConcurrentActivityExecutionSize = 2*activities.Slots(steps) + 2
	}
	settings.DisableEagerActivities = !options.Alone
	settings.DeadlockDetectionTimeout = 8 * time.Second // Tasks keep every core busy.
	tasks := sdk.New(c, schema.TaskQueue, settings)
	tasks.RegisterWorkflowWithOptions(workflows.Diff, workflow.RegisterOptions{Name: schema.DiffWorkflow})
	tasks.RegisterWorkflow(workflows.Batch)
	tasks.RegisterActivity(steps)
	if err := tasks.Start(); err != nil || options.NoHolds {
		return tasks.Stop, err
	}

	common.DisableWorkflowWorker = true
	holds := sdk.New(c, schema.HoldQueue, common)
	holds.RegisterActivity(steps.Hold)
	return func() { tasks.Stop(); holds.Stop() }, holds.Start()
}

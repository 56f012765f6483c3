package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tieout/tieout/activities"
)

// steps only names the activities.
var steps *activities.Activities

// An activity's attempts take about eight seconds in all. Patient ones take 80, which outlasts a database's failover.
const attempts, patientAttempts = 6, 15

// retries never pauses for so long that a dead worker's task would take 20 seconds to be queued again.
func retries(attempts int32) *temporal.RetryPolicy {
	return &temporal.RetryPolicy{InitialInterval: 250 * time.Millisecond, MaximumInterval: 8 * time.Second, MaximumAttempts: attempts}
}

// patiently lengthens the retries where the run has a cluster, and so probably nobody waiting at a terminal.
func (l limits) patiently(ctx workflow.Context) workflow.Context {
	if !l.Patient {
		return ctx
	}
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{RetryPolicy: retries(patientAttempts)})
}

// execute starts an activity. Its heartbeats show that it is alive, so it may take as long as its data needs.
func execute(ctx workflow.Context, label string, activity any, arguments ...any) workflow.Future {
	options := workflow.GetActivityOptions(ctx)
	options.Summary, options.StartToCloseTimeout, options.HeartbeatTimeout = label, 30*24*time.Hour, activities.Silence
	if options.RetryPolicy == nil {
		options.RetryPolicy = retries(attempts)
	}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), activity, arguments...)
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

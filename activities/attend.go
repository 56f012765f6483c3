package activities

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/runs"
)

// The types of the errors that activities return. Each one's message is a line for the user.
const (
	// InputError ends the run at once.
	InputError = "Input"
	// TransientError is retried.
	TransientError = "Transient"
	// TaskError fails one task for good.
	TaskError = "Task"
)

// Grace is how long a task that is asked to leave has to get to a checkpoint.
const Grace = 3 * time.Second

type manner int

const (
	// endsRun marks an activity that the run cannot do without.
	endsRun manner = 1 << iota
	// onlyWaits marks one that needs no slot.
	onlyWaits
	// checkpoints marks one that is given Grace.
	checkpoints
)

// attendance is an activity's link to Temporal while it works.
type attendance struct {
	rows atomic.Int64
	// leaving ends when the workflow wants the activity back, or when the worker stops.
	leaving  context.Context
	throttle *throttle
}

var errWorkerStops = errors.New("a worker was stopped in mid-task; resume the run")

func (at *attendance) workerStops() bool { return errors.Is(context.Cause(at.leaving), errWorkerStops) }

// attend does what every activity needs around its work: heartbeats, a slot, and the classing of its error.
func attend[T any](ctx context.Context, a *Activities, run *Run, how manner, work func(context.Context, *attendance) (T, error)) (result T, err error) {
	leaving, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	working, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	at := &attendance{leaving: leaving}
	go heartbeat(working, &at.rows, leave)
	go func() {
		select {
		case <-activity.GetWorkerStopChannel(ctx):
			leave(errWorkerStops)
		case <-leaving.Done():
		}
		if how&checkpoints == 0 {
			abort()
		}
		time.AfterFunc(Grace, abort)
	}()
	defer func() {
		if value := recover(); value != nil {
			activity.GetLogger(ctx).Error("An activity crashed.", "run", run.ID, "stack", string(debug.Stack()))
			err = crash(value)
		}
		if err != nil {
			err = a.classify(leaving, *run, how, err)
		}
	}()
	// A worker that thaws finds tasks that it was given while frozen, and that are long since another's. Were it to hold
	// a snapshot for even a moment, the shards would wait for that one's successor.
	if how&onlyWaits != 0 || time.Since(activity.GetInfo(ctx).StartedTime) > Silence/2 {
		if beat(ctx, 0); leaving.Err() != nil {
			return result, leaving.Err()
		}
	}
	if how&onlyWaits == 0 {
		select {
		case a.slots <- struct{}{}:
			defer func() { <-a.slots }()
		case <-leaving.Done():
			return result, leaving.Err()
		}
	}
	return work(working, at)
}

// crash describes a recovered panic, but not by a value that could quote a row.
func crash(value any) error {
	what := fmt.Sprintf("a %T", value)
	if err, ok := value.(runtime.Error); ok {
		what = err.Error()
	}
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	frame, more := frames.Next()
	for more && (strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/")) {
		frame, more = frames.Next()
	}
	return fmt.Errorf("tieout has a bug (%s, in %s line %d); please report it", what, frame.Function, frame.Line)
}

// classify turns an error into one that tells the workflow what to do. One that ends the run is also stored.
func (a *Activities) classify(ctx context.Context, run Run, how manner, err error) error {
	if temporal.IsCanceledError(context.Cause(ctx)) {
		return ctx.Err()
	}
	class := TaskError
	switch {
	case errors.Is(context.Cause(ctx), errWorkerStops):
		return temporal.NewApplicationError(errWorkerStops.Error(), TransientError)
	case ctx.Err() != nil:
		return temporal.NewApplicationError(errCutOff.Error(), TransientError)
	case fault.IsInput(err):
		class = InputError
	case fault.IsTransient(err):
		class = TransientError
	}
	info := activity.GetInfo(ctx)
	final := class != TransientError || info.RetryPolicy != nil && info.Attempt >= info.RetryPolicy.MaximumAttempts
	if run.Table != nil { // It is the table that ends.
		run.Token, how = "", 0
	}
	if final && how&endsRun != 0 {
		ended(ctx, run, "failed")
	}
	if final && (class == InputError || how&endsRun != 0) && run.Token != "" && a.checkStore(ctx, run) == nil {
		// The store may be the very thing that failed, and the user is told either way.
		_ = a.runs.Stopped(ctx, run.ID, runs.Stop{Error: err.Error()})
	}
	return temporal.NewApplicationErrorWithOptions(err.Error(), class, temporal.ApplicationErrorOptions{NonRetryable: final})
}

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

const (
	// Attempts is how often an activity is tried.
	Attempts = 6
	// Pulse is the time between heartbeats, each of which holds the rows that its task has done.
	Pulse = 500 * time.Millisecond
)

type manner int

const (
	// endsRun marks an activity that the run cannot do without.
	endsRun manner = 1 << iota
	// noSlot marks one that only waits.
	noSlot
)

// attend does what every activity needs around its work: heartbeats, a slot, and the classing of its error.
func attend[T any](ctx context.Context, a *Activities, run *Run, how manner, work func(progress func(rows int64)) (T, error)) (result T, err error) {
	var rows atomic.Int64
	defer heartbeat(ctx, &rows)()
	if how&noSlot == 0 {
		select {
		case a.slots <- struct{}{}:
			defer func() { <-a.slots }()
		case <-ctx.Done():
			return result, a.classify(ctx, *run, how, ctx.Err())
		}
	}
	defer func() {
		if value := recover(); value != nil {
			activity.GetLogger(ctx).Error("An activity crashed.", "stack", string(debug.Stack()))
			err = crash(value)
		}
		if err != nil {
			err = a.classify(ctx, *run, how, err)
		}
	}()
	if err := a.checkStore(ctx, *run); err != nil {
		return result, err
	}
	return work(rows.Store)
}

func heartbeat(ctx context.Context, rows *atomic.Int64) (stop func()) {
	alive, stop := context.WithCancel(ctx)
	go func() {
		ticker := time.NewTicker(Pulse)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				activity.RecordHeartbeat(ctx, rows.Load())
			case <-alive.Done():
				return
			}
		}
	}()
	return stop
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

// checkStore returns an error if a run was planned in a store other than this process's.
func (a *Activities) checkStore(ctx context.Context, run Run) error {
	if shared := a.shared.Load(); run.Token == "" || shared != nil && *shared == run.Token {
		return nil
	}
	record, err := a.runs.Record(ctx, run.ID)
	if err != nil && !errors.Is(err, runs.ErrUnknown) {
		return err
	}
	if record.Token != run.Token {
		return fault.Inputf("a worker's store, %s, does not hold run %s: the workers do not share a store, "+
			"or the run was pruned; give them all the same --state", a.runs.Where, run.ID)
	}
	a.shared.Store(&run.Token)
	return nil
}

// classify turns an error into one that tells the workflow what to do. One that ends the run is also stored.
func (a *Activities) classify(ctx context.Context, run Run, how manner, err error) error {
	if temporal.IsCanceledError(context.Cause(ctx)) {
		return ctx.Err()
	}
	class := TaskError
	switch {
	case ctx.Err() != nil:
		return temporal.NewApplicationError("a worker was stopped in mid-task; resume the run", TransientError)
	case fault.IsInput(err):
		class = InputError
	case fault.IsTransient(err):
		class = TransientError
	}
	final := class != TransientError || activity.GetInfo(ctx).Attempt >= Attempts
	if final && (class == InputError || how&endsRun != 0) && run.Token != "" && a.checkStore(ctx, run) == nil {
		// The store may be the very thing that failed, and the user is told either way.
		_ = a.runs.Stopped(ctx, run.ID, runs.Stop{Error: err.Error()})
	}
	return temporal.NewApplicationErrorWithOptions(err.Error(), class, temporal.ApplicationErrorOptions{NonRetryable: final})
}

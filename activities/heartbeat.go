package activities

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
)

const (
	// Pulse is the time between heartbeats, each of which holds the rows that its task has done.
	Pulse = 500 * time.Millisecond
	// Silence is how long a task may go without one before it is given to another worker.
	Silence = 10 * time.Second
)

var errCutOff = errors.New("a worker lost touch with Temporal in mid-task; resume the run")

// heartbeat beats until ctx ends. It calls leave once Temporal cannot have heard it for too long.
func heartbeat(ctx context.Context, rows *atomic.Int64, leave context.CancelCauseFunc) {
	for pulse, heard := time.Tick(Pulse), time.Now(); ; {
		select {
		case <-pulse:
		case <-ctx.Done():
			return
		}
		if beat(ctx, rows.Load()) {
			heard = time.Now()
		} else if time.Since(heard) > Silence {
			leave(errCutOff)
		}
	}
}

// beat sends one heartbeat, and reports whether it was answered. The SDK's own would cancel the activity if Temporal
// were away for one second, and so give up a snapshot. It is used only to let the SDK hear that the attempt is over.
func beat(ctx context.Context, rows int64) bool {
	brief, cancel := context.WithTimeout(ctx, Silence/3)
	defer cancel()
	err := activity.GetClient(ctx).RecordActivityHeartbeat(brief, activity.GetInfo(ctx).TaskToken, rows)
	over := temporal.IsCanceledError(err) || errors.As(err, new(*serviceerror.NotFound)) ||
		errors.Is(err, activity.ErrActivityPaused) || errors.Is(err, activity.ErrActivityReset)
	if over {
		activity.RecordHeartbeat(ctx, rows)
	}
	return err == nil || over
}

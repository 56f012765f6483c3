package activities

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"golang.org/x/time/rate"

	"github.com/tieout/tieout/starter"
)

// fleet is what this worker last heard of all the others.
type fleet struct {
	asking rate.Sometimes
	slots  atomic.Int64
}

// capacity returns how many tasks all the workers together take at once.
func (a *Activities) capacity(ctx context.Context) int {
	if a.alone() {
		return 2 * cap(a.slots) // It takes tasks early, as that keeps them from nobody.
	}
	a.fleet.asking.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if slots, err := starter.Slots(ctx, activity.GetClient(ctx)); err == nil {
			a.fleet.slots.Store(int64(slots))
		}
	})
	return max(int(a.fleet.slots.Load()), cap(a.slots))
}

// throttle paces one run's shards in this process to their share of the run's rate.
type throttle struct {
	alone bool
	mutex sync.Mutex
	// own counts the shards here, and all those on any worker, as of asked.
	own, all int
	asked    time.Time
	// free is when the rows that have been read are paid for.
	free time.Time
}

func (t *throttle) join() (leave func()) {
	count := func(n int) {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.own += n
	}
	count(1)
	return func() { count(-1) }
}

// wait pays for rows that a shard has read, unless ctx ends first.
func (t *throttle) wait(ctx context.Context, perSecond int64, rows int) {
	t.mutex.Lock()
	if !t.alone && time.Since(t.asked) > time.Second {
		t.asked, t.all = time.Now(), running(ctx, t.all)
	}
	// A shard may make up for a short pause, such as a checkpoint.
	if earliest := time.Now().Add(-250 * time.Millisecond); t.free.Before(earliest) {
		t.free = earliest
	}
	share := float64(perSecond) * float64(t.own) / float64(max(t.own, t.all))
	paid := t.free.Add(time.Duration(float64(rows) / share * float64(time.Second)))
	t.free = paid
	t.mutex.Unlock()
	select {
	case <-time.After(time.Until(paid)):
	case <-ctx.Done():
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.free = time.Time{} // The debt was run up at a rate that may no longer hold.
	}
}

// running counts the tasks of an activity's workflow that some worker has taken. If Temporal does not say, it is last.
func running(ctx context.Context, last int) (n int) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	execution := activity.GetInfo(ctx).WorkflowExecution
	description, err := activity.GetClient(ctx).DescribeWorkflowExecution(ctx, execution.ID, execution.RunID)
	if err != nil {
		return last
	}
	for _, pending := range description.GetPendingActivities() {
		if pending.GetActivityType().GetName() == "Do" && pending.GetState() == enums.PENDING_ACTIVITY_STATE_STARTED {
			n++
		}
	}
	return n
}

package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/tieout/tieout/activities"
	"github.com/tieout/tieout/schema"
)

// limits bound the tasks that are under way at once.
type limits struct {
	schema.Pace
	// Most is what the connections allow, if they set a limit, and Capacity what the workers can run.
	Most, Capacity int
	Patient        bool
}

// window leaves a few tasks waiting on the queue, for a worker that is quick or new. Any more would hold up the
// retry of a dead worker's task, and other runs.
func (l limits) window() int {
	if l.Paused {
		return 0
	}
	const none = schema.MostConcurrency
	return min(l.Capacity+max(2, l.Capacity/4), cmp.Or(l.Concurrency, none), cmp.Or(l.Most, none))
}

// tally counts ended tasks.
type tally struct {
	Ended, Resumed, Failed int
	Rows                   int64
	// Errors holds the first distinct causes of failure.
	Errors []string
}

const mostErrors = 10

func (t *tally) add(done activities.Done, err error) {
	t.Ended++
	if t.Rows += done.Rows; done.Resumed {
		t.Resumed++
	}
	if err != nil {
		t.Failed++
		if message, _ := explain(err); len(t.Errors) < mostErrors && !slices.Contains(t.Errors, message) {
			t.Errors = append(t.Errors, message)
		}
	}
}

// runner runs a run's stages, one at a time, and answers for its progress and its pace.
type runner struct {
	run activities.Run
	limits
	// progress describes the latest stage, and tally counts its tasks.
	progress schema.Progress
	tally    tally
	cursor   Cursor
	// underWay holds the tasks that are scheduled or running, oldest first.
	underWay []*task
	// children holds the IDs of the workflows of large tables that are running, oldest first.
	children []string
}

func newRunner(ctx workflow.Context, run activities.Run, l limits) (*runner, error) {
	r := &runner{run: run, limits: l}
	r.describe(ctx)
	tune := func(ctx workflow.Context, tuning schema.Tuning) (schema.Pace, error) {
		r.Pace = r.Tuned(tuning)
		r.describe(ctx)
		return r.Pace, nil
	}
	return r, errors.Join(
		workflow.SetQueryHandler(ctx, schema.ProgressQuery, func() (schema.Progress, error) { return r.report(), nil }),
		workflow.SetUpdateHandlerWithOptions(ctx, schema.TuneUpdate, tune, workflow.UpdateHandlerOptions{
			Description: `Sets any of {"concurrency": 4, "rows_per_second": 50000, "paused": true}.`,
			Validator:   func(tuning schema.Tuning) error { return r.Tuned(tuning).Validate() },
		}))
}

func (r *runner) report() schema.Progress {
	progress := r.progress
	progress.Done, progress.Failed, progress.Rows, progress.Pace = r.tally.Ended, r.tally.Failed, r.tally.Rows, r.Pace
	for _, task := range r.cursor.Again {
		progress.Rows += task.Rows
	}
	return progress
}

// begin starts the count of a new step.
func (r *runner) begin(ctx workflow.Context, progress schema.Progress) {
	r.tally, r.progress = tally{}, progress
	r.describe(ctx)
}

// describe keeps the run's page in Temporal's UI current. It adds nothing to history.
func (r *runner) describe(ctx workflow.Context) {
	workflow.SetCurrentDetails(ctx, fmt.Sprintf("%s\n\n**%s**\n\nPace: %s", schema.NotMarkdown(r.run.Job.Title()), r.report(), r.Pace))
}

// forwardPace tells a child workflow, which starts at the runner's pace, of each change to its own until ctx ends.
func (r *runner) forwardPace(ctx workflow.Context, child workflow.ChildWorkflowFuture, id string, pace func() schema.Pace) {
	told := r.Pace
	workflow.Go(ctx, func(ctx workflow.Context) {
		for workflow.Await(ctx, func() bool { return pace() != told }) == nil && ctx.Err() == nil {
			told = pace()
			// A signal can fail only once the child has ended.
			if child.GetChildWorkflowExecution().Get(ctx, nil) == nil {
				_ = workflow.SignalExternalWorkflow(ctx, id, "", paceSignal, told).Get(ctx, nil)
			}
		}
	})
}

// followPace is the child's end of forwardPace. A pace stays in the channel until it is taken up, so that a workflow
// that calls take before it continues as new loses none.
func (r *runner) followPace(ctx workflow.Context) (take func()) {
	paces := workflow.GetSignalChannel(ctx, paceSignal)
	take = func() {
		for paces.Len() > 0 {
			r.Pace = schema.Pace{} // Decoding into the old pace would keep each limit that the new one lifts.
			paces.ReceiveAsync(&r.Pace)
		}
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		for workflow.Await(ctx, func() bool { return paces.Len() > 0 }) == nil {
			take()
			r.describe(ctx)
		}
	})
	return take
}

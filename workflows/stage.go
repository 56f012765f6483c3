package workflows

import (
	"fmt"
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tieout/tieout/activities"
	"github.com/tieout/tieout/schema"
)

const (
	// taskWindow is how many of a workflow's tasks are scheduled at once.
	taskWindow = 100
	// batchSize is the most tasks that one stage adds to one history. A larger stage runs in child workflows.
	batchSize = 250
	// batchWindow lets one batch start while the last tasks of others finish.
	batchWindow = 3
	// mostErrors bounds the distinct errors that a run reports.
	mostErrors = 10
)

// Tally counts ended tasks.
type Tally struct {
	Ended, Resumed, Failed int
	Rows                   int64
	// Errors holds the first distinct causes of failure.
	Errors []string
}

func (t *Tally) add(other Tally) {
	t.Ended += other.Ended
	t.Resumed += other.Resumed
	t.Failed += other.Failed
	t.Rows += other.Rows
	for _, message := range other.Errors {
		if len(t.Errors) < mostErrors && !slices.Contains(t.Errors, message) {
			t.Errors = append(t.Errors, message)
		}
	}
}

// runner runs a run's stages, one at a time, and answers for its progress.
type runner struct {
	run activities.Run
	// progress describes the latest stage, and tally counts its tasks.
	progress schema.Progress
	tally    Tally
}

func newRunner(ctx workflow.Context, run activities.Run) (*runner, error) {
	r := &runner{run: run}
	return r, workflow.SetQueryHandler(ctx, schema.ProgressQuery, func() (schema.Progress, error) { return r.progress, nil })
}

// Batch runs some of the tasks of a large stage, in a history of its own.
func Batch(ctx workflow.Context, run activities.Run, stage activities.Stage) (Tally, error) {
	r, err := newRunner(ctx, run)
	if err != nil {
		return Tally{}, err
	}
	err = r.stage(ctx, stage, 0)
	return r.tally, plain(err)
}

// stage runs every task of a stage. A task that fails is only counted, unless it shows that the input is at fault.
func (r *runner) stage(ctx workflow.Context, stage activities.Stage, expectedRows int64) error {
	indexes := stage.Only
	if len(indexes) == 0 {
		for i := range stage.Tasks {
			indexes = append(indexes, i)
		}
	}
	r.tally, r.progress = Tally{}, schema.Progress{Step: string(stage.Step), Tasks: len(indexes), Expected: expectedRows}
	count := func(tally Tally, err error) error {
		r.tally.add(tally)
		r.progress.Done, r.progress.Rows = r.tally.Ended, r.tally.Rows
		return err
	}

	if len(indexes) > batchSize {
		return fanOut(ctx, slices.Collect(slices.Chunk(indexes, batchSize)), batchWindow, func(ctx workflow.Context, only []int) workflow.Future {
			return workflow.ExecuteChildWorkflow(ctx, Batch, r.run, activities.Stage{Step: stage.Step, Only: only})
		}, count)
	}
	return fanOut(ctx, indexes, taskWindow, func(ctx workflow.Context, index int) workflow.Future {
		label := fmt.Sprintf("%s %d", stage.Step, index)
		return execute(ctx, label, steps.Do, r.run, activities.Task{Step: stage.Step, Index: index})
	}, func(done activities.Done, err error) error {
		tally := Tally{Ended: 1, Rows: done.Rows}
		if done.Resumed {
			tally.Resumed = 1
		}
		if err != nil {
			message, class := explain(err)
			if class == activities.InputError || temporal.IsCanceledError(err) {
				return err
			}
			tally.Failed, tally.Errors = 1, []string{message}
		}
		return count(tally, nil)
	})
}

// fanOut starts the items in order, at most window at a time, and hands each result to ended. If that returns an
// error, the rest are cancelled and not waited for.
func fanOut[Item, Result any](
	ctx workflow.Context, items []Item, window int,
	start func(workflow.Context, Item) workflow.Future, ended func(Result, error) error,
) (err error) {
	ctx, cancel := workflow.WithCancel(ctx)
	defer cancel()
	selector := workflow.NewSelector(ctx)
	for running := 0; err == nil && running+len(items) > 0; running-- {
		for ; running < window && len(items) > 0; running, items = running+1, items[1:] {
			selector.AddFuture(start(ctx, items[0]), func(future workflow.Future) {
				var result Result
				failure := future.Get(ctx, &result)
				err = ended(result, failure)
			})
		}
		selector.Select(ctx)
	}
	return err
}

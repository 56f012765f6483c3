package workflows

import (
	"encoding/json"
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/tieout/tieout/activities"
	"github.com/tieout/tieout/schema"
)

const (
	// smallStage is the most tasks that a stage adds to the run's own history. A larger one has a workflow to itself.
	smallStage = 250
	// historyEvents is the length at which that workflow lets its tasks end, and continues as new. Each task under way
	// adds eventsPerTask to it, so that a large cluster does not spend its time draining.
	historyEvents, eventsPerTask = 4000, 24
	// Every task's input holds the job, which may be long. So a history also has historyBytes, a sixth of what Temporal
	// allows, and the tasks under way have windowBytes, half of what it takes in one message.
	historyBytes, windowBytes = 8 << 20, 2 << 20
	// paceSignal passes a new pace on to a stage's workflow, and tallySignal its count back.
	paceSignal, tallySignal = "pace", "tally"
	// talliesPerStage is how often a stage's workflow tells the run how far it has come.
	talliesPerStage = 50
)

// Cursor is what is left of a stage.
type Cursor struct {
	activities.Stage
	// Next counts the tasks that have been started, of which those in Again must be started once more.
	Next  int
	Again []HandedBack
}

// HandedBack is a task that has left off, with the rows that it had done.
type HandedBack struct {
	Index int
	Rows  int64
}

func (c *Cursor) size() int {
	if len(c.Only) > 0 {
		return len(c.Only)
	}
	return c.Tasks
}

func (c *Cursor) empty() bool { return len(c.Again) == 0 && c.Next == c.size() }

func (c *Cursor) take() (index int) {
	if len(c.Again) > 0 {
		index, c.Again = c.Again[0].Index, c.Again[1:]
		return index
	}
	if c.Next++; len(c.Only) > 0 {
		return c.Only[c.Next-1]
	}
	return c.Next - 1
}

// stage runs every task of a stage. A task that fails is only counted, unless it shows that the input is at fault.
func (r *runner) stage(ctx workflow.Context, stage activities.Stage, expectedRows int64) error {
	r.cursor = Cursor{Stage: stage}
	r.begin(ctx, schema.Progress{Step: string(stage.Step), Tasks: r.cursor.size(), Expected: expectedRows})
	info := workflow.GetInfo(ctx)
	if r.cursor.size() <= smallStage {
		if err := r.fanOut(ctx, func() bool { return info.GetCurrentHistorySize() < historyBytes }); err != nil || r.cursor.empty() {
			return err
		}
	}
	handover := Handover{r.run, r.cursor, r.limits, r.progress, r.tally}
	r.cursor = Cursor{}
	ctx, stop := workflow.WithCancel(ctx)
	defer stop()
	// No run's ID holds a slash, and the stage of a stopped attempt may linger for a moment.
	id := fmt.Sprintf("%s/%s/%s", info.WorkflowExecution.ID, activities.StepName(stage.Step), info.OriginalRunID)
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:          id,
		StaticSummary:       fmt.Sprintf("the %d tasks of the step %s", r.progress.Tasks, activities.StepName(stage.Step)),
		WaitForCancellation: true,
	}), Stage, handover)
	r.forwardPace(ctx, child, id, func() schema.Pace { return r.Pace })
	selector := workflow.NewSelector(ctx).AddFuture(child, func(workflow.Future) {})
	selector.AddReceive(workflow.GetSignalChannel(ctx, tallySignal), func(tallies workflow.ReceiveChannel, _ bool) {
		tallies.Receive(ctx, &r.tally)
		r.describe(ctx)
	})
	for !child.IsReady() || selector.HasPending() {
		selector.Select(ctx)
	}
	return child.Get(ctx, &r.tally)
}

// Handover is all that a stage's workflow starts or continues with.
type Handover struct {
	Run      activities.Run
	Cursor   Cursor
	Limits   limits
	Progress schema.Progress
	Tally    tally
}

// Stage runs the tasks of a large stage, and continues as new whenever its history has grown.
func Stage(ctx workflow.Context, h Handover) (tally, error) {
	r, err := newRunner(ctx, h.Run, h.Limits)
	if err != nil {
		return tally{}, err
	}
	r.cursor, r.progress, r.tally = h.Cursor, h.Progress, h.Tally
	info, takePaces := workflow.GetInfo(ctx), r.followPace(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		mark := func() int { return r.tally.Ended * talliesPerStage / r.progress.Tasks }
		for told := mark(); workflow.Await(ctx, func() bool { return mark() > told }) == nil; told = mark() {
			workflow.SignalExternalWorkflow(ctx, info.ParentWorkflowExecution.ID, info.ParentWorkflowExecution.RunID, tallySignal, r.tally)
		}
	})
	err = r.fanOut(ctx, func() bool {
		return info.GetCurrentHistoryLength() < historyEvents+eventsPerTask*r.window() && info.GetCurrentHistorySize() < historyBytes
	})
	if err != nil || r.cursor.empty() {
		return r.tally, plain(err)
	}
	takePaces()
	h.Cursor, h.Limits, h.Tally = r.cursor, r.limits, r.tally
	return r.tally, workflow.NewContinueAsNewError(ctx, Stage, h)
}

// task is a task that is under way.
type task struct {
	rowsPerSecond int64
	// recall asks it to checkpoint and come back. It is nil once that has been done.
	recall workflow.CancelFunc
}

// fanOut keeps a window of the cursor's tasks under way, until there are no more or there is no more room in history.
// After a fault in the input it returns at once, and cancels the rest.
func (r *runner) fanOut(ctx workflow.Context, room func() bool) (err error) {
	tasks, cancel := workflow.WithCancel(workflow.WithWaitForCancellation(r.patiently(ctx), true))
	defer cancel()
	ready := func() bool { return ctx.Err() == nil && !r.cursor.empty() && room() }
	waiting, _ := workflow.NewDisconnectedContext(ctx) // A cancelled run waits for its shards' checkpoints.
	input, _ := json.Marshal(r.run)                    // It has been sent already.
	fitting := max(1, windowBytes/len(input))
	for err == nil && (ready() || len(r.underWay) > 0) {
		r.recall()
		for ready() && len(r.underWay) < min(r.window(), fitting) {
			r.start(tasks, &err)
		}
		was, pace, cancelled := len(r.underWay), r.Pace, ctx.Err()
		_ = workflow.Await(waiting, func() bool { return len(r.underWay) != was || r.Pace != pace || ctx.Err() != cancelled }) //nolint:errorlint // the same value
	}
	if err == nil {
		err = ctx.Err()
	}
	return err
}

// recall calls back the tasks that a new pace leaves no room for, or that run at another rate.
func (r *runner) recall() {
	kept := 0
	for _, t := range r.underWay {
		crowded := r.Paused || r.Concurrency > 0 && kept >= r.Concurrency
		if t.recall != nil && (crowded || t.rowsPerSecond != r.RowsPerSecond) {
			t.recall()
			t.recall = nil
		} else if t.recall != nil {
			kept++
		}
	}
}

// start starts the cursor's next task. If that finds the input at fault, it sets fatal.
func (r *runner) start(ctx workflow.Context, fatal *error) {
	ctx, recall := workflow.WithCancel(ctx)
	cursor := &r.cursor
	index, t := cursor.take(), &task{r.RowsPerSecond, recall}
	label := fmt.Sprintf("shard %d of %d", index+1, cursor.Tasks)
	if cursor.Step != activities.Cancel {
		label = fmt.Sprintf("%s %d of %d", cursor.Step, index+1, cursor.Tasks)
	}
	future := execute(ctx, label, steps.Do, r.run, activities.Task{Step: cursor.Step, Index: index, RowsPerSecond: t.rowsPerSecond})
	r.underWay = append(r.underWay, t)
	workflow.Go(ctx, func(ctx workflow.Context) {
		defer recall()
		var done activities.Done
		err := future.Get(ctx, &done)
		r.underWay = slices.DeleteFunc(r.underWay, func(other *task) bool { return other == t })
		if done.Capacity > 0 {
			r.Capacity = done.Capacity
		}
		switch {
		case done.Unfinished, err != nil && ctx.Err() != nil:
			cursor.Again = append(cursor.Again, HandedBack{index, done.Rows})
			r.describe(ctx)
		case err != nil && isInput(err):
			*fatal = err
		default:
			r.tally.add(done, err)
			r.describe(ctx)
		}
	})
}

func isInput(err error) bool {
	_, class := explain(err)
	return class == activities.InputError
}

package activities

import (
	"context"

	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/table"
)

// Task is the work of one Do.
type Task struct {
	Step  Step
	Index int
	// RowsPerSecond, if set, limits all of the run's shards together.
	RowsPerSecond int64 `json:",omitempty"`
}

// Done reports on a task.
type Done struct {
	Rows int64
	// Resumed says that the task went on from a checkpoint, and Unfinished that it is handed back to be started again.
	Resumed    bool `json:",omitempty"`
	Unfinished bool `json:",omitempty"`
	// Capacity is how many tasks all the workers together take at once.
	Capacity int
}

// Do runs one task.
func (a *Activities) Do(ctx context.Context, run Run, task Task) (Done, error) {
	meter := newMeter(ctx, run, task)
	done, err := withEngine(ctx, a, run, checkpoints, func(ctx context.Context, engine *diff.Run, at *attendance) (Done, error) {
		meter.start()
		engine.Progress, engine.Leave = at.rows.Store, at.leaving.Done()
		pace := func(int) {}
		if task.RowsPerSecond > 0 && (task.Step == Cancel || task.Step == Groups) {
			defer at.throttle.join()()
			pace = func(rows int) { at.throttle.wait(at.leaving, task.RowsPerSecond, rows) }
		}
		engine.Read = func(side int, types []table.Type, batch *table.Batch) {
			if !a.alone() {
				meter.read(side, types, batch)
			}
			pace(batch.Rows)
		}
		var done diff.Done
		var err error
		if task.Step == Groups {
			done, err = a.tables(run, engine).Compare(ctx, task.Index)
		} else {
			done, err = engine.Do(ctx, diff.Task{Step: task.Step, Index: task.Index})
		}
		// Neither a worker that stops nor a hitch after real progress uses up one of the task's attempts.
		if err != nil && (at.workerStops() || done.Advanced && fault.IsTransient(err)) {
			meter.log.Warn("The task was cut short.", "error", err)
			done.Unfinished, err = true, nil
		}
		return Done{done.Rows, done.Resumed, done.Unfinished, a.capacity(ctx)}, err
	})
	meter.end(ctx, done, err)
	return done, err
}

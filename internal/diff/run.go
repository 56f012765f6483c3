// Package diff is the engine: it plans a run, cancels the rows that agree and resolves the rest.
package diff

import (
	"context"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/schema"
)

// Run is one run's view of its store and sources. Every method may be called again, and by two workers at once.
type Run struct {
	// Store is the run's own folder. The engine writes plan.json, scratch/ and results/ in it.
	Store store.Store
	Job   schema.Job
	// Sources are the left and the right side. Summarise, Clean and the readers of results do not use them.
	Sources [2]source.Source
	// Memory is how many bytes one call may use.
	Memory int64
	// Progress, if set, is told how many of a task's rows, over both sides, are done.
	Progress func(rows int64)
}

// Outline is what the workflow needs to know of a plan.
type Outline struct {
	Shards int
	// Rows estimates the rows of both sides together.
	Rows int64
	// Hold lists the sides, 0 for left and 1 for right, that need Hold to run beside the shards.
	Hold []int
	// Resumed counts the shards that had a checkpoint before this call.
	Resumed int
}

// Step names a kind of task.
type Step string

// The steps, in order.
const (
	Cancel  Step = "cancel"
	Rekey   Step = "rekey"
	Match   Step = "match"
	Fetch   Step = "fetch"
	Resolve Step = "resolve"
)

// Task is the work of one activity.
type Task struct {
	Step  Step
	Index int
}

// Done reports on a finished task.
type Done struct {
	// Rows is the last figure given to Progress.
	Rows int64
	// Resumed says that the task went on from a checkpoint, or found itself already committed.
	Resumed bool
}

// Stage is a set of tasks that may run at once.
type Stage struct {
	Step Step
	// Tasks is the number of tasks, with indexes from 0. If Only is set, just those indexes run.
	Tasks int
	Only  []int
}

// Plan plans the run, or checks that the plan of an earlier attempt still fits its sources.
func (r *Run) Plan(ctx context.Context) (Outline, error) { panic("pending") }

// Hold keeps a side's snapshot alive until ctx ends.
func (r *Run) Hold(ctx context.Context, side int) error { panic("pending") }

// Do runs one task.
func (r *Run) Do(ctx context.Context, task Task) (Done, error) { panic("pending") }

// Check follows the cancel step, once every shard has committed. It returns either one Cancel stage, of shards to redo
// before it is called again, or the stages that remain, in order. Snapshots are not needed for those.
func (r *Run) Check(ctx context.Context) ([]Stage, error) { panic("pending") }

// Summarise adds up a run, all but the Run field and Shards.Resumed. Given the errors of tasks that failed for good, it
// returns an incomplete summary that claims no differences.
func (r *Run) Summarise(ctx context.Context, failures []string) (schema.Summary, error) {
	panic("pending")
}

// Clean removes the scratch data of a run whose summary has been stored.
func (r *Run) Clean(ctx context.Context) error { panic("pending") }

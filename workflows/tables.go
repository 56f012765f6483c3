package workflows

import (
	"fmt"
	"slices"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tieout/tieout/activities"
	"github.com/tieout/tieout/schema"
)

// tables compares the small tables in groups, and then each large one in a workflow of its own. A table that fails
// does not stop the rest.
func (r *runner) tables(ctx workflow.Context, groups int) (shards schema.ShardSummary, err error) {
	if err := r.stage(ctx, activities.Stage{Step: activities.Groups, Tasks: groups}, 0); err != nil {
		return shards, err
	}
	shards.Errors, shards.Resumed = r.tally.Errors, r.tally.Resumed
	var large []activities.Table
	if err := execute(ctx, "list the large tables", steps.LargeTables, r.run).Get(ctx, &large); err != nil {
		return shards, err
	}
	r.begin(ctx, schema.Progress{Step: schema.LargeTablesStep, Tasks: len(large)})
	waiting, _ := workflow.NewDisconnectedContext(ctx)
	for i := 0; i < len(large) && workflow.Await(ctx, func() bool { return len(r.children) < r.tablesAtOnce() }) == nil; i++ {
		r.startTable(ctx, i, large[i])
	}
	_ = workflow.Await(waiting, func() bool { return len(r.children) == 0 })
	return shards, ctx.Err()
}

// tablesAtOnce lets one table's shards fill the workers while another is planned or waits for a recheck. A limit can
// hold only if one table has it all.
func (l limits) tablesAtOnce() int {
	if l.Paused {
		return 0
	} else if l.Most > 0 || l.Concurrency > 0 || l.RowsPerSecond > 0 {
		return 1
	}
	return 2 + l.Capacity/4
}

func (r *runner) startTable(ctx workflow.Context, index int, table activities.Table) {
	run, id := r.run, fmt.Sprintf("%s/table-%d/%s", r.run.ID, index+1, workflow.GetInfo(ctx).OriginalRunID)
	run.Table, r.children = &table, append(r.children, id)
	child := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: id, StaticSummary: schema.NotMarkdown(fmt.Sprintf("table %.80s", table.Name)), WaitForCancellation: true,
	}), Table, run, r.limits)
	forwarding, stop := workflow.WithCancel(ctx)
	r.forwardPace(forwarding, child, id, func() schema.Pace {
		pace := r.Pace
		pace.Paused = pace.Paused || slices.Index(r.children, id) >= r.tablesAtOnce()
		return pace
	})
	workflow.Go(ctx, func(ctx workflow.Context) {
		var done activities.Done
		err := child.Get(ctx, &done.Rows)
		if stop(); err != nil && !temporal.IsCanceledError(err) {
			why, _ := explain(err)
			// Without this record the table is still incomplete, but for a vaguer reason.
			_ = execute(ctx, "note the failure of a table", steps.FailTable, r.run, table, why).Get(ctx, nil)
		}
		r.children = slices.DeleteFunc(r.children, func(other string) bool { return other == id })
		r.tally.add(done, err)
		r.describe(ctx)
	})
}

// Table compares one large table of a run over many, and returns how many rows it has on both sides.
func Table(ctx workflow.Context, run activities.Run, l limits) (int64, error) {
	r, err := newRunner(ctx, run, l)
	if err != nil {
		return 0, err
	}
	r.followPace(ctx)
	summary, err := r.diff(ctx)
	return summary.Left.Rows + summary.Right.Rows, plain(err)
}

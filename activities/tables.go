package activities

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/sides"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/tables"
	"github.com/tieout/tieout/schema"
)

// Table is one of the pairs of tables of a run over many.
type Table = tables.Pair

// Groups is the step whose tasks each compare some small tables.
const Groups Step = "tables"

// overTables reports whether an activity is for all of a run's tables.
func (r Run) overTables() bool { return len(r.Job.Tables) > 0 && r.Table == nil }

// tables returns the whole run that an engine is for, or is a table of.
func (a *Activities) tables(run Run, engine *diff.Run) tables.Run {
	whole := *engine
	whole.Store, whole.Job = a.runs.Folder(run.ID), run.Job
	return tables.Run{Run: &whole, Access: a.access}
}

// LargeTables returns the tables that the groups have left to workflows of their own.
func (a *Activities) LargeTables(ctx context.Context, run Run) ([]Table, error) {
	return withEngine(ctx, a, run, endsRun, func(ctx context.Context, engine *diff.Run, _ *attendance) ([]Table, error) {
		return a.tables(run, engine).Large(ctx)
	})
}

// FailTable records why a large table could not be compared.
func (a *Activities) FailTable(ctx context.Context, run Run, table Table, why string) error {
	_, err := withEngine(ctx, a, run, onlyWaits, func(ctx context.Context, engine *diff.Run, _ *attendance) (none struct{}, err error) {
		return none, a.tables(run, engine).Record(ctx, table, schema.Summary{}, why)
	})
	return err
}

// finishTable is finish for a large table.
func (a *Activities) finishTable(ctx context.Context, run Run, engine *diff.Run, shards schema.ShardSummary) (schema.Summary, error) {
	whole := a.tables(run, engine)
	if recorded, err := whole.Recorded(ctx, *run.Table); err != nil {
		return schema.Summary{}, err
	} else if recorded != nil {
		return *recorded, nil
	} else if shards.Failed > 0 {
		return schema.Summary{}, whole.Record(ctx, *run.Table, schema.Summary{}, shards.Errors[0])
	}
	summary, err := engine.Summarise(ctx, nil)
	if summary.Shards.Resumed = shards.Resumed; err != nil {
		return summary, err
	}
	return summary, whole.Record(ctx, *run.Table, summary, "")
}

// mostInResult is a quarter of what Temporal takes in one payload.
const mostInResult = 512 << 10

// forHistory leaves out as much of a summary of very many tables as it must. The store has it whole.
func forHistory(s schema.Summary) schema.Summary {
	for _, trim := range []func(){
		func() {
			s.Tables = maps.Clone(s.Tables)
			maps.DeleteFunc(s.Tables, func(_ string, table schema.Summary) bool { return table.Status == schema.Equal })
		},
		func() { s.Tables = nil },
		func() {
			s.Left.ExtraColumns, s.Right.ExtraColumns = s.Left.ExtraColumns[:min(100, len(s.Left.ExtraColumns))], s.Right.ExtraColumns[:min(100, len(s.Right.ExtraColumns))]
		},
	} {
		if data, err := json.Marshal(s); err == nil && len(data) > mostInResult && (s.Abridged || s.Tables != nil) {
			trim()
			s.Abridged = true
		}
	}
	return s
}

// Recheck makes sure that the differing keys have been read again n times, and reports whether any are left.
func (a *Activities) Recheck(ctx context.Context, run Run, n int) (bool, error) {
	return withEngine(ctx, a, run, endsRun, func(ctx context.Context, engine *diff.Run, _ *attendance) (bool, error) {
		return engine.Recheck(ctx, n, func(scratch store.Store, only [2][]source.Condition) ([2]source.Source, error) {
			access := a.accessFor(run).Adjusted(func(side int, spec *source.Spec) { spec.Only = only[side] })
			return sides.Open(access, engine.Job, scratch, engine.Memory)
		})
	})
}

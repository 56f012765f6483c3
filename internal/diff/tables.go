package diff

import (
	"context"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// indexFolder gets a further index each time that a resumed run has compared more of its tables.
const indexFolder = "tables/index"

// Table says where a run over many tables keeps one table's own run.
type Table struct {
	Folder string     `json:"folder"`
	Job    schema.Job `json:"job"`
}

// SaveTables records, by name, the tables that have differences or rejected rows.
func (r *Run) SaveTables(ctx context.Context, tables map[string]Table) error {
	return store.Append(ctx, r.Store, indexFolder, tables)
}

// Tables returns, by their names in Summary.Tables, the resolved runs of the tables that have differences or rejected
// rows. The run over them all has no results of its own.
func (r *Run) Tables(ctx context.Context) (map[string]*Run, error) {
	indexes, err := store.Appended[map[string]Table](ctx, r.Store, indexFolder)
	all := map[string]*Run{}
	for _, index := range indexes {
		for name, table := range index {
			all[name] = &Run{Store: r.Store.Sub(table.Folder), Job: table.Job, Memory: r.Memory}
		}
	}
	return all, err
}

// fitted returns the job for one table of many. What is said of them all applies to the columns that it has, and
// the job's one override, if any, is its own.
func fitted(job schema.Job, sides [2]canon.Side) schema.Job {
	if len(job.Tables) == 0 {
		return job
	}
	unshared := func(name string) bool { return !has(sides[canon.Left], name) || !has(sides[canon.Right], name) }
	job.Ignore = present(job.Ignore, sides)
	if slices.ContainsFunc(job.Key, unshared) {
		job.Key = nil
	}
	compare := map[string]schema.Compare{}
	maps.Copy(compare, job.Compare)
	maps.DeleteFunc(compare, func(name string, _ schema.Compare) bool { return unshared(name) })
	for _, own := range job.Overrides {
		if job.Ignore = append(job.Ignore, own.Ignore...); len(own.Key) > 0 {
			job.Key = own.Key
		}
		named := slices.AppendSeq(slices.Clone(own.Ignore), maps.Keys(own.Compare))
		maps.DeleteFunc(compare, func(name string, _ schema.Compare) bool {
			return slices.ContainsFunc(named, func(other string) bool { return canon.Fold(other) == canon.Fold(name) })
		})
		maps.Copy(compare, own.Compare)
	}
	job.Compare = compare
	return job
}

func has(side canon.Side, name string) bool {
	return slices.ContainsFunc(side.Columns, func(c table.Column) bool { return canon.Fold(c.Name) == canon.Fold(name) })
}

// present returns those of some names that either side has a column of.
func present(names []string, sides [2]canon.Side) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !has(sides[canon.Left], name) && !has(sides[canon.Right], name) })
}

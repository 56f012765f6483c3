package tables

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/source/sources"
	"github.com/tieout/tieout/schema"
)

func (r Run) all(ctx context.Context) ([]Pair, map[string]entry, error) {
	pairs, err := r.pairs(ctx)
	all := map[string]entry{}
	for group, groups := 0, countGroups(pairs); group < groups && err == nil; group++ {
		var entries map[string]entry
		entries, err = r.entries(ctx, group)
		maps.Copy(all, entries)
	}
	return pairs, all, err
}

// Summarise adds up the tables. One that has no entry takes the first of the failures of the groups as its own.
func (r Run) Summarise(ctx context.Context, failures []string) (schema.Summary, error) {
	pairs, entries, err := r.all(ctx)
	if err != nil {
		return schema.Summary{}, err
	}
	total, kept := blank(schema.Equal), map[string]diff.Table{}
	total.Tables = map[string]schema.Summary{}
	for _, p := range pairs {
		e, s := entries[p.Name], blank(schema.Different)
		if s.Only = p.only(); e.Summary != nil {
			s = *e.Summary
		} else if s.Only == "" {
			s.Status, s.Error = schema.Incomplete, cmp.Or(p.Clash, e.Error, cmp.Or(failures...), "it was not compared; resume the run")
		}
		if e.Summary != nil && s.Status != schema.Equal {
			kept[p.Name] = diff.Table{Folder: e.Folder, Job: r.shown(p)}
		}
		s.Passed = s.Status == schema.Equal
		add(&total, p.Name, s)
	}
	return total, r.SaveTables(ctx, kept)
}

// shown returns a pair's job with the locations of its tables, for reports.
func (r Run) shown(p Pair) schema.Job {
	job := p.Job(r.Job)
	for side, written := range job.Sides() {
		if spec, err := r.Access.Side(r.Job, side); err == nil {
			if at := sources.Within(spec, p.Sides[side]); at.Part != "" {
				written.Location = at.Name + "#" + at.Part
			} else {
				written.Location = at.Name
			}
		}
	}
	return job
}

func blank(status schema.Status) schema.Summary {
	s := schema.Summary{Status: status, Key: []string{}, Columns: map[string]schema.ColumnSummary{}, Consistent: true}
	s.Left.ExtraColumns, s.Right.ExtraColumns = []string{}, []string{}
	return s
}

func add(total *schema.Summary, name string, s schema.Summary) {
	total.Tables[name] = s
	if order := []schema.Status{schema.Equal, schema.Different, schema.Incomplete}; slices.Index(order, s.Status) > slices.Index(order, total.Status) {
		total.Status = s.Status
	}
	total.Equal, total.Changed, total.Removed, total.Added = total.Equal+s.Equal, total.Changed+s.Changed, total.Removed+s.Removed, total.Added+s.Added
	total.Unconfirmed, total.Consistent = total.Unconfirmed || s.Unconfirmed, total.Consistent && s.Consistent
	total.Shards.Total, total.Shards.Resumed = total.Shards.Total+s.Shards.Total, total.Shards.Resumed+s.Shards.Resumed
	for i, sum := range []*schema.SideSummary{&total.Left, &total.Right} {
		side := []schema.SideSummary{s.Left, s.Right}[i]
		sum.Rows, sum.DuplicateKeys = sum.Rows+side.Rows, sum.DuplicateKeys+side.DuplicateKeys
		sum.Rejected, sum.BlankRows, sum.FirstReject = sum.Rejected+side.Rejected, sum.BlankRows+side.BlankRows, cmp.Or(sum.FirstReject, side.FirstReject)
		for _, column := range side.ExtraColumns {
			sum.ExtraColumns = append(sum.ExtraColumns, name+"."+column)
		}
		if s.Only == schema.Sides[i] {
			sum.ExtraColumns = append(sum.ExtraColumns, name+".*")
		}
	}
	if again := s.Recheck; again != nil {
		was := cmp.Or(total.Recheck, &schema.RecheckSummary{})
		total.Recheck = &schema.RecheckSummary{
			Rounds: max(was.Rounds, again.Rounds), Settled: was.Settled + again.Settled,
			Persistent: was.Persistent + again.Persistent, Unsettled: was.Unsettled + again.Unsettled,
		}
	}
}

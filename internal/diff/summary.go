package diff

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/schema"
)

// Summarise adds up a run, all but the Run field and Shards.Resumed. Given the errors of tasks that failed for good, it
// returns an incomplete summary that claims no differences.
func (r *Run) Summarise(ctx context.Context, failures []string) (schema.Summary, error) {
	w, err := r.open(ctx)
	if err != nil {
		return schema.Summary{}, err
	} else if len(failures) > 0 {
		histories, err := w.histories()
		if err != nil {
			return schema.Summary{}, err
		}
		s := w.summariseShards(histories)
		s.Status, s.Shards.Failed, s.Shards.Errors = schema.Incomplete, len(failures), failures
		return s, nil
	}
	m, err := r.manifest(ctx)
	if err != nil {
		return schema.Summary{}, err
	}
	histories := make([]*history, len(m.Shards))
	for i, checkpoints := range m.Shards {
		histories[i] = &history{live: checkpoints}
	}
	s := w.summariseShards(histories)
	s.Left.FirstReject, s.Right.FirstReject = m.FirstRejects[canon.Left], m.FirstRejects[canon.Right]
	if err := cmp.Or(w.addCommits(&s, m), w.commitRejects(m)); err != nil {
		return schema.Summary{}, err
	}
	if s.Left.Rows != s.Equal+s.Changed+s.Removed || s.Right.Rows != s.Equal+s.Changed+s.Added {
		return schema.Summary{}, fmt.Errorf("the counts do not add up (left %d, right %d; equal %d, changed %d, removed %d, added %d); this is a fault in tieout",
			s.Left.Rows, s.Right.Rows, s.Equal, s.Changed, s.Removed, s.Added)
	}
	if r.Job.Recheck > 0 {
		if err := r.applyRecheck(ctx, &s); err != nil {
			return schema.Summary{}, err
		}
	}
	switch {
	case s.Left.Rejected+s.Right.Rejected > 0:
		s.Status, s.Unconfirmed = schema.Incomplete, true
	case s.Changed+s.Removed+s.Added > 0 || len(s.Left.ExtraColumns)+len(s.Right.ExtraColumns) > 0:
		s.Status = schema.Different
	default:
		s.Status = schema.Equal
	}
	return s, nil
}

func (w *work) summariseShards(histories []*history) schema.Summary {
	s := schema.Summary{Key: []string{}, Columns: map[string]schema.ColumnSummary{}, Consistent: true}
	s.Shards.Total = len(w.plan.Shards)
	for _, c := range w.pairing.Key {
		s.Key = append(s.Key, w.pairing.Columns[c].Name)
	}
	for _, column := range w.pairing.Columns {
		s.Columns[column.Name] = schema.ColumnSummary{ComparedAs: column.ComparedAs()}
	}
	for _, h := range histories {
		for _, c := range h.live {
			s.Equal += c.Cancelled
		}
	}
	for side, total := range []*schema.SideSummary{&s.Left, &s.Right} {
		total.ExtraColumns = w.pairing.Extra[side]
		s.Consistent = s.Consistent && len(snapshots(histories, side)) <= 1
		for _, h := range histories {
			for _, c := range h.live {
				total.Rows += c.Sides[side].Rows
				total.BlankRows += c.Sides[side].Blank
				total.Rejected += c.Sides[side].Rejected
			}
		}
	}
	return s
}

func (w *work) addCommits(s *schema.Summary, m *manifest) error {
	matches, err := commits[matched](w, m, Match)
	if err != nil {
		return err
	}
	for _, result := range matches {
		s.Equal += result.Cancelled
		s.Left.DuplicateKeys += result.Duplicates[canon.Left]
		s.Right.DuplicateKeys += result.Duplicates[canon.Right]
	}
	all, err := w.results()
	s.Equal, s.Changed, s.Removed, s.Added = s.Equal+all.Equal, all.Changed, all.Removed, all.Added
	for c, changed := range all.Columns {
		column := w.pairing.Columns[c]
		s.Columns[column.Name] = schema.ColumnSummary{ComparedAs: column.ComparedAs(), Changed: changed}
	}
	return err
}

// Package rules reshapes a source's rows, as a side's rules say.
//
// A column that no rule changes keeps the source's own vector. Which rows are kept or rejected never depends on the
// columns that a read asks for, as the engine reads the same split again for its keys alone.
package rules

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/rules/expression"
	"github.com/tieout/tieout/internal/rules/group"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/schema"
)

// Rules are a side's rules, parsed.
type Rules struct {
	spec    source.Spec
	zone    *time.Location
	columns map[string]*conversion
	derive  map[string]*expression.Expression
	where   *expression.Expression
}

// Parse returns the faults of a side's rules that show without its columns.
func Parse(spec source.Spec) (r *Rules, err error) {
	r = &Rules{spec: spec, columns: map[string]*conversion{}, derive: map[string]*expression.Expression{}}
	if r.zone, err = time.LoadLocation(spec.Timezone); err != nil {
		return nil, fault.Inputf("the timezone %q is not known; use a name such as Europe/Berlin", spec.Timezone)
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Columns)) {
		if r.columns[name], err = newConversion(spec.Columns[name]); err != nil {
			return nil, fault.Inputf("%s.columns.%s: %w", spec.Path, name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Derive)) {
		if r.derive[name], err = expression.Parse(spec.Path+".derive."+name, spec.Derive[name], spec.Params); err != nil {
			return nil, err
		}
	}
	if spec.Where != "" {
		r.where, err = expression.Parse(spec.Path+".where", spec.Where, spec.Params)
	}
	return r, err
}

// Only returns the conditions that the source may apply itself.
func (r *Rules) Only() (only []source.Condition) {
	if r.where == nil {
		return nil
	}
	for _, condition := range r.where.Conditions() {
		var ok bool
		if condition.Column, ok = r.untouched(condition.Column); ok {
			only = append(only, condition)
		}
	}
	return only
}

// untouched returns the source's name for a column, unless a rule may have changed it. The source's columns are not
// known yet, so any rule that names one like it counts. A source that spells the name otherwise passes it over.
func (r *Rules) untouched(name string) (string, bool) {
	names := slices.Concat(slices.Collect(maps.Keys(r.derive)), slices.Collect(maps.Keys(r.columns)))
	own := name
	for from, to := range r.spec.Rename {
		if to == name && own == name {
			own = from
		} else {
			names = append(names, from, to)
		}
	}
	return own, !slices.ContainsFunc(names, func(n string) bool { return canon.Fold(n) == canon.Fold(name) || canon.Fold(n) == canon.Fold(own) })
}

// Apply returns a source with the rules applied. Readers is how many times it may be open at once, or 0.
func (r *Rules) Apply(inner source.Source, job schema.Job, readers int) source.Source {
	if r.spec.Rules.Empty() {
		return inner
	} else if len(r.spec.GroupBy) == 0 {
		return capable(&ruled{Rules: r, inner: inner, ignored: job.Ignore})
	}
	grouped := group.New(capable(&ruled{Rules: r, inner: inner}), group.Options{Spec: r.spec, MaxRejects: job.MaxRejects, Readers: readers})
	last := &Rules{spec: source.Spec{Path: r.spec.Path}}
	last.spec.Select = r.spec.Select
	return last.Apply(grouped, job, readers)
}

// ruled is a source under the rules that take a row at a time. Before group_by it gives the columns of the groups,
// then those to sum.
type ruled struct {
	*Rules
	inner source.Source
	// ignored names columns that are never read.
	ignored []string
	rows    rowNumbers
}

// capable gives a source what the one beneath it can do, and no more.
func capable(s *ruled) source.Source {
	_, seeks := s.inner.(source.Seeker)
	_, holds := s.inner.(source.Snapshotter)
	_, explains := s.inner.(source.Explainer)
	seek, hold, explain := seeker{s}, snapshotter{s}, explainer{s}
	type (
		seeking struct {
			*ruled
			seeker
		}
		holding struct {
			*ruled
			snapshotter
		}
		both struct {
			seeking
			snapshotter
		}
	)
	switch {
	case explains && seeks && holds:
		return struct {
			both
			explainer
		}{both{seeking{s, seek}, hold}, explain}
	case explains && seeks:
		return struct {
			seeking
			explainer
		}{seeking{s, seek}, explain}
	case explains && holds:
		return struct {
			holding
			explainer
		}{holding{s, hold}, explain}
	case explains:
		return struct {
			*ruled
			explainer
		}{s, explain}
	case seeks && holds:
		return both{seeking{s, seek}, hold}
	case seeks:
		return seeking{s, seek}
	case holds:
		return holding{s, hold}
	}
	return s
}

type (
	seeker      struct{ s *ruled }
	snapshotter struct{ s *ruled }
	explainer   struct{ s *ruled }
)

func (c seeker) Near(ctx context.Context, layout *source.Layout, at source.Position) (source.Position, error) {
	return c.s.inner.(source.Seeker).Near(ctx, layout.Inner, at)
}

func (c snapshotter) Hold(ctx context.Context, layout *source.Layout, publish func(string) error) error {
	return c.s.inner.(source.Snapshotter).Hold(ctx, layout.Inner, publish)
}

func (c explainer) Explain(layout *source.Layout, read source.Read) string {
	r, err := c.s.prepare(layout, read.Columns)
	if err != nil {
		return ""
	}
	read.Columns = r.needed
	return c.s.inner.(source.Explainer).Explain(layout.Inner, read)
}

func (s *ruled) Describe(ctx context.Context) (*source.Layout, error) {
	inner, err := s.inner.Describe(ctx)
	if err != nil {
		return nil, err
	} else if len(inner.Columns) == 0 {
		// A source without columns has no rows for the rules to apply to, and is never read.
		layout := *inner
		layout.Inner = inner
		return &layout, nil
	}
	shape, err := s.bind(inner.Columns)
	if err != nil {
		return nil, err
	}
	layout := shape.layout(inner)
	return &layout, nil
}

func (s *ruled) Cut(ctx context.Context, layout *source.Layout, cuts source.Cuts) ([]source.Position, error) {
	if len(layout.Columns) == 0 {
		return nil, nil
	}
	shape, err := s.bind(layout.Inner.Columns)
	if err != nil {
		return nil, err
	}
	own := source.Cuts{Splits: cuts.Splits, Like: cuts.Like.Bare(), LikeCuts: cuts.LikeCuts}
	for _, c := range cuts.Key {
		if !shape.out[c].untouched() {
			own = source.Cuts{Splits: cuts.Splits}
			break
		}
		own.Key = append(own.Key, shape.out[c].from)
	}
	at, err := s.inner.Cut(ctx, layout.Inner, own)
	*layout = shape.layout(layout.Inner)
	return at, err
}

func (s *ruled) Read(ctx context.Context, layout *source.Layout, read source.Read) (source.Reader, error) {
	r, err := s.prepare(layout, read.Columns)
	if err != nil {
		return nil, err
	}
	read.Columns = r.needed
	r.places = places{ctx: ctx, source: s, layout: layout.Inner, read: read}
	if r.Reader, err = s.inner.Read(ctx, layout.Inner, read); err != nil {
		return nil, err
	}
	return r, nil
}

// Package sides opens the two sides of a job.
package sides

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/connections"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/rules"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/list"
	"github.com/tieout/tieout/internal/source/sources"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// Open returns a job's sides under their rules, given its run's folder and the bytes that planning may use. It does no I/O.
func Open(access *connections.Access, job schema.Job, run store.Store, memory int64) ([2]source.Source, error) {
	return openBoth(access, job, run, memory, false)
}

// Preview is Open for a caller that wants only the columns and the first rows.
func Preview(access *connections.Access, job schema.Job, run store.Store, memory int64) ([2]source.Source, error) {
	return openBoth(access, job, run, memory, true)
}

func openBoth(access *connections.Access, job schema.Job, run store.Store, memory int64, preview bool) (both [2]source.Source, err error) {
	readers, err := access.Readers(job)
	if err != nil {
		return both, err
	}
	for i, name := range schema.Sides {
		spec, err := access.Side(job, i)
		if err != nil {
			return both, err
		}
		spec.Scratch, spec.Memory, spec.Preview = run.Sub("scratch/"+name), memory/2, preview
		if both[i], err = open(spec, job, readers); err != nil {
			return both, err
		}
	}
	return both, nil
}

func open(spec source.Spec, job schema.Job, readers int) (source.Source, error) {
	parsed, err := rules.Parse(spec)
	if err != nil {
		return nil, err
	}
	spec.Only = slices.Concat(spec.Only, parsed.Only())
	if len(spec.Items) == 0 {
		inner, err := sources.Open(spec)
		if err != nil {
			return nil, fault.Inputf("%s: %w", spec.Path, err)
		}
		return parsed.Apply(inner, job, readers), nil
	}
	// The job's names for columns may not be the items'.
	items, within := make([]source.Source, len(spec.Items)), schema.Job{MaxRejects: job.MaxRejects}
	for i, item := range spec.Items {
		item.Scratch, item.Memory, item.Preview = spec.Scratch.Sub(fmt.Sprint("source", i+1)), spec.Memory/int64(len(items)), spec.Preview
		if item.Rules.Empty() {
			item.Only = slices.DeleteFunc(slices.Clone(spec.Only), needsTheListsType)
		}
		if items[i], err = open(item, within, readers); err != nil {
			return nil, err
		}
	}
	return parsed.Apply(list.New(spec, items), job, readers), nil
}

// needsTheListsType reports whether an item could judge a condition otherwise than the list does. Beside an item of
// text, one of times is text too, and is ordered as such.
func needsTheListsType(c source.Condition) bool {
	return c.Kind == table.Text && c.Operator != "==" && slices.ContainsFunc(c.Values, func(value string) bool { return canon.Readable([]byte(value)) })
}

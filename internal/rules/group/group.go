// Package group makes one row of all the rows that agree in some columns, in bounded memory.
//
// Describe adds up each split of the source into chunks, whose sections are partitions by the hash of a group's key.
// Each partition is a part of the result, which a read merges from all the chunks. The scratch folder holds:
//
//	plan.json         the source's layout and splits, if it can be read again
//	splits/FROM-TO    the commit of a split
//	done.json         the sum of the splits, once they are known to cover the source exactly once
//	chunks/NAME       groups, and rejected rows
package group

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
)

// Options say how to group.
type Options struct {
	source.Spec
	MaxRejects int64
	// Readers, if set, is how many times the source may be open at once.
	Readers int
}

// New groups a source, whose columns are those of GroupBy and then those of Sum, as numbers. It does no I/O.
func New(inner source.Source, options Options) source.Source {
	options.Scratch = options.Scratch.Sub("groups")
	g := &grouped{Options: options, inner: inner}
	if _, ok := inner.(source.Explainer); ok {
		return explainer{g}
	}
	return g
}

type grouped struct {
	Options
	inner source.Source

	mu   sync.Mutex
	done *outcome
}

// tally is what some splits came to.
type tally struct {
	End     source.Position `json:"end"`
	Chunks  []store.Chunk   `json:"chunks,omitempty"`
	Rejects []store.Chunk   `json:"rejects,omitempty"`
	// Groups counts a group each time that it was stored.
	Groups int64 `json:"groups"`
	Blank  int   `json:"blank,omitempty"`
	// Nulls says that some group's key has a NULL.
	Nulls bool `json:"nulls,omitempty"`
}

func (t *tally) add(next *tally) {
	t.End, t.Chunks, t.Rejects = next.End, append(t.Chunks, next.Chunks...), append(t.Rejects, next.Rejects...)
	t.Groups, t.Blank, t.Nulls = t.Groups+next.Groups, t.Blank+next.Blank, t.Nulls || next.Nulls
}

// outcome is the whole source, added up.
type outcome struct {
	plan
	tally
}

const doneName = "done.json"

// once returns a stored value, which it makes unless another attempt has.
func once[T any](ctx context.Context, s store.Store, name string, make func() (*T, error)) (*T, error) {
	value, err := store.GetJSON[*T](ctx, s, name)
	if !errors.Is(err, fs.ErrNotExist) {
		return value, err
	} else if value, err = make(); err != nil {
		return nil, err
	} else if err = store.CreateJSON(ctx, s, name, value); errors.Is(err, fs.ErrExist) {
		return store.GetJSON[*T](ctx, s, name)
	}
	return value, err
}

var errChanged = fault.Inputf("the data has changed since this run began, so it cannot be resumed; start a new run")

func (g *grouped) Describe(ctx context.Context) (*source.Layout, error) {
	inner, err := g.inner.Describe(ctx)
	if err != nil {
		return nil, err
	}
	layout := &source.Layout{Columns: slices.Clone(inner.Columns), Version: inner.Version, Pinned: true}
	if len(inner.Columns) == 0 {
		return layout, nil
	} else if slices.ContainsFunc(inner.Columns, func(c table.Column) bool { return c.Name == g.Count }) && g.Count != "" {
		return nil, fault.Inputf("%s.count: there is another column %q; choose another name", g.Path, g.Count)
	} else if g.Count != "" {
		layout.Columns = append(layout.Columns, table.Column{Name: g.Count, Type: table.Type{Kind: table.Int}})
	}
	done, err := once(ctx, g.Scratch, doneName, func() (*outcome, error) { return g.addUp(ctx, inner) })
	if err != nil {
		return nil, err
	} else if done.Layout.Version != inner.Version {
		return nil, errChanged
	}
	for c := range g.GroupBy {
		layout.PrimaryKey = append(layout.PrimaryKey, c)
	}
	if !done.Nulls {
		layout.Unique = [][]int{layout.PrimaryKey}
	}
	layout.Rows, layout.Parts = done.Groups, slices.Repeat([]int64{1}, done.Partitions)
	return layout, nil
}

func (g *grouped) load(ctx context.Context) (_ *outcome, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.done == nil {
		g.done, err = store.GetJSON[*outcome](ctx, g.Scratch, doneName)
	}
	return g.done, err
}

func (g *grouped) Cut(_ context.Context, layout *source.Layout, cuts source.Cuts) (at []source.Position, _ error) {
	splits := min(cuts.Splits, len(layout.Parts))
	for i := 1; i < splits; i++ {
		at = append(at, source.Position{Part: i * len(layout.Parts) / splits})
	}
	return at, nil
}

type explainer struct{ *grouped }

// Explain gives what Describe asks for, as a read asks for nothing.
func (e explainer) Explain(*source.Layout, source.Read) string {
	done, err := e.load(context.Background())
	if err != nil {
		return ""
	}
	return e.inner.(source.Explainer).Explain(done.Layout, e.request(&done.plan, done.split(0), ""))
}

// Package list reads several sources as one table.
//
// Where every item is a source.Seeker, their parts lie end to end, as the files of a directory do. Otherwise each part
// is a slice: a share of every item, all read at once, so that slow servers are waited for together.
package list

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/source"
)

// New returns the items, which spec.Items names, as one source. It does no I/O.
func New(spec source.Spec, items []source.Source) source.Source {
	l := &list{items: items, origin: spec.Origin, chained: true}
	for i, item := range items {
		l.names = append(l.names, cmp.Or(spec.Items[i].At.Name, spec.Items[i].Label(), spec.Items[i].Path))
		l.paths = append(l.paths, spec.Items[i].Path)
		l.chained = l.chained && is[source.Seeker](item)
		l.held = l.held || is[source.Snapshotter](item)
	}
	switch {
	case l.held:
		l.chained = false
		return snapshotter{l}
	case l.chained:
		return seeker{l}
	}
	return l
}

func is[T any](item source.Source) bool {
	_, ok := item.(T)
	return ok
}

type list struct {
	items        []source.Source
	names, paths []string
	origin       string
	// chained says that the items lie end to end, and held that some of them share a snapshot among their readers.
	chained, held bool

	mu      sync.Mutex
	layout  *source.Layout
	decoded *detail
}

type detail struct {
	Items []item `json:"list_items"`
}

type item struct {
	Layout *source.Layout `json:"layout"`
	// Columns holds the item's index of each of the list's columns but the origin. It is empty if the item has none.
	Columns []int `json:"columns,omitempty"`
	// Cuts are the item's own, which the slices share out.
	Cuts []source.Position `json:"cuts,omitempty"`
}

// detail decodes a layout's detail once, so that items are always handed the same layouts and can do likewise.
func (l *list) detail(layout *source.Layout) (*detail, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.layout != layout {
		d, err := l.decode(layout)
		if err != nil {
			return nil, err
		}
		l.layout, l.decoded = layout, d
	}
	return l.decoded, nil
}

func (l *list) decode(layout *source.Layout) (*detail, error) {
	d := &detail{}
	if json.Unmarshal(layout.Detail, d) != nil || len(d.Items) != len(l.items) {
		return nil, errors.New("the plan is not one for this list of sources; start a new run")
	}
	return d, nil
}

// mostAtOnce bounds the items that are open together, and with them memory.
const mostAtOnce = 64

// each calls do for all the items at once, and returns the error of the first in the list that failed.
func (l *list) each(do func(i int) error) error {
	failures := make([]error, len(l.items))
	var group errgroup.Group
	group.SetLimit(mostAtOnce)
	for i := range l.items {
		group.Go(func() error {
			failures[i] = l.blame(i, do(i))
			return nil
		})
	}
	_ = group.Wait()
	return cmp.Or(failures...)
}

func (l *list) blame(i int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("source %d: %w", i+1, err)
}

func (l *list) Describe(ctx context.Context) (*source.Layout, error) {
	d := &detail{Items: make([]item, len(l.items))}
	err := l.each(func(i int) (err error) {
		d.Items[i].Layout, err = l.items[i].Describe(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	layout := &source.Layout{Pinned: l.chained}
	if layout.Columns, err = l.unite(d.Items); err != nil {
		return nil, err
	}
	layout.PrimaryKey = commonKey(d.Items)
	version := sha256.New()
	for _, it := range d.Items {
		layout.Rows, layout.Grain = layout.Rows+it.Layout.Rows, max(layout.Grain, it.Layout.Grain)
		layout.Pinned = layout.Pinned && it.Layout.Pinned
		_, _ = fmt.Fprintf(version, "%q", it.Layout.Version)
	}
	layout.Version = fmt.Sprintf("%x", version.Sum(nil)[:16])
	return layout, l.record(layout, d)
}

// record derives a layout's parts from its items'.
func (l *list) record(layout *source.Layout, d *detail) (err error) {
	layout.Parts, layout.Fragile = nil, false
	count := 1
	for _, it := range d.Items {
		layout.Parts = append(layout.Parts, it.Layout.Parts...)
		layout.Fragile, count = layout.Fragile || it.Layout.Fragile, max(count, len(it.Cuts)+1)
	}
	if !l.chained {
		layout.Parts = slices.Repeat([]int64{max(1, layout.Rows/int64(count))}, count)
	}
	layout.Detail, err = json.Marshal(d)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.layout, l.decoded = layout, d
	return err
}

func (l *list) Cut(ctx context.Context, layout *source.Layout, cuts source.Cuts) ([]source.Position, error) {
	d, err := l.decode(layout)
	if err != nil {
		return nil, err
	}
	cut := l.cutSlices
	if l.chained {
		cut = l.cutChain
	}
	at, err := cut(ctx, d, cuts)
	if err == nil {
		err = l.record(layout, d)
	}
	return slices.DeleteFunc(slices.Compact(at), func(p source.Position) bool { return p == source.Position{} || p == layout.End() }), err
}

// key returns a key by the item's own columns, leaving out the origin.
func (it *item) key(key []int) (own []int) {
	for _, c := range key {
		if c < len(it.Columns) {
			own = append(own, it.Columns[c])
		}
	}
	return own
}

// piece is what a read of the list asks of one item.
type piece struct {
	index int
	item  *item
	read  source.Read
	// first is the list's part that a chained item starts at.
	first int
}

// pieces divides a read among the items, leaving out those that have no share in it.
func (l *list) pieces(layout *source.Layout, read source.Read) (pieces []piece, err error) {
	d, err := l.detail(layout)
	if err != nil {
		return nil, err
	}
	snapshots := make([]string, len(l.items))
	if read.Snapshot != "" && (json.Unmarshal([]byte(read.Snapshot), &snapshots) != nil || len(snapshots) != len(l.items)) {
		return nil, errors.New("the snapshot is not one of this list of sources; start a new run")
	}
	first := 0
	for i := range d.Items {
		it := &d.Items[i]
		split := source.Split{From: it.edge(read.Split.From, len(layout.Parts)), To: it.edge(read.Split.To, len(layout.Parts))}
		if l.chained {
			split = source.Split{From: it.within(read.Split.From, first), To: it.within(read.Split.To, first)}
		}
		if split.From.Compare(split.To) < 0 && len(it.Columns) > 0 {
			own := source.Read{Split: split, Columns: it.key(read.Columns), Snapshot: snapshots[i], Memory: read.Memory}
			if len(own.Columns) == 0 {
				own.Columns = []int{0}
			}
			pieces = append(pieces, piece{i, it, own, first})
		}
		first += len(it.Layout.Parts)
	}
	return pieces, nil
}

func (l *list) Read(ctx context.Context, layout *source.Layout, read source.Read) (source.Reader, error) {
	pieces, err := l.pieces(layout, read)
	if err != nil {
		return nil, err
	}
	open := func(ctx context.Context, p piece) (*itemReader, error) {
		reader, err := l.items[p.index].Read(ctx, p.item.Layout, p.read)
		return &itemReader{Reader: reader, list: l, piece: p, layout: layout, columns: read.Columns}, l.blame(p.index, err)
	}
	if l.chained {
		return &chain{ctx: ctx, open: open, pieces: pieces, at: read.Split.From, to: read.Split.To}, nil
	}
	return newMerger(ctx, open, pieces, read.Split), nil
}

// Explain implements source.Explainer.
func (l *list) Explain(layout *source.Layout, read source.Read) string {
	pieces, _ := l.pieces(layout, read)
	var lines []string
	for _, p := range pieces {
		if explainer, ok := l.items[p.index].(source.Explainer); ok {
			if text := explainer.Explain(p.item.Layout, p.read); text != "" {
				lines = append(lines, l.paths[p.index]+": "+text)
			}
		}
	}
	return strings.Join(lines, "\n")
}

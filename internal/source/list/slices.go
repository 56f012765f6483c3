package list

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/source"
)

// cutSlices cuts every item into as many splits as the list is to have. Facing a list of as many items, each follows
// its counterpart.
func (l *list) cutSlices(ctx context.Context, d *detail, cuts source.Cuts) (at []source.Position, err error) {
	var like *detail
	if cuts.Like != nil {
		like, _ = l.decode(cuts.Like)
	}
	err = l.each(func(i int) (err error) {
		it := &d.Items[i]
		own := source.Cuts{Splits: cuts.Splits, Key: it.key(cuts.Key)}
		// A held list counts as read at one moment, so an item that can share no snapshot must be read in one go.
		if l.held && !it.Layout.Pinned && !is[source.Snapshotter](l.items[i]) {
			own.Splits = 1
		} else if like != nil && len(like.Items[i].Cuts) > 0 {
			own.Like, own.LikeCuts = like.Items[i].Layout.Bare(), like.Items[i].Cuts
		}
		it.Cuts, err = l.items[i].Cut(ctx, it.Layout, own)
		if is[source.Seeker](l.items[i]) {
			// A cut within a part may be a guess, which nothing would check inside a slice.
			it.Cuts = slices.DeleteFunc(it.Cuts, func(p source.Position) bool { return p.Offset > 0 })
		}
		return err
	})
	for _, it := range d.Items {
		for len(at) < len(it.Cuts) {
			at = append(at, source.Position{Part: len(at) + 1})
		}
	}
	return at, err
}

// edge returns where the item is at the start of one of so many slices.
func (it *item) edge(at source.Position, count int) source.Position {
	switch i := at.Part * (len(it.Cuts) + 1) / max(1, count); {
	case i == 0:
		return source.Position{}
	case i <= len(it.Cuts):
		return it.Cuts[i-1]
	}
	return it.Layout.End()
}

// merger reads its pieces at once, and gives their batches as they come. Each piece has one reader for the whole split,
// and so one transaction.
type merger struct {
	split source.Split
	stop  context.CancelFunc
	// ready is closed once all the pieces have ended, and err is set.
	ready chan loan
	err   error
	lent  loan

	started, ended bool
}

// loan is a batch whose reader waits until it is given back.
type loan struct {
	batch *source.Batch
	back  chan struct{}
}

func newMerger(ctx context.Context, open func(context.Context, piece) (*itemReader, error), pieces []piece, split source.Split) *merger {
	m := &merger{split: split, ready: make(chan loan)}
	ctx, m.stop = context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(mostAtOnce)
	go func() {
		defer close(m.ready)
		for _, p := range pieces {
			p.read.Memory /= int64(min(len(pieces), mostAtOnce))
			group.Go(func() error {
				reader, err := open(ctx, p)
				if err != nil {
					return err
				}
				return cmp.Or(m.lend(ctx, reader), reader.Close())
			})
		}
		m.err = group.Wait()
	}()
	return m
}

func (m *merger) lend(ctx context.Context, reader *itemReader) error {
	back := make(chan struct{}, 1)
	for {
		batch, err := reader.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		// Once the batch is given back, the reader will be busy or closed.
		if place := batch.Place; place != nil {
			batch.Place = func(row int) func() (string, error) {
				text, err := place(row)()
				return func() (string, error) { return text, err }
			}
		}
		if batch.Rejected > 0 {
			rejects, err := batch.Rejects()
			batch.Rejects = func() ([]source.Reject, error) { return rejects, err }
		}
		select {
		case m.ready <- loan{batch, back}:
			<-back
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (m *merger) Next() (*source.Batch, error) {
	if m.lent.back != nil {
		m.lent.back <- struct{}{}
	}
	m.started, m.lent = true, <-m.ready
	if m.lent.batch != nil {
		return m.lent.batch, nil
	}
	m.ended = m.err == nil
	return nil, cmp.Or(m.err, io.EOF)
}

func (m *merger) Position() (source.Position, bool) {
	if m.ended {
		return m.split.To, true
	}
	return m.split.From, !m.started
}

func (m *merger) Close() error {
	m.stop()
	for {
		if _, err := m.Next(); err != nil {
			return nil
		}
	}
}

// snapshotter is a list with items that hold snapshots. Its own snapshot's name lists theirs, in JSON.
type snapshotter struct{ *list }

func (l snapshotter) Hold(ctx context.Context, layout *source.Layout, publish func(snapshot string) error) error {
	d, err := l.detail(layout)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	names, awaited := make([]string, len(l.items)), 0
	for _, item := range l.items {
		if is[source.Snapshotter](item) {
			awaited++
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for i, item := range l.items {
		holder, ok := item.(source.Snapshotter)
		if !ok {
			continue
		}
		group.Go(func() error {
			return l.blame(i, holder.Hold(ctx, d.Items[i].Layout, func(snapshot string) error {
				mu.Lock()
				defer mu.Unlock()
				if names[i], awaited = snapshot, awaited-1; awaited > 0 {
					return nil
				}
				all, _ := json.Marshal(names)
				return publish(string(all))
			}))
		})
	}
	return group.Wait()
}

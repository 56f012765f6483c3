package group

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/rejects"
	"github.com/tieout/tieout/internal/store"
)

// plan says how a source is added up.
type plan struct {
	Layout     *source.Layout    `json:"layout"`
	Edges      []source.Position `json:"edges"`
	Seed       uint64            `json:"seed"`
	Partitions int               `json:"partitions"`
	// Memory is what a read merges in. It settles the order of the groups, which no resume may change.
	Memory int64 `json:"memory"`
}

func (p *plan) split(i int) source.Split { return source.Split{From: p.Edges[i], To: p.Edges[i+1]} }

const (
	rowsPerPartition, mostPartitions = 8_000, 512
	cachedTable, largestTable        = 512 << 10, 8 << 20
	fewestRowsPerSplit               = 100_000
	mostRowsPerSplit                 = 8_000_000
	// leastMemory is what a worker needs, and previewRows how many rows a preview adds up.
	leastMemory = 8 << 20
	previewRows = 100_000
)

// seed is one for both sides, which one process plans, so that like groups tend to come in one order.
var seed = rand.Uint64()

func (g *grouped) workers() int {
	workers := min(runtime.GOMAXPROCS(0), int(g.Memory/leastMemory))
	if g.Readers > 0 { // One reader holds the snapshot.
		workers = min(workers, g.Readers-1)
	}
	return max(1, workers)
}

func (g *grouped) newPlan(ctx context.Context, layout *source.Layout) (*plan, error) {
	splits := max(min(layout.Rows/fewestRowsPerSplit, 2*int64(g.workers())), layout.Rows/mostRowsPerSplit)
	if layout.Grain > 0 {
		splits = min(splits, layout.Rows/layout.Grain/2)
	}
	if g.Preview || g.Readers == 1 {
		splits = 1
	}
	cuts, err := g.inner.Cut(ctx, layout, source.Cuts{Splits: int(max(splits, 1))})
	return &plan{
		Layout: layout, Edges: slices.Concat([]source.Position{{}}, cuts, []source.Position{layout.End()}),
		Seed: seed, Partitions: min(1<<bits.Len64(uint64(layout.Rows/rowsPerPartition)), mostPartitions), Memory: g.Memory / 2,
	}, err
}

// addUp reads the whole source. One that can change starts afresh each time, so that its sums are of one moment.
func (g *grouped) addUp(ctx context.Context, layout *source.Layout) (*outcome, error) {
	if layout.Pinned {
		p, err := once(ctx, g.Scratch, "plan.json", func() (*plan, error) { return g.newPlan(ctx, layout) })
		if err != nil {
			return nil, err
		} else if p.Layout.Version != layout.Version {
			return nil, errChanged
		}
		return g.addSplits(ctx, p, func(ctx context.Context, split source.Split) (*tally, error) {
			name := fmt.Sprintf("splits/%d.%d-%d.%d", split.From.Part, split.From.Offset, split.To.Part, split.To.Offset)
			return once(ctx, g.Scratch, name, func() (*tally, error) { return g.addSplit(ctx, p, split, "") })
		})
	}
	p, err := g.newPlan(ctx, layout)
	if err != nil {
		return nil, err
	}
	snapshot, release, err := g.hold(ctx, p)
	if err != nil {
		return nil, err
	}
	defer release()
	return g.addSplits(ctx, p, func(ctx context.Context, split source.Split) (*tally, error) {
		return g.addSplit(ctx, p, split, snapshot)
	})
}

// hold returns the snapshot that the splits share, if they need one.
func (g *grouped) hold(ctx context.Context, p *plan) (snapshot string, release func(), err error) {
	holder, changes := g.inner.(source.Snapshotter)
	if !changes || len(p.Edges) == 2 {
		return "", func() {}, nil
	}
	ctx, stop := context.WithCancel(ctx)
	published, ended := make(chan string, 1), make(chan error, 1)
	go func() {
		ended <- holder.Hold(ctx, p.Layout, func(snapshot string) error {
			select {
			case published <- snapshot:
			default:
			}
			return nil
		})
	}()
	select {
	case snapshot = <-published:
		return snapshot, func() { stop(); <-ended }, nil
	case err = <-ended:
		defer stop()
		return "", nil, cmp.Or(err, ctx.Err(), fault.Transient(source.ErrSnapshotLost))
	}
}

// addSplits adds up all the splits at once, and then again each one that did not start where the one before it ended.
// Bad input after a guessed start counts only the second time.
func (g *grouped) addSplits(ctx context.Context, p *plan, add func(context.Context, source.Split) (*tally, error)) (*outcome, error) {
	tallies := make([]*tally, len(p.Edges)-1)
	group, alive := errgroup.WithContext(ctx)
	group.SetLimit(g.workers())
	for i := range tallies {
		group.Go(func() (err error) {
			tallies[i], err = add(alive, p.split(i))
			if guessed := p.Layout.Pinned && p.Edges[i].Offset > 0; guessed && fault.IsInput(err) {
				return nil
			}
			return err
		})
	}
	err := group.Wait()
	done := &outcome{plan: *p}
	for i := 0; i < len(tallies) && err == nil; i++ {
		split := source.Split{From: done.End, To: p.Edges[i+1]}
		if split.From.Compare(split.To) >= 0 {
			continue
		} else if tallies[i] == nil || split != p.split(i) {
			tallies[i], err = add(ctx, split)
		}
		if err == nil {
			done.add(tallies[i])
		}
	}
	if err == nil && !g.Preview && done.End != p.Layout.End() {
		err = fmt.Errorf("the groups stop short of the end of the data, at %v; this is a fault in tieout", done.End)
	}
	return done, err
}

func (g *grouped) request(p *plan, split source.Split, snapshot string) source.Read {
	read := source.Read{Split: split, Snapshot: snapshot, Memory: g.Memory / int64(g.workers()) / 4}
	for c := range p.Layout.Columns {
		read.Columns = append(read.Columns, c)
	}
	return read
}

func (g *grouped) addSplit(ctx context.Context, p *plan, split source.Split, snapshot string) (_ *tally, err error) {
	read := g.request(p, split, snapshot)
	keys, err := newKeys(p.Layout.Columns[:len(g.GroupBy)], g.Timezone)
	if err != nil {
		return nil, err
	}
	reader, err := g.inner.Read(ctx, p.Layout, read)
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, reader.Close()) }()
	t, groups := &tally{}, &groups{width: len(g.Sum)}
	out, refused := store.NewWriter(ctx, g.Scratch, "chunks"), store.NewWriter(ctx, g.Scratch, "chunks")
	spill, room, since := &spill{parts: make([][]byte, p.Partitions)}, min(cachedTable, read.Memory/4), 0
	for rows, rejected := 0, int64(0); !g.Preview || rows < previewRows; {
		batch, err := reader.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped io.EOF is a failed read, not the end
			break
		} else if err != nil {
			return nil, err
		}
		rows, rejected, t.Blank = rows+batch.Rows+batch.Rejected, rejected+int64(batch.Rejected), t.Blank+batch.Blank
		if batch.Rejected > 0 {
			err = g.keep(refused, batch, rejected)
		}
		if err == nil {
			err = groups.addRows(keys, p.Seed, &batch.Batch)
		}
		// A table that gathers rows is let grow. One that does not is of no use outside the processor's cache.
		if since += batch.Rows; groups.size() > room && since > len(groups.entries)*17/16 && 2*room <= min(largestTable, read.Memory/2) {
			room *= 2
		} else if groups.size() > room {
			t.Groups, since = t.Groups+int64(len(groups.entries)), 0
			spill.take(groups)
		}
		if err == nil && spill.size > read.Memory/2 {
			err = spill.flush(out)
		}
		if err != nil {
			return nil, err
		}
	}
	t.End, _ = reader.Position()
	t.Groups, t.Nulls = t.Groups+int64(len(groups.entries)), keys.nulls
	spill.take(groups)
	if err = spill.flush(out); err != nil {
		return nil, err
	} else if t.Chunks, err = out.Take(); err != nil {
		return nil, err
	}
	t.Rejects, err = rejects.Take(refused)
	return t, err
}

// keep stores a batch's rejects, given how many its split has had.
func (g *grouped) keep(out *store.Writer, batch *source.Batch, rejected int64) error {
	described, err := rejects.Describe(batch)
	if err != nil {
		return err
	} else if rejected > g.MaxRejects && !g.Preview {
		return rejects.TooMany(described[0].String(), g.MaxRejects)
	}
	return rejects.Keep(out, described)
}

package diff

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/rejects"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
)

const (
	checkpointInterval = time.Second
	worthReadingAhead  = 100_000 // rows
)

// cancel runs a shard from its last checkpoint to its end.
func (w *work) cancel(index int) (done Done, err error) {
	var lost [2]string
	for first := true; ; first = false {
		h, err := w.history(index)
		if err != nil {
			return done, err
		}
		done = Done{Rows: h.rows(), Resumed: done.Resumed || first && len(h.live) > 0, Advanced: done.Advanced}
		if h.done() {
			return done, nil
		}
		before := len(h.live)
		s := &shard{work: w, history: h, residue: w.residue(), marker: w.marker(), shuffled: w.plan.Shuffled, done: h.rows()}
		err = s.run(lost)
		done.Advanced = done.Advanced || len(h.live) > before
		switch {
		case errors.Is(err, source.ErrSnapshotLost) && w.held(s.failed):
			lost[s.failed] = s.sides[s.failed].Snapshot
		case !errors.Is(err, fs.ErrExist):
			done.Rows, done.Unfinished = h.rows(), !h.done()
			return done, err
		}
	}
}

// shard is one attempt at a shard.
type shard struct {
	*work
	history *history
	sides   [2]side
	// failed is the side that was last read.
	failed int
	// done counts the rows up to the last checkpoint.
	done int64

	residue   *residue
	marker    *marker
	settler   *settler
	cancelled int64
	// shuffled says that rows are not aligned, but left to marks.
	shuffled bool
	aligner
}

// side is one side of a shard. The segment is the one since the last checkpoint.
type side struct {
	*scan
	segment
	types []table.Type
	// at is the next row of the batch.
	at    int
	ended bool
	// counts is the tag that counts the side's keys, while they are being marked.
	counts tag
	// proving says that keys are left unmarked for as long as they rise.
	proving bool
	// rejected counts over all the shard's segments, and refused stores the rows.
	rejected int64
	refused  *store.Writer
}

func (s *side) left() int { return s.batch.Rows - s.at }

func (s *shard) run(lost [2]string) (err error) {
	for i := range s.sides {
		ctx, stop := context.WithCancel(s.ctx)
		defer stop()
		s.failed = i
		if err := s.start(ctx, stop, i, lost[i]); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, onSide(i, s.sides[i].Close())) }()
	}
	left, right := &s.sides[canon.Left], &s.sides[canon.Right]
	for since := time.Now(); ; {
		due := s.Leaving() || time.Since(since) >= cmp.Or(s.interval, checkpointInterval) || max(left.Rows, right.Rows) > int64(rowBits/2)
		if err := s.refill(due); err != nil {
			return s.giveUp(err)
		}
		if left.left() == 0 && right.left() == 0 {
			if err := s.checkpoint(); err != nil || s.history.done() || s.Leaving() {
				return err
			}
			since = time.Now()
			continue
		}
		if err := s.step(); err != nil {
			return err
		}
		if s.Progress != nil {
			s.Progress(s.done + left.Rows + right.Rows)
		}
	}
}

// Leaving reports whether Leave is closed.
func (r *Run) Leaving() bool {
	select {
	case <-r.Leave:
		return true
	default:
		return false
	}
}

func (s *shard) start(ctx context.Context, stop context.CancelFunc, i int, lost string) (err error) {
	side, layout := &s.sides[i], s.plan.Layouts[i]
	var held snapshot
	if s.held(i) {
		if held, err = s.awaitSnapshot(i, lost); err != nil {
			return err
		}
	} else if !layout.Pinned {
		held.name = rand.Text()
	}
	from := s.history.cursor(i)
	side.types, side.refused = s.pairing.Types(i), s.writer(rejectChunks)
	side.segment = segment{Split: source.Split{From: from}, Snapshot: held.name}
	for _, c := range s.history.live {
		side.rejected += c.Sides[i].Rejected
	}
	// Keys go unmarked only where they can be read again, should they turn out not to be unique.
	if side.proving = s.countsKeys(i); !layout.Pinned || s.shuffled {
		side.stopProving(i)
	}
	side.scan, err = s.scan(ctx, i, source.Split{From: from, To: s.plan.Shards[s.history.shard][i].To}, s.all(), held.exported)
	if err == nil && len(s.plan.Shards) < runtime.GOMAXPROCS(0) && layout.Rows<<s.magnify >= worthReadingAhead {
		side.Reader = newReadAhead(side.Reader, side.types, stop)
	}
	return err
}

// countsKeys reports whether a side may have duplicate keys.
func (w *work) countsKeys(side int) bool {
	var faithful []int
	for _, c := range w.pairing.Key {
		if w.pairing.Columns[c].Faithful(side) {
			faithful = append(faithful, w.pairing.Columns[c].Index[side])
		}
	}
	return len(w.pairing.Key) > 0 && !slices.ContainsFunc(w.plan.Layouts[side].Unique, func(unique []int) bool {
		return !slices.ContainsFunc(unique, func(column int) bool { return !slices.Contains(faithful, column) })
	})
}

func (s *side) stopProving(i int) {
	if s.proving {
		s.proving, s.counts = false, countsLeft<<i
	}
}

// refill gives each side rows to work on, unless it has ended or is waiting for a checkpoint that is due.
func (s *shard) refill(due bool) error {
	for i := range s.sides {
		for side := &s.sides[i]; side.left() == 0 && !side.ended && (!due || !s.waits(i)); {
			s.failed = i
			if err := s.load(i); err != nil {
				return err
			}
		}
	}
	return nil
}

// longRange is twice what a database is expected to put in a range.
const longRange = 500_000

// waits reports whether a side is to stay where it can be resumed from, until the other has got to such a place too.
// A file can stop after any batch, so it goes on until a database has got to the end of a range. A database goes on
// too beside a view or a query, all of whose remaining rows would else face nothing.
func (s *shard) waits(i int) bool {
	stopped := func(side *side) bool {
		at, resumable := side.Position()
		return side.ended || resumable && at != side.Split.From
	}
	if other := &s.sides[1-i]; !stopped(&s.sides[i]) {
		return false
	} else if s.plan.Layouts[1-i].Pinned || stopped(other) {
		return true
	} else if at, _ := other.Position(); len(s.plan.Layouts[1-i].Parts) == 1 || at == other.Split.From && other.Rows > longRange {
		return false
	}
	return !s.plan.Layouts[i].Pinned
}

func (s *shard) load(i int) error {
	side := &s.sides[i]
	more, err := side.next()
	side.at, side.ended = 0, !more
	side.Blank += int64(side.batch.Blank)
	if side.batch.Rejected > 0 {
		err = s.keepRejects(i)
	}
	if err != nil || side.batch.Rows == 0 {
		return err
	}
	if s.Read != nil {
		s.Read(i, side.types, &side.batch.Batch)
	}
	side.rows.HashKeys()
	if side.proving {
		lowest := side.rows.AppendRank(nil, 0)
		if !side.rows.Rising() || side.Highest != nil && bytes.Compare(lowest, side.Highest) <= 0 {
			side.stopProving(i)
			return nil
		}
		if side.Highest = side.rows.AppendRank(side.Highest[:0], side.batch.Rows-1); side.Lowest == nil {
			side.Lowest = lowest
		}
	}
	return nil
}

// giveUp leaves it to Check to say whether bad input is real, as it may come of a wrong guess at the shard's start.
func (s *shard) giveUp(err error) error {
	guessed := s.plan.Layouts[s.failed].Pinned && s.history.start[s.failed].Offset > 0
	if !errors.Is(err, errTooManyRejects) && (!fault.IsInput(err) || !guessed) {
		return err
	}
	c := checkpoint{Last: true}
	c.Sides[s.failed] = segment{Faulty: true}
	if side := &s.sides[s.failed]; errors.Is(err, errTooManyRejects) {
		c.Sides[s.failed].Rejected, c.Sides[s.failed].FirstReject = side.Rejected, side.FirstReject
	}
	return s.save(s.history, c)
}

// consume accounts for the next n rows of a side.
func (s *side) consume(n int) {
	s.at += n
	if s.Rows += int64(n); s.proving {
		s.Unmarked = s.Rows
	}
}

// step deals with all the rows of at least one side's batch.
func (s *shard) step() error {
	if s.shuffled {
		for i := range s.sides {
			if side := &s.sides[i]; side.left() > 0 {
				side.rows.HashRows()
				s.marker.add(side.rows, side.at, side.batch.Rows, side.counts|standsLeft<<i|tag(side.Rows))
				side.Standing += int64(side.left())
				side.consume(side.left())
			}
		}
		return s.marker.spill()
	}
	if err := s.align(); err != nil {
		return err
	}
	if s.residue.full() {
		if err := s.flushResidue(); err != nil {
			return err
		}
	}
	return s.marker.spill()
}

// flushResidue stores the residue. If most rows since the last time found no partner, the sides are not in one order,
// and marks are far cheaper to store than rows.
func (s *shard) flushResidue() error {
	full := s.residue.full()
	cancelled, err := s.residue.flush(s.unfaced > s.residue.count()/16)
	s.cancelled += cancelled
	if full && s.pinned() && !s.sides[canon.Left].ended && !s.sides[canon.Right].ended && 2*(s.unfaced-2*int(cancelled)) > s.unfaced+2*s.faced {
		s.shuffled = true
		for i := range s.sides {
			s.sides[i].stopProving(i)
		}
	}
	s.faced, s.unfaced = 0, 0
	return err
}

func (s *shard) checkpoint() (err error) {
	if err := s.flushResidue(); err != nil {
		return err
	}
	c := checkpoint{Cancelled: s.cancelled, Last: s.sides[canon.Left].ended && s.sides[canon.Right].ended}
	if s.settler != nil {
		c.Settled = &resolved{}
		if *c.Settled, err = s.settler.take(); err != nil {
			return err
		}
	}
	if c.Marks, err = s.marker.take(); err != nil {
		return err
	}
	if c.Residue, err = s.residue.out.Take(); err != nil {
		return err
	}
	for i := range s.sides {
		side := &s.sides[i]
		if side.Rejects, err = rejects.Take(side.refused); err != nil {
			return err
		}
		side.Split.To, _ = side.Position()
		c.Sides[i] = side.segment
		side.segment = segment{Split: source.Split{From: side.Split.To}, Snapshot: side.Snapshot}
	}
	s.cancelled, s.done = 0, s.done+c.Sides[canon.Left].Rows+c.Sides[canon.Right].Rows
	return s.save(s.history, c)
}

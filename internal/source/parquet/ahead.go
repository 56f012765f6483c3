package parquet

import (
	"cmp"
	"slices"

	"github.com/tieout/tieout/internal/pool"
	"github.com/tieout/tieout/internal/source/fileset"
)

// span is a range of a file's bytes.
type span struct{ start, end int64 }

// ahead fetches a remote file's column chunks before they are needed, in pieces, within a budget of memory.
// Only the fetches themselves run on other goroutines.
type ahead struct {
	file      fileset.File
	pieceSize int64
	budget    int64
	// waiting holds the pieces that have not been asked for, in the order that they will be needed.
	waiting []*piece
	started []*piece
}

// piece is one request. Neighbouring small chunks share one, and a large chunk has many.
type piece struct {
	span
	owner *ahead
	users int
	// due says how far through its row group the reader will be when it needs the piece.
	due  float64
	done chan struct{}
	data []byte
	err  error
}

const (
	// maxGap is the most unwanted bytes that are fetched to save a request.
	maxGap      = 32 << 10
	maxRequests = 24
)

func newAhead(file fileset.File, memory int64, chunks int) *ahead {
	budget := min(memory/2, 64<<20)
	return &ahead{file: file, budget: budget, pieceSize: min(max(budget/int64(2*chunks+1), readSize), 4<<20)}
}

// plan queues the chunks of the next row group, and returns the pieces of each.
func (a *ahead) plan(chunks []span) [][]*piece {
	order := make([]int, len(chunks))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(chunks[i].start, chunks[j].start) })
	var all []*piece
	pieces := make([][]*piece, len(chunks))
	for _, i := range order {
		c := chunks[i]
		if len(all) > 0 {
			if last := all[len(all)-1]; last.due == 0 && c.start-last.end <= maxGap && c.end-last.start <= max(a.pieceSize, 1<<20) {
				last.end, last.users, pieces[i] = max(last.end, c.end), last.users+1, []*piece{last}
				continue
			}
		}
		for at := c.start; at < c.end; at += a.pieceSize {
			p := &piece{span: span{at, min(at+a.pieceSize, c.end)}, owner: a, users: 1, due: float64(at-c.start) / float64(c.end-c.start)}
			all, pieces[i] = append(all, p), append(pieces[i], p)
		}
	}
	slices.SortStableFunc(all, func(p, q *piece) int { return cmp.Compare(p.due, q.due) })
	a.waiting = append(a.waiting, all...)
	return pieces
}

// pump starts the next fetches that there is room for.
func (a *ahead) pump() {
	held := int64(0)
	for _, p := range a.started {
		held += p.end - p.start
	}
	for len(a.waiting) > 0 && held < a.budget && a.inFlight() < maxRequests {
		if p := a.waiting[0]; p.users > 0 && p.done == nil {
			p.fetch()
			held += p.end - p.start
		}
		a.waiting = a.waiting[1:]
	}
}

func (a *ahead) inFlight() (n int) {
	for _, p := range a.started {
		select {
		case <-p.done:
		default:
			n++
		}
	}
	return n
}

func (p *piece) fetch() {
	p.done, p.data = make(chan struct{}), pool.Get(int(p.end-p.start))
	p.owner.started = append(p.owner.started, p)
	go func() {
		p.err = p.owner.file.Fill(p.data, p.start)
		close(p.done)
	}()
}

func (p *piece) wait() ([]byte, error) {
	if p.done == nil {
		p.fetch()
	}
	p.owner.pump()
	<-p.done
	return p.data, p.err
}

func (p *piece) release() {
	if p.users--; p.users > 0 || p.done == nil {
		return
	}
	p.owner.started = slices.DeleteFunc(p.owner.started, func(q *piece) bool { return q == p })
	select {
	case <-p.done:
		pool.Put(p.data)
		p.data = nil
	default: // the fetch still owns the buffer
	}
}

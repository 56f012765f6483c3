package diff

import (
	"context"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
)

// readAhead runs a reader on a goroutine of its own, for data that cannot be cut into a shard for each core.
// It costs a copy of each batch.
type readAhead struct {
	source.Reader
	stop        context.CancelFunc
	ready, free chan *fetched
	current     *fetched
}

// fetched is the outcome of one call to Next.
type fetched struct {
	batch     source.Batch
	err       error
	at        source.Position
	resumable bool
}

// batchesAhead covers the bursts in which sources decompress.
const batchesAhead = 16

// newReadAhead takes over a reader, which stop must interrupt.
func newReadAhead(reader source.Reader, types []table.Type, stop context.CancelFunc) *readAhead {
	r := &readAhead{Reader: reader, stop: stop, ready: make(chan *fetched, batchesAhead), free: make(chan *fetched, batchesAhead), current: &fetched{}}
	r.current.at, r.current.resumable = reader.Position()
	for range batchesAhead - 1 {
		r.free <- &fetched{}
	}
	go func() {
		defer close(r.ready)
		var rows []int32
		for f := range r.free {
			batch, err := reader.Next()
			f.at, f.resumable = reader.Position()
			if f.err = err; err != nil {
				r.ready <- f
				return
			}
			rows = table.Indexes(rows, batch.Rows)
			f.batch.Reset()
			f.batch.Gather(types, &batch.Batch, rows)
			if f.batch.Blank, f.batch.Rejected, f.batch.Rejects = batch.Blank, batch.Rejected, nil; batch.Rejected > 0 {
				// Only this goroutine may use the reader.
				described, err := batch.Rejects()
				f.batch.Rejects = func() ([]source.Reject, error) { return described, err }
			}
			r.ready <- f
		}
	}()
	return r
}

func (r *readAhead) Next() (*source.Batch, error) {
	if r.current.err == nil {
		r.free <- r.current
		r.current = <-r.ready
	}
	return &r.current.batch, r.current.err
}

func (r *readAhead) Position() (source.Position, bool) { return r.current.at, r.current.resumable }

func (r *readAhead) Close() error {
	r.stop()
	close(r.free)
	for range r.ready { //nolint:revive // the reader is free once this ends
	}
	return r.Reader.Close()
}

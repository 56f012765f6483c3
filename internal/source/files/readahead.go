package files

import (
	"context"
	"io"
	"io/fs"
	"sync"
)

const (
	// blockSize times blocksAhead bounds a stream's memory.
	blockSize   = 2 << 20
	blocksAhead = 8
	// overrun is how far past its expected end a stream first reads, for the row that straddles it.
	overrun = 64 << 10
)

var blockPool = sync.Pool{New: func() any { return new([blockSize]byte) }}

// readAhead streams an object through several ranged requests at once, which hides their latency.
type readAhead struct {
	ctx    context.Context
	cancel context.CancelFunc
	handle *s3Handle
	// next is the offset of the first byte not yet asked for.
	next, until int64
	// beyond is how much further until moves when it is next passed.
	beyond int64
	blocks []*block
	closed bool
}

type block struct {
	memory *[blockSize]byte
	unread []byte
	err    error
	done   chan struct{}
}

func (r *readAhead) Read(p []byte) (int, error) {
	if r.closed {
		return 0, fs.ErrClosed
	}
	r.request()
	if len(r.blocks) == 0 {
		return 0, io.EOF
	}
	b := r.blocks[0]
	if <-b.done; b.err != nil {
		return 0, b.err
	}
	n := copy(p, b.unread)
	if b.unread = b.unread[n:]; len(b.unread) == 0 {
		blockPool.Put(b.memory)
		r.blocks = r.blocks[1:]
	}
	return n, nil
}

// request tops up the blocks on their way. A caller that passes its expected end moves it on, by more each time.
func (r *readAhead) request() {
	size := r.handle.file.Size
	if len(r.blocks) == 0 && r.next-overrun >= r.until {
		r.until = r.next + r.beyond
		r.beyond = min(4*r.beyond+overrun, size)
	}
	for end := min(min(r.until, size)+overrun, size); r.next < end && len(r.blocks) < blocksAhead; {
		b := &block{memory: blockPool.Get().(*[blockSize]byte), done: make(chan struct{})}
		b.unread = b.memory[:min(blockSize, end-r.next)]
		go func(offset int64) {
			defer close(b.done)
			b.err = r.handle.fill(r.ctx, b.unread, offset)
		}(r.next)
		r.next += int64(len(b.unread))
		r.blocks = append(r.blocks, b)
	}
}

func (r *readAhead) Close() error {
	r.cancel()
	for _, b := range r.blocks {
		<-b.done
		blockPool.Put(b.memory)
	}
	r.blocks, r.closed = nil, true
	return nil
}

package parquet

import (
	"github.com/tieout/tieout/internal/pool"
	"github.com/tieout/tieout/internal/source/fileset"
)

// readSize is how much of a column chunk is read at a time: little enough to be in the cache when it is decoded.
const readSize = 64 << 10

// chunk reads the bytes of one column chunk, in order.
type chunk struct {
	file fileset.File
	// pieces are the parts of the chunk that are being fetched ahead, in order.
	pieces []*piece
	// buffer[used:] holds the bytes from offset on.
	buffer      []byte
	used        int
	offset, end int64
	// failure is the error of the last read.
	failure error
}

func (c *chunk) reset(span span, pieces []*piece) {
	c.release(c.end)
	c.buffer, c.used, c.offset, c.end, c.pieces = c.buffer[:0], 0, span.start, span.end, pieces
}

// peek returns the next n bytes or more, or all that are left. They last until the next call.
func (c *chunk) peek(n int) ([]byte, error) {
	have, left := len(c.buffer)-c.used, int(c.end-c.offset)
	if have >= min(n, left) {
		return c.buffer[c.used:], nil
	}
	c.buffer = c.buffer[:copy(c.buffer, c.buffer[c.used:])]
	c.buffer, c.used = pool.Resize(c.buffer, min(max(n, readSize), left)), 0
	c.failure = c.fill(c.buffer[have:], c.offset+int64(have))
	return c.buffer, c.failure
}

func (c *chunk) skip(n int) {
	c.offset += int64(n)
	c.used = min(c.used+n, len(c.buffer))
}

// seek goes back to an earlier offset.
func (c *chunk) seek(offset int64) { c.buffer, c.used, c.offset = c.buffer[:0], 0, offset }

func (c *chunk) fill(p []byte, offset int64) error {
	for c.release(offset); len(p) > 0 && len(c.pieces) > 0 && c.pieces[0].start <= offset; c.release(offset) {
		data, err := c.pieces[0].wait()
		if err != nil {
			return err
		}
		n := copy(p, data[offset-c.pieces[0].start:])
		p, offset = p[n:], offset+int64(n)
	}
	if len(p) == 0 {
		return nil
	}
	return c.file.Fill(p, offset)
}

// release gives up the pieces that hold nothing of the chunk from an offset on.
func (c *chunk) release(offset int64) {
	for len(c.pieces) > 0 && (c.pieces[0].end <= offset || offset >= c.end) {
		c.pieces[0].release()
		c.pieces = c.pieces[1:]
	}
}

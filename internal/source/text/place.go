package text

import (
	"bytes"
	"strconv"
	"sync"

	"github.com/tieout/tieout/internal/source"
)

// Readers never count lines, which would slow every clean file. A second reader does, once a line's number is wanted.

// rejects holds the malformed rows of one batch, and the offset of each.
type rejects struct {
	rows    []source.Reject
	offsets []int64
}

// Reject adds the malformed row at an offset to a batch, whose Rejected must have been 0 when it was begun.
func (r *Reader) Reject(batch *source.Batch, offset int64, reason string, row []byte) {
	if r.lines == nil {
		r.lines = &counter{file: r.file}
	}
	if batch.Rejected == 0 {
		list, lines := &rejects{}, r.lines
		r.rejects, batch.Rejects = list, func() ([]source.Reject, error) { return lines.number(list) }
	}
	batch.Rejected++
	r.rejects.rows = append(r.rejects.rows, source.Reject{Reason: reason, Text: string(row)})
	r.rejects.offsets = append(r.rejects.offsets, offset)
}

// Place returns what says where the row at an offset is, for source.Batch.Place.
func (r *Reader) Place(offset int64) func() (string, error) {
	if r.lines == nil {
		r.lines = &counter{file: r.file}
	}
	lines := r.lines
	return func() (string, error) {
		rows, err := lines.number(&rejects{rows: make([]source.Reject, 1), offsets: []int64{offset}})
		return rows[0].Place, err
	}
}

// counter numbers the lines at rising offsets, in one pass.
type counter struct {
	file File

	mu     sync.Mutex
	closed bool
	text   *Reader
	buffer []byte
	// unread holds the text from offset on, and so many line ends come before it.
	unread       []byte
	offset, ends int64
}

func (c *counter) number(list *rejects) (_ []source.Reject, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := 0; i < len(list.rows) && err == nil; i++ {
		list.rows[i].Place, err = c.place(list.offsets[i])
	}
	if c.closed || err != nil {
		c.release()
	}
	return list.rows, err
}

func (c *counter) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.release()
}

func (c *counter) release() {
	if c.text != nil {
		c.text.Close()
	}
	c.text, c.buffer, c.unread = nil, nil, nil
}

func (c *counter) place(offset int64) (string, error) {
	if c.text == nil || offset < c.offset || offset > c.offset+int64(len(c.unread)) {
		if err := c.seek(offset); err != nil {
			return "", err
		}
	}
	c.pass(min(offset-c.offset, int64(len(c.unread))))
	return c.file.Name + " line " + strconv.FormatInt(c.ends+1, 10), nil
}

func (c *counter) pass(n int64) {
	c.ends += int64(bytes.Count(c.unread[:n], []byte{c.file.Newline()}))
	c.offset, c.unread = c.offset+n, c.unread[n:]
}

// seek reads until an offset is among the unread, from the nearest point whose line is known.
func (c *counter) seek(offset int64) (err error) {
	known := milestonesOf(c.file)
	known.Lock()
	defer known.Unlock()
	last := min(offset/stride, int64(len(known.ends)-1))
	if c.text == nil || offset < c.offset || !c.file.Whole() && last*stride > c.offset+stride {
		c.release()
		if c.text, err = c.file.Open(last*stride, offset); err != nil {
			return err
		}
		c.buffer, c.offset, c.ends = make([]byte, stride/16), last*stride, known.ends[last]
	}
	for ended := false; !ended && offset > c.offset+int64(len(c.unread)); {
		if c.pass(int64(len(c.unread))); c.offset == int64(len(known.ends))*stride {
			known.ends = append(known.ends, c.ends)
		}
		var n int
		if n, ended, err = c.text.Fill(c.buffer); err != nil {
			return err
		}
		c.unread = c.buffer[:n]
	}
	return nil
}

// milestones holds the number of line ends before each multiple of stride, so that shards share their counting.
type milestones struct {
	sync.Mutex
	ends []int64
}

const (
	stride = 2 << 20
	// maxCounted bounds how many files' milestones a process keeps.
	maxCounted = 256
)

type fileKey struct {
	path, version string
	size          int64
	coding        Coding
}

var counted = struct {
	sync.Mutex
	files map[fileKey]*milestones
}{files: map[fileKey]*milestones{}}

func milestonesOf(f File) *milestones {
	counted.Lock()
	defer counted.Unlock()
	key := fileKey{f.Path, f.Version, f.Size, f.Coding}
	if counted.files[key] == nil {
		if len(counted.files) == maxCounted {
			clear(counted.files)
		}
		counted.files[key] = &milestones{ends: []int64{0}}
	}
	return counted.files[key]
}

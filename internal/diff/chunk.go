package diff

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/pool"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
)

const (
	scratchChunks = "scratch/chunks"
	resultsFolder = "results"
)

// chunk is an object that holds sections, which are read apart. A section that is not empty ends with its XXH3 hash,
// as a little-endian uint64.
type chunk struct {
	Name string `json:"name"`
	// Ends holds the offset after each section.
	Ends []int64 `json:"ends"`
}

const sumSize = 8

func (c *chunk) start(section int) int64 {
	if section == 0 {
		return 0
	}
	return c.Ends[section-1]
}

// size is the number of bytes in the sections from one up to another.
func (c *chunk) size(from, to int) int64 { return c.start(to) - c.start(from) }

// read returns the sections from one up to another, in buffer, which has their size.
func (c *chunk) read(ctx context.Context, s store.Store, from, to int, buffer []byte) ([][]byte, error) {
	sections := make([][]byte, to-from)
	if len(buffer) == 0 {
		return sections, nil
	}
	if err := s.ReadAt(ctx, c.Name, buffer, c.start(from)); err != nil {
		return nil, err
	}
	for i := range sections {
		size := c.size(from+i, from+i+1)
		if size == 0 {
			continue
		}
		sections[i] = buffer[:size-sumSize]
		if xxh3.Hash(sections[i]) != binary.LittleEndian.Uint64(buffer[size-sumSize:]) {
			return nil, fmt.Errorf("the store's %s is damaged; start a new run", c.Name)
		}
		buffer = buffer[size:]
	}
	return sections, nil
}

// readAll returns some sections of each of the chunks, and a function that takes back their memory.
func (w *work) readAll(chunks []chunk, from, to int) (sections [][][]byte, release func(), err error) {
	starts := make([]int64, len(chunks)+1)
	for i := range chunks {
		starts[i+1] = starts[i] + chunks[i].size(from, to)
	}
	buffer := pool.Get(int(starts[len(chunks)]))
	sections, err = each(len(chunks), func(i int) ([][]byte, error) {
		return chunks[i].read(w.ctx, w.Store, from, to, buffer[starts[i]:starts[i+1]])
	})
	return sections, func() { pool.Put(buffer) }, err
}

// stream calls use with some sections of each of the chunks, holding about budget bytes at a time.
func (w *work) stream(chunks []chunk, from, to int, budget int64, use func(chunk int, section []byte) error) error {
	for first := 0; first < len(chunks); {
		next, size := first+1, chunks[first].size(from, to)
		for ; next < len(chunks) && size+chunks[next].size(from, to) <= budget; next++ {
			size += chunks[next].size(from, to)
		}
		sections, release, err := w.readAll(chunks[first:next], from, to)
		for i := 0; i < len(sections) && err == nil; i++ {
			for s := 0; s < len(sections[i]) && err == nil; s++ {
				if len(sections[i][s]) > 0 {
					err = use(first+i, sections[i][s])
				}
			}
		}
		if release(); err != nil {
			return err
		}
		first = next
	}
	return w.ctx.Err()
}

// slab returns the end of the longest range of sections, up to a limit, whose size over all chunks is within budget.
// It holds at least one section.
func slab(chunks []chunk, from, limit int, budget int64) (to int, size int64) {
	for to = from; to < limit; to++ {
		more := int64(0)
		for i := range chunks {
			more += chunks[i].size(to, to+1)
		}
		if to > from && size+more > budget {
			break
		}
		size += more
	}
	return to, size
}

// writer makes chunks. It stores each while the next is being made.
type writer struct {
	ctx    context.Context
	store  store.Store
	folder string
	// data is the chunk so far. Callers append a section to it.
	data    []byte
	ends    []int64
	chunks  []chunk
	storing chan error
}

func (w *work) writer(folder string) *writer {
	return &writer{ctx: w.ctx, store: w.Store, folder: folder}
}

// reserve makes room for so many more bytes.
func (w *writer) reserve(n int) { w.data = pool.Resize(w.data, len(w.data)+n)[:len(w.data)] }

// endSection ends the section that has been appended to data.
func (w *writer) endSection() {
	if start := (&chunk{Ends: w.ends}).start(len(w.ends)); int64(len(w.data)) > start {
		w.data = binary.LittleEndian.AppendUint64(w.data, xxh3.Hash(w.data[start:]))
	}
	w.ends = append(w.ends, int64(len(w.data)))
}

// endChunk starts to store the sections so far.
func (w *writer) endChunk() error {
	data, made := w.data, chunk{Name: w.folder + "/" + rand.Text(), Ends: w.ends}
	if w.ends = nil; len(data) == 0 {
		return nil
	}
	if err := w.wait(); err != nil {
		return err
	}
	storing := make(chan error, 1)
	w.data, w.chunks, w.storing = nil, append(w.chunks, made), storing
	go func() {
		err := w.store.Create(w.ctx, made.Name, data)
		if err == nil { // a request that failed may still be reading
			pool.Put(data)
		}
		storing <- err
	}()
	return nil
}

func (w *writer) wait() error {
	if w.storing == nil {
		return nil
	}
	storing := w.storing
	w.storing = nil
	return <-storing
}

// take returns the chunks made since the last call, once they are all stored.
func (w *writer) take() ([]chunk, error) {
	if err := w.endChunk(); err != nil {
		return nil, err
	}
	chunks := w.chunks
	w.chunks = nil
	return chunks, w.wait()
}

// partitioned returns the indexes of parts in the order of their values, on the memory of order, and where the indexes
// of each value end.
func partitioned(order []int32, parts []uint16, count int) (_ []int32, ends []int) {
	order, ends = table.Sized(order, len(parts)), make([]int, count)
	for _, part := range parts {
		ends[part]++
	}
	at := 0
	for part, n := range ends {
		ends[part], at = at, at+n
	}
	for i, part := range parts {
		order[ends[part]] = int32(i)
		ends[part]++
	}
	return order, ends
}

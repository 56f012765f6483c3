package store

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/pool"
)

// Chunk is an object that holds sections, which are read apart. A section that is not empty ends with its XXH3 hash,
// as a little-endian uint64.
type Chunk struct {
	Name string `json:"name"`
	// Ends holds the offset after each section.
	Ends []int64 `json:"ends"`
}

// SumSize is the size of the hash that ends a section.
const SumSize = 8

// Requests is how many small reads are made at once, to hide the latency of S3.
const Requests = 16

func (c *Chunk) start(section int) int64 {
	if section == 0 {
		return 0
	}
	return c.Ends[section-1]
}

// Size is the number of bytes in the sections from one up to another.
func (c *Chunk) Size(from, to int) int64 { return c.start(to) - c.start(from) }

// Read returns the sections from one up to another, in buffer, which has their size.
func (c *Chunk) Read(ctx context.Context, s Store, from, to int, buffer []byte) ([][]byte, error) {
	sections := make([][]byte, to-from)
	if len(buffer) == 0 {
		return sections, nil
	}
	if err := s.ReadAt(ctx, c.Name, buffer, c.start(from)); err != nil {
		return nil, err
	}
	for i := range sections {
		size := c.Size(from+i, from+i+1)
		if size == 0 {
			continue
		}
		sections[i] = buffer[:size-SumSize]
		if xxh3.Hash(sections[i]) != binary.LittleEndian.Uint64(buffer[size-SumSize:]) {
			return nil, fmt.Errorf("the store's %s is damaged; start a new run", c.Name)
		}
		buffer = buffer[size:]
	}
	return sections, nil
}

// ReadAll returns some sections of each of the chunks, and a function that takes back their memory.
func ReadAll(ctx context.Context, s Store, chunks []Chunk, from, to int) (sections [][][]byte, release func(), err error) {
	starts := make([]int64, len(chunks)+1)
	for i := range chunks {
		starts[i+1] = starts[i] + chunks[i].Size(from, to)
	}
	buffer := pool.Get(int(starts[len(chunks)]))
	sections = make([][][]byte, len(chunks))
	var group errgroup.Group
	group.SetLimit(Requests)
	for i := range chunks {
		group.Go(func() (err error) {
			sections[i], err = chunks[i].Read(ctx, s, from, to, buffer[starts[i]:starts[i+1]])
			return err
		})
	}
	return sections, func() { pool.Put(buffer) }, group.Wait()
}

// Stream calls use with some sections of each of the chunks, holding about budget bytes at a time.
func Stream(ctx context.Context, s Store, chunks []Chunk, from, to int, budget int64, use func(chunk int, section []byte) error) error {
	for first := 0; first < len(chunks); {
		next, size := first+1, chunks[first].Size(from, to)
		for ; next < len(chunks) && size+chunks[next].Size(from, to) <= budget; next++ {
			size += chunks[next].Size(from, to)
		}
		sections, release, err := ReadAll(ctx, s, chunks[first:next], from, to)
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
	return ctx.Err()
}

// Slab returns the end of the longest range of sections, up to a limit, whose size over all chunks is within budget.
// It holds at least one section.
func Slab(chunks []Chunk, from, limit int, budget int64) (to int, size int64) {
	for to = from; to < limit; to++ {
		more := int64(0)
		for i := range chunks {
			more += chunks[i].Size(to, to+1)
		}
		if to > from && size+more > budget {
			break
		}
		size += more
	}
	return to, size
}

// Writer makes chunks. It stores each while the next is being made.
type Writer struct {
	ctx    context.Context
	store  Store
	folder string
	// Data is the chunk so far. Callers append a section to it.
	Data []byte
	ends []int64
	// Chunks lists those made since the last Take.
	Chunks  []Chunk
	storing chan error
}

// NewWriter returns a writer whose chunks get unique names in a folder.
func NewWriter(ctx context.Context, s Store, folder string) *Writer {
	return &Writer{ctx: ctx, store: s, folder: folder}
}

// Reserve makes room for so many more bytes.
func (w *Writer) Reserve(n int) { w.Data = pool.Resize(w.Data, len(w.Data)+n)[:len(w.Data)] }

// EndSection ends the section that has been appended to Data.
func (w *Writer) EndSection() {
	if start := (&Chunk{Ends: w.ends}).start(len(w.ends)); int64(len(w.Data)) > start {
		w.Data = binary.LittleEndian.AppendUint64(w.Data, xxh3.Hash(w.Data[start:]))
	}
	w.ends = append(w.ends, int64(len(w.Data)))
}

// EndChunk starts to store the sections so far.
func (w *Writer) EndChunk() error {
	data, made := w.Data, Chunk{Name: w.folder + "/" + rand.Text(), Ends: w.ends}
	if w.ends = nil; len(data) == 0 {
		return nil
	}
	if err := w.wait(); err != nil {
		return err
	}
	storing := make(chan error, 1)
	w.Data, w.Chunks, w.storing = nil, append(w.Chunks, made), storing
	go func() {
		err := w.store.Create(w.ctx, made.Name, data)
		if err == nil { // a request that failed may still be reading
			pool.Put(data)
		}
		storing <- err
	}()
	return nil
}

func (w *Writer) wait() error {
	if w.storing == nil {
		return nil
	}
	storing := w.storing
	w.storing = nil
	return <-storing
}

// Take returns the chunks made since the last call, once they are all stored.
func (w *Writer) Take() ([]Chunk, error) {
	if err := w.EndChunk(); err != nil {
		return nil, err
	}
	chunks := w.Chunks
	w.Chunks = nil
	return chunks, w.wait()
}

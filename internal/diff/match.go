package diff

import (
	"cmp"
	"slices"

	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
)

// rekey marks the keys that a shard left unmarked, and returns the chunks that hold the marks.
func (w *work) rekey(m *manifest, shard int) ([]chunk, error) {
	marker := w.marker()
	for side, unproven := range m.Unproven {
		if !unproven {
			continue
		}
		unmarked := func(c int) int { return int(m.Shards[shard][c].Sides[side].Unmarked) }
		err := w.revisit(m.Shards[shard], side, w.pairing.Key, unmarked, func(r revisited) error {
			r.rows.HashKeys()
			marker.add(r.rows, r.from, r.to, countsLeft<<side)
			return marker.spill()
		})
		if err != nil {
			return nil, err
		}
	}
	return marker.take()
}

// matched is the commit of a match task.
type matched struct {
	Cancelled  int64    `json:"cancelled"`
	Duplicates [2]int64 `json:"duplicates"`
	// Strays have a section for each shard. A stray's origin is the index of its checkpoint among those of all shards.
	Strays []chunk `json:"strays"`
}

// match cancels and counts the marks of some partitions.
func (w *work) match(m *manifest, index int) (result matched, err error) {
	var chunks []chunk
	var origins []uint32
	for origin, c := range slices.Concat(m.Shards...) {
		chunks = append(chunks, c.Marks...)
		origins = append(origins, slices.Repeat([]uint32{uint32(origin)}, len(c.Marks))...)
	}
	rekeyed, err := commits[[]chunk](w, m, Rekey)
	if err != nil {
		return result, err
	}
	chunks = append(chunks, slices.Concat(rekeyed...)...)
	origins = append(origins, make([]uint32, len(chunks)-len(origins))...)

	t := &matcher{work: w, manifest: m, out: w.writer(scratchChunks)}
	budget := min(w.Memory/6, max(8<<20, int64(len(chunks))<<19))
	from, end := m.share(Task{Match, index}, w.plan.MarkBits)
	for next := w.readSlab(chunks, from, end, budget); next != nil && err == nil; {
		s := <-next
		if next, err = w.readSlab(chunks, s.to, end, budget), s.err; err == nil && s.size > budget {
			err = t.matchLarge(chunks, origins, s.from, s.size, budget)
		} else if err == nil {
			err = t.matchSlab(s, origins)
		}
	}
	if err = cmp.Or(err, t.flush()); err != nil {
		return result, err
	}
	result = matched{Cancelled: t.cancelled, Duplicates: t.duplicates}
	result.Strays, err = t.out.Take()
	return result, err
}

type matcher struct {
	*work
	twins
	manifest *manifest
	out      *store.Writer
}

// markSlab is some partitions of all the chunks of marks.
type markSlab struct {
	from, to int
	size     int64
	sections [][][]byte
	release  func()
	err      error
}

// readSlab starts to read the next partitions, unless the first alone is over budget. It returns nil after the last.
func (w *work) readSlab(chunks []chunk, from, end int, budget int64) <-chan markSlab {
	if from == end {
		return nil
	}
	read := make(chan markSlab, 1)
	go func() {
		s := markSlab{from: from}
		if s.to, s.size = store.Slab(chunks, from, end, budget); s.size <= budget {
			s.sections, s.release, s.err = store.ReadAll(w.ctx, w.Store, chunks, from, s.to)
		}
		read <- s
	}()
	return read
}

// matchSlab matches each partition alone.
func (t *matcher) matchSlab(s markSlab, origins []uint32) (err error) {
	defer s.release()
	for part := 0; part < s.to-s.from && err == nil; part++ {
		size := 0
		for _, sections := range s.sections {
			size += len(sections[part])
		}
		t.reset(size / markSize)
		for i, sections := range s.sections {
			t.add(table.Cast[mark](sections[part]), origins[i])
		}
		t.finish()
		err = t.spill()
	}
	return err
}

// matchLarge streams a partition that is too large for memory, once for each share of its keys.
func (t *matcher) matchLarge(chunks []chunk, origins []uint32, part int, size, budget int64) error {
	passes := uint32(size/budget + 1)
	for pass := range passes {
		t.reset(int(budget / markSize))
		err := store.Stream(t.ctx, t.Store, chunks, part, part+1, budget/2, func(i int, section []byte) error {
			t.add(slices.DeleteFunc(table.Cast[mark](section), func(m mark) bool { return m.keyRest%passes != pass }), origins[i])
			return t.spill()
		})
		if err != nil {
			return err
		}
		t.finish()
	}
	return t.spill()
}

func (t *matcher) spill() error {
	if int64(len(t.strays)) < min(t.Memory/128, 1<<20) {
		return t.ctx.Err()
	}
	return t.flush()
}

func (t *matcher) flush() error {
	slices.SortFunc(t.strays, func(a, b stray) int { return cmp.Compare(a.origin, b.origin) })
	rest, end := t.strays, 0
	for _, checkpoints := range t.manifest.Shards {
		end += len(checkpoints)
		n, _ := slices.BinarySearchFunc(rest, end, func(s stray, end int) int { return cmp.Compare(int(s.origin), end) })
		t.out.Data, rest = append(t.out.Data, table.Raw(rest[:n])...), rest[n:]
		t.out.EndSection()
	}
	t.strays = t.strays[:0]
	return t.out.EndChunk()
}

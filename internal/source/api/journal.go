package api

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tieout/tieout/internal/source/json"
	"github.com/tieout/tieout/internal/store"
)

// progress is how far a download has got.
type progress struct {
	Pages int64 `json:"pages"`
	Rows  int64 `json:"rows"`
	// Total is -1 where it is not known.
	Total int64 `json:"total"`
	// Size is how many rows are asked for, and Stride how many the first page had.
	Size   int `json:"size,omitempty"`
	Stride int `json:"stride,omitempty"`
	// Next is the next page's URL, with its secrets hidden.
	Next string `json:"next,omitempty"`
	// Ending says that the last page seemed to be the last of all.
	Ending bool `json:"ending,omitempty"`
	Done   bool `json:"done,omitempty"`
	// Format is that of a reply that is kept as it came. The rows of pages are kept as JSON Lines.
	Format string `json:"format,omitempty"`
}

// chunk is an object that holds a stretch of the download.
type chunk struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// entry commits some pages. Entry n is created only if absent, so attempts that race agree on one line of entries.
type entry struct {
	progress
	Chunks  []chunk       `json:"chunks,omitempty"`
	Columns []json.Column `json:"columns,omitempty"`
	// Prints holds hashes of the pages and of their links, to tell a loop by.
	Prints []uint64 `json:"prints,omitempty"`
	// lines is what is yet to be put in a chunk.
	lines []byte
}

func (e *entry) weight() int64 { return int64(min(len(e.lines), held)) }

// journal is the sum of the entries in a store.
type journal struct {
	store   store.Store
	entries int
	progress
	chunks  []chunk
	columns json.Columns
	prints  []uint64
}

const (
	chunkSize = 8 << 20
	// commitGap is how long a page may wait for others to share its commit.
	commitGap = 250 * time.Millisecond
)

func (j *journal) nextName() string { return fmt.Sprintf("entry-%d.json", j.entries) }

// catchUp adds the entries that other attempts have made.
func (j *journal) catchUp(ctx context.Context) error {
	for !j.Done {
		e, err := store.GetJSON[entry](ctx, j.store, j.nextName())
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return err
		} else if err := j.add(e); err != nil {
			return err
		}
	}
	return nil
}

func (j *journal) add(e entry) error {
	j.entries, j.progress = j.entries+1, e.progress
	j.chunks, j.prints = append(j.chunks, e.Chunks...), append(j.prints, e.Prints...)
	return j.columns.Add(e.Columns...)
}

func (j *journal) put(ctx context.Context, data []byte) (chunk, error) {
	c := chunk{"chunk-" + rand.Text(), int64(len(data))}
	// Only a retry of this very write can have taken the name.
	if err := j.store.Create(ctx, c.Name, data); !errors.Is(err, fs.ErrExist) {
		return c, err
	}
	return c, nil
}

// errOvertaken says that another attempt has made the next entry.
var errOvertaken = errors.New("another attempt is ahead")

func (j *journal) commit(ctx context.Context, e entry) error {
	if len(e.lines) > 0 {
		c, err := j.put(ctx, e.lines)
		if e.Chunks = append(e.Chunks, c); err != nil {
			return err
		}
	}
	if err := store.CreateJSON(ctx, j.store, j.nextName(), e); errors.Is(err, fs.ErrExist) {
		return errOvertaken
	} else if err != nil {
		return err
	}
	return j.add(e)
}

// keep commits the entries of single pages, several at a time, until their channel is closed.
func (j *journal) keep(ctx context.Context, pages <-chan entry, room *semaphore.Weighted) error {
	var lines []byte
	for page, open := <-pages; open; page, open = <-pages {
		var joined entry
		var columns json.Columns
		lines = lines[:0]
		for due := time.After(commitGap); open; {
			room.Release(page.weight())
			joined.progress, joined.Prints = page.progress, append(joined.Prints, page.Prints...)
			if err := columns.Add(page.Columns...); err != nil {
				return err
			} else if lines = append(lines, page.lines...); len(lines) >= chunkSize {
				break
			}
			select {
			case page, open = <-pages:
			case <-due:
				open = false
			}
		}
		joined.Columns, joined.lines = columns.List, lines
		if err := j.commit(ctx, joined); err != nil {
			return err
		}
	}
	return nil
}

// Package rejects keeps the rows that could not be read, in a store.
package rejects

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/store"
)

const (
	// mostText is how many bytes of a row's text are kept.
	mostText  = 64 << 10
	chunkSize = 1 << 20
)

// Describe returns a batch's rejects, of which it must have some.
func Describe(batch *source.Batch) ([]source.Reject, error) {
	rejects, err := batch.Rejects()
	if err == nil && len(rejects) != batch.Rejected {
		err = errors.New("a source did not describe all the rows that it rejected; this is a fault in tieout")
	}
	return rejects, err
}

// Keep adds rejects to a writer's chunks.
func Keep(out *store.Writer, rejects []source.Reject) error {
	for _, reject := range rejects {
		if len(reject.Text) > mostText {
			reject.Text = strings.ToValidUTF8(reject.Text[:mostText], "") + "…"
		}
		line, err := json.Marshal(reject)
		if out.Data = append(out.Data, line...); err == nil && len(out.Data) >= chunkSize {
			out.EndSection()
			err = out.EndChunk()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Take returns the chunks of the rejects that have been kept since the last call.
func Take(out *store.Writer) ([]store.Chunk, error) {
	out.EndSection()
	return out.Take()
}

// Load returns the rejects in a chunk.
func Load(ctx context.Context, s store.Store, chunk store.Chunk) (rejects []source.Reject, err error) {
	err = store.Stream(ctx, s, []store.Chunk{chunk}, 0, 1, chunkSize, func(_ int, section []byte) error {
		for decoder := json.NewDecoder(bytes.NewReader(section)); decoder.More(); {
			rejects = append(rejects, source.Reject{})
			if err := decoder.Decode(&rejects[len(rejects)-1]); err != nil {
				return err
			}
		}
		return nil
	})
	return rejects, err
}

// TooMany is the error of a run that has more rejects than are allowed, given the place and reason of one.
func TooMany(one string, allowed int64) error {
	if allowed == 0 {
		return fault.Inputf("%s; fix it or allow it with --max-rejects", one)
	}
	return fault.Inputf("%s, and more than %d rows are rejected; fix them or raise --max-rejects", one, allowed)
}

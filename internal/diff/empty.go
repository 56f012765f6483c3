package diff

import (
	"context"
	"io"

	"github.com/tieout/tieout/internal/source"
)

// empty stands in for a source whose layout is Empty, as that has columns which the source does not know.
type empty struct{ source.Source }

func (empty) Cut(context.Context, *source.Layout, source.Cuts) ([]source.Position, error) {
	return nil, nil
}

func (empty) Read(_ context.Context, _ *source.Layout, read source.Read) (source.Reader, error) {
	return ended(read.Split.To), nil
}

// ended is a reader that is at the end of its split.
type ended source.Position

func (ended) Next() (*source.Batch, error)        { return nil, io.EOF }
func (e ended) Position() (source.Position, bool) { return source.Position(e), true }
func (ended) Close() error                        { return nil }

package list

import (
	"cmp"
	"context"
	"io"
	"math"

	"github.com/tieout/tieout/internal/source"
)

// seeker is a list whose items lie end to end.
type seeker struct{ *list }

func (l seeker) Near(ctx context.Context, layout *source.Layout, at source.Position) (source.Position, error) {
	d, err := l.detail(layout)
	if err != nil {
		return at, err
	}
	first := 0
	for i, it := range d.Items {
		if at.Part < first+len(it.Layout.Parts) {
			near, err := l.items[i].(source.Seeker).Near(ctx, it.Layout, it.within(at, first))
			near.Part += first
			return near, l.blame(i, err)
		}
		first += len(it.Layout.Parts)
	}
	return at, nil
}

// within returns the item's position that is nearest to one of the list, in which the item starts at the part first.
func (it *item) within(at source.Position, first int) source.Position {
	switch at.Part -= first; {
	case at.Part < 0:
		return source.Position{}
	case at.Part >= len(it.Layout.Parts):
		return it.Layout.End()
	}
	return at
}

// cutChain gives each item its share of the splits. One too small for any shares a split with the items after it.
func (l *list) cutChain(ctx context.Context, d *detail, cuts source.Cuts) (at []source.Position, err error) {
	before := make([]float64, len(d.Items)+1)
	for i, it := range d.Items {
		before[i+1] = before[i] + float64(it.Layout.Rows+1)
	}
	splitsBefore := func(i int) int { return int(math.Round(before[i] / before[len(d.Items)] * float64(cuts.Splits))) }
	own := make([][]source.Position, len(d.Items))
	err = l.each(func(i int) (err error) {
		if it, splits := &d.Items[i], splitsBefore(i+1)-splitsBefore(i); splits > 0 {
			own[i], err = l.items[i].Cut(ctx, it.Layout, source.Cuts{Splits: splits, Key: it.key(cuts.Key)})
			if splitsBefore(i+1) < cuts.Splits {
				own[i] = append(own[i], it.Layout.End())
			}
		}
		return err
	})
	first := 0
	for i, it := range d.Items {
		for _, cut := range own[i] {
			at = append(at, source.Position{Part: first + cut.Part, Offset: cut.Offset})
		}
		first += len(it.Layout.Parts)
	}
	return at, err
}

// chain reads its pieces in turn.
type chain struct {
	ctx    context.Context
	open   func(context.Context, piece) (*itemReader, error)
	pieces []piece
	// current reads pieces[0].
	current *itemReader
	// kept holds the readers that have ended, but may yet be asked to describe their rejects.
	kept   []*itemReader
	at, to source.Position
	inRow  bool
}

func (c *chain) Next() (*source.Batch, error) {
	for ; len(c.pieces) > 0; c.pieces = c.pieces[1:] {
		if c.current == nil {
			reader, err := c.open(c.ctx, c.pieces[0])
			if err != nil {
				return nil, err
			}
			c.current = reader
		}
		reader := c.current
		batch, err := reader.Next()
		at, resumable := reader.Position()
		c.at, c.inRow = source.Position{Part: reader.first + at.Part, Offset: at.Offset}, !resumable
		if err != io.EOF {
			return batch, err
		}
		if c.current = nil; reader.rejected {
			c.kept = append(c.kept, reader)
		} else if err := reader.Close(); err != nil {
			return nil, err
		}
	}
	if c.at.Compare(c.to) < 0 {
		c.at = c.to
	}
	return nil, io.EOF
}

func (c *chain) Position() (source.Position, bool) { return c.at, !c.inRow }

func (c *chain) Close() (err error) {
	if c.current != nil {
		err = c.current.Close()
	}
	for _, reader := range c.kept {
		err = cmp.Or(err, reader.Close())
	}
	return err
}

package parquet

import "github.com/parquet-go/parquet-go/format"

// Finding each Snappy element takes a load that waits for the one before, which leaves most of a core idle. So what
// the next rows will need is decompressed two columns at a time. Whatever this leaves undone is done when it is needed.

// owing is a page that is to be decompressed until it has only so many bytes left.
type owing struct {
	*leaf
	left int
}

func (o owing) owed() int { return o.body.left - o.left }

func (r *reader) decompressInPairs(rows int) error {
	var waiting owing
	for _, c := range r.columns {
		if !pairsPay || c.leaf == nil || c.leaf.body.codec != format.Snappy {
			continue
		}
		// A page's last bytes are left to advance, which checks them.
		b := &c.leaf.body
		needed := int(int64(b.remaining())*int64(rows)/int64(c.leaf.inPage)) + 512
		next := owing{c.leaf, max(b.remaining()-needed, snappySlack)}
		if next.owed() <= 0 {
			continue
		}
		b.makeRoom(next.owed())
		for waiting.leaf != nil && waiting.owed() > 0 && next.owed() > 0 {
			if err := r.decodePair([2]owing{waiting, next}); err != nil {
				return err
			}
		}
		if next.owed() > 0 {
			waiting = next
		}
	}
	return nil
}

func (r *reader) decodePair(pages [2]owing) error {
	var lanes [2]lane
	for i, o := range pages {
		// This gets past whatever stopped a quick loop: a long literal, a rare element or the end of the input.
		b := &o.body
		r.current = o.name
		for more := 1; more > 0 && o.owed() > 0; more = b.snappy.literal {
			if err := b.advance(min(more, o.owed())); err != nil {
				return err
			}
		}
		if o.owed() <= 0 {
			return nil
		}
		src, err := b.peek(snappySlack)
		if err != nil {
			return err
		}
		lanes[i] = lane{dst: b.data, src: src, until: len(b.data) + o.owed()}
	}
	decodePair(&lanes[0], &lanes[1])
	for i, o := range pages {
		b := &o.body
		b.consume(lanes[i].src[:lanes[i].at])
		b.data, b.left = lanes[i].dst, b.left-(len(lanes[i].dst)-len(b.data))
	}
	return nil
}

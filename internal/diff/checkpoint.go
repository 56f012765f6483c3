package diff

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/store"
)

// checkpoint accounts for a segment of a shard: every row that was read since the checkpoint before is cancelled,
// settled, or in one of the chunks.
type checkpoint struct {
	// Restart voids the checkpoints before this one, which only says where the shard starts.
	Restart bool `json:"restart,omitempty"`
	// Wary, on a restart, says that the shard must settle nothing.
	Wary      bool       `json:"wary,omitempty"`
	Sides     [2]segment `json:"sides"`
	Cancelled int64      `json:"cancelled,omitempty"`
	Residue   []chunk    `json:"residue,omitempty"`
	Marks     []chunk    `json:"marks,omitempty"`
	Settled   *resolved  `json:"settled,omitempty"`
	// Last ends the shard.
	Last bool `json:"last,omitempty"`
}

// segment is what a checkpoint says of one side.
type segment struct {
	Split    source.Split `json:"split"`
	Snapshot string       `json:"snapshot,omitempty"`
	Rows     int64        `json:"rows,omitempty"`
	Blank    int64        `json:"blank,omitempty"`
	Rejected int64        `json:"rejected,omitempty"`
	// FirstReject is the place and reason of the first rejected row, and Rejects holds them all.
	FirstReject string  `json:"first_reject,omitempty"`
	Rejects     []chunk `json:"rejects,omitempty"`
	// Faulty says that the shard gave up here at bad input, which may come only of a wrong guess at its start.
	Faulty bool `json:"faulty,omitempty"`
	// Standing counts the rows that only a mark stands for.
	Standing int64 `json:"standing,omitempty"`
	// Unmarked counts the first rows, whose keys have no marks, as they rose strictly from Lowest to Highest.
	Unmarked int64  `json:"unmarked,omitempty"`
	Lowest   []byte `json:"lowest,omitempty"`
	Highest  []byte `json:"highest,omitempty"`
}

// history is a shard's checkpoints.
type history struct {
	shard int
	// next is the number of the next checkpoint.
	next  int
	start [2]source.Position
	wary  bool
	// live holds the checkpoints since the last restart.
	live []checkpoint
}

func (h *history) nextName() string { return fmt.Sprintf("scratch/cancel/%d/%d.json", h.shard, h.next) }

func (h *history) note(c checkpoint) {
	h.next++
	if h.live = append(h.live, c); c.Restart {
		h.live, h.wary, h.start = nil, c.Wary, [2]source.Position{c.Sides[0].Split.To, c.Sides[1].Split.To}
	}
}

func (h *history) done() bool { return len(h.live) > 0 && h.live[len(h.live)-1].Last }

// cursor returns where a side has been read up to.
func (h *history) cursor(side int) source.Position {
	if len(h.live) == 0 {
		return h.start[side]
	}
	return h.live[len(h.live)-1].Sides[side].Split.To
}

func (h *history) rows() (n int64) {
	for _, c := range h.live {
		n += c.Sides[0].Rows + c.Sides[1].Rows
	}
	return n
}

func (w *work) history(shard int) (*history, error) {
	if shard >= len(w.plan.Shards) {
		return nil, fmt.Errorf("the run has no shard %d; check that every worker has the same store", shard)
	}
	splits := w.plan.Shards[shard]
	h := &history{shard: shard, start: [2]source.Position{splits[0].From, splits[1].From}}
	for {
		c, err := store.GetJSON[checkpoint](w.ctx, w.Store, h.nextName())
		if errors.Is(err, fs.ErrNotExist) {
			return h, nil
		} else if err != nil {
			return nil, err
		}
		h.note(c)
	}
}

func (w *work) histories() ([]*history, error) { return each(len(w.plan.Shards), w.history) }

// save adds a checkpoint. It returns fs.ErrExist if another attempt is ahead.
func (w *work) save(h *history, c checkpoint) error {
	if err := store.CreateJSON(w.ctx, w.Store, h.nextName(), c); err != nil {
		return err
	}
	h.note(c)
	return nil
}

// restart makes a shard start again, at the given positions.
func (w *work) restart(h *history, start [2]source.Position) error {
	c := checkpoint{Restart: true, Wary: h.wary}
	c.Sides[0].Split.To, c.Sides[1].Split.To = start[0], start[1]
	if err := w.save(h, c); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

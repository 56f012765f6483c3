// Package source says what the engine needs from a dataset. Each format or database is a package below it.
//
// A source lays its rows out along one line of parts: files, key ranges, tables. A Position is a point on that line,
// and serves both as the edge of a split and as a checkpoint's cursor.
package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/tieout/tieout/internal/table"
)

// Source is a dataset. It holds no connection between calls, and is safe for concurrent use.
type Source interface {
	// Describe lists the columns and pins the data.
	Describe(ctx context.Context) (*Layout, error)
	// Cut returns the positions that divide the data into about cuts.Splits splits of like size, in increasing
	// order, without the two ends. It may record in the layout what Read needs to know of them.
	Cut(ctx context.Context, layout *Layout, cuts Cuts) ([]Position, error)
	// Read streams the rows of a split.
	Read(ctx context.Context, layout *Layout, read Read) (Reader, error)
}

// Layout is what a source found when it was planned. It is stored with the plan.
type Layout struct {
	Columns []table.Column `json:"columns"`
	// PrimaryKey lists indexes of Columns.
	PrimaryKey []int `json:"primary_key,omitempty"`
	// Unique lists sets of columns that are never NULL and that the source keeps unique.
	Unique [][]int `json:"unique,omitempty"`
	// Rows is an estimate, for sizing shards and showing progress.
	Rows int64 `json:"rows"`
	// Grain is how many rows a split may have to read, and throw away, before it gets to its first.
	Grain int64 `json:"grain,omitempty"`
	// Version changes when a run can no longer go on: when a file or a table's definition has changed.
	Version string `json:"version"`
	// Parts holds the extent of each part, in the source's own unit of Position.Offset.
	Parts []int64 `json:"parts"`
	// Pinned says that reading a split again gives the same rows in the same order.
	Pinned bool `json:"pinned,omitempty"`
	// Fragile says that positions hold only under one snapshot, as block ranges do.
	Fragile bool `json:"fragile,omitempty"`
	// Empty says that the source has no rows and so knew no columns, as with the JSON []. These are the other side's.
	Empty bool `json:"empty,omitempty"`
	// Detail is the source's own.
	Detail json.RawMessage `json:"detail,omitempty"`
	// Inner is the layout beneath a side's rules, where they keep its positions.
	Inner *Layout `json:"inner,omitempty"`
}

// Bare returns the layout of the source itself, without its rules. That is the one to give as Cuts.Like.
func (l *Layout) Bare() *Layout {
	for l != nil && l.Inner != nil {
		l = l.Inner
	}
	return l
}

// End is the position after the last row. The position before the first is the zero Position.
func (l *Layout) End() Position { return Position{Part: len(l.Parts)} }

// Position is a point between two rows. The end of one part is always spelt as the start of the next.
type Position struct {
	Part   int   `json:"part"`
	Offset int64 `json:"offset,omitempty"`
}

// Compare orders positions.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Part, q.Part), cmp.Compare(p.Offset, q.Offset))
}

// Split is the rows from one position up to another.
type Split struct {
	From Position `json:"from"`
	To   Position `json:"to"`
}

// Cuts asks a source to divide itself.
type Cuts struct {
	Splits int
	// Key lists the key's columns, in the key's order. It is empty where the whole row is the key.
	Key []int
	// Like, if set, is the other side, already cut at LikeCuts under the same key. A source of the same sort
	// cuts at the same keys where it can.
	Like     *Layout
	LikeCuts []Position
}

// Read says what to read.
type Read struct {
	Split Split
	// Columns lists indexes of the layout's columns, without repeats, in the order that batches are to hold them.
	Columns []int
	// Snapshot is what Hold published, for a source that is a Snapshotter. If empty, the reader takes its own.
	Snapshot string
	// Memory is how many bytes the reader should keep to.
	Memory int64
}

// Reader streams one split. It is not safe for concurrent use.
type Reader interface {
	// Next returns the next batch, which may hold no rows and is valid until the next call. It returns io.EOF, bare,
	// only once the whole split is known to have been read.
	Next() (*Batch, error)
	// Position returns the position after the last batch, and whether a split can start there. After io.EOF it is the
	// split's true end, which lies past Split.To only where To was a wrong guess at the start of a row of text.
	Position() (Position, bool)
	// Close may be called at any point, and does not read the rest of the split.
	Close() error
}

// Batch is a run of rows, and an account of the lines among them that were not rows.
type Batch struct {
	table.Batch
	// Blank counts the lines whose cells were all empty.
	Blank int
	// Rejected counts the malformed rows.
	Rejected int
	// Rejects describes them. It may be slow, may be called after the next batch has been read, but not after Close,
	// and is nil if Rejected is 0.
	Rejects func() ([]Reject, error)
	// Place, if set, returns what can say where one of the rows is, as a Reject does. That may be called as Rejects may.
	Place func(row int) func() (string, error)
}

// Reject is a row that could not be read.
type Reject struct {
	// Place is where the row is, as in "orders.csv line 812".
	Place string `json:"place"`
	// Reason goes on from the place, as in "has 9 fields, but the header has 10". Neither quotes a value, as both
	// may reach Temporal's history.
	Reason string `json:"reason"`
	// Text is the row as it was written, or as near to that as the source can give.
	Text string `json:"text"`
}

func (r Reject) String() string { return r.Place + " " + r.Reason }

// Seeker is a source whose splits can start anywhere.
type Seeker interface {
	// Near returns a position close to the given one at which a split can start. For text it is a guess.
	Near(ctx context.Context, layout *Layout, at Position) (Position, error)
}

// Snapshotter is a source that changes while it is read.
type Snapshotter interface {
	// Hold takes a snapshot, publishes its name, and keeps it alive until ctx ends or it is lost, which is an error.
	// Read fails with a transient error that wraps ErrSnapshotLost when given the name of a lost snapshot.
	Hold(ctx context.Context, layout *Layout, publish func(snapshot string) error) error
}

// ErrSnapshotLost says that a snapshot's holder is gone.
var ErrSnapshotLost = errors.New("the snapshot was lost")

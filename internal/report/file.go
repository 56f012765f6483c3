// Package report shows a run's differences: in a file, or to a person at a terminal.
package report

import (
	"context"
	"io"

	"github.com/tieout/tieout/internal/diff"
)

// CheckName returns an error unless a file's extension names a format that Write knows.
func CheckName(name string) error { panic("pending") }

// Write writes all of a resolved run's differences to w, in the format that the name's extension says.
func Write(ctx context.Context, run *diff.Run, name string, w io.Writer) error { panic("pending") }

// Difference is one differing row, as text.
type Difference struct {
	// Change is changed, removed or added.
	Change string
	Cells  []Cell
}

// Cell is one compared column of a Difference. Left or Right is nil for NULL, and for the side that lacks the row.
type Cell struct {
	Column       string
	Key, Changed bool
	Left, Right  *string
}

// First returns a resolved run's first n differences, in key order.
func First(ctx context.Context, run *diff.Run, n int) ([]Difference, error) { panic("pending") }

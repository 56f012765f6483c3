// Package sqlite is being written.
package sqlite

import (
	"errors"

	"github.com/tieout/tieout/internal/source"
)

// Open returns the source.
func Open(source.Spec) (source.Source, error) { return nil, errors.ErrUnsupported }

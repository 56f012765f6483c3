// Package api is being written.
package api

import (
	"errors"

	"github.com/tieout/tieout/internal/source"
)

// Open returns the source.
func Open(source.Spec) (source.Source, error) { return nil, errors.ErrUnsupported }

// Package sources picks the source that serves a location.
package sources

import (
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/schema"
)

// Open returns the source for a location. It does no I/O.
func Open(location source.Location, options schema.Side) (source.Source, error) { panic("pending") }

// Package xml is being written.
package xml

import (
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset"
)

// New returns the format.
func New(source.Spec) fileset.Format { return nil }

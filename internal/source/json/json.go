// Package json is being written.
package json

import (
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset"
)

// New returns the format.
func New(source.Spec) fileset.Format { return nil }

// NewLines returns the format.
func NewLines(source.Spec) fileset.Format { return nil }

// Package sides opens the two sides of a job.
package sides

import (
	"github.com/tieout/tieout/internal/connections"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/sources"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/schema"
)

// Open returns a job's sides, given its run's folder and the bytes that planning may use. It does no I/O.
func Open(access *connections.Access, job schema.Job, run store.Store, memory int64) (both [2]source.Source, err error) {
	for i, name := range schema.Sides {
		spec, err := access.Side(job, i)
		if err != nil {
			return both, err
		}
		spec.Scratch, spec.Memory = run.Sub("scratch/"+name), memory/2
		if both[i], err = sources.Open(spec); err != nil {
			return both, fault.Inputf("%s: %w", name, err)
		}
	}
	return both, nil
}

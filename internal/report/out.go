package report

import (
	"context"
	"io"

	"github.com/tieout/tieout/internal/connections"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/schema"
)

// CheckOut returns the faults of a job's out that can be found before any work is done.
func CheckOut(access *connections.Access, job schema.Job) error {
	for _, name := range job.Out {
		if err := CheckName(name); err != nil {
			return fault.Inputf("out: %w", err)
		} else if _, err := access.Out(job, name); err != nil {
			return err
		}
	}
	return nil
}

// PublishOut writes a resolved run to each of its job's outputs. Each file appears whole or not at all.
func PublishOut(ctx context.Context, access *connections.Access, run *diff.Run, _ schema.Summary) error {
	for _, name := range run.Job.Out {
		out, err := access.Out(run.Job, name)
		if err == nil {
			err = files.Publish(ctx, out, func(w io.Writer) error { return Write(ctx, run, name, w) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

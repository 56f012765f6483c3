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
	if job.Out == "" {
		return nil
	}
	if err := CheckName(job.Out); err != nil {
		return fault.Inputf("out: %w", err)
	}
	_, err := access.Out(job)
	return err
}

// PublishOut writes a resolved run's differences to its job's out, if it has one. The file appears whole or not at all.
func PublishOut(ctx context.Context, access *connections.Access, run *diff.Run) error {
	if run.Job.Out == "" {
		return nil
	}
	out, err := access.Out(run.Job)
	if err != nil {
		return err
	}
	return files.Publish(ctx, out, func(w io.Writer) error { return Write(ctx, run, run.Job.Out, w) })
}

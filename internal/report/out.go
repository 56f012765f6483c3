package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/tieout/tieout/internal/causes"
	"github.com/tieout/tieout/internal/connections"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/schema"
)

// CheckOut returns the faults of a job's out and rejects that can be found before any work is done.
func CheckOut(access *connections.Access, job schema.Job) error {
	for _, name := range job.Out {
		if err := CheckName(name); err != nil {
			return fault.Inputf("out: %w", err)
		} else if _, err := access.Out(job, name); err != nil {
			return err
		}
	}
	if job.Rejects == "" {
		return nil
	} else if err := CheckRejectsName(job.Rejects); err != nil {
		return fault.Inputf("rejects: %w", err)
	}
	rejects, err := access.Out(job, job.Rejects)
	for _, name := range job.Out {
		if out, _ := access.Out(job, name); err == nil && out.URL == rejects.URL {
			return fault.Inputf("rejects: %s is also an out; give the rejected rows a file of their own", name)
		}
	}
	return err
}

// PublishOut finds a resolved run's causes, and writes each of its job's outputs. Each file appears whole or not at all.
func PublishOut(ctx context.Context, access *connections.Access, run *diff.Run, summary schema.Summary) error {
	findings := sync.OnceValues(func() (schema.Findings, error) { return causes.Of(ctx, run, summary) })
	go func() { _, _ = findings() }() // The outputs that do not show them need not wait for them.
	err := publish(ctx, access, &result{ctx: ctx, run: run, summary: summary, findings: findings})
	_, findingsErr := findings()
	return cmp.Or(err, findingsErr)
}

func publish(ctx context.Context, access *connections.Access, r *result) error {
	job := r.run.Job
	if err := r.open(); err != nil {
		return err
	}
	put := func(name string, write func(io.Writer) error) error {
		out, err := access.Out(job, name)
		if err != nil {
			return err
		}
		return files.Publish(ctx, out, write)
	}
	// A file whose columns are one table's is written for each table.
	putEach := func(name string, wanted func(schema.Summary) bool, write func(part, io.Writer) error) (err error) {
		taken := map[string]bool{}
		for _, p := range r.parts {
			if p.name == "" {
				err = put(name, func(w io.Writer) error { return write(p, w) })
			} else if err == nil && p.run != nil && wanted(p.summary) {
				err = put(tableFile(name, p.name, taken), func(w io.Writer) error { return write(p, w) })
			}
		}
		return err
	}
	for _, name := range job.Out {
		err := CheckName(name)
		if f := formatOf(name); f.whole != nil {
			err = put(name, func(w io.Writer) error { return f.whole(r, w) })
		} else if f.flat != nil {
			err = putEach(name, func(s schema.Summary) bool { return s.Differences() > 0 }, func(p part, w io.Writer) error {
				results, err := p.run.Results(ctx)
				if err != nil {
					return err
				}
				return f.flat(results, p.run.Memory, w)
			})
		}
		if err != nil {
			return err
		}
	}
	if job.Rejects == "" {
		return nil
	}
	return putEach(job.Rejects, func(s schema.Summary) bool { return s.Left.Rejected+s.Right.Rejected > 0 },
		func(p part, w io.Writer) error { return WriteRejects(ctx, p.run, job.Rejects, w) })
}

var unsafeInName = regexp.MustCompile(`[^\pL\pN_.-]|\.\.+`)

// tableFile puts a table's name before a file's extension. No two tables get one file, even where case does not count.
func tableFile(name, table string, taken map[string]bool) string {
	safe := unsafeInName.ReplaceAllString(table, "_")
	safe = strings.ToValidUTF8(safe[:min(len(safe), 120)], "")
	return strings.TrimSuffix(name, path.Ext(name)) + "." + unique(taken, safe, "%s-%d") + path.Ext(name)
}

// unique returns a name, with a number if it has been taken in any letter case.
func unique(taken map[string]bool, name, numbered string) string {
	free := name
	for n := 2; taken[strings.ToLower(free)]; n++ {
		free = fmt.Sprintf(numbered, name, n)
	}
	taken[strings.ToLower(free)] = true
	return free
}

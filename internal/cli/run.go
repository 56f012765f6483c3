package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"go.temporal.io/sdk/client"

	"github.com/tieout/tieout/activities"
	"github.com/tieout/tieout/internal/causes"
	"github.com/tieout/tieout/internal/connections"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/embedded"
	"github.com/tieout/tieout/internal/memory"
	"github.com/tieout/tieout/internal/report"
	"github.com/tieout/tieout/internal/runs"
	"github.com/tieout/tieout/schema"
	"github.com/tieout/tieout/starter"
	"github.com/tieout/tieout/worker"
)

// request is what a command asks to have run.
type request struct {
	id  string
	job schema.Job
	// dir is where the job's relative paths start, if not in the working directory.
	dir                 string
	file                jobFile
	json, detached, dry bool
	// local keeps the run in this process, even if there is a cluster.
	local bool
}

func (r *request) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&r.json, "json", false, "print the summary as JSON, and nothing else on stdout")
	flags.BoolVar(&r.detached, "detach", false, "start the run on the cluster, print its ID and leave")
}

// frozen returns the job as it would be if it began now.
func (r *request) frozen() schema.Job {
	job := r.job
	job.Freeze(job.Today(time.Now(), ""))
	return job
}

// attempt is a request with what it needs at hand.
type attempt struct {
	request
	*app
	store  *runs.Runs
	access *connections.Access
	memory int64
	// typedPassword says that a password was taken out of the job.
	typedPassword bool
	// elsewhere says that the run is on a cluster whose workers have another store.
	elsewhere bool
}

func (a *app) prepare(ctx context.Context, request request) (t *attempt, err error) {
	t = &attempt{request: request, app: a}
	if t.memory, err = schema.ParseMemory(t.job.Memory); err != nil {
		return nil, err
	}
	memory.Limit(t.memory)
	if t.access, err = connections.Load(a.connections); err != nil {
		return nil, err
	}
	if t.access.Dir = t.dir; t.dir == "" {
		if t.access.Dir, err = os.Getwd(); err != nil {
			return nil, err
		}
	}
	t.store, err = a.openRuns(ctx)
	return t, err
}

// run runs a job to its end, reports on it, and sets the exit status.
func (a *app) run(ctx context.Context, request request) (err error) {
	defer func() { err = request.file.locate(err) }()
	began := time.Now()
	t, err := a.prepare(ctx, request)
	if err != nil {
		return err
	}
	if t.dry {
		return t.locally(ctx, func() error {
			t.job = t.frozen()
			return t.dryRun(ctx)
		})
	} else if t.detached {
		return t.detach(ctx)
	}
	execute := t.inProcess
	if hasCluster() && !t.local {
		execute = t.onCluster
	}
	summary, err := execute(ctx)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("stopped; %s", t.howToResume(ctx))
	}
	if err != nil {
		return err
	}
	if err := t.present(ctx, summary, time.Since(began)); err != nil {
		return err
	}
	switch {
	case summary.Passed:
		a.status = exitEqual
	case summary.Status == schema.Incomplete:
		a.status = exitIncomplete
	default:
		a.status = exitDifferent
	}
	return nil
}

// locally readies the job for this process, which has the rights of its user, and then calls use.
func (t *attempt) locally(ctx context.Context, use func() error) (err error) {
	t.typedPassword = t.access.TakeSecrets(&t.job)
	if err := cmp.Or(schema.CheckRunID(t.id), t.job.Validate()); err != nil {
		return err
	}
	// Planning checks this too, but only after a pipe has been used up. It is left to that if a webhook is to be told.
	if err := report.CheckOut(t.access, t.frozen()); err != nil && len(t.job.Notify) == 0 {
		return err
	}
	defer func() { err = errors.Join(err, t.access.Close()) }()
	if err := t.access.Spool(ctx, t.job); err != nil {
		return err
	}
	return use()
}

// inProcess runs the job on a server and a worker of its own.
func (t *attempt) inProcess(ctx context.Context) (summary schema.Summary, err error) {
	err = t.locally(ctx, func() (err error) {
		summary, err = t.onEmbedded(ctx)
		return err
	})
	return summary, err
}

func (t *attempt) onEmbedded(ctx context.Context) (summary schema.Summary, err error) {
	// Nobody waits for this: what one run leaves undone, the next does.
	go func() { _ = t.store.Expire(ctx, t.id) }()

	temporal, err := embedded.Start(ctx)
	if err != nil {
		return summary, err
	}
	c, err := temporal.Client(ctx, client.Options{})
	if err != nil {
		return summary, err
	}
	options := worker.Options{Version: version(), Alone: true, NoHolds: !t.access.HasDatabase(t.job)}
	if _, err := worker.Start(c, activities.New(t.store, t.access, t.memory), options); err != nil {
		return summary, err
	}
	run, err := starter.Diff(ctx, c, t.id, t.job)
	if err != nil {
		return summary, err
	}
	if summary, err = follow(ctx, run); err != nil {
		return summary, err
	}
	return t.unabridged(ctx, summary)
}

// unabridged returns the stored summary, where a workflow's result had no room for all of it.
func (t *attempt) unabridged(ctx context.Context, summary schema.Summary) (schema.Summary, error) {
	if !summary.Abridged || t.elsewhere {
		return summary, nil
	}
	stored, err := t.store.Get(ctx, t.id)
	if err != nil || stored.Summary == nil {
		return summary, err
	}
	stored.Summary.Undelivered = summary.Undelivered
	return *stored.Summary, nil
}

// follow waits for a run, with a progress bar on a terminal.
func follow(ctx context.Context, run *starter.Run) (schema.Summary, error) {
	defer report.ShowProgress(ctx, os.Stderr, run.Progress)()
	return run.Wait(ctx)
}

// results returns the engine's view of the run, for reading its differences.
func (t *attempt) results() *diff.Run {
	return &diff.Run{Store: t.store.Folder(t.id), Job: t.job, Memory: memory.Share(t.memory, 1)}
}

func printJSON[T any](value T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// howToResume gives the command that resumes the run from any directory, or says why there is none.
func (t *attempt) howToResume(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	record, err := t.store.Record(ctx, t.id)
	switch {
	case errors.Is(err, runs.ErrUnknown) && hasCluster():
		return "resume with: tieout resume " + t.id
	case errors.Is(err, runs.ErrUnknown):
		return "the run had not begun, so repeat the command"
	case record.Piped:
		return "a run that reads a pipe cannot be resumed, so start another"
	}
	here, _ := os.Getwd()
	command := "tieout resume " + t.id
	for _, flag := range []struct{ name, value, unless string }{
		{"state", connections.Absolute(here, t.state), ""},
		{"connections", connections.Absolute(here, t.connections), ""},
		{"memory", t.job.Memory, record.Job.Memory},
	} {
		if flag.value != flag.unless {
			command += " --" + flag.name + " " + causes.ShellWord(flag.value)
		}
	}
	if outs := absolute(t.access.Dir, t.job.Out); !slices.Equal(outs, absolute(record.Dir, record.Job.Out)) {
		for _, out := range outs {
			command += " --out " + causes.ShellWord(out)
		}
	}
	if t.typedPassword {
		return "no secret is stored, so repeat the command with --run-id " + t.id + ", or set PGPASSWORD and resume with: " + command
	}
	return "resume with: " + command
}

func absolute(dir string, locations []string) (all []string) {
	for _, location := range locations {
		all = append(all, connections.Absolute(dir, location))
	}
	return all
}

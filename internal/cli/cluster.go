package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/tieout/tieout/internal/connections"
	"github.com/tieout/tieout/internal/report"
	"github.com/tieout/tieout/internal/runs"
	"github.com/tieout/tieout/internal/server"
	"github.com/tieout/tieout/schema"
	"github.com/tieout/tieout/starter"
)

const tokenVariable = "TIEOUT_ADMIN_TOKEN"

// hasCluster reports whether the user has named a cluster. A default profile that is merely on the disk does not count.
func hasCluster() bool {
	return os.Getenv("TEMPORAL_ADDRESS")+os.Getenv("TEMPORAL_PROFILE")+os.Getenv("TEMPORAL_CONFIG_FILE") != ""
}

// dial connects as Temporal's own settings say, with the logger and the metrics of own.
func dial(ctx context.Context, own client.Options) (client.Client, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("cannot read Temporal's settings: %w; check the TEMPORAL_* variables", err)
	} else if options.HostPort == "" && !hasCluster() {
		return nil, errors.New("this needs a Temporal cluster, or `tieout serve`; set TEMPORAL_ADDRESS, such as localhost:7233")
	}
	options.Logger, options.MetricsHandler = own.Logger, own.MetricsHandler
	c, err := client.DialContext(ctx, options)
	// The token goes only to a server that asks for it by name.
	if challenged(err) && os.Getenv(tokenVariable) != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(os.Getenv(tokenVariable))
		options.ConnectionOptions.TLSDisabled = options.ConnectionOptions.TLS == nil
		c, err = client.DialContext(ctx, options)
	}
	if challenged(err) {
		return nil, fmt.Errorf("the server at %s needs its token; set %s to that", options.HostPort, tokenVariable)
	} else if err != nil {
		return nil, fmt.Errorf("cannot reach Temporal at %s: %w; check TEMPORAL_ADDRESS", options.HostPort, err)
	}
	return c, nil
}

func challenged(err error) bool { return err != nil && strings.Contains(err.Error(), server.Challenge) }

// withCluster calls use with a client that logs nothing.
func withCluster(ctx context.Context, use func(client.Client) error) error {
	c, err := dial(ctx, client.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer c.Close()
	return use(c)
}

// forWorkers returns a job with its paths started from dir, as workers have no directory of their own.
func forWorkers(dir string, job schema.Job) (schema.Job, error) {
	for path, leaf := range job.Leaves() {
		if connections.IsPipe(dir, leaf.Location) {
			return job, fmt.Errorf("%s: a cluster's workers cannot read this process's pipe; unset TEMPORAL_ADDRESS, or save it to a file", path)
		}
		leaf.Location = connections.Absolute(dir, leaf.Location)
	}
	job.Out, job.Rejects = absolute(dir, job.Out), connections.Absolute(dir, job.Rejects)
	return job, job.Validate()
}

func warnIfUnserved(ctx context.Context, c client.Client) {
	if slots, err := starter.Slots(ctx, c); err == nil && slots == 0 {
		say("no worker is polling the task queue %s; runs wait until you start `tieout worker`", schema.TaskQueue)
	}
}

// detach starts a run on the cluster, and prints its ID.
func (t *attempt) detach(ctx context.Context) error {
	job, err := forWorkers(t.access.Dir, t.job)
	if err != nil {
		return err
	}
	return withCluster(ctx, func(c client.Client) error {
		if _, err := starter.Diff(ctx, c, t.id, job); err != nil {
			return err
		}
		warnIfUnserved(ctx, c)
		if t.json {
			return printJSON(runState{Run: t.id, Status: starter.Running})
		}
		say("started; follow it with `tieout show %s --watch`", t.id)
		_, err := fmt.Println(t.id)
		return err
	})
}

// onCluster has the cluster's workers run the job. Outputs on this disk are written here, from the store.
func (t *attempt) onCluster(ctx context.Context) (summary schema.Summary, err error) {
	job, err := forWorkers(t.access.Dir, t.job)
	if err != nil {
		return summary, err
	}
	here := t.frozen()
	here.Out = slices.DeleteFunc(slices.Clone(here.Out), func(out string) bool { return !connections.IsPath(out) })
	if job.Out = slices.DeleteFunc(job.Out, connections.IsPath); connections.IsPath(job.Rejects) {
		job.Rejects = ""
	} else {
		here.Rejects = ""
	}
	if err := report.CheckOut(t.access, here); err != nil {
		return summary, err
	}
	if err := withCluster(ctx, func(c client.Client) (err error) {
		summary, err = t.await(ctx, c, job)
		return err
	}); err != nil {
		return summary, err
	}

	if t.elsewhere, err = t.lacks(ctx, summary); err == nil {
		summary, err = t.unabridged(ctx, summary)
	}
	if err != nil || len(here.Out) == 0 && here.Rejects == "" || summary.Shards.Failed > 0 {
		return summary, err
	} else if t.elsewhere {
		return summary, t.errElsewhere()
	}
	results := t.results()
	results.Job, results.Job.Params = here, summary.Params
	if err := report.PublishOut(ctx, t.access, results, summary); err != nil {
		return summary, fmt.Errorf("%w. The run is finished: get its differences with `tieout show %s --out FILE`", err, t.id)
	}
	return summary, nil
}

// await starts a run and waits for it. If ctx ends first, it stops the run.
func (t *attempt) await(ctx context.Context, c client.Client, job schema.Job) (schema.Summary, error) {
	run, err := starter.Diff(ctx, c, t.id, job)
	if err != nil {
		return schema.Summary{}, err
	}
	warnIfUnserved(ctx, c)
	summary, err := follow(ctx, run)
	if err != nil && ctx.Err() != nil {
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		if err := run.Stop(brief); err != nil {
			say("the cluster may go on with run %s: %s", t.id, err)
		}
	}
	return summary, err
}

// lacks reports whether the run that has this summary is in a store other than this process's.
func (t *attempt) lacks(ctx context.Context, summary schema.Summary) (bool, error) {
	stored, err := t.store.Get(ctx, t.id)
	if errors.Is(err, runs.ErrUnknown) {
		return true, nil
	}
	if summary.Undelivered = nil; summary.Abridged && stored.Summary != nil {
		return stored.Summary.Equal != summary.Equal || stored.Summary.Status != summary.Status, err
	}
	return !reflect.DeepEqual(stored.Summary, &summary), err
}

func (t *attempt) errElsewhere() error {
	return fmt.Errorf("the differences of run %s are not in %s: this command and the workers do not share a store; "+
		"give it their --state, as in `tieout show %s --state … --out FILE`", t.id, t.store.Where, t.id)
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/tieout/tieout/activities"
	"github.com/tieout/tieout/internal/connections"
	"github.com/tieout/tieout/internal/memory"
	"github.com/tieout/tieout/internal/report"
	"github.com/tieout/tieout/internal/runs"
	"github.com/tieout/tieout/schema"
	"github.com/tieout/tieout/starter"
	"github.com/tieout/tieout/worker"
)

// hasCluster reports whether the user has named a cluster. A profile that is merely on the disk does not count.
func hasCluster() bool {
	return os.Getenv("TEMPORAL_ADDRESS") != "" || os.Getenv("TEMPORAL_PROFILE") != ""
}

func dial(ctx context.Context, logger *slog.Logger) (client.Client, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("cannot read Temporal's settings: %w; check the TEMPORAL_* variables", err)
	}
	options.Logger = logger
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Temporal at %s: %w; check TEMPORAL_ADDRESS", options.HostPort, err)
	}
	return c, nil
}

// onCluster has the cluster's workers run the job. A local out is written here, from the store that all share.
func (t *attempt) onCluster(ctx context.Context) (summary schema.Summary, err error) {
	job, localOut := t.job, slices.ContainsFunc(t.job.Out, connections.IsPath)
	for i, side := range job.Sides() {
		if connections.IsPipe(t.access.Dir, side.Location) {
			return summary, fmt.Errorf("%s: a cluster's workers cannot read this process's pipe; unset TEMPORAL_ADDRESS, or save it to a file", schema.Sides[i])
		}
		side.Location = connections.Absolute(t.access.Dir, side.Location)
	}
	if err := job.Validate(); err != nil {
		return summary, err
	}
	if localOut {
		if err := report.CheckOut(t.access, job); err != nil {
			return summary, err
		}
		job.Out = nil
	}

	c, err := dial(ctx, slog.New(slog.DiscardHandler))
	if err != nil {
		return summary, err
	}
	defer c.Close()
	run, err := starter.Diff(ctx, c, t.id, job)
	if err != nil {
		return summary, err
	}
	if served, err := starter.HasWorker(ctx, c); err == nil && !served {
		say("no worker is polling the task queue %s; the run waits until you start `tieout worker`", schema.TaskQueue)
	}
	if summary, err = follow(ctx, run); err != nil {
		if ctx.Err() != nil {
			brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
			defer cancel()
			if err := run.Stop(brief); err != nil {
				say("the cluster may go on with run %s: %s", t.id, err)
			}
		}
		return summary, err
	}

	if err := t.checkShared(ctx, summary); err != nil || !localOut || summary.Shards.Failed > 0 {
		return summary, err
	}
	if err := report.PublishOut(ctx, t.access, t.results(), summary); err != nil {
		return summary, fmt.Errorf("%w. The run is finished: get its differences with `tieout show %s --out FILE`", err, t.id)
	}
	return summary, nil
}

// checkShared returns an error unless this process's store holds the run that the workers have just ended.
func (t *attempt) checkShared(ctx context.Context, summary schema.Summary) error {
	stored, err := t.store.Get(ctx, t.id)
	if err != nil && !errors.Is(err, runs.ErrUnknown) {
		return err
	}
	if !reflect.DeepEqual(stored.Summary, &summary) {
		return fmt.Errorf("run %s has ended, but not in %s: this command and the workers do not share a store; "+
			"give it their --state, as in `tieout show %s --state …`", t.id, t.store.Where, t.id)
	}
	return nil
}

func (a *app) worker() *cobra.Command {
	var size string
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Serve the Temporal cluster at TEMPORAL_ADDRESS",
		Long: `Serve the Temporal cluster at TEMPORAL_ADDRESS, until stopped.

A worker reads only inside its --connections, and writes only to those that are writable.
Every worker, and every command that starts a run, needs the same --state.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), size) },
	}
	cmd.Flags().StringVar(&size, "memory", "", "keep the process within this `size` (default 1GiB)")
	return cmd
}

func (a *app) serve(ctx context.Context, size string) error {
	bytes, err := schema.ParseMemory(size)
	if err != nil {
		return err
	}
	memory.Limit(bytes)
	if !hasCluster() {
		return errors.New("a worker needs a cluster; set TEMPORAL_ADDRESS, such as localhost:7233")
	}
	access, err := connections.Load(a.connections)
	if err == nil {
		err = access.Check()
	}
	if err != nil {
		return err
	}
	store, err := a.openRuns(ctx)
	if err != nil {
		return err
	}
	logger := slog.New(slog.NewTextHandler(os.Stderr, nil))
	c, err := dial(ctx, logger)
	if err != nil {
		return err
	}
	defer c.Close()

	steps, failed := activities.New(store, access, bytes), make(chan error, 2)
	stop, err := worker.Start(ctx, c, steps, worker.Options{Version: version(), OnFatalError: func(err error) { failed <- err }})
	if err != nil {
		return fmt.Errorf("cannot start the worker: %w; check TEMPORAL_NAMESPACE", err)
	}
	defer stop()
	logger.Info("Serving.", "store", store.Where, "slots", activities.Slots(steps),
		"connections", cmp.Or(strings.Join(access.Names(), ","), "none, so every job will be refused"))
	for expire := time.Tick(time.Minute); ; {
		select {
		case <-ctx.Done():
			return nil
		case err := <-failed:
			return fmt.Errorf("the worker cannot go on: %w", err)
		case <-expire:
			if err := store.Expire(ctx, ""); err != nil {
				logger.Warn("Old runs could not be removed.", "error", err)
			}
		}
	}
}

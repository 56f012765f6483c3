package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"github.com/tieout/tieout/internal/report"
	"github.com/tieout/tieout/internal/runs"
	"github.com/tieout/tieout/schema"
	"github.com/tieout/tieout/starter"
)

// onRun makes a command that takes one run.
func (a *app) onRun(use, short string, do func(cmd *cobra.Command, id string) error) *cobra.Command {
	return &cobra.Command{
		Use:               use + " RUN",
		Short:             short,
		ValidArgsFunction: a.completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("%s takes the ID of one run; see `tieout runs`", use)
			}
			return do(cmd, args[0])
		},
	}
}

// find returns a run from the store, or else what the cluster remembers of it.
func (a *app) find(ctx context.Context, id string) (run runs.Run, elsewhere bool, err error) {
	store, err := a.openRuns(ctx)
	if err != nil {
		return run, false, err
	}
	run, unknown := store.Get(ctx, id)
	if !errors.Is(unknown, runs.ErrUnknown) || !hasCluster() {
		return run, false, unknown
	}
	err = withCluster(ctx, func(c client.Client) error {
		found, info, err := starter.Find(ctx, c, id)
		if err != nil {
			return err
		}
		run.ID = id
		if run.Job, err = found.Job(ctx); err == nil && info.State != starter.Running {
			run.Stop, err = stopOf(ctx, found)
			run.Finished = run.Summary != nil && !run.Summary.Unfinished()
		}
		return err
	})
	return run, true, err
}

// stopOf returns how an attempt that has ended did so.
func stopOf(ctx context.Context, run *starter.Run) (runs.Stop, error) {
	switch summary, err := run.Wait(ctx); {
	case err == nil:
		return runs.Stop{Summary: &summary}, nil
	case errors.Is(err, starter.ErrCancelled):
		return runs.Stop{}, nil
	default:
		return runs.Stop{Error: err.Error()}, ctx.Err()
	}
}

// again asks for a stored run's job under a command's flags. A new output starts from the working directory.
func (r *request) again(cmd *cobra.Command, run runs.Run) error {
	r.id, r.job, r.dir = run.ID, run.Job, run.Dir
	here, err := os.Getwd()
	if err := cmp.Or(err, applyFlags(cmd.Flags(), &r.job)); err != nil {
		return err
	}
	if cmd.Flags().Changed("out") && here != run.Dir {
		r.job.Out = absolute(here, r.job.Out)
	}
	if cmd.Flags().Changed("rejects") && here != run.Dir {
		r.job.Rejects = absolute(here, []string{r.job.Rejects})[0]
	}
	return nil
}

func (a *app) resume() *cobra.Command {
	var request request
	cmd := a.onRun("resume", "Go on with an unfinished run from its checkpoints", func(cmd *cobra.Command, id string) error {
		run, _, err := a.find(cmd.Context(), id)
		if err := cmp.Or(err, run.CheckResumable(), request.again(cmd, run)); err != nil {
			return err
		}
		return a.run(cmd.Context(), request)
	})
	addRunFlags(cmd.Flags())
	request.addFlags(cmd.Flags())
	return cmd
}

func (a *app) show() *cobra.Command {
	var request request
	var watch bool
	cmd := a.onRun("show", "Show a run's progress or result, or write its differences to a file", func(cmd *cobra.Command, id string) error {
		ctx := cmd.Context()
		if hasCluster() {
			if running, err := showRunning(ctx, id, watch, request.json); err != nil || running {
				return err
			}
		}
		run, elsewhere, err := a.find(ctx, id)
		if err != nil {
			return err
		}
		run.Job.Out, run.Job.Rejects = nil, ""
		if err := request.again(cmd, run); err != nil {
			return err
		}
		writes := len(request.job.Out) > 0 || request.job.Rejects != ""
		switch {
		case run.Error != "":
			return fmt.Errorf("run %s failed: %s", run.ID, run.Error)
		case run.Summary == nil, run.Summary.Shards.Failed > 0 && writes:
			return fmt.Errorf("run %s is unfinished; unless it is still running, go on with `tieout resume %s`", run.ID, run.ID)
		}
		t, err := a.prepare(ctx, request)
		if err != nil {
			return err
		}
		if t.elsewhere = elsewhere; elsewhere && writes {
			return t.errElsewhere()
		} else if err := report.CheckOut(t.access, t.job); err != nil {
			return err
		} else if err := report.PublishOut(ctx, t.access, t.results(), *run.Summary); err != nil {
			return err
		}
		summary := *run.Summary
		if summary.History, err = t.store.History(ctx, run, t.results().Memory); err != nil {
			return err
		} else if err := t.present(ctx, summary, 0); err != nil || t.json || summary.History == nil {
			return err
		}
		return printHistory(summary.History)
	})
	addOutputFlags(cmd.Flags())
	cmd.Flags().BoolVar(&request.json, "json", false, "print the summary as JSON, and nothing else on stdout")
	cmd.Flags().BoolVar(&watch, "watch", false, "follow a run on the cluster until it ends")
	return cmd
}

func printHistory(history *schema.History) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nDiffering keys, since run %s\n", history.Since)
	for i, keys := range []schema.Keys{history.New, history.Fixed, history.Open} {
		first := report.OneLine(strings.Join(keys.First, " · "))
		if keys.Count > int64(len(keys.First)) {
			first += " …"
		}
		fmt.Fprintf(table, "  %s\t%d\t%.120s\n", []string{"new", "fixed", "still open"}[i], keys.Count, first)
	}
	return table.Flush()
}

// runState is what --json prints of a run that has not ended.
type runState struct {
	Run      string           `json:"run"`
	Status   starter.State    `json:"status"`
	Progress *schema.Progress `json:"progress,omitempty"`
}

// showRunning shows how far a run on the cluster has come, or with watch follows it. It reports whether it is running still.
func showRunning(ctx context.Context, id string, watch, asJSON bool) (running bool, err error) {
	err = withCluster(ctx, func(c client.Client) error {
		run, info, err := starter.Find(ctx, c, id)
		if errors.Is(err, starter.ErrUnknown) || err == nil && info.State != starter.Running {
			return nil
		} else if err != nil {
			return err
		}
		if warnIfUnserved(ctx, c); watch {
			defer report.WatchProgress(ctx, os.Stderr, run.Progress)()
			_, err := run.Wait(ctx)
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, patience/4)
		defer cancel()
		state, line := runState{Run: id, Status: info.State}, "no worker has said how far it is"
		if progress, err := run.Progress(ctx); err == nil {
			state.Progress, line = &progress, progress.String()
		}
		if running = true; asJSON {
			return printJSON(state)
		}
		_, err = fmt.Printf("Run %s is running. %s.\n", id, line)
		return err
	})
	return running, err
}

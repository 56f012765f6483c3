package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/report"
	"github.com/tieout/tieout/internal/runs"
	"github.com/tieout/tieout/schema"
)

// listedRun is an item of `tieout runs --json`.
type listedRun struct {
	Run      string          `json:"run"`
	Status   string          `json:"status"`
	Finished bool            `json:"finished"`
	Started  time.Time       `json:"started"`
	Job      schema.Job      `json:"job"`
	Error    string          `json:"error,omitempty"`
	Summary  *schema.Summary `json:"summary,omitempty"`
}

func (a *app) runs() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List the stored runs, newest first",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, err := a.list(cmd.Context())
			if err != nil {
				return err
			}
			if asJSON {
				listed := make([]listedRun, len(all))
				for i, run := range all {
					listed[i] = listedRun{run.ID, run.Status(), run.Finished, run.Started, run.Job, run.Error, run.Summary}
				}
				return printJSON(listed)
			}
			if len(all) == 0 {
				say("there are no runs yet; try `tieout demo`")
				return nil
			}
			table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "RUN\tSTARTED\tSTATUS\tJOB")
			for _, run := range all {
				job := cmp.Or(run.Job.Name, run.Job.Left.Label()+"  "+run.Job.Right.Label())
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", run.ID, run.Started.Local().Format(time.DateTime), run.Status(), report.OneLine(job))
			}
			return table.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	return cmd
}

func (a *app) list(ctx context.Context) ([]runs.Run, error) {
	store, err := a.openRuns(ctx)
	if err != nil {
		return nil, err
	}
	return store.List(ctx)
}

func (a *app) completeRun(cmd *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	cmd.Root().PersistentPreRun(cmd, args)
	all, _ := a.list(cmd.Context()) // A shell has nowhere to show an error.
	for _, run := range all {
		ids = append(ids, run.ID+"\t"+run.Status())
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

// onRun makes a command that takes one stored run.
func (a *app) onRun(use, short string, do func(*cobra.Command, runs.Run) error) *cobra.Command {
	return &cobra.Command{
		Use:               use + " RUN",
		Short:             short,
		ValidArgsFunction: a.completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("%s takes the ID of one run; see `tieout runs`", use)
			}
			store, err := a.openRuns(cmd.Context())
			if err != nil {
				return err
			}
			run, err := store.Get(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return do(cmd, run)
		},
	}
}

// again asks for a stored run's job under a command's flags. A new --out starts from the working directory.
func (r *request) again(cmd *cobra.Command, run runs.Run) error {
	r.id, r.job, r.dir = run.ID, run.Job, run.Dir
	here, err := os.Getwd()
	if err := cmp.Or(err, applyFlags(cmd.Flags(), &r.job)); err != nil {
		return err
	}
	if cmd.Flags().Changed("out") && here != run.Dir {
		r.job.Out = absolute(here, r.job.Out)
	}
	return nil
}

func (a *app) resume() *cobra.Command {
	var request request
	cmd := a.onRun("resume", "Go on with an unfinished run from its checkpoints", func(cmd *cobra.Command, run runs.Run) error {
		if err := cmp.Or(run.CheckResumable(), request.again(cmd, run)); err != nil {
			return err
		}
		return a.run(cmd.Context(), request)
	})
	addRunFlags(cmd.Flags(), &request)
	return cmd
}

func (a *app) show() *cobra.Command {
	var request request
	cmd := a.onRun("show", "Show a run's result again, or write its differences to a file", func(cmd *cobra.Command, run runs.Run) error {
		ctx := cmd.Context()
		run.Job.Out, run.Job.Rejects = nil, ""
		if err := request.again(cmd, run); err != nil {
			return err
		}
		switch {
		case run.Error != "":
			return fmt.Errorf("run %s failed: %s", run.ID, run.Error)
		case run.Summary == nil, !run.Finished && len(request.job.Out) > 0:
			return fmt.Errorf("run %s is unfinished; unless it is still running, go on with `tieout resume %s`", run.ID, run.ID)
		}
		t, err := a.prepare(ctx, request)
		if err != nil {
			return err
		}
		if err := report.CheckOut(t.access, t.job); err != nil {
			return err
		}
		if err := report.PublishOut(ctx, t.access, t.results(), *run.Summary); err != nil {
			return err
		}
		return t.present(ctx, *run.Summary, 0)
	})
	addOutputFlags(cmd.Flags(), &request)
	return cmd
}

func (a *app) prune() *cobra.Command {
	var (
		unfinished bool
		olderThan  string
	)
	cmd := &cobra.Command{
		Use:               "prune [RUN...]",
		Short:             "Remove the named runs, or else every finished one",
		ValidArgsFunction: a.completeRun,
		RunE: func(cmd *cobra.Command, ids []string) error {
			ctx := cmd.Context()
			age, err := parseAge(olderThan)
			if err != nil {
				return err
			}
			store, err := a.openRuns(ctx)
			if err != nil {
				return err
			}
			if len(ids) == 0 {
				all, err := store.List(ctx)
				if err != nil {
					return err
				}
				for _, run := range all {
					if (unfinished || run.Finished) && run.Idle() >= age {
						ids = append(ids, run.ID)
					}
				}
			} else if age > 0 {
				return errors.New("prune takes either runs or --older-than, not both")
			}
			for _, id := range ids {
				if _, err := store.Record(ctx, id); errors.Is(err, runs.ErrUnknown) {
					return err
				}
				if err := store.Remove(ctx, id); err != nil {
					return err
				}
			}
			say("removed %s from %s", report.Count(int64(len(ids)), "run"), store.Where)
			return nil
		},
	}
	cmd.Flags().BoolVar(&unfinished, "all", false, "remove unfinished runs too, even ones that are running")
	cmd.Flags().StringVar(&olderThan, "older-than", "0", "remove only runs idle for this `time`, such as 12h or 7d")
	return cmd
}

func parseAge(text string) (time.Duration, error) {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		return time.Duration(days) * 24 * time.Hour, nil
	}
	age, err := time.ParseDuration(text)
	if err != nil || age < 0 {
		return 0, fmt.Errorf("--older-than is %q, but must be a time such as 12h or 7d", text)
	}
	return age, nil
}

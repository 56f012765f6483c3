package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"github.com/tieout/tieout/internal/report"
	"github.com/tieout/tieout/internal/runs"
	"github.com/tieout/tieout/schema"
	"github.com/tieout/tieout/starter"
)

// listedRun is an item of `tieout runs --json`.
type listedRun struct {
	Run      string          `json:"run"`
	Status   string          `json:"status"`
	Finished bool            `json:"finished"`
	Started  time.Time       `json:"started"`
	Job      *schema.Job     `json:"job,omitempty"`
	Error    string          `json:"error,omitempty"`
	Summary  *schema.Summary `json:"summary,omitempty"`
	// Trend is how many more rows differ than in the last complete run of the same name.
	Trend *int64 `json:"trend,omitempty"`
	title string
}

func (r listedRun) differences() string {
	switch {
	case r.Summary == nil || r.Summary.Shards.Failed > 0:
		return "-"
	case r.Trend == nil:
		return fmt.Sprint(r.Summary.Differences())
	}
	return fmt.Sprintf("%d (%+d)", r.Summary.Differences(), *r.Trend)
}

func (a *app) runs() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "runs [NAME]",
		Short: "List the runs, or those of one named job, newest first",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			all, err := a.listAll(cmd.Context())
			all = slices.DeleteFunc(all, func(run listedRun) bool { return len(names) > 0 && run.title != names[0] })
			if err != nil {
				return err
			} else if asJSON {
				return printJSON(all)
			}
			if len(all) == 0 {
				say("there are no runs yet; try `tieout demo`")
				return nil
			}
			table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "RUN\tSTARTED\tSTATUS\tDIFFERENCES\tJOB")
			for _, run := range all {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", report.OneLine(run.Run), run.Started.Local().Format(time.DateTime), run.Status, run.differences(), report.OneLine(run.title))
			}
			return table.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	return cmd
}

// listAll adds to the stored runs what the cluster knows: which are running, and those that other stores hold.
func (a *app) listAll(ctx context.Context) ([]listedRun, error) {
	stored, err := a.list(ctx)
	all, places := make([]listedRun, len(stored)), map[string]int{}
	for i, run := range stored {
		all[i], places[run.ID] = listedRun{run.ID, run.Status(), run.Finished, run.Started, &run.Job, run.Error, run.Summary, nil, run.Job.Title()}, i
		if previous, found := runs.Previous(stored[i+1:], run); found && run.Complete() {
			all[i].Trend = new(run.Summary.Differences() - previous.Summary.Differences())
		}
	}
	if err != nil || !hasCluster() {
		return all, err
	}
	err = withCluster(ctx, func(c client.Client) error {
		known, err := starter.List(ctx, c)
		for _, info := range known {
			if i, isStored := places[info.ID]; !isStored {
				all = append(all, listedRun{Run: info.ID, Status: string(info.State), Started: info.Started, title: info.Title})
			} else if !all[i].Finished && info.State != starter.Done {
				all[i].Status = string(info.State)
			}
		}
		return err
	})
	slices.SortStableFunc(all, func(a, b listedRun) int { return b.Started.Compare(a.Started) })
	return all, err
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

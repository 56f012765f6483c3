package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"github.com/tieout/tieout/internal/report"
	"github.com/tieout/tieout/schema"
	"github.com/tieout/tieout/starter"
)

func schedule() *cobra.Command {
	cmd := &cobra.Command{Use: "schedule", Short: "Run a job at set times, on the cluster", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return cmd.Help()
	}}
	cmd.AddCommand(addSchedule(), listSchedules(), backfill(),
		onSchedule("pause", "Start no more runs until resumed", "is paused", (*starter.Handle).Pause),
		onSchedule("resume", "Go on after a pause", "is resumed", (*starter.Handle).Resume),
		onSchedule("trigger", "Start a run now, or after the one that is running", "is triggered; see `tieout runs`", (*starter.Handle).Trigger),
		onSchedule("remove", "Delete a schedule, and keep its runs", "is removed", (*starter.Handle).Remove))
	return cmd
}

func addSchedule() *cobra.Command {
	var s starter.Schedule
	cmd := &cobra.Command{
		Use:   "add NAME [LEFT RIGHT]",
		Short: "Add a schedule",
		Long: `Add a schedule, for a job that is given as to diff. The parameters today and yesterday are taken from the
time that each run was due, in the schedule's zone.`,
		Example: `  tieout schedule add orders --cron '30 2 * * *' --timezone Europe/Paris -f nightly.yaml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("add needs a name for the schedule; see `tieout schedule add --help`")
			}
			job, _, err := readJob(cmd.Flags(), args[1:])
			if err != nil {
				return err
			}
			here, err := os.Getwd()
			if err != nil {
				return err
			}
			if job, err = forWorkers(here, job); err != nil {
				return err
			}
			s.ID = args[0]
			return withCluster(cmd.Context(), func(c client.Client) error { return add(cmd.Context(), c, s, job) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&s.Cron, "cron", "", "when to run, as a cron `line` such as '30 2 * * *', @daily or '@every 10m'")
	flags.StringVar(&s.Timezone, "timezone", "", "the `zone` of the cron line, today and yesterday (default the job's)")
	flags.StringVar(&s.Overlap, "overlap", "skip", "the `policy` if the last run goes on: skip, buffer-one, buffer-all, cancel-other, terminate-other or allow-all")
	flags.DurationVar(&s.CatchUp, "catch-up", 24*time.Hour, "how late a run may start, after Temporal was down")
	flags.BoolVar(&s.Paused, "paused", false, "add the schedule paused")
	addJobFlags(flags)
	return cmd
}

func add(ctx context.Context, c client.Client, s starter.Schedule, job schema.Job) error {
	if err := starter.AddSchedule(ctx, c, s, job); err != nil {
		return err
	}
	warnIfUnserved(ctx, c)
	// The list lags, and the user's next command may well be to read it.
	for range 50 {
		all, err := starter.Schedules(ctx, c)
		if err != nil || slices.ContainsFunc(all, func(listed starter.Scheduled) bool { return listed.ID == s.ID }) {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	added, err := starter.FindSchedule(ctx, c, s.ID)
	if err != nil {
		return fmt.Errorf("schedule %s is added, but cannot be read back: %w", s.ID, err)
	}
	say("schedule %s is added; next run: %s", s.ID, next(added.Scheduled))
	return nil
}

func next(s starter.Scheduled) string {
	zone, err := time.LoadLocation(s.Timezone)
	switch {
	case s.Paused:
		return "paused"
	case s.Next.IsZero() || err != nil:
		return "never"
	}
	return s.Next.In(zone).Format(time.DateTime + " MST")
}

func listSchedules() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the schedules",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withCluster(cmd.Context(), func(c client.Client) error {
				all, err := starter.Schedules(cmd.Context(), c)
				if err != nil {
					return err
				} else if asJSON {
					return printJSON(all)
				}
				table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
				fmt.Fprintln(table, "NAME\tCRON\tZONE\tNEXT\tLAST RUN\tJOB")
				for _, s := range all {
					fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n",
						report.OneLine(s.ID), report.OneLine(s.Cron), s.Timezone, next(s), report.OneLine(s.LastRun), report.OneLine(s.Title))
				}
				return table.Flush()
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	return cmd
}

func onSchedule(use, short, outcome string, do func(*starter.Handle, context.Context) error) *cobra.Command {
	return &cobra.Command{
		Use:   use + " NAME",
		Short: short,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("%s takes the name of one schedule; see `tieout schedule list`", use)
			}
			return withCluster(cmd.Context(), func(c client.Client) error {
				handle, err := starter.FindSchedule(cmd.Context(), c, args[0])
				if err == nil {
					err = do(handle, cmd.Context())
				}
				if err == nil {
					say("schedule %s %s", args[0], outcome)
				}
				return err
			})
		},
	}
}

func backfill() *cobra.Command {
	var from, to string
	cmd := onSchedule("backfill", "Start the runs that were due in a past period, one after another", "is being backfilled; see `tieout runs`",
		func(h *starter.Handle, ctx context.Context) error {
			start, _, err := parsePeriod("--from", from, h.Timezone)
			end := time.Now()
			if err == nil && to != "" {
				_, end, err = parsePeriod("--to", to, h.Timezone)
			}
			if err != nil {
				return err
			}
			return h.Backfill(ctx, start, end)
		})
	cmd.Flags().StringVar(&from, "from", "", "the first `day`, in the schedule's zone, or a time")
	cmd.Flags().StringVar(&to, "to", "", "the last `day`, which is included, or a time (default now)")
	return cmd
}

// parsePeriod returns the first and the last second of a day or a time.
func parsePeriod(flag, text, timezone string) (first, last time.Time, err error) {
	zone, err := time.LoadLocation(timezone)
	if err != nil {
		return first, last, err
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, zone); err == nil {
		return day, day.AddDate(0, 0, 1).Add(-time.Second), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04", "2006-01-02 15:04"} {
		if at, err := time.ParseInLocation(layout, text, zone); err == nil {
			return at, at, nil
		}
	}
	return first, last, fmt.Errorf("%s is %q, but must be a day such as 2026-03-01, or a time such as 2026-03-01T02:30:00Z", flag, text)
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"

	"github.com/tieout/tieout/schema"
	"github.com/tieout/tieout/starter"
)

// patience is how long a command waits for some worker to answer for a run.
const patience = 20 * time.Second

// onRunning makes a command that acts on a run that is at work on the cluster.
func (a *app) onRunning(use, short string, do func(*cobra.Command, *starter.Run) error) *cobra.Command {
	return a.onRun(use, short, func(cmd *cobra.Command, id string) error {
		return withCluster(cmd.Context(), func(c client.Client) error {
			run, info, err := starter.Find(cmd.Context(), c, id)
			if err != nil {
				return err
			} else if info.State != starter.Running {
				return fmt.Errorf("run %s is not running, but %s; see `tieout show %[1]s`", id, info.State)
			}
			return do(cmd, run)
		})
	})
}

func (a *app) cancel() *cobra.Command {
	return a.onRunning("cancel", "Stop a run on the cluster, so that it can be resumed", func(cmd *cobra.Command, run *starter.Run) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), patience)
		defer cancel()
		if err := run.Cancel(ctx); err != nil {
			return err
		}
		if _, err := run.Wait(ctx); ctx.Err() != nil {
			if err := run.Stop(cmd.Context()); err != nil {
				return err
			}
		} else if !errors.Is(err, starter.ErrCancelled) {
			say("run %s ended before it could be cancelled; see `tieout show %[1]s`", run.ID())
			return nil
		}
		say("run %s is cancelled; go on with `tieout resume %[1]s`", run.ID())
		return nil
	})
}

func (a *app) tune() *cobra.Command {
	var (
		pace         schema.Pace
		goOn, asJSON bool
	)
	cmd := a.onRunning("tune", "Change the pace of a run on the cluster, or pause it", func(cmd *cobra.Command, run *starter.Run) error {
		var tuning schema.Tuning
		if cmd.Flags().Changed("concurrency") {
			tuning.Concurrency = &pace.Concurrency
		}
		if cmd.Flags().Changed("rows-per-second") {
			tuning.RowsPerSecond = &pace.RowsPerSecond
		}
		if pace.Paused || goOn {
			tuning.Paused = &pace.Paused
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), patience)
		defer cancel()
		tuned, err := run.Tune(ctx, tuning)
		switch {
		case err != nil && ctx.Err() != nil:
			return fmt.Errorf("no worker has answered for run %s; start `tieout worker`, and try again", run.ID())
		case err != nil:
			return err
		case asJSON:
			return printJSON(tuned)
		}
		_, err = fmt.Printf("%s: %s\n", run.ID(), tuned)
		return err
	})
	flags := cmd.Flags()
	flags.IntVar(&pace.Concurrency, "concurrency", 0, "run at most `N` shards at once; 0 lifts the limit")
	flags.Int64Var(&pace.RowsPerSecond, "rows-per-second", 0, "read at most `N` rows a second, over both sides and all workers; 0 lifts the limit")
	flags.BoolVar(&pace.Paused, "pause", false, "have the shards checkpoint and wait")
	flags.BoolVar(&goOn, "continue", false, "go on after a pause")
	flags.BoolVar(&asJSON, "json", false, "print the new pace as JSON")
	cmd.MarkFlagsMutuallyExclusive("pause", "continue")
	return cmd
}

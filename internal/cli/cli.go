// Package cli is the tieout command.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/memory"
	"github.com/tieout/tieout/internal/report"
	"github.com/tieout/tieout/internal/runs"
	"github.com/tieout/tieout/schema"
)

// The exit statuses. A run that a signal stops exits with 128 plus the signal's number, as a shell expects.
const (
	exitEqual      = 0
	exitDifferent  = 1
	exitError      = 2
	exitIncomplete = 3
)

// app holds the global flags, and the exit status of a command that returns no error.
type app struct {
	state, connections string
	status             int
}

// Main runs the command in os.Args, and returns its exit status.
func Main() int {
	memory.Limit(schema.DefaultMemory)
	ctx := untilSignal()
	var a app
	err := profiled(os.Getenv("TIEOUT_CPUPROFILE"), func() error { return a.root().ExecuteContext(ctx) })
	if err == nil {
		return a.status
	}
	say("%s", err)
	if stop, ok := errors.AsType[stopped](context.Cause(ctx)); ok {
		return 128 + int(stop)
	}
	return exitError
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "tieout",
		Short:         "Prove that two datasets agree, or see exactly where they don't",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.StringVar(&a.state, "state", "", "the `directory` or s3:// prefix that keeps runs (default $TIEOUT_STATE, else the user's cache)")
	flags.StringVar(&a.connections, "connections", "", "the `file` that defines @names (default $TIEOUT_CONNECTIONS)")
	root.PersistentPreRun = func(*cobra.Command, []string) {
		a.state = cmp.Or(a.state, os.Getenv("TIEOUT_STATE"))
		a.connections = cmp.Or(a.connections, os.Getenv("TIEOUT_CONNECTIONS"))
	}
	root.AddCommand(a.diff(), a.demo(), a.runs(), a.show(), a.resume(), a.cancel(), a.tune(), a.prune(), schedule(), a.worker(), a.serve(), &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			fmt.Printf("tieout %s (%s, %s/%s)\n", root.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	})
	return root
}

func (a *app) openRuns(ctx context.Context) (*runs.Runs, error) {
	if schema.HasPassword(a.state) {
		return nil, errors.New("--state holds a password; give credentials in the AWS_* variables")
	}
	if a.state != "" {
		return runs.Open(ctx, a.state)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, fmt.Errorf("there is nowhere to keep runs (%w); name a directory with --state", err)
	}
	return runs.Open(ctx, filepath.Join(cache, "tieout"))
}

// say writes one line to stderr. A message may quote an argument, so passwords are taken out of those.
func say(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	for _, argument := range os.Args[1:] {
		_, value, _ := strings.Cut(argument, "=")
		for _, typed := range []string{argument, value} {
			if public, _ := schema.SplitPassword(typed); public != typed {
				line = strings.ReplaceAll(line, typed, public)
			}
		}
	}
	fmt.Fprintln(os.Stderr, "tieout:", report.OneLine(line))
}

// stopped is the signal that ended a context.
type stopped syscall.Signal

func (stopped) Error() string { return "stopped" }

// untilSignal returns a context that the first Ctrl-C or SIGTERM ends. A second one kills the process.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		number, _ := (<-signals).(syscall.Signal)
		signal.Stop(signals)
		cancel(stopped(number))
	}()
	return ctx
}

// profiled writes a CPU profile of run to the named file, if any.
func profiled(name string, run func() error) (err error) {
	if name == "" {
		return run()
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return run()
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

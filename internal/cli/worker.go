package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"
	"golang.org/x/term"

	"github.com/tieout/tieout/activities"
	"github.com/tieout/tieout/internal/bucket"
	"github.com/tieout/tieout/internal/connections"
	"github.com/tieout/tieout/internal/embedded"
	"github.com/tieout/tieout/internal/memory"
	"github.com/tieout/tieout/internal/runs"
	"github.com/tieout/tieout/internal/server"
	"github.com/tieout/tieout/schema"
	"github.com/tieout/tieout/worker"
)

// daemon is a process that works until it is stopped.
type daemon struct {
	size, listen, certificate, key, logFormat string

	bytes    int64
	access   *connections.Access
	store    *runs.Runs
	logger   *slog.Logger
	metrics  *server.Metrics
	listener *server.Listener
}

func (a *app) worker() *cobra.Command {
	var d daemon
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Serve the Temporal cluster at TEMPORAL_ADDRESS",
		Long: `Serve the Temporal cluster at TEMPORAL_ADDRESS, or that of a Temporal profile, until stopped.

A worker reads only inside its --connections, and writes only to those that are writable.
Every worker needs the same --state. On SIGTERM its shards checkpoint and go back to the cluster.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			if err := d.open(ctx, a); err != nil {
				return err
			}
			c, err := dial(ctx, client.Options{Logger: d.logger, MetricsHandler: d.metrics.MetricsHandler})
			if err != nil {
				return err
			}
			defer c.Close()
			return d.work(ctx, c, server.Monitor(c, d.metrics))
		},
	}
	cmd.Flags().StringVar(&d.listen, "listen", "", "answer /metrics, /healthz and /readyz at this `address`, such as 0.0.0.0:9090")
	d.addFlags(cmd)
	return cmd
}

func (a *app) serve() *cobra.Command {
	var d daemon
	var data string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run Temporal, its Web UI and a worker, in one process",
		Long: `Run Temporal on a SQLite file, its Web UI and a worker, in one process and on one port.

All but /healthz, /readyz and /metrics need the token in TIEOUT_ADMIN_TOKEN. Without one, the first start
makes a token and shows it once. Point commands at the server with TEMPORAL_ADDRESS and the same token.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := d.open(cmd.Context(), a); err != nil {
				return err
			} else if data == "" && bucket.IsURL(d.store.Where) {
				return errors.New("Temporal's own state cannot be kept on S3; name a directory for it with --data") //nolint:staticcheck // a name
			}
			return d.serve(cmd.Context(), cmp.Or(data, filepath.Join(d.store.Where, "serve")))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&d.listen, "listen", "127.0.0.1:7233", "the `address` of Temporal's API and UI")
	flags.StringVar(&data, "data", "", "the `directory` of Temporal's database (default serve/ in --state)")
	flags.StringVar(&d.certificate, "tls-cert", "", "serve TLS, with the certificate in this PEM `file`")
	flags.StringVar(&d.key, "tls-key", "", "the PEM `file` of that certificate's key")
	d.addFlags(cmd)
	return cmd
}

func (d *daemon) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&d.size, "memory", "", "keep the process within this `size` (default 1GiB)")
	cmd.Flags().StringVar(&d.logFormat, "log-format", "", "write logs as `text` or json (default text on a terminal)")
}

func (d *daemon) open(ctx context.Context, a *app) (err error) {
	switch {
	case d.logFormat == "text", d.logFormat == "" && term.IsTerminal(int(os.Stderr.Fd())):
		d.logger = slog.New(slog.NewTextHandler(os.Stderr, nil))
	case d.logFormat == "json", d.logFormat == "":
		d.logger = slog.New(slog.NewJSONHandler(os.Stderr, nil))
	default:
		return fmt.Errorf("--log-format is %q, but must be text or json", d.logFormat)
	}
	if d.bytes, err = schema.ParseMemory(d.size); err != nil {
		return err
	}
	memory.Limit(d.bytes)
	if d.access, err = connections.Load(a.connections); err != nil {
		return err
	} else if err := d.access.Check(); err != nil {
		return err
	}
	if d.store, err = a.openRuns(ctx); err == nil && d.listen != "" {
		d.listener, err = server.Listen(d.listen, d.certificate, d.key)
	}
	d.metrics = server.NewMetrics()
	return err
}

func (d *daemon) serve(ctx context.Context, dir string) error {
	if d.listener == nil {
		return errors.New("serve needs an address; give --listen one, such as 127.0.0.1:7233")
	}
	home, err := server.OpenHome(dir)
	if err != nil {
		return err
	}
	defer func() { _ = home.Close() }()
	temporal, err := embedded.StartDurable(ctx, home.Dir)
	if err != nil {
		return err
	}
	c, err := temporal.Client(ctx, client.Options{Logger: d.logger, MetricsHandler: d.metrics.MetricsHandler})
	if err != nil {
		return err
	}
	token, err := home.Token(os.Getenv(tokenVariable), func(token string) {
		fmt.Printf("This server's token is shown only now. Keep it:\n\n  export %s=%s\n\n", tokenVariable, token)
	})
	if err != nil {
		return err
	}
	guarded, err := server.Temporal(temporal, token)
	if err != nil {
		return err
	}
	mux := server.Monitor(c, d.metrics)
	mux.Handle("/", guarded)
	return d.work(ctx, c, mux)
}

// work runs a worker, and answers on the listener if there is one.
func (d *daemon) work(ctx context.Context, c client.Client, handler http.Handler) error {
	steps, failed := activities.New(d.store, d.access, d.bytes), make(chan error, 3)
	stop, err := worker.Start(c, steps, worker.Options{Version: version(), OnFatalError: func(err error) { failed <- err }})
	if err != nil {
		return fmt.Errorf("cannot start the worker: %w; check TEMPORAL_NAMESPACE", err)
	}
	defer stop()
	logger := d.logger
	if d.listener != nil {
		logger = logger.With("url", d.listener.URL())
		go func() { failed <- d.listener.Serve(handler, d.logger) }()
	}
	logger.Info("Serving.", "store", d.store.Where, "slots", activities.Slots(steps),
		"connections", cmp.Or(strings.Join(d.access.Names(), ","), "none, so every job will be refused"))
	for expire := time.Tick(time.Minute); ; {
		select {
		case <-ctx.Done():
			d.logger.Info("Stopping: shards checkpoint, and are handed back.")
			return nil
		case err := <-failed:
			return fmt.Errorf("the worker cannot go on: %w", err)
		case <-expire:
			if err := d.store.Expire(ctx, ""); err != nil {
				d.logger.Warn("Old runs could not be removed.", "error", err)
			}
		}
	}
}

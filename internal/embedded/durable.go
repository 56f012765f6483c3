package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/sdk"
	"go.temporal.io/server/schema/sqlite"
	"go.temporal.io/server/service/worker"
	"go.uber.org/fx"
)

const (
	// databaseName holds the version of Temporal's schema, which Temporal does not migrate on SQLite.
	databaseName = "temporal-1.db"
	// unfinishedName is a file that exists from before the database is made until it is whole.
	unfinishedName = "temporal.unfinished"
)

// StartDurable starts a server, schedules included, that keeps its state in a directory. The caller must keep other
// processes out of that. A kill at any moment leaves the directory fit to start from.
func StartDurable(ctx context.Context, dir string) (*Server, error) {
	file := (&url.URL{Path: filepath.ToSlash(filepath.Join(dir, databaseName))}).EscapedPath()
	cfg, tuned := newConfig(file, map[string]string{"journal_mode": "wal", "synchronous": "full", "busy_timeout": "10000"}), settings()
	if err := prepare(dir, cfg); err != nil {
		return nil, fmt.Errorf("cannot open Temporal's database in %s: %w", dir, err)
	}
	tuned[dynamicconfig.HistoryCacheHostLevelMaxSize.Key()] = 256
	common, err := commonParameters(cfg, tuned, log.NewZapLogger(log.BuildZapLogger(log.Config{Level: "fatal"})))
	if err != nil {
		return nil, err
	}
	s, ready := &Server{newNetwork()}, func() error { return nil }
	if err := s.start(ctx, common, ready, coreServices()); err != nil {
		return nil, err
	}
	system, err := s.Client(ctx, client.Options{Namespace: primitives.SystemLocalNamespace})
	if err != nil {
		return nil, err
	}
	clients := fx.Decorate(func() sdk.ClientFactory { return clientFactory{system} })
	return s, s.start(ctx, common, ready, map[primitives.ServiceName]fx.Option{primitives.WorkerService: fx.Options(worker.Module, clients)})
}

func prepare(dir string, cfg *config.Config) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "temporal-") && strings.HasSuffix(name, ".db") && name != databaseName {
			return fmt.Errorf("%s is in a format that this tieout cannot read; use the tieout that made it", name)
		}
	}
	database, unfinished := filepath.Join(dir, databaseName), filepath.Join(dir, unfinishedName)
	_, absent := os.Stat(database)
	if _, whole := os.Stat(unfinished); errors.Is(absent, fs.ErrNotExist) || whole == nil {
		err := cmp.Or(os.WriteFile(unfinished, nil, 0o600), os.RemoveAll(database+"-wal"), os.RemoveAll(database+"-shm"), os.WriteFile(database, nil, 0o600))
		if err = cmp.Or(err, sqlite.SetupSchema(cfg.Persistence.DataStores[name].SQL)); err != nil {
			return err
		}
	}
	if err := setUp(cfg, client.DefaultNamespace, primitives.SystemLocalNamespace); err != nil {
		return err
	}
	return os.RemoveAll(unfinished)
}

// clientFactory has the worker service, which runs schedules, reach the frontend over the pipes.
type clientFactory struct{ system client.Client }

func (f clientFactory) GetSystemClient() client.Client { return f.system }

func (f clientFactory) NewClient(options client.Options) client.Client {
	options.Logger, options.WorkerHeartbeatInterval = log.NewSdkLogger(log.NewNoopLogger()), -1
	c, err := client.NewClientFromExisting(f.system, options)
	if err != nil {
		panic(err) // It shares a connection that is known to work, and the interface has no error.
	}
	return c
}

func (clientFactory) NewWorker(c client.Client, queue string, options sdkworker.Options) sdkworker.Worker {
	return sdkworker.New(c, queue, options)
}

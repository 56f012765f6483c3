// Package embedded runs a Temporal server inside this process, in memory.
//
// Its frontend, history and matching services are Temporal's own, but they and their client talk over pipes in
// memory. With no port, there is nothing for another process to connect to or to race for.
package embedded

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	otellog "go.opentelemetry.io/otel/log/noop"
	otelresource "go.opentelemetry.io/otel/sdk/resource"
	"go.temporal.io/sdk/client"
	serverclient "go.temporal.io/server/client"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/common/rpc/encryption"
	"go.temporal.io/server/common/testing/testhooks"
	"go.temporal.io/server/service/frontend"
	"go.temporal.io/server/service/history"
	"go.temporal.io/server/service/history/replication"
	"go.temporal.io/server/service/history/tasks"
	"go.temporal.io/server/service/matching"
	"go.temporal.io/server/temporal"
	"go.uber.org/fx"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
)

// Start starts a server and returns its one client. The server keeps nothing, so it simply ends with the process.
func Start(ctx context.Context) (client.Client, error) {
	network := newNetwork()
	common, err := commonParameters(newConfig())
	if err != nil {
		return nil, err
	}
	// temporal.NewServer would build the services one after another, and only once their database is ready.
	database := sync.OnceValue(func() error { return setUp(common.Cfg) })
	var group errgroup.Group
	group.Go(database)
	for name, modules := range map[primitives.ServiceName]fx.Option{
		primitives.HistoryService:  fx.Options(history.QueueModule, history.Module, replication.Module, fx.Decorate(newNotifier)),
		primitives.MatchingService: matching.Module,
		primitives.FrontendService: fx.Options(fx.Supply([]grpc.UnaryServerInterceptor(nil)), frontend.Module),
	} {
		group.Go(func() error {
			return fx.New(
				fx.Invoke(database),
				common.GetCommonServiceOptions(name),
				network.join(name),
				fx.Decorate(otelresource.Empty),
				modules,
			).Start(context.WithoutCancel(ctx))
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("cannot start the embedded Temporal server: %w", err)
	}
	return client.DialContext(ctx, client.Options{
		HostPort:                address(primitives.FrontendService),
		ConnectionOptions:       client.ConnectionOptions{DialOptions: []grpc.DialOption{network.dialer()}},
		Logger:                  slog.New(slog.DiscardHandler),
		WorkerHeartbeatInterval: -1,
	})
}

func commonParameters(cfg *config.Config) (temporal.ServiceProviderParamsCommon, error) {
	logger := log.NewNoopLogger()
	noTLS, err := encryption.NewTLSConfigProviderFromConfig(config.RootTLS{}, metrics.NoopMetricsHandler, logger, nil)
	return temporal.ServiceProviderParamsCommon{
		Cfg:                        cfg,
		PersistenceConfig:          cfg.Persistence,
		ClusterMetadata:            cfg.ClusterMetadata,
		StaticServiceHosts:         hosts(),
		DynamicConfigClient:        settings(),
		Logger:                     logger,
		MetricsHandler:             metrics.NoopMetricsHandler,
		EventLoggerProvider:        otellog.NewLoggerProvider(),
		TlsConfigProvider:          noTLS,
		ClientFactoryProvider:      serverclient.NewFactoryProvider(),
		PersistenceServiceResolver: resolver.NewNoopResolver(),
		PersistenceFactoryProvider: temporal.PersistenceFactoryProvider(),
		ClaimMapper:                authorization.NewNoopClaimMapper(),
		TaskCategoryRegistry:       tasks.NewDefaultTaskCategoryRegistry(),
		TestHooks:                  testhooks.NewTestHooks(),
	}, err
}

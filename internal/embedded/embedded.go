// Package embedded runs a Temporal server inside this process, in memory or on a SQLite file.
//
// Its services are Temporal's own, but they and their clients talk over pipes in memory. With no port, there is nothing
// for another process to connect to or to race for. Whatever passes outside connections on to Dial must check them.
package embedded

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"

	otellog "go.opentelemetry.io/otel/log/noop"
	otelresource "go.opentelemetry.io/otel/sdk/resource"
	"go.temporal.io/sdk/client"
	serverclient "go.temporal.io/server/client"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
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

// Server is a running server. It simply ends with the process: all that it has accepted is in its database by then.
type Server struct{ network network }

// Start starts a server that keeps nothing, for one run.
func Start(ctx context.Context) (*Server, error) {
	common, err := commonParameters(newConfig(name, map[string]string{"mode": "memory"}), settings(), log.NewNoopLogger())
	if err != nil {
		return nil, err
	}
	s := &Server{newNetwork()}
	return s, s.start(ctx, common, sync.OnceValue(func() error { return setUp(common.Cfg, client.DefaultNamespace) }), coreServices())
}

func coreServices() map[primitives.ServiceName]fx.Option {
	return map[primitives.ServiceName]fx.Option{
		primitives.HistoryService:  fx.Options(history.QueueModule, history.Module, replication.Module, fx.Decorate(newNotifier)),
		primitives.MatchingService: matching.Module,
		primitives.FrontendService: fx.Options(fx.Supply([]grpc.UnaryServerInterceptor(nil)), frontend.Module),
	}
}

// start builds services at once, where temporal.NewServer would build them in turn, and only once their database is ready.
func (s *Server) start(ctx context.Context, common temporal.ServiceProviderParamsCommon, database func() error, services map[primitives.ServiceName]fx.Option) error {
	var group errgroup.Group
	group.Go(database)
	for name, modules := range services {
		group.Go(func() error {
			return fx.New(
				fx.Invoke(database),
				common.GetCommonServiceOptions(name),
				s.network.join(name),
				fx.Decorate(otelresource.Empty),
				modules,
			).Start(context.WithoutCancel(ctx))
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("cannot start the embedded Temporal server: %w", err)
	}
	return nil
}

// Dial connects to the server's gRPC API.
func (s *Server) Dial(ctx context.Context) (net.Conn, error) {
	return s.network[address(primitives.FrontendService)].DialContext(ctx)
}

// Client returns a client of the server.
func (s *Server) Client(ctx context.Context, options client.Options) (client.Client, error) {
	options.HostPort, options.WorkerHeartbeatInterval = address(primitives.FrontendService), -1
	options.ConnectionOptions = client.ConnectionOptions{DialOptions: []grpc.DialOption{s.network.dialer()}}
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	return client.DialContext(ctx, options)
}

func commonParameters(cfg *config.Config, settings dynamicconfig.StaticClient, logger log.Logger) (temporal.ServiceProviderParamsCommon, error) {
	noTLS, err := encryption.NewTLSConfigProviderFromConfig(config.RootTLS{}, metrics.NoopMetricsHandler, logger, nil)
	return temporal.ServiceProviderParamsCommon{
		Cfg:                        cfg,
		PersistenceConfig:          cfg.Persistence,
		ClusterMetadata:            cfg.ClusterMetadata,
		StaticServiceHosts:         hosts(),
		DynamicConfigClient:        settings,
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

package embedded

import (
	"time"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/serialization"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/schema/sqlite"
	"go.temporal.io/server/temporal"
	"google.golang.org/protobuf/types/known/durationpb"
)

const (
	name      = "tieout"
	unlimited = 1_000_000
)

func newConfig(database string, attributes map[string]string) *config.Config {
	cfg := &config.Config{
		Persistence: config.Persistence{
			DefaultStore:     name,
			VisibilityStore:  name,
			NumHistoryShards: 1,
			DataStores: map[string]config.DataStore{name: {SQL: &config.SQL{
				PluginName:        sqliteplugin.PluginName,
				DatabaseName:      database,
				ConnectAttributes: attributes,
			}}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        name,
			CurrentClusterName:       name,
			ClusterInformation: map[string]cluster.ClusterInformation{
				name: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: address(primitives.FrontendService)},
			},
		},
		PublicClient: config.PublicClient{HostPort: address(primitives.FrontendService)},
		Services:     map[string]config.Service{},
	}
	for _, service := range services {
		cfg.Services[string(service)] = config.Service{}
	}
	return cfg
}

func settings() dynamicconfig.StaticClient {
	return dynamicconfig.StaticClient{
		dynamicconfig.EnableServerVersionCheck.Key():            false, // It would call Temporal's own servers.
		dynamicconfig.EnableActivityEagerExecution.Key():        true,
		dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
		dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
		// Timers are otherwise held back by up to a second, which would stretch every retry.
		dynamicconfig.TimerProcessorMaxTimeShift.Key(): 50 * time.Millisecond,
		// These pools have hundreds of goroutines each by default, all for one SQLite connection.
		dynamicconfig.TransferProcessorSchedulerWorkerCount.Key():               8,
		dynamicconfig.TimerProcessorSchedulerWorkerCount.Key():                  2,
		dynamicconfig.MemoryTimerProcessorSchedulerWorkerCount.Key():            1,
		dynamicconfig.VisibilityProcessorSchedulerWorkerCount.Key():             1,
		dynamicconfig.ReplicationProcessorSchedulerWorkerCount.Key():            1,
		dynamicconfig.ReplicationLowPriorityProcessorSchedulerWorkerCount.Key(): 1,
		// The caches would grow with the number of shards, past any --memory.
		dynamicconfig.HistoryCacheHostLevelMaxSize.Key():     16,
		dynamicconfig.EventsHostLevelCacheMaxSizeBytes.Key(): 1 << 20,
		// There is nobody to share with, so nothing is rationed.
		dynamicconfig.FrontendRPS.Key():                        unlimited,
		dynamicconfig.FrontendMaxNamespaceRPSPerInstance.Key(): unlimited,
		dynamicconfig.MatchingRPS.Key():                        unlimited,
		dynamicconfig.HistoryRPS.Key():                         unlimited,
		dynamicconfig.HistoryPersistenceMaxQPS.Key():           0,
		dynamicconfig.MatchingPersistenceMaxQPS.Key():          0,
		dynamicconfig.FrontendPersistenceMaxQPS.Key():          0,
	}
}

// retention is how long the history of a run that has ended is kept: as long as the run is in the store.
const retention = 30 * 24 * time.Hour

// setUp adds to a database the cluster's record and the namespaces that it lacks.
func setUp(cfg *config.Config, namespaces ...string) (err error) {
	for _, called := range namespaces {
		namespace, err := sqlite.NewNamespaceConfig(name, called, false, nil)
		if err != nil {
			return err
		}
		if namespace.Detail.Config.Retention = durationpb.New(retention); called == primitives.SystemLocalNamespace {
			namespace.Detail.Info.Id = primitives.SystemNamespaceID
		}
		if err := sqlite.CreateNamespaces(cfg.Persistence.DataStores[name].SQL, namespace); err != nil {
			return err
		}
	}
	_, _, err = temporal.ApplyClusterMetadataConfigProvider(log.NewNoopLogger(), cfg, resolver.NewNoopResolver(),
		temporal.PersistenceFactoryProvider(), nil, nil, metrics.NoopMetricsHandler, serialization.NewSerializer())
	return err
}

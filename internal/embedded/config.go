package embedded

import (
	"go.temporal.io/sdk/client"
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
)

const name = "tieout"

func newConfig() *config.Config {
	cfg := &config.Config{
		Persistence: config.Persistence{
			DefaultStore:     name,
			VisibilityStore:  name,
			NumHistoryShards: 1,
			DataStores: map[string]config.DataStore{name: {SQL: &config.SQL{
				PluginName:        sqliteplugin.PluginName,
				DatabaseName:      name,
				ConnectAttributes: map[string]string{"mode": "memory"},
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
	}
}

// setUp makes the database, with the cluster's record and the namespace in it.
func setUp(cfg *config.Config) error {
	namespace, err := sqlite.NewNamespaceConfig(name, client.DefaultNamespace, false, nil)
	if err != nil {
		return err
	}
	if err := sqlite.CreateNamespaces(cfg.Persistence.DataStores[name].SQL, namespace); err != nil {
		return err
	}
	_, _, err = temporal.ApplyClusterMetadataConfigProvider(log.NewNoopLogger(), cfg, resolver.NewNoopResolver(),
		temporal.PersistenceFactoryProvider(), nil, nil, metrics.NoopMetricsHandler, serialization.NewSerializer())
	return err
}

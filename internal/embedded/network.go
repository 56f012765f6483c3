package embedded

import (
	"context"
	"fmt"
	"net"
	"slices"

	"go.temporal.io/server/common"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/primitives"
	"go.uber.org/fx"
	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"
)

var services = []primitives.ServiceName{
	primitives.FrontendService, primitives.HistoryService, primitives.MatchingService, primitives.WorkerService,
}

// address names a service on the network. It has the form of a socket's address only so that nothing looks it up.
func address(service primitives.ServiceName) string {
	return fmt.Sprintf("127.0.0.%d:0", 1+slices.Index(services, service))
}

func hosts() map[primitives.ServiceName]static.Hosts {
	all := map[primitives.ServiceName]static.Hosts{}
	for _, service := range services {
		all[service] = static.SingleLocalHost(address(service))
	}
	return all
}

// network holds the services' listeners, by address.
type network map[string]*bufconn.Listener

func newNetwork() network {
	n := network{}
	for _, service := range services {
		n[address(service)] = bufconn.Listen(64 << 10)
	}
	return n
}

func (n network) dialer() grpc.DialOption {
	return grpc.WithContextDialer(func(ctx context.Context, to string) (net.Conn, error) {
		if listener, ok := n[to]; ok {
			return listener.DialContext(ctx)
		}
		return nil, fmt.Errorf("the embedded server has no service at %s", to)
	})
}

// join makes a service listen and dial on the network, and nowhere else.
func (n network) join(service primitives.ServiceName) fx.Option {
	type dialOptions = map[primitives.ServiceName][]grpc.DialOption
	return fx.Decorate(
		func(factory common.RPCFactory) common.RPCFactory { return listening{factory, n[address(service)]} },
		func(options dialOptions) dialOptions {
			for _, to := range append(services, primitives.InternalFrontendService) {
				options[to] = append(options[to], n.dialer())
			}
			return options
		},
	)
}

type listening struct {
	common.RPCFactory
	listener net.Listener
}

func (l listening) GetGRPCListener() net.Listener { return l.listener }

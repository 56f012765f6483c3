package server

import (
	"context"
	"io/fs"
	"net"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	"github.com/temporalio/ui-server/v2/server/api"
	"github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/tieout/tieout/internal/embedded"
)

// Challenge is the message that a gRPC call without the token fails with.
const Challenge = "tieout serve needs its token"

// Temporal serves an embedded server's gRPC API and Temporal's Web UI. The token comes as a bearer's, or as the password
// that a browser asks for.
func Temporal(server *embedded.Server, token Token) (http.Handler, error) {
	pages, err := webUI(server)
	pages, calls := http.NewCrossOriginProtection().Handler(pages), proxy(server)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, offered, isBasic := r.BasicAuth()
		if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			offered = bearer
		}
		r.Header.Del("Authorization")
		switch isCall := strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc"); {
		case isCall && token.is(offered) && !isBasic: // A browser would add a password to another site's request.
			calls.ServeHTTP(w, r)
		case isCall:
			w.Header().Set("Content-Type", "application/grpc")
			w.Header().Set("Grpc-Status", strconv.Itoa(int(codes.Unauthenticated)))
			w.Header().Set("Grpc-Message", Challenge)
		case token.is(offered):
			pages.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", `Basic realm="tieout", charset="UTF-8"`)
			http.Error(w, "Sign in with any name, and the token in TIEOUT_ADMIN_TOKEN as the password.", http.StatusUnauthorized)
		}
	}), err
}

func proxy(server *embedded.Server) http.Handler {
	transport := &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return server.Dial(ctx) },
		Protocols:   &http.Protocols{},
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	return &httputil.ReverseProxy{
		Transport:    transport,
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "temporal" },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
}

// webUI puts together the routes of Temporal's UI server, which by itself would open a port with no sign-in.
func webUI(server *embedded.Server) (http.Handler, error) {
	settings, err := config.NewConfigProviderWithRefresh(&config.Config{
		TemporalGRPCAddress: "temporal", EnableUI: true, DefaultNamespace: client.DefaultNamespace, DisableNewsFetch: true,
	})
	if err != nil {
		return nil, err
	}
	connection, err := grpc.NewClient("passthrough:///temporal",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return server.Dial(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(64<<20)),
		grpc.WithUnaryInterceptor(serviceErrors))
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err == nil {
		assets, err = fs.Sub(assets, "local")
	}
	if err != nil {
		return nil, err
	}
	e := echo.New()
	e.Use(middleware.Recover(), middleware.Secure(), middleware.BodyLimit("4M"))
	e.GET("/api/v1/settings", api.GetSettings(settings))
	e.GET("/api/v1/ui-extensions", api.GetUIExtensions(settings, nil))
	e.GET("/api/v1"+api.WorkflowRawHistoryUrl, api.WorkflowRawHistoryHandler(workflowservice.NewWorkflowServiceClient(connection)))
	e.Any("/api/v1/*", api.TemporalAPIHandler(settings, nil, connection))
	route.SetRenderRoute(e, "/")
	return e, route.SetUIRoutes(e, "", assets, settings)
}

// serviceErrors gives errors the types that the UI's handlers expect.
func serviceErrors(ctx context.Context, method string, request, reply any, c *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	return serviceerror.FromStatus(status.Convert(invoke(ctx, method, request, reply, c, options...)))
}

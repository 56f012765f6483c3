package server

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/uber-go/tally/v4"
	reporter "github.com/uber-go/tally/v4/prometheus"
	"go.temporal.io/sdk/client"
	sdktally "go.temporal.io/sdk/contrib/tally"

	"github.com/tieout/tieout/activities"
)

// Metrics gathers what Temporal's SDK and the activities measure.
type Metrics struct {
	client.MetricsHandler
	page http.Handler
}

// NewMetrics returns metrics, of which the SDK's lag by up to half a second.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(activities.Metrics()...)
	to := reporter.NewReporter(reporter.Options{
		Registerer: registry, Gatherer: registry,
		DefaultTimerType: reporter.HistogramTimerType, DefaultHistogramBuckets: prometheus.ExponentialBuckets(0.005, 2.5, 15),
		OnRegisterError: func(error) {}, // The SDK gives a few of its metrics two sets of labels, and the default is to panic.
	})
	scope, _ := tally.NewRootScope(tally.ScopeOptions{
		CachedReporter: to, Separator: reporter.DefaultSeparator, SanitizeOptions: &sdktally.PrometheusSanitizeOptions, OmitCardinalityMetrics: true,
	}, 500*time.Millisecond)
	return &Metrics{sdktally.NewMetricsHandler(sdktally.NewPrometheusNamingScope(scope)), to.HTTPHandler()}
}

// Monitor returns the routes that need no token. /healthz says that the process is up, and /readyz that Temporal is too.
func Monitor(c client.Client, metrics *Metrics) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics.page)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		if _, err := c.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
			http.Error(w, "Temporal cannot be reached", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	return mux
}

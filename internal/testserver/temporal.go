package testserver

import (
	"context"
	"fmt"
	"os/exec"
	"testing"
)

// Temporal starts a Temporal cluster of its own for a test, and points TEMPORAL_ADDRESS at it.
func Temporal(t testing.TB) {
	t.Helper()
	program, err := exec.LookPath("temporal")
	if err != nil {
		need(t, fmt.Errorf("%w; install Temporal's CLI (conda-forge: temporalio-cli)", err))
	}
	ports, err := freePorts(1)
	need(t, err)
	home, err := newHome("", "temporal")
	need(t, err)
	t.Setenv("TEMPORAL_ADDRESS", "127.0.0.1:"+ports[0])
	stop, err := server{
		home: home, signal: "KILL",
		command: []string{
			program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", ports[0],
			"--dynamic-config-value", "frontend.enableServerVersionCheck=false",
		},
		ready: func(ctx context.Context) error { return exec.CommandContext(ctx, program, "workflow", "list").Run() },
	}.start()
	need(t, err)
	t.Cleanup(stop)
}

package testserver

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"testing"
)

// Temporal starts a Temporal cluster of its own for a test, and points TEMPORAL_ADDRESS at it.
func Temporal(t testing.TB) {
	t.Helper()
	t.Setenv("TEMPORAL_ADDRESS", NewCluster(t, false).Address)
}

// Cluster is a Temporal server in a process of its own.
type Cluster struct {
	Address string
	// Kill ends the server at once.
	Kill     func()
	database string
}

// NewCluster starts a cluster for a test. Only a durable one remembers its workflows when it is started again.
func NewCluster(t testing.TB, durable bool) *Cluster {
	t.Helper()
	c := &Cluster{}
	if durable {
		c.database = filepath.Join(t.TempDir(), "temporal.db")
	}
	need(t, c.Start())
	t.Cleanup(func() { c.Kill() })
	return c
}

// Start starts the server: on a free port at first, and on the same one after Kill.
func (c *Cluster) Start() error {
	program, err := exec.LookPath("temporal")
	if err != nil {
		return fmt.Errorf("%w; install Temporal's CLI (conda-forge: temporalio-cli)", err)
	}
	if c.Address == "" {
		ports, err := freePorts(1)
		if err != nil {
			return err
		}
		c.Address = "127.0.0.1:" + ports[0]
	}
	home, err := newHome("", "temporal")
	if err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(c.Address)
	command := []string{
		program, "server", "start-dev", "--headless", "--ip", host, "--port", port,
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false",
	}
	if c.database != "" {
		command = append(command, "--db-filename", c.database)
	}
	kill, err := server{home: home, signal: "KILL", command: command, ready: func(ctx context.Context) error {
		// The CLI takes long to start, so it is asked only once the port is open.
		probe, err := net.Dial("tcp", c.Address)
		if err != nil {
			return err
		}
		_ = probe.Close()
		list := exec.CommandContext(ctx, program, "workflow", "list", "--address", c.Address)
		list.Env = []string{"HOME=" + home}
		return list.Run()
	}}.start()
	if err == nil {
		c.Kill = kill
	}
	return err
}

//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/testserver"
	"github.com/tieout/tieout/schema"
)

var clusterContests = []contest{{"two-workers", 1.8, twoWorkers}}

// twoWorkers sets two one-core workers beside one. The peaks are those of the command that waits for them.
func twoWorkers(b *bench) (m match, err error) {
	b.close()
	for _, differing := range []int{0, sparse} {
		file, err := b.file(data{orders, b.rows(100 * million), differing, false, "parquet"})
		if err != nil {
			return m, err
		}
		m.inputs = append(m.inputs, file)
	}
	m.arguments = slices.Concat(m.inputs, []string{"--key", "id"})
	m.before = func() (func(), error) { return b.cluster(2) }
	m.peers = []program{{
		name: "tieout, one worker", status: 1, before: func() (func(), error) { return b.cluster(1) },
		commands: func() []*exec.Cmd {
			return []*exec.Cmd{exec.Command(b.binary, append([]string{"diff", "--json", "--out", b.theirFile(), "--state", b.state()}, m.arguments...)...)}
		},
	}}
	m.check = func(schema.Summary) error { return b.checkSame(b.ourFile(), b.theirFile(), orders.key) }
	return m, nil
}

// cluster starts Temporal and some workers, and points commands at them. Temporal has no core of its own.
func (b *bench) cluster(workers int) (stop func(), err error) {
	connections := filepath.Join(b.dir, "connections.yaml")
	if err := os.WriteFile(connections, []byte("data: .\n"), 0o600); err != nil {
		return nil, err
	}
	var temporal testserver.Cluster
	if err := temporal.Start(); err != nil {
		return nil, err
	}
	var started []*exec.Cmd
	stop = func() {
		for _, worker := range started {
			_ = worker.Process.Kill()
			_ = worker.Wait()
		}
		temporal.Kill()
		_ = os.Unsetenv("TEMPORAL_ADDRESS")
	}
	err = os.Setenv("TEMPORAL_ADDRESS", temporal.Address)
	for core := 0; core < workers && err == nil; core++ {
		command := []string{b.binary, "worker", "--connections", connections, "--state", b.state()}
		// GOMAXPROCS alone would let a worker's system calls, such as its reads, run on another core.
		if _, missing := exec.LookPath("taskset"); missing == nil {
			command = append([]string{"taskset", "-c", strconv.Itoa(core)}, command...)
		}
		worker := exec.Command(command[0], command[1:]...)
		worker.Env = append(os.Environ(), "GOMAXPROCS=1")
		if err = startWorker(worker); worker.Process != nil {
			started = append(started, worker)
		}
	}
	if err != nil {
		stop()
	}
	return stop, err
}

// startWorker returns once the worker serves.
func startWorker(worker *exec.Cmd) error {
	log, err := worker.StderrPipe()
	if err = errors.Join(err, worker.Start()); err != nil {
		return err
	}
	last := ""
	for lines := bufio.NewScanner(log); lines.Scan(); last = lines.Text() {
		if strings.Contains(lines.Text(), "Serving.") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return nil
		}
	}
	return fmt.Errorf("a worker did not start: %s", last)
}

// Package testserver starts real servers, on loopback and free ports, for tests and the benchmark.
// A server and its files are gone once the process that started it has ended, however it ended.
package testserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// need skips a test whose server is not installed, except in CI, and fails one whose server did not start.
func need(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, exec.ErrNotFound) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// freePorts returns n distinct ports that were free a moment ago.
func freePorts(n int) ([]string, error) {
	var ports []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

// tether runs a server until standard input closes, which happens even when this process is killed.
// Its arguments are the server's directory, the signal that stops it, its litter, and its command.
const tether = `
home=$1 signal=$2 litter=$3; shift 3
exec 3<&0
"$@" & server=$!
{ read -r _ <&3; kill -s "$signal" $server; } & watcher=$!
wait $server
kill $watcher 2>/dev/null
rm -f $litter
rm -rf "$home"`

// server is a program that lives in a directory of its own.
type server struct {
	home    string
	command []string
	signal  string
	// litter lists the files that the server makes outside its directory, by paths without spaces.
	litter []string
	// prepare, if set, adjusts the command before it runs.
	prepare func(*exec.Cmd) error
	// ready returns nil once the server does its job.
	ready func(context.Context) error
}

func (s server) start() (stop func(), err error) {
	log, err := os.Create(filepath.Join(s.home, "log"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command("sh", append([]string{"-c", tether, "sh", s.home, s.signal, strings.Join(s.litter, " ")}, s.command...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.home, log, log
	detach(cmd)
	if s.prepare != nil {
		if err := s.prepare(cmd); err != nil {
			return nil, err
		}
	}
	line, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	running, exited := context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait()
		exited()
	}()
	stop = func() {
		_ = line.Close()
		<-running.Done()
	}

	ctx, cancel := context.WithTimeout(running, 2*time.Minute)
	defer cancel()
	for err := s.ready(ctx); err != nil; err = s.ready(ctx) {
		select {
		case <-time.After(25 * time.Millisecond):
		case <-ctx.Done():
			stop()
			said, _ := io.ReadAll(io.NewSectionReader(log, 0, 1<<20))
			return nil, fmt.Errorf("%s did not start: %w\n%s", s.command[0], err, said)
		}
	}
	return stop, nil
}

func newHome(dir, name string) (string, error) {
	home, err := os.MkdirTemp(dir, "tieout-"+name+"-")
	if err != nil {
		return "", err
	}
	return filepath.Abs(home)
}

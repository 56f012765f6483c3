//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

var reportContests = []contest{
	{"causes", 0, causesOf("parquet")},
	{"causes-csv", 0, causesOf("csv")},
}

// causesOf sets a run with a million differences beside a process that only finds their causes again. The figure for
// speed is so the share of the run that causes take, and should be at most 0.10.
func causesOf(format string) func(*bench) (match, error) {
	return func(b *bench) (match, error) {
		m, err := pair("", 0, data{orders, million * 10000 / dense, dense, false, format}).prepare(b)
		if err != nil {
			return m, err
		} else if _, err := m.peers[0].run(); err != nil { // for the check
			return m, err
		}
		state := filepath.Join(b.dir, "causes")
		if err := os.RemoveAll(state); err != nil {
			return m, err
		}
		b.stops = append(b.stops, func() { _ = os.RemoveAll(state) })
		one := func(arguments ...string) func() []*exec.Cmd {
			return func() []*exec.Cmd {
				return []*exec.Cmd{exec.Command(b.binary, append(arguments, "--json", "--state", state)...)}
			}
		}
		m.peers = []program{{name: "its causes alone", commands: one("show", "dense"), before: func() (func(), error) {
			stored, _ := filepath.Glob(filepath.Join(state, "*", "dense", "results", "findings"))
			if len(stored) != 1 {
				return nil, fmt.Errorf("%s holds no findings", state)
			}
			return func() {}, os.RemoveAll(stored[0])
		}}}
		_, err = program{status: 1, commands: one(append([]string{"diff", "--run-id", "dense"}, m.arguments...)...)}.run()
		return m, err
	}
}

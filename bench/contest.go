//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/tieout/tieout/schema"
)

// contest is a row of the table.
type contest struct {
	name string
	// target is the least speed, as a multiple of the fastest peer's.
	target float64
	// prepare makes the data, at b.rows(n) rows, and starts any servers, whose stops go in b.stops.
	prepare func(b *bench) (match, error)
}

// contests lists the rows in order. A file of cases adds its list here.
var contests = [][]contest{diffContests(), textContests, documentContests, databaseContests, ruleContests, tableContests, reportContests, clusterContests}

// match is a contest that is ready to be timed.
type match struct {
	// arguments follow `tieout diff`. The benchmark adds --state, --json and --out b.ourFile(), and expects differences.
	arguments []string
	// inputs lists the files and directories to have in the page cache.
	inputs []string
	// The fastest of the peers counts. A floor stands in for them where the time to beat is reckoned, not run.
	peers []program
	floor result
	// before, if set, readies tieout's turn, and returns what ends it.
	before func() (after func(), err error)
	// check returns an error unless tieout found the right differences.
	check func(schema.Summary) error
}

// program is one or more processes that are timed together, and the status that they exit with.
type program struct {
	name     string
	status   int
	commands func() []*exec.Cmd
	// before is as in match.
	before func() (after func(), err error)
}

// result is the best time of a program's runs, and their highest peak of resident memory.
type result struct {
	name string
	time time.Duration
	peak int64
}

func (b *bench) ourFile() string   { return filepath.Join(b.dir, "ours.parquet") }
func (b *bench) theirFile() string { return filepath.Join(b.dir, "theirs.parquet") }
func (b *bench) state() string     { return filepath.Join(b.dir, "state") }

// rows scales a number of rows as the command line asks.
func (b *bench) rows(n int) int { return max(min(n, 1000), int(float64(n)*b.scale)) }

func (b *bench) hold(c contest) error {
	m, err := c.prepare(b)
	if err != nil {
		return err
	}
	syscall.Sync()
	var summary strings.Builder
	programs := append([]program{{name: "tieout", status: 1, before: m.before, commands: func() []*exec.Cmd {
		cmd := exec.Command(b.binary, append([]string{"diff", "--json", "--out", b.ourFile(), "--state", b.state()}, m.arguments...)...)
		summary.Reset()
		cmd.Stdout = &summary
		return []*exec.Cmd{cmd}
	}}}, m.peers...)
	results := make([]result, len(programs))
	for range b.runs {
		for i, p := range programs {
			if err := warm(m.inputs); err != nil {
				return err
			}
			r, err := p.run()
			if err = errors.Join(err, os.RemoveAll(b.state())); err != nil {
				return err
			}
			results[i] = result{p.name, min(r.time, cmp.Or(results[i].time, r.time)), max(r.peak, results[i].peak)}
		}
	}
	var found schema.Summary
	if err := json.Unmarshal([]byte(summary.String()), &found); err != nil {
		return err
	} else if err := m.check(found); err != nil {
		return err
	}
	ours, theirs := results[0], m.floor
	for _, r := range results[1:] {
		if theirs.time == 0 || r.time < theirs.time {
			theirs = r
		}
	}
	b.ours[c.name] = ours
	printRow(c, ours, theirs)
	return nil
}

func (p program) run() (r result, err error) {
	if p.before != nil {
		after, err := p.before()
		if err != nil {
			return r, err
		}
		defer after()
	}
	rssUnit := int64(1024)
	if runtime.GOOS == "darwin" {
		rssUnit = 1
	}
	var messages strings.Builder
	commands := p.commands()
	commands[0].Stderr = &messages
	start := time.Now()
	for _, cmd := range commands {
		if err := cmd.Start(); err != nil {
			return r, err
		}
	}
	for _, cmd := range commands {
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != p.status {
			err = fmt.Errorf("%s: %s: %s", cmd.Args[0], cmd.ProcessState, messages.String())
		}
		if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
			r.peak += usage.Maxrss * rssUnit
		}
	}
	r.time = time.Since(start)
	return r, err
}

// warm reads files, so that every program finds them in the page cache.
func warm(paths []string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return copyFile(io.Discard, path)
		}))
	}
	return err
}

func printRow(c contest, ours, theirs result) {
	speed, target, peak := theirs.time.Seconds()/ours.time.Seconds(), "", ""
	if c.target > 0 {
		target = fmt.Sprintf("%.2f×", c.target)
	}
	if speed < c.target {
		target += " missed"
	}
	if theirs.peak > 0 {
		peak = fmt.Sprintf("%d MiB", theirs.peak>>20)
	}
	fmt.Printf("| %s | %.2f s | %d MiB | %s | %.2f s | %s | %.2f× | %s |\n",
		c.name, ours.time.Seconds(), ours.peak>>20, theirs.name, theirs.time.Seconds(), peak, speed, target)
}

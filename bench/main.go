//go:build unix

// Bench times tieout beside its peers, as whole processes, and checks that they find the same differences.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"
)

func main() {
	cache, _ := os.UserCacheDir()
	b := &bench{ours: map[string]measure{}}
	flag.StringVar(&b.dir, "data", filepath.Join(cache, "tieout-bench"), "where to keep the data, about 30 GB")
	flag.StringVar(&b.binary, "binary", "bin/tieout", "the tieout to time")
	flag.IntVar(&b.runs, "runs", 3, "how often to run each program; its best time counts")
	only := flag.String("only", "", "a regular expression for the cases to run")
	flag.Parse()
	err := b.run(*only)
	if b.close(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

type bench struct {
	workshop
	binary string
	runs   int
	ours   map[string]measure
}

// measure is the best time of some runs, and their highest peak of resident memory.
type measure struct {
	time time.Duration
	peak int64
}

func (m measure) best(other measure) measure {
	if m.time == 0 {
		return other
	}
	return measure{min(m.time, other.time), max(m.peak, other.peak)}
}

func (b *bench) run(only string) error {
	pattern, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	version, err := output(exec.Command("duckdb", "--version"))
	if err = errors.Join(err, os.MkdirAll(b.dir, 0o755)); err != nil {
		return fmt.Errorf("%w; the benchmark needs duckdb (conda-forge duckdb-cli) on PATH", err)
	}
	fmt.Printf("%d cores, %s, DuckDB %s, best of %d\n\n", runtime.NumCPU(), runtime.Version(), version, b.runs)
	fmt.Println("| Case | tieout | Peak | Beside | Its time | Its peak | Speed | Target |\n|---|--:|--:|---|--:|--:|--:|--:|")
	for _, c := range cases() {
		if pattern.MatchString(c.name) {
			if err := b.runCase(c); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return nil
}

// timed runs commands at once, and accepts one exit status of them.
func timed(status int, commands ...*exec.Cmd) (m measure, err error) {
	rssUnit := int64(1024)
	if runtime.GOOS == "darwin" {
		rssUnit = 1
	}
	var messages strings.Builder
	commands[0].Stderr = &messages
	start := time.Now()
	for _, cmd := range commands {
		if err := cmd.Start(); err != nil {
			return m, err
		}
	}
	for _, cmd := range commands {
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != status {
			err = fmt.Errorf("%s: %s: %s", cmd.Args[0], cmd.ProcessState, messages.String())
		}
		if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
			m.peak += usage.Maxrss * rssUnit
		}
	}
	m.time = time.Since(start)
	return m, err
}

// prepare returns each side as tieout is given it, and as DuckDB reads it.
func (b *bench) prepare(c benchCase) (locations, scans [2]string, err error) {
	if c.left.format != "postgres" {
		b.close() // an idle server still takes memory and time
	}
	for i, d := range []data{c.left, c.right} {
		if locations[i], err = b.file(d); err != nil {
			return locations, scans, err
		}
		if scans[i] = scanOf(d, locations[i]); d.format == "postgres" {
			if locations[i], err = b.table(d, locations[i]); err != nil {
				return locations, scans, err
			}
		}
	}
	if c.onS3 {
		locations, err = b.upload(locations)
	}
	syscall.Sync()
	return locations, scans, err
}

func (b *bench) runCase(c benchCase) error {
	locations, scans, err := b.prepare(c)
	if err != nil {
		return err
	}
	names, err := output(b.duckDB("select column_name from (describe from " + scans[0] + ")"))
	if err != nil {
		return err
	}
	key, state := c.left.shape.key, filepath.Join(b.dir, "state")
	ourFile, theirFile := filepath.Join(b.dir, "ours.parquet"), filepath.Join(b.dir, "theirs.parquet")
	queries := duckQueries(scans[0], scans[1], key, strings.Fields(names), theirFile)
	programs := []program{{"tieout", 1, func() []*exec.Cmd {
		arguments := []string{"diff", locations[0], locations[1], "--key", strings.Join(key, ","), "--out", ourFile, "--state", state}
		return []*exec.Cmd{exec.Command(b.binary, append(arguments, c.flags...)...)}
	}}}
	switch c.yardstick {
	case duckDB:
		for i, name := range []string{"DuckDB, full join", "DuckDB, hashes"} {
			programs = append(programs, program{name, 0, func() []*exec.Cmd { return []*exec.Cmd{b.duckDB(queries[i])} }})
		}
	case twoCopies:
		programs = append(programs, program{"two COPYs", 0, func() []*exec.Cmd { return []*exec.Cmd{b.copyOut(c.left), b.copyOut(c.right)} }})
		fallthrough
	case otherCases:
		if _, err := output(b.duckDB(queries[0])); err != nil {
			return err
		}
	}

	measures := make([]measure, len(programs))
	for range b.runs {
		for i, p := range programs {
			if err := errors.Join(b.warm(c.left), b.warm(c.right)); err != nil {
				return err
			}
			m, err := timed(p.status, p.commands()...)
			if err = errors.Join(err, os.RemoveAll(state)); err != nil {
				return err
			}
			measures[i] = measures[i].best(m)
		}
	}
	b.ours[c.name] = measures[0]
	name, theirs := "", measure{}
	for i, m := range measures[1:] {
		if theirs.time == 0 || m.time < theirs.time {
			name, theirs = programs[1+i].name, m
		}
	}
	for _, other := range c.others {
		if m := b.ours[other]; m.time > theirs.time {
			name, theirs = "tieout, "+other, m
		}
	}
	if err := b.checkSame(ourFile, theirFile, key); err != nil {
		return err
	}
	printRow(c, measures[0], name, theirs)
	return nil
}

// program is one or more processes that are timed together, and the status that they exit with.
type program struct {
	name     string
	status   int
	commands func() []*exec.Cmd
}

func (b *bench) copyOut(d data) *exec.Cmd {
	return exec.Command("psql", b.postgres, "-qXc", "copy "+d.name()+" to stdout (format binary)")
}

func printRow(c benchCase, ours measure, name string, theirs measure) {
	speed, target := theirs.time.Seconds()/ours.time.Seconds(), ""
	if c.target > 0 {
		target = fmt.Sprintf("%.2f×", c.target)
	}
	if speed < c.target {
		target += " missed"
	}
	fmt.Printf("| %s | %.2f s | %d MiB | %s | %.2f s | %d MiB | %.2f× | %s |\n",
		c.name, ours.time.Seconds(), ours.peak>>20, name, theirs.time.Seconds(), theirs.peak>>20, speed, target)
}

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
	"slices"
)

func main() {
	cache, _ := os.UserCacheDir()
	b := &bench{ours: map[string]result{}}
	flag.StringVar(&b.dir, "data", filepath.Join(cache, "tieout-bench"), "where to keep the data, about 30 GB")
	flag.StringVar(&b.binary, "binary", "bin/tieout", "the tieout to time")
	flag.IntVar(&b.runs, "runs", 3, "how often to run each program; its best time counts")
	flag.Float64Var(&b.scale, "scale", 1, "what to multiply the numbers of rows by")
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
	scale  float64
	ours   map[string]result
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
	for _, c := range slices.Concat(contests...) {
		if pattern.MatchString(c.name) {
			if err := b.hold(c); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return nil
}

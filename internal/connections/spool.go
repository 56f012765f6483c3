package connections

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tieout/tieout/schema"
)

const stdin = "-"

// IsPipe reports whether a location, seen from dir, can be read only once.
func IsPipe(dir, location string) bool {
	if location, _ = cutPart(location, ""); location == stdin || !IsPath(location) {
		return location == stdin
	}
	info, err := os.Stat(Absolute(dir, location))
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}

// Spool copies the sides that are pipes into private files, which Side then returns and Close removes.
func (a *Access) Spool(ctx context.Context, job schema.Job) error {
	// All pipes are drained at once, as one writer may be feeding them in turns.
	copied, done, taken := make(chan error), make(chan struct{}), map[string]bool{}
	defer close(done)
	a.spools = map[string]string{}
	for path, leaf := range job.Leaves() {
		pipe, _ := cutPart(leaf.Location, "")
		if !IsPipe(a.Dir, pipe) {
			continue
		} else if taken[pipe] {
			return fmt.Errorf("both sides are %s, which can be read only once; save it to a file first", pipe)
		}
		file, err := a.createSpool(strings.Trim(strings.ReplaceAll(path, "[", "-"), "]") + "-" + filepath.Base(pipe))
		if err != nil {
			return fmt.Errorf("%s: cannot spool %s: %w; set TMPDIR to a directory that you can write", path, pipe, err)
		}
		a.spools[path], taken[pipe] = file.Name(), true
		go func() {
			err := a.drain(file, pipe)
			if err != nil {
				err = fmt.Errorf("%s: cannot spool %s: %w; if the disk is full, set TMPDIR to another", path, pipe, err)
			}
			select {
			case copied <- err:
			case <-done:
			}
		}()
	}
	for range a.spools {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-copied:
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *Access) createSpool(name string) (file *os.File, err error) {
	if a.spool == "" {
		if a.spool, err = os.MkdirTemp(Absolute(a.Dir, os.TempDir()), "tieout-"); err != nil {
			return nil, err
		}
	}
	return os.Create(filepath.Join(a.spool, name))
}

func (a *Access) drain(file *os.File, location string) (err error) {
	defer func() { err = errors.Join(err, file.Close()) }()
	pipe := os.Stdin
	if location != stdin {
		if pipe, err = os.Open(Absolute(a.Dir, location)); err != nil {
			return err
		}
		defer func() { _ = pipe.Close() }()
	}
	_, err = io.Copy(file, pipe)
	return err
}

// Spooled reports whether a side was a pipe.
func (a *Access) Spooled() bool { return a.spool != "" }

// Close removes what Spool made.
func (a *Access) Close() error { return os.RemoveAll(a.spool) }

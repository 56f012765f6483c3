package connections

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tieout/tieout/schema"
)

const stdin = "-"

// IsPipe reports whether a location, seen from dir, can be read only once.
func IsPipe(dir, location string) bool {
	if location == stdin || !IsPath(location) {
		return location == stdin
	}
	info, err := os.Stat(Absolute(dir, location))
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}

// Spool copies the sides that are pipes into private files, which Side then returns and Close removes.
func (a *Access) Spool(ctx context.Context, job schema.Job) error {
	if job.Left.Location == job.Right.Location && IsPipe(a.Dir, job.Left.Location) {
		return fmt.Errorf("both sides are %s, which can be read only once; save it to a file first", job.Left.Location)
	}
	// Both pipes are drained at once, as one writer may be feeding them in turns.
	copied, copies := make(chan error, len(a.private)), 0
	for i, side := range job.Sides() {
		if !IsPipe(a.Dir, side.Location) {
			continue
		}
		file, err := a.createSpool(schema.Sides[i] + "-" + filepath.Base(side.Location))
		if err != nil {
			return fmt.Errorf("%s: cannot spool %s: %w; set TMPDIR to a directory that you can write", schema.Sides[i], side.Location, err)
		}
		a.private[i] = file.Name()
		copies++
		go func() {
			err := a.drain(file, side.Location)
			if err != nil {
				err = fmt.Errorf("%s: cannot spool %s: %w; if the disk is full, set TMPDIR to another", schema.Sides[i], side.Location, err)
			}
			copied <- err
		}()
	}
	for range copies {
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

package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

// Dir returns the store in a directory, which is made, private to its owner, on the first write.
func Dir(path string) Store { return directory{root: path} }

type directory struct {
	root string
	in   within
}

func (d directory) Sub(folder string) Store { return directory{d.root, d.in.sub(folder)} }

func (d directory) Create(ctx context.Context, name string, data []byte) error {
	return d.at(ctx, "write", d.in.object, name, func(path string) error {
		parent := filepath.Dir(path)
		if err := makeDirectory(parent); err != nil {
			return err
		}
		temp, err := os.CreateTemp(parent, private)
		if err != nil {
			return err
		}
		if _, err = disk.Write(temp, data); err == nil {
			err = temp.Sync()
		}
		if closing := temp.Close(); err == nil {
			err = closing
		}
		if err == nil {
			// Unlike a rename, a link never replaces.
			err = os.Link(temp.Name(), path)
		}
		// A leftover is never listed, and goes with its folder.
		_ = os.Remove(temp.Name())
		if err != nil {
			return err
		}
		return syncDirectory(parent)
	})
}

func (d directory) Get(ctx context.Context, name string) (data []byte, err error) {
	err = d.at(ctx, "read", d.in.object, name, func(path string) error {
		data, err = os.ReadFile(path)
		return err
	})
	return data, err
}

func (d directory) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	return d.at(ctx, "read", d.in.object, name, func(path string) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		err = disk.ReadAt(file, p, offset)
		_ = file.Close()
		return err
	})
}

func (d directory) List(ctx context.Context, folder string) (names []string, err error) {
	err = d.at(ctx, "list", d.in.folder, folder, func(path string) error {
		entries, err := os.ReadDir(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return err
	})
	return listed(names), err
}

func (d directory) Remove(ctx context.Context, folder string) error {
	return d.at(ctx, "remove", d.in.folder, folder, os.RemoveAll)
}

// at does something at the path of an object or a folder, and explains its failure.
func (d directory) at(ctx context.Context, verb string, resolve func(string) (string, error), name string, do func(path string) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	name, err := resolve(name)
	if err != nil {
		return err
	}
	path := filepath.Join(d.root, name)
	err = do(path)
	errno, _ := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF):
		return fmt.Errorf("the store's %s is cut short; start a new run", path)
	case errno == syscall.ENOSPC, errno == syscall.EDQUOT, errno == syscall.EFBIG:
		return fault.Inputf("the disk of the store %s is full (%w); free some space, or choose another place with --state", d.root, errno)
	case errors.Is(err, fs.ErrPermission), errno == syscall.EROFS, errno == syscall.ENOTDIR:
		return fault.Inputf("cannot %s the store %s: %w; choose another place with --state", verb, d.root, errno)
	}
	return fmt.Errorf("cannot %s the store: %w", verb, err)
}

// makeDirectory is os.MkdirAll, made durable.
func makeDirectory(path string) error {
	_, err := os.Stat(path)
	parent := filepath.Dir(path)
	if !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := makeDirectory(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDirectory(parent)
}

func syncDirectory(path string) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a directory, and NTFS journals them.
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	err = dir.Sync()
	_ = dir.Close()
	return err
}

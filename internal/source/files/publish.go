package files

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
)

func publishLocal(ctx context.Context, location source.Location, write func(io.Writer) error) error {
	directory, name, err := destination(location)
	if err != nil {
		return err
	}
	defer func() { _ = directory.Close() }()

	// Where the file system allows it the file has no name until it is whole, so that a kill leaves nothing behind.
	temp := ".tieout-" + rand.Text()
	file, err := createUnnamed(directory)
	unnamed := err == nil
	if !unnamed {
		if file, err = directory.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
			return explain("write", location.Name, err)
		}
	}
	defer func() {
		_ = file.Close()
		_ = directory.Remove(temp)
	}()

	buffer := &disk.Buffer{To: explained{ctx, file, location.Name}}
	if err := write(buffer); err != nil {
		return err
	}
	if err := buffer.Flush(); err != nil {
		return err
	}
	if err = file.Sync(); err == nil && unnamed {
		err = giveName(file, directory, temp)
	}
	if err == nil {
		err = file.Close()
	}
	if err == nil {
		err = directory.Rename(temp, name)
	}
	if err == nil {
		err = syncDirectory(directory)
	}
	return explain("write", location.Name, err)
}

// destination opens the directory that a file is to appear in. A symlink is written through, not replaced.
func destination(location source.Location) (*os.Root, string, error) {
	path := location.URL
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	parent, _, missing := existing(filepath.Dir(path))
	top, inside, err := confine(location, parent, location.Name)
	if err != nil {
		return nil, "", err
	}
	if missing != nil {
		return nil, "", explain("write", location.Name, missing)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, "", fault.Inputf("cannot write %s: it is not a regular file; choose another name", location.Name)
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, "", explain("write", location.Name, err)
	}
	directory, err := root.OpenRoot(inside)
	_ = root.Close()
	return directory, filepath.Base(path), explain("write", location.Name, err)
}

func syncDirectory(directory *os.Root) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a directory, and NTFS journals them.
	}
	opened, err := directory.Open(".")
	if err != nil {
		return err
	}
	err = opened.Sync()
	_ = opened.Close()
	return err
}

// explained words a file's errors before the caller's encoders pass them on.
type explained struct {
	ctx  context.Context
	file *os.File
	name string
}

func (w explained) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := disk.Write(w.file, p)
	return n, explain("write", w.name, err)
}

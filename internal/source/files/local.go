package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
)

func listLocal(ctx context.Context, location source.Location) ([]File, error) {
	// Whatever exists is literal, so that a file or a working directory may have [ or * in its name.
	base, glob, missing := existing(filepath.Clean(location.URL))
	if location.Root != "" {
		if _, _, err := confine(location, base, location.Name); err != nil {
			return nil, err
		}
	}
	info, err := os.Stat(base)
	if err != nil {
		return nil, explain("read", location.Name, err)
	}
	if missing != nil && (!info.IsDir() || !strings.ContainsAny(glob, globCharacters)) {
		return nil, explain("read", location.Name, missing)
	}
	if !info.IsDir() {
		file, err := pin(base, location.Name, info)
		return []File{file}, err
	}

	pattern, err := newPattern(location, glob)
	if err != nil {
		return nil, err
	}
	w := walk{location: location, base: base, pattern: pattern}
	if err := w.directory(ctx, "", []fs.FileInfo{info}); err != nil {
		return nil, err
	}
	if len(w.files) == 0 {
		return nil, errNoFiles(location, pattern)
	}
	return w.files, nil
}

// existing splits a path after its longest part that exists. If there is a rest, missing says what is wrong with it.
func existing(full string) (base, rest string, missing error) {
	_, missing = os.Stat(full)
	base = full
	for err := missing; err != nil && base != filepath.Dir(base); _, err = os.Stat(base) {
		base, rest = filepath.Dir(base), path.Join(filepath.Base(base), rest)
	}
	return base, rest, missing
}

type walk struct {
	location source.Location
	base     string
	pattern  pattern
	files    []File
}

// directory adds the files below a relative path. A link to a directory that is being walked would be a loop.
func (w *walk) directory(ctx context.Context, at string, walking []fs.FileInfo) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(w.base, at))
	if err != nil {
		return explain("list", w.pattern.prefix+at, err)
	}
	for _, entry := range entries {
		relative := path.Join(at, entry.Name())
		if err := w.pattern.refuseTable(w.location, relative); err != nil {
			return err
		}
		link := entry.Type()&fs.ModeSymlink != 0
		picked := w.pattern.picks(relative)
		if !picked && (!link && !entry.IsDir() || !w.pattern.enters(relative)) {
			continue
		}
		full, name := filepath.Join(w.base, relative), w.pattern.prefix+relative
		info, err := os.Stat(full)
		if err != nil {
			return explain("read", name, err)
		}
		if !picked && !info.IsDir() {
			continue
		}
		if link {
			if _, _, err := confine(w.location, full, name); err != nil {
				return err
			}
		}
		if !info.IsDir() {
			var file File
			file, err = pin(full, name, info)
			w.files = append(w.files, file)
		} else if !slices.ContainsFunc(walking, func(above fs.FileInfo) bool { return os.SameFile(above, info) }) {
			err = w.directory(ctx, relative, append(walking, info))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func pin(path, name string, info fs.FileInfo) (File, error) {
	if !info.Mode().IsRegular() {
		return File{}, fault.Inputf("%s is not a regular file; to compare a stream, pipe it in and give - as its location", name)
	}
	return File{Path: path, Name: name, Size: info.Size(), Version: version(info)}, nil
}

func version(info fs.FileInfo) string { return info.ModTime().UTC().Format(time.RFC3339Nano) }

type localHandle struct {
	ctx  context.Context
	file File
	os   *os.File
}

func openLocal(ctx context.Context, location source.Location, file File) (Handle, error) {
	open := os.Open
	if location.Root != "" {
		directory, inside, err := confine(location, file.Path, file.Name)
		if err != nil {
			return nil, err
		}
		if inside != "." {
			open = func(string) (*os.File, error) { return os.OpenInRoot(directory, inside) }
		}
	}
	opened, err := open(file.Path)
	if err != nil {
		return nil, explain("read", file.Name, err)
	}
	h := &localHandle{ctx, file, opened}
	if err := h.check(); err != nil {
		_ = opened.Close()
		return nil, err
	}
	return h, nil
}

func (h *localHandle) check() error {
	info, err := h.os.Stat()
	if err != nil {
		return explain("read", h.file.Name, err)
	}
	if info.Size() != h.file.Size || version(info) != h.file.Version {
		return errChanged(h.file)
	}
	return nil
}

func (h *localHandle) Fill(p []byte, offset int64) error {
	if err := h.ctx.Err(); err != nil {
		return err
	}
	if err := checkRange(h.file, len(p), offset); err != nil {
		return err
	}
	_, err := h.os.ReadAt(p, offset)
	if err == io.EOF {
		return errChanged(h.file)
	}
	return explain("read", h.file.Name, err)
}

func (h *localHandle) Stream(offset, _ int64) io.ReadCloser {
	return io.NopCloser(&localStream{h, offset})
}

func (h *localHandle) Remote() bool { return false }

func (h *localHandle) Close() error {
	err := h.check()
	_ = h.os.Close()
	return err
}

// localStream ends at the pinned size, and nowhere else.
type localStream struct {
	handle *localHandle
	offset int64
}

func (s *localStream) Read(p []byte) (int, error) {
	left := s.handle.file.Size - s.offset
	if left <= 0 {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), left)]
	if err := s.handle.Fill(p, s.offset); err != nil {
		return 0, err
	}
	s.offset += int64(len(p))
	return len(p), nil
}

// explain words and classes a failure to list, read or write a local file.
func explain(verb, name string, err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	if ok {
		err = errno
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist), errno == syscall.ENOTDIR, errno == syscall.ELOOP, errno == syscall.ENAMETOOLONG:
		return fault.Inputf("cannot %s %s: %w; check the path", verb, name, err)
	case errors.Is(err, fs.ErrPermission), errno == syscall.EROFS:
		return fault.Inputf("cannot %s %s: %w; check its permissions and those of its directory", verb, name, err)
	case errno == syscall.ENOSPC, errno == syscall.EDQUOT, errno == syscall.EFBIG:
		return fault.Inputf("cannot %s %s: the disk is full (%w); free some space, or write it elsewhere", verb, name, err)
	}
	return fault.Transient(fmt.Errorf("cannot %s %s: %w; check the disk, and try again", verb, name, err))
}

// Package files finds, reads and writes users' files, on a local disk and on S3.
package files

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/bucket"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
)

// File is a file, pinned as it was when listed.
type File struct {
	// Path is an absolute path or an s3:// URL.
	Path string `json:"path"`
	// Name is the path as the user would write it, for messages.
	Name string `json:"name"`
	Size int64  `json:"size"`
	// Version is the ETag, or the time of the last change.
	Version string `json:"version"`
	// Hive holds the name=value directories above the file.
	Hive []Hive `json:"hive,omitempty"`
}

// Hive is one name=value directory, unescaped.
type Hive struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Null  bool   `json:"null,omitempty"`
}

// List returns the files of a file, directory or glob in natural order (part-2 before part-10). None is an error.
func List(ctx context.Context, location source.Location) ([]File, error) {
	location.Name = cmp.Or(location.Name, location.URL)
	list := listLocal
	if bucket.IsURL(location.URL) {
		list = listS3
	}
	files, err := list(ctx, location)
	if err != nil {
		return nil, err
	}
	for i := range files {
		files[i].Hive = hiveOf(files[i].Name)
	}
	slices.SortFunc(files, func(a, b File) int {
		return cmp.Or(compareNaturally(a.Path, b.Path), strings.Compare(a.Path, b.Path))
	})
	return files, nil
}

// Handle reads a pinned file. It is safe for concurrent use. A file that has changed is an input error.
type Handle interface {
	// Fill fills p from the offset. A short read is an error.
	Fill(p []byte, offset int64) error
	// Stream reads from the offset to the end of the file. The caller expects to stop at about until.
	Stream(offset, until int64) io.ReadCloser
	// Remote says that each read is a slow request, so that large reads, made ahead of need, pay.
	Remote() bool
	// Close returns an error if the file changed while it was open.
	Close() error
}

// Open opens a listed file of the location.
func Open(ctx context.Context, location source.Location, file File) (Handle, error) {
	if bucket.IsURL(file.Path) {
		return openS3(ctx, location, file)
	}
	return openLocal(ctx, location, file)
}

// Publish creates or replaces a file with what write writes. The file appears whole or not at all.
func Publish(ctx context.Context, location source.Location, write func(io.Writer) error) error {
	location.Name = cmp.Or(location.Name, location.URL)
	if bucket.IsURL(location.URL) {
		return publishS3(ctx, location, write)
	}
	return publishLocal(ctx, location, write)
}

func errChanged(file File) error {
	return fault.Inputf("%s has changed since the run began; start a new run once it is no longer being written", file.Name)
}

// checkRange refuses a read outside a file, which only a damaged file's own offsets can ask for.
func checkRange(file File, length int, offset int64) error {
	if offset < 0 || offset > file.Size-int64(length) {
		return fault.Inputf("%s is damaged: it has %d bytes, but points to %d at offset %d; replace it with a whole copy", file.Name, file.Size, length, offset)
	}
	return nil
}

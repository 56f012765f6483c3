package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/tieout/tieout/internal/bucket"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
)

func listS3(ctx context.Context, location source.Location) ([]File, error) {
	if err := confineS3(location, location.URL, location.Name); err != nil {
		return nil, err
	}
	b, key, err := bucket.Open(ctx, location.URL)
	if err != nil {
		return nil, err
	}
	var literal []File
	folder := key
	if key != "" && !strings.HasSuffix(key, "/") {
		folder += "/"
		// A refused HEAD says nothing: it has no body, and rights may cover only the folder. The listing will tell.
		object, err := b.Stat(ctx, key)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !fault.IsInput(err) {
			return nil, err
		}
		if err == nil {
			literal = []File{{Path: location.URL, Name: location.Name, Size: object.Size, Version: object.ETag}}
		}
		// An empty object may only mark a folder of the same name.
		if object.Size > 0 {
			return literal, nil
		}
	}

	objects, err := b.List(ctx, folder)
	glob := ""
	if wild := strings.IndexAny(key, globCharacters); err == nil && len(objects) == 0 && literal == nil && wild >= 0 {
		folder, _ = path.Split(key[:wild])
		glob = key[len(folder):]
		objects, err = b.List(ctx, key[:wild])
	}
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 && literal != nil {
		return literal, nil
	}
	if len(objects) == 0 && glob == "" {
		return nil, fault.Inputf("cannot read %s: no such object or prefix; check the path", location.Name)
	}
	pattern, err := newPattern(location, glob)
	if err != nil {
		return nil, err
	}

	var files []File
	for _, object := range withoutMarkers(objects) {
		relative := strings.TrimPrefix(object.Key, folder)
		if err := pattern.refuseTable(location, relative); err != nil {
			return nil, err
		} else if !pattern.picks(relative) {
			continue
		}
		file := File{Path: b.URL(object.Key), Name: pattern.prefix + relative, Size: object.Size, Version: object.ETag}
		if err := confineS3(location, file.Path, file.Name); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	if len(files) == 0 {
		return nil, errNoFiles(location, pattern)
	}
	return files, nil
}

// withoutMarkers drops the empty objects that consoles and Hadoop make to stand for folders.
func withoutMarkers(objects []bucket.Object) []bucket.Object {
	folders := map[string]bool{}
	for _, object := range objects {
		for folder := path.Dir(object.Key); !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	var kept []bucket.Object
	for _, o := range objects {
		marker := folders[o.Key] || strings.HasSuffix(o.Key, "/") || strings.HasSuffix(o.Key, "_$folder$")
		if o.Size > 0 || !marker {
			kept = append(kept, o)
		}
	}
	return kept
}

type s3Handle struct {
	ctx    context.Context
	file   File
	bucket *bucket.Bucket
	key    string
}

func openS3(ctx context.Context, location source.Location, file File) (Handle, error) {
	if err := confineS3(location, file.Path, file.Name); err != nil {
		return nil, err
	}
	b, key, err := bucket.Open(ctx, file.Path)
	if err != nil {
		return nil, err
	}
	return &s3Handle{ctx, file, b, key}, nil
}

func (h *s3Handle) Fill(p []byte, offset int64) error { return h.fill(h.ctx, p, offset) }

func (h *s3Handle) fill(ctx context.Context, p []byte, offset int64) error {
	if err := checkRange(h.file, len(p), offset); err != nil {
		return err
	}
	err := h.bucket.Fill(ctx, h.key, h.file.Version, p, offset)
	if errors.Is(err, bucket.ErrChanged) || errors.Is(err, fs.ErrNotExist) {
		return errChanged(h.file)
	}
	return err
}

func (h *s3Handle) Stream(offset, until int64) io.ReadCloser {
	ctx, cancel := context.WithCancel(h.ctx)
	return &readAhead{ctx: ctx, cancel: cancel, handle: h, next: offset, until: until}
}

func (h *s3Handle) Remote() bool { return true }

// Close has nothing to check, as every read carried the pin.
func (h *s3Handle) Close() error { return nil }

func publishS3(ctx context.Context, location source.Location, write func(io.Writer) error) error {
	if err := confineS3(location, location.URL, location.Name); err != nil {
		return err
	}
	b, key, err := bucket.Open(ctx, location.URL)
	if err != nil {
		return err
	}
	if key == "" || strings.HasSuffix(key, "/") {
		return fault.Inputf("cannot write %s: it is a folder; add a file name", location.Name)
	}
	return b.Upload(ctx, key, write)
}

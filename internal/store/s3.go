package store

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"

	"github.com/tieout/tieout/internal/bucket"
	"github.com/tieout/tieout/internal/fault"
)

type s3Store struct {
	bucket *bucket.Bucket
	// root is the prefix of every key: empty, or ending in a slash.
	root   string
	in     within
	probed *atomic.Bool
}

func openS3(ctx context.Context, url string) (Store, error) {
	b, key, err := bucket.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	return s3Store{bucket: b, root: string(within("").sub(key)), probed: new(atomic.Bool)}, nil
}

func (s s3Store) Sub(folder string) Store {
	s.in = s.in.sub(folder)
	return s
}

func (s s3Store) Create(ctx context.Context, name string, data []byte) error {
	name, err := s.in.object(name)
	if err != nil {
		return err
	}
	if err := s.probe(ctx); err != nil {
		return err
	}
	return s.bucket.Create(ctx, s.root+name, data)
}

// probe makes sure that the server refuses to write a key twice. On one that does not, two attempts could both commit.
func (s s3Store) probe(ctx context.Context) error {
	if s.probed.Load() {
		return nil
	}
	for range 2 {
		err := s.bucket.Create(ctx, s.root+private+"probe", nil)
		if errors.Is(err, fs.ErrExist) {
			s.probed.Store(true)
			return nil
		}
		if err != nil {
			return err
		}
	}
	return fault.Inputf("%s cannot be the store, as its server ignores If-None-Match; upgrade it, or choose another place with --state", s.bucket.URL(s.root))
}

func (s s3Store) Get(ctx context.Context, name string) ([]byte, error) {
	name, err := s.in.object(name)
	if err != nil {
		return nil, err
	}
	return s.bucket.Get(ctx, s.root+name)
}

func (s s3Store) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	name, err := s.in.object(name)
	if err != nil {
		return err
	}
	return s.bucket.Fill(ctx, s.root+name, "", p, offset)
}

func (s s3Store) List(ctx context.Context, folder string) ([]string, error) {
	prefix, err := s.in.folder(folder)
	if err != nil {
		return nil, err
	}
	names, err := s.bucket.Children(ctx, s.root+prefix)
	return listed(names), err
}

func (s s3Store) Remove(ctx context.Context, folder string) error {
	prefix, err := s.in.folder(folder)
	if err != nil {
		return err
	}
	return s.bucket.Clear(ctx, s.root+prefix)
}

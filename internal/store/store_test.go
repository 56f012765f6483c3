package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/testserver"
)

func TestDirectory(t *testing.T) {
	conform(t, func(t *testing.T) store.Store { return open(t, filepath.Join(t.TempDir(), "not", "yet")) })
}

func TestS3(t *testing.T) {
	conform(t, func(t *testing.T) store.Store { return open(t, testserver.S3(t)) })
}

// A store in memory does no I/O to cancel, and has nothing outside it to reach.
func TestMemory(t *testing.T) {
	for _, test := range []func(*testing.T, store.Store){readsBack, missing, race, folders} {
		test(t, store.InMemory(1<<30))
	}
	is(t, store.InMemory(3).Create(t.Context(), "a", []byte("four")), store.ErrFull)
}

func conform(t *testing.T, fresh func(*testing.T) store.Store) {
	for name, test := range map[string]func(*testing.T, store.Store){
		"objects come back whole and in part": readsBack,
		"a missing thing":                     missing,
		"one of racing writers wins":          race,
		"folders":                             folders,
		"names cannot leave the store":        confined,
		"a cancelled context":                 cancelled,
	} {
		t.Run(name, func(t *testing.T) { test(t, fresh(t)) })
	}
}

func readsBack(t *testing.T, s store.Store) {
	for _, size := range []int{0, 1, 9 << 20} {
		name, data := fmt.Sprint("a b/é+%20", size), noise(size)
		must(t, s.Create(t.Context(), name, data))
		holds(t, s, name, data)

		part := make([]byte, size/2)
		must(t, s.ReadAt(t.Context(), name, part, int64(size-len(part))))
		if !bytes.HasSuffix(data, part) {
			t.Errorf("ReadAt gave the wrong bytes of %s", name)
		}
		for _, offset := range []int{max(0, size-1), size + 1} {
			if s.ReadAt(t.Context(), name, make([]byte, 2), int64(offset)) == nil {
				t.Errorf("ReadAt read past the end of %s", name)
			}
		}
	}
}

func missing(t *testing.T, s store.Store) {
	_, err := s.Get(t.Context(), "a/b")
	is(t, err, fs.ErrNotExist)
	is(t, s.ReadAt(t.Context(), "a/b", make([]byte, 1), 0), fs.ErrNotExist)
	lists(t, s, "")
	lists(t, s, "a")
	must(t, s.Remove(t.Context(), "a"))
}

func race(t *testing.T, s store.Store) {
	results := make([]error, 3)
	var writers sync.WaitGroup
	for i := range results {
		writers.Go(func() { results[i] = s.Create(t.Context(), "deep/down/record", []byte{byte(i)}) })
	}
	writers.Wait()
	winner := slices.Index(results, nil)
	for i, err := range results {
		if i != winner {
			is(t, err, fs.ErrExist)
		}
	}
	holds(t, s, "deep/down/record", []byte{byte(winner)})
	is(t, s.Create(t.Context(), "deep/down/record", []byte{byte(winner)}), fs.ErrExist)
	lists(t, s, "deep/down", "record")
}

func folders(t *testing.T, s store.Store) {
	for _, name := range []string{"t/b", "t/a/1", "t/a/2", "t/a.json", "t2/c"} {
		must(t, s.Create(t.Context(), name, []byte(name)))
	}
	lists(t, s, "", "t", "t2")
	lists(t, s, "t", "a", "a.json", "b")
	lists(t, s.Sub("t"), "a/", "1", "2")
	holds(t, s.Sub("t").Sub("a"), "1", []byte("t/a/1"))

	must(t, s.Sub("t").Remove(t.Context(), "a"))
	lists(t, s, "t", "a.json", "b")
	must(t, s.Remove(t.Context(), "t"))
	lists(t, s, "", "t2")
	holds(t, s, "t2/c", []byte("t2/c"))
}

func confined(t *testing.T, s store.Store) {
	for _, name := range []string{"..", "../a", "a/../../b", "/a", `..\a`} {
		is(t, s.Create(t.Context(), name, nil), fs.ErrInvalid)
		is(t, s.Remove(t.Context(), name), fs.ErrInvalid)
		_, err := s.Sub(name).List(t.Context(), "")
		is(t, err, fs.ErrInvalid)
	}
}

func cancelled(t *testing.T, s store.Store) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	is(t, s.Create(ctx, "a", nil), context.Canceled)
	lists(t, s, "")
}

func open(t *testing.T, location string) store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), location)
	must(t, err)
	return s
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func holds(t *testing.T, s store.Store, name string, want []byte) {
	t.Helper()
	got, err := s.Get(t.Context(), name)
	must(t, err)
	if !bytes.Equal(got, want) {
		t.Errorf("%s holds %.20q, want %.20q", name, got, want)
	}
}

func lists(t *testing.T, s store.Store, folder string, want ...string) {
	t.Helper()
	got, err := s.List(t.Context(), folder)
	must(t, err)
	if !slices.Equal(got, want) {
		t.Errorf("%q lists %q, want %q", folder, got, want)
	}
}

//go:build unix

package store_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tieout/tieout/internal/store"
)

func TestDirectoryIsPrivateAndMadeLazily(t *testing.T) {
	root := filepath.Join(t.TempDir(), "state")
	s := store.Dir(root)
	lists(t, s, "")
	_, err := os.Stat(root)
	is(t, err, fs.ErrNotExist)

	must(t, s.Create(t.Context(), "run/plan", nil))
	for path, want := range map[string]fs.FileMode{"": 0o700, "run": 0o700, "run/plan": 0o600} {
		info, err := os.Stat(filepath.Join(root, path))
		must(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%q has the mode %v, want %v", path, info.Mode(), want)
		}
	}
}

func TestDirectoryHidesWhatAKillLeft(t *testing.T) {
	root := t.TempDir()
	must(t, os.WriteFile(filepath.Join(root, ".tieout-123"), []byte("half"), 0o600))
	lists(t, store.Dir(root), "")
}

func TestFullDisk(t *testing.T) {
	root := t.TempDir()
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	err := store.Dir(root).Create(t.Context(), "chunk", make([]byte, 2<<20))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))

	refused(t, err, "free some space, or choose another place with --state")
	if left, _ := os.ReadDir(root); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

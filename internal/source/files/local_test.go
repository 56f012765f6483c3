//go:build unix

package files_test

import (
	"io"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/source/files"
)

func TestSymlinks(t *testing.T) {
	p := place(t.TempDir())
	p.put(t, "in/a", nil)
	p.put(t, "elsewhere/b", nil)
	must(t, os.Symlink(".", p.at("in/loop").URL))
	must(t, os.Symlink(p.at("in/a").URL, p.at("in/same").URL))
	rooted := p.at("in")
	rooted.Root = rooted.URL
	inside, err := files.List(t.Context(), rooted)
	must(t, err)
	handle, err := files.Open(t.Context(), rooted, inside[1])
	must(t, err)
	must(t, handle.Close())

	must(t, os.Symlink("../elsewhere", p.at("in/out").URL))
	lists(t, p.at("in"), "in/a", "in/out/b", "in/same")
	_, err = files.List(t.Context(), rooted)
	refused(t, err, "in/out leads outside")

	must(t, os.Remove(p.at("in/same").URL))
	must(t, os.Symlink("../elsewhere/b", p.at("in/same").URL))
	_, err = files.Open(t.Context(), rooted, inside[1])
	refused(t, err, "in/same leads outside")
	for _, name := range []string{"in/same", "in/out/new"} {
		target := p.at(name)
		target.Root = rooted.Root
		refused(t, files.Publish(t.Context(), target, writing(nil)), "leads outside")
	}
}

func TestWhatMightBeDataIsNeverSkipped(t *testing.T) {
	p := place(t.TempDir())
	p.put(t, "links/a", nil)
	must(t, os.Symlink("gone", p.at("links/b").URL))
	_, err := files.List(t.Context(), p.at("links"))
	refused(t, err, "cannot read links/b")

	p.put(t, "pipes/a", nil)
	must(t, syscall.Mkfifo(p.at("pipes/b").URL, 0o600))
	_, err = files.List(t.Context(), p.at("pipes"))
	refused(t, err, "pipes/b is not a regular file")
}

func TestChangeWhileOpen(t *testing.T) {
	p := place(t.TempDir())
	p.put(t, "a", []byte("0123456789"))
	handle := p.open(t, "a")
	must(t, os.Chtimes(p.at("a").URL, time.Time{}, time.Unix(1, 0)))
	refused(t, handle.Close(), "a has changed")

	handle = p.open(t, "a")
	must(t, os.Truncate(p.at("a").URL, 4))
	_, err := io.ReadAll(handle.Stream(0, 10))
	refused(t, err, "a has changed")
	refused(t, handle.Close(), "a has changed")
}

func TestPublishedFileHasNoNameUntilItIsWhole(t *testing.T) {
	p := place(t.TempDir())
	defer syscall.Umask(syscall.Umask(0o027))
	must(t, files.Publish(t.Context(), p.at("a"), func(w io.Writer) error {
		err := writing(noise(1 << 20))(w)
		entries, _ := os.ReadDir(string(p))
		if _, missing := os.Stat(p.at("a").URL); missing == nil || runtime.GOOS == "linux" && len(entries) > 0 {
			t.Errorf("the directory holds %v", entries)
		}
		return err
	}))
	if info, err := os.Stat(p.at("a").URL); err != nil || info.Mode() != 0o640 || info.Size() != 1<<20 {
		t.Errorf("published %v (%v)", info, err)
	}
	refused(t, files.Publish(t.Context(), p.at("missing/a"), writing(nil)), "cannot write missing/a: no such")
	refused(t, files.Publish(t.Context(), p.at("."), writing(nil)), "not a regular file")
}

package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tieout/tieout/internal/bucket"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/internal/source/relational"
)

const magic, headerSize = "SQLite format 3\x00", 100

// pin records the location's file as it is now.
func (db *database) pin(ctx context.Context, d *detail) error {
	at := db.spec.At
	if bucket.IsURL(at.URL) {
		return fault.Inputf("%s is on S3, but SQLite reads only local files; download it first", at.Name)
	}
	found, err := files.List(ctx, at)
	if err != nil {
		return err
	} else if len(found) != 1 {
		return fault.Inputf("%s matches %d files, but a SQLite database is one; name each in a list of sources", at.Name, len(found))
	}
	// SQLite looks for the log beside the file that any links lead to.
	d.File = found[0]
	if d.File.Path, err = filepath.EvalSymlinks(d.File.Path); err != nil {
		return fault.Transient(err)
	}
	d.Log, err = sidecar(d.File.Path + "-wal")
	return err
}

// sidecar returns the version of a log or a journal, which is empty if it holds nothing.
func sidecar(path string) (string, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", fault.Transient(err)
	case !info.Mode().IsRegular():
		return "", fault.Inputf("%s is not a regular file, as SQLite needs it to be; move it away", filepath.Base(path))
	case info.Size() == 0:
		return "", nil
	}
	return fmt.Sprintf("%d %d", info.Size(), info.ModTime().UnixNano()), nil
}

// open opens a pinned file. It takes no lock and uses no shared memory, since even a reader would create files for
// those, and would hold up writers. Whatever it reads counts only once finish has found the file unchanged.
func (db *database) open(ctx context.Context, d *detail) (_ *conn, err error) {
	handle, err := files.Open(ctx, db.spec.At, d.File)
	if err != nil {
		return nil, err
	}
	c := &conn{ctx: ctx, db: db, detail: d, file: handle, head: make([]byte, min(d.File.Size, headerSize))}
	journal, err := sidecar(d.File.Path + "-journal")
	if err = cmp.Or(err, handle.Fill(c.head, 0)); err == nil && (len(c.head) < headerSize || string(c.head[:len(magic)]) != magic) {
		err = fault.Inputf("%s is not a SQLite database, or is empty, compressed or encrypted; check the file, or set format", d.File.Name)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(d.File.Path), RawQuery: "immutable=1"}
	// An immutable file's log and journal are not looked at.
	if d.Log != "" || journal != "" {
		if address.RawQuery = "vfs=unix-none"; runtime.GOOS == "windows" {
			address.RawQuery = "vfs=win32-none"
		}
	}
	if err = c.connect(address.String()); err == nil {
		_, err = c.collect("pragma locking_mode = exclusive")
	}
	if err != nil {
		c.finish(&err)
		return nil, err
	}
	return c, nil
}

// check returns an error if the file has changed, and else words and classes any that is given.
func (c *conn) check(err error) error {
	if c.ctx.Err() != nil {
		return c.ctx.Err()
	}
	file := c.detail.File
	handle, changed := files.Open(c.ctx, c.db.spec.At, file)
	if changed == nil {
		changed = handle.Close()
	}
	log, unknown := sidecar(file.Path + "-wal")
	if changed = cmp.Or(changed, unknown); changed == nil && log != c.detail.Log {
		changed = fault.Inputf("%s has changed since the run began; start a new run once it is no longer being written", file.Name)
	}
	sent, ok := errors.AsType[sqliteError](err)
	if changed != nil || !ok {
		return cmp.Or(changed, err)
	}
	advice, transient := "check that the sqlite3 command can select every row of it", false
	switch sent.code & 0xff {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		advice = "replace it with a whole copy"
	case sqlite3.SQLITE_READONLY:
		sent.message, advice = "a write to it is under way, or was cut short", "let that end, or open the file once with sqlite3 to undo it"
	case sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		advice = "check its permissions, and those of its -wal file"
	case sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL, sqlite3.SQLITE_NOMEM:
		advice, transient = "check the disk, and try again", true
	}
	return relational.Failure("read", c.db.spec.At, relational.OneLine(sent.message), advice, transient)
}

// finish closes the connection, and checks the error that a method is about to return.
func (c *conn) finish(result *error) {
	c.close()
	*result = c.check(*result)
}

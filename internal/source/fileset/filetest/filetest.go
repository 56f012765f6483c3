// Package filetest helps to test the formats of files.
package filetest

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/table"
)

// Null spells NULL in a Table.
const Null = "<null>"

// Table is what was read, as text.
type Table struct {
	Columns []table.Column
	Rows    [][]string
	Blank   int
	// Rejected counts the malformed rows, and Why describes the first.
	Rejected int
	Why      error
}

// Names returns the names of the columns.
func (t *Table) Names() (names []string) {
	for _, column := range t.Columns {
		names = append(names, column.Name)
	}
	return names
}

// Drain adds batches until they end.
func (t *Table) Drain(next func() (*source.Batch, error)) error {
	var text []byte
	for {
		batch, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if t.Blank, t.Rejected = t.Blank+batch.Blank, t.Rejected+batch.Rejected; t.Why == nil && batch.Rejects != nil {
			rejects, err := batch.Rejects()
			if t.Why = err; err == nil {
				t.Why = fault.Inputf("%s", rejects[0])
			}
		}
		for i := range batch.Rows {
			row := make([]string, len(t.Columns))
			for c, column := range t.Columns {
				if row[c] = Null; !batch.Columns[c].Null(i) {
					text = table.AppendText(text[:0], column.Type, &batch.Columns[c], i)
					row[c] = string(text)
				}
			}
			t.Rows = append(t.Rows, row)
		}
	}
}

// Source returns the files at a path, in one format.
func Source(path string, format fileset.Format) *fileset.Source {
	return &fileset.Source{
		Location: source.Location{URL: path, Name: filepath.Base(path)},
		Detect:   func(fileset.File) (string, error) { return "", nil },
		Formats:  map[string]fileset.Format{"": format},
	}
}

// Read reads all of a source.
func Read(t testing.TB, s source.Source) (*Table, error) {
	layout, err := s.Describe(t.Context())
	if err != nil {
		return nil, err
	}
	read := source.Read{Split: source.Split{To: layout.End()}, Memory: 8 << 20}
	for c := range layout.Columns {
		read.Columns = append(read.Columns, c)
	}
	reader, err := s.Read(t.Context(), layout, read)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	got := &Table{Columns: layout.Columns}
	return got, got.Drain(reader.Next)
}

// Write makes a directory of files, given by their relative paths.
func Write(t testing.TB, contents map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range contents {
		path := filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		Must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

// Corpus lists the public data files that match a glob, or skips the test.
func Corpus(t testing.TB, glob string) []string {
	t.Helper()
	dir := os.Getenv("TIEOUT_CORPUS")
	if dir == "" {
		t.Skip("set TIEOUT_CORPUS to a folder of public data files")
	}
	paths, err := filepath.Glob(filepath.Join(dir, glob))
	if len(paths) == 0 {
		t.Fatalf("%s has no %s (%v)", dir, glob, err)
	}
	return paths
}

// DuckDB runs SQL in a directory and returns its output, a line a row. It skips the test if DuckDB is not installed,
// except in CI.
func DuckDB(t testing.TB, dir, sql string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "duckdb", "-init", os.DevNull, "-bail", "-list", "-noheader",
		"-c", "SET autoinstall_known_extensions = false; "+sql)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) && os.Getenv("CI") != "true" {
		t.Skip("duckdb is not on PATH; install conda-forge's duckdb-cli")
	} else if err != nil {
		t.Fatalf("duckdb: %v: %s", err, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// Same fails a test at the first row that differs.
func Same(t testing.TB, got, want [][]string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if strings.Join(got[i], "\x1f") != strings.Join(want[i], "\x1f") {
			t.Fatalf("row %d is %.100q, want %.100q", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("read %d rows, want %d", len(got), len(want))
	}
}

// Must fails a test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Fails fails a test unless an error says something.
func Fails(t testing.TB, err error, says string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), says) {
		t.Errorf("the error is %v, want one that says %q", err, says)
	}
}

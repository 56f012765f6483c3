//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/internal/testserver"
)

// workshop makes the data, and keeps the servers that hold some of it.
type workshop struct {
	dir      string
	postgres string
	tables   map[string]bool
	stops    []func()
}

func (w *workshop) close() {
	for _, stop := range w.stops {
		stop()
	}
	w.postgres, w.tables, w.stops = "", nil, nil
}

// file returns the file or directory that holds a side, and makes it unless an earlier run did.
func (w *workshop) file(d data) (string, error) {
	path := filepath.Join(w.dir, d.name()+"."+d.format+".parquet")
	options := "format parquet, " + parquetOptions[d.format][min(d.differing, 1)]
	if d.format == "csv" || d.format == "postgres" {
		path, options = filepath.Join(w.dir, d.name()+".csv"), "format csv"
	}
	// One thread keeps a directory's files in order, and a row group whole.
	threads := ""
	if d.format == "files" || d.format == "huge" {
		threads = "set threads = 1;"
	}
	return path, once(path, func(to string) error {
		_, err := output(w.duckDB(fmt.Sprintf("%s copy (%s) to %s (%s)", threads, d.query(), literal(to), options)))
		return err
	})
}

// once makes a file or a directory, whole, unless an earlier run did.
func once(path string, create func(to string) error) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	fmt.Fprintln(os.Stderr, "making", path)
	if err := os.RemoveAll(path + ".part"); err != nil {
		return err
	} else if err := create(path + ".part"); err != nil {
		return err
	}
	return os.Rename(path+".part", path)
}

func copyFile(to io.Writer, path string) error {
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, from.Close())
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (w *workshop) duckDB(sql string) *exec.Cmd {
	return exec.Command("duckdb", "-bail", "-noheader", "-csv", "-c", "set temp_directory = "+literal(filepath.Join(w.dir, "spill"))+";"+sql)
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd.Args[0], err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// table loads a side into PostgreSQL, and returns its location.
func (w *workshop) table(d data, file string) (string, error) {
	if w.postgres == "" {
		address, stop, err := testserver.StartPostgres("", "shared_buffers=4GB", "max_wal_size=8GB")
		if err != nil {
			return "", err
		}
		w.postgres, w.tables, w.stops = address, map[string]bool{}, append(w.stops, stop)
	}
	if name := d.name(); !w.tables[name] {
		fmt.Fprintln(os.Stderr, "loading", name)
		_, err := output(exec.Command("psql", w.postgres, "-qX1v", "ON_ERROR_STOP=1",
			"-c", "create table "+name+` (id bigint, customer_id int, quantity int, amount numeric(12, 2), score float8,
				created_at timestamp, status text, country text, email text, note text)`,
			"-c", `\copy `+name+" from "+literal(file)+" (format csv, header, freeze)",
			"-c", "alter table "+name+" add primary key (id)", "-c", "analyze "+name))
		if err = errors.Join(err, testserver.RunSQL(context.Background(), w.postgres, "checkpoint")); err != nil {
			return "", err
		}
		w.tables[name] = true
	}
	return w.postgres + "#" + d.name(), nil
}

const s3Delay = 30 * time.Millisecond

// upload puts files on an S3 server, and from then on delays each request to it.
func (w *workshop) upload(paths [2]string) (locations [2]string, err error) {
	bucket, stop, err := testserver.StartS3("")
	if err != nil {
		return locations, err
	}
	w.stops = append(w.stops, stop)
	for i, path := range paths {
		locations[i] = bucket + "/" + filepath.Base(path)
		err := files.Publish(context.Background(), source.Location{URL: locations[i]}, func(to io.Writer) error { return copyFile(to, path) })
		if err != nil {
			return locations, err
		}
	}
	server, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL"))
	if err != nil {
		return locations, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return locations, err
	}
	w.stops = append(w.stops, func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client, server.Host)
		}
	}()
	return locations, os.Setenv("AWS_ENDPOINT_URL", "http://"+listener.Addr().String())
}

// relay holds back each request, which a client sends in one write, and passes replies on at once.
func relay(client net.Conn, address string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	go func() { _, _ = io.Copy(client, server) }()
	for request := make([]byte, 64<<10); err == nil; {
		var n int
		if n, err = client.Read(request); err == nil {
			time.Sleep(s3Delay)
			_, err = server.Write(request[:n])
		}
	}
}

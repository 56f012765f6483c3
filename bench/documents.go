//go:build unix

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/schema"
)

var documentContests = []contest{
	{"jsonl", 2, jsonContest("jsonl", "format json", 10*million)},
	{"json-array", 0, jsonContest("json", "format json, array true", 10*million)},
	{"xml", 2, xmlContest(million)},
	{"api", 1 / 1.2, apiContest(million)},
}

func ordersPair(rows int) [2]data {
	return [2]data{{orders, rows, 0, false, "parquet"}, {orders, rows, sparse, false, "parquet"}}
}

// exported returns a file that DuckDB makes of a side's rows, which a query may first reshape.
func (b *bench) exported(d data, extension, query, options string) (string, error) {
	path := filepath.Join(b.dir, d.name()+"."+extension)
	return path, once(path, func(to string) error {
		_, err := output(b.duckDB(fmt.Sprintf("create view side as %s; copy (%s) to %s (%s)", d.query(), query, literal(to), options)))
		return err
	})
}

// expected has DuckDB diff two sides from their definitions, and returns a check that tieout agrees.
func (b *bench) expected(sides [2]data) (func(schema.Summary) error, error) {
	peers, check, err := b.duckDiff([2]string{"(" + sides[0].query() + ")", "(" + sides[1].query() + ")"}, orders.key)
	if err == nil {
		_, err = peers[0].run()
	}
	return check, err
}

func jsonContest(extension, options string, rows int) func(*bench) (match, error) {
	return func(b *bench) (m match, err error) {
		var scans [2]string
		for i, side := range ordersPair(b.rows(rows)) {
			path, err := b.exported(side, extension, "from side", options)
			if err != nil {
				return m, err
			}
			m.inputs, scans[i] = append(m.inputs, path), "read_json("+literal(path)+")"
		}
		m.arguments = append([]string{"--key", "id"}, m.inputs...)
		m.peers, m.check, err = b.duckDiff(scans, orders.key)
		return m, err
	}
}

// iterparse only reads: it compares nothing.
const iterparse = `import sys, xml.etree.ElementTree as tree
for _, element in tree.iterparse(sys.argv[1]):
    if element.tag == "order":
        row = [element.get("id")] + [child.text for child in element]
        element.clear()`

func xmlContest(rows int) func(*bench) (match, error) {
	fields := strings.Fields("customer_id quantity amount score created_at status country email note")
	query := `select '<orders>' union all select concat('<order id="', id, '">', ` + join(fields, "'<@>', @, '</@>'", ", ") +
		`, '</order>') from side union all select '</orders>'`
	return func(b *bench) (m match, err error) {
		sides := ordersPair(b.rows(rows))
		for _, side := range sides {
			path, err := b.exported(side, "xml", query, "format csv, header false, quote ''")
			if m.inputs = append(m.inputs, path); err != nil {
				return m, err
			}
		}
		m.arguments = append([]string{"--key", "id"}, m.inputs...)
		m.peers = []program{{name: "iterparse, both files at once", commands: func() []*exec.Cmd {
			return []*exec.Cmd{exec.Command("python3", "-c", iterparse, m.inputs[0]), exec.Command("python3", "-c", iterparse, m.inputs[1])}
		}}}
		m.check, err = b.expected(sides)
		return m, err
	}
}

const pageRows, pageLatency, pageConcurrency = 1000, 50 * time.Millisecond, 8

// apiContest sets an API beside a Parquet file. The first page, which holds the total, has to come alone.
func apiContest(rows int) func(*bench) (match, error) {
	return func(b *bench) (m match, err error) {
		sides := ordersPair(b.rows(rows))
		lines, err := b.exported(sides[0], "jsonl", "from side", "format json")
		if err != nil {
			return m, err
		}
		right, err := b.file(sides[1])
		if err != nil {
			return m, err
		}
		location, pages, err := b.servePages(lines)
		if err != nil {
			return m, err
		}
		job := filepath.Join(b.dir, "api.yaml")
		m.inputs, m.arguments = []string{lines, right}, []string{"-f", job}
		m.floor = result{name: "latency alone", time: pageLatency * time.Duration(1+(pages-1+pageConcurrency-1)/pageConcurrency)}
		m.check, err = b.expected(sides)
		return m, errors.Join(err, os.WriteFile(job, fmt.Appendf(nil,
			"left: {location: %q, http: {paginate: page, total: $.total, concurrency: %d}}\nright: %q\nkey: [id]\n",
			location+"#$.data", pageConcurrency, right), 0o600))
	}
}

// servePages serves a file of JSON Lines as a paged API.
func (b *bench) servePages(path string) (location string, pages int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", 0, err
	}
	b.stops = append(b.stops, func() { _ = file.Close() })
	var starts []int64
	total, size, lines := 0, int64(0), bufio.NewScanner(file)
	for ; lines.Scan(); total, size = total+1, size+int64(len(lines.Bytes()))+1 {
		if total%pageRows == 0 {
			starts = append(starts, size)
		}
	}
	pages, starts = len(starts), append(starts, size)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		due := time.After(pageLatency)
		var rows []byte
		if page, _ := strconv.Atoi(r.FormValue("page")); page >= 1 && page <= pages {
			rows = make([]byte, starts[page]-starts[page-1]-1)
			_, _ = file.ReadAt(rows, starts[page-1])
			rows = bytes.ReplaceAll(rows, []byte("\n"), []byte(","))
		}
		<-due
		_, _ = fmt.Fprintf(w, `{"total":%d,"data":[`, total)
		_, _ = w.Write(rows)
		_, _ = io.WriteString(w, "]}")
	}))
	b.stops = append(b.stops, server.Close)
	return server.URL, pages, lines.Err()
}

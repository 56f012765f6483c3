//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"strings"
)

// shape is a table, as the columns that DuckDB makes of a row number i. Where edited is true, a row is changed.
type shape struct {
	name    string
	columns string
	key     []string
}

const orderColumns = `
	(hash(i, 1) % 1000000)::int as customer_id,
	(1 + hash(i, 2) % 20 + (edited and i % 3 = 0)::int)::int as quantity,
	((hash(i, 3) % 10000000 + (edited and i % 3 = 1)::int) / 100)::decimal(12, 2) as amount,
	(hash(i, 4) % 1000000) / 997 as score,
	timestamp '2020-01-01' + to_seconds(i * 3 + (hash(i, 5) % 3)::bigint) as created_at,
	['new', 'paid', 'shipped', 'returned', 'cancelled'][1 + (hash(i, 6) % 5)::int] as status,
	'C' || hash(i, 7) % 200 as country,
	'user' || hash(i, 8) % 10000000 || if(edited and i % 3 = 2, '@example.org', '@example.com') as email,
	if(hash(i, 9) % 4 = 0, null, 'note ' || md5(i::text)[1:8 + (hash(i, 10) % 20)::int]) as note`

var (
	orders    = shape{"orders", "i as id," + orderColumns, []string{"id"}}
	textKey   = shape{"textkey", "md5(i::text || 'key')::uuid::text as id," + orderColumns, []string{"id"}}
	composite = shape{"composite", "'store-' || i // 5000 as store, 'R' || i % 5000 as receipt," + orderColumns, []string{"store", "receipt"}}
	wide      = shape{"wide", "i as id," + orderColumns + moreColumns(90), []string{"id"}}
)

func moreColumns(n int) string {
	forms := []string{"(%s %% 100000)::int", "(%s %% 1000000) / 8", "'tag' || %s %% 50", "if(i %% 5 = 0, null, %s %% 1000)::bigint", "'ref-' || %s %% 100000000"}
	var columns strings.Builder
	for c := range n {
		fmt.Fprintf(&columns, ", "+forms[c%len(forms)]+" as c%d", fmt.Sprintf("hash(i, %d)", 100+c), c)
	}
	return columns.String()
}

// data is one side of a case.
type data struct {
	shape shape
	rows  int
	// differing is how many rows in 10,000 are changed, removed or added. It is 0 for a left side.
	differing int
	shuffled  bool
	// format is csv, postgres, or one of parquetOptions.
	format string
}

// The right side's row groups are of another size, so that they never line up with the left's.
var parquetOptions = map[string][2]string{
	"parquet": {"row_group_size 122880", "row_group_size 100000"},
	"zstd":    {"row_group_size 122880, compression zstd", "row_group_size 100000, compression zstd"},
	"huge":    {"row_group_size 100000000", "row_group_size 100000000"},
	"files":   {"row_group_size 4096, row_groups_per_file 1", "row_group_size 4096, row_groups_per_file 1"},
}

// query gives the side's rows. Of a sparse difference, three fifths are changes and a fifth each removals and
// additions. A dense one has as few removals and additions.
func (d data) query() string {
	gone := min(d.differing/5, 5)
	query := fmt.Sprintf(`select %s from (select i, hash(i, 0) %% 10000 as lot, lot < %d as edited from range(%d) t(i)) where lot < %d`,
		d.shape.columns, d.differing-2*gone, d.rows+d.rows*gone/10000, 10000-gone)
	if d.shuffled {
		query += " order by hash(i, 99)"
	}
	return query
}

func (d data) name() string {
	name := fmt.Sprintf("%s_%d_%d", d.shape.name, d.rows, d.differing)
	if d.shuffled {
		name += "_shuffled"
	}
	return name
}

// yardstick is what a case's time is set beside.
type yardstick int

const (
	duckDB     yardstick = iota // the faster of its two queries
	twoCopies                   // a binary COPY of each table to nowhere, both at once
	otherCases                  // our own time in the slowest of the cases that are named
)

type benchCase struct {
	name        string
	left, right data
	yardstick   yardstick
	others      []string
	// target is the least speed, as a multiple of the yardstick's.
	target float64
	onS3   bool
	flags  []string
}

const (
	million       = 1_000_000
	sparse, dense = 25, 2800
)

func pair(name string, target float64, right data) benchCase {
	left := right
	left.differing, left.shuffled = 0, false
	c := benchCase{name: name, left: left, right: right, target: target}
	if right.format == "postgres" {
		c.yardstick = twoCopies
	}
	return c
}

func (c benchCase) beside(leftFormat string, others ...string) benchCase {
	c.left.format, c.yardstick, c.others = leftFormat, otherCases, others
	return c
}

func diffContests() (all []contest) {
	ten := func(format string) data { return data{orders, 10 * million, sparse, false, format} }
	s3 := pair("parquet-s3", 1/1.5, ten("parquet")).beside("parquet", "parquet")
	s3.onS3 = true
	small := pair("shuffled-256MiB", 0, data{orders, 10 * million, sparse, true, "parquet"})
	small.flags = []string{"--memory", "256MiB"}
	for _, c := range []benchCase{
		pair("parquet-100M", 3, data{orders, 100 * million, sparse, false, "parquet"}),
		pair("parquet", 2, ten("parquet")),
		pair("text-key", 2, data{textKey, 10 * million, sparse, false, "parquet"}),
		pair("shuffled", 1.5, data{orders, 10 * million, sparse, true, "parquet"}),
		pair("shuffled-100M", 1.5, data{orders, 100 * million, sparse, true, "parquet"}),
		pair("dense", 1.5, data{orders, 10 * million, dense, false, "parquet"}),
		pair("csv", 4, ten("csv")),
		pair("csv-shuffled", 2, data{orders, 10 * million, sparse, true, "csv"}),
		pair("csv-parquet", 1, ten("parquet")).beside("csv", "csv", "parquet"),
		pair("postgres", 1/1.15, ten("postgres")),
		pair("postgres-dense", 1/1.15, data{orders, 10 * million, dense, false, "postgres"}),
		pair("postgres-parquet", 1, ten("parquet")).beside("postgres", "postgres", "parquet"),
		s3,
		pair("csv-1000", 1.0/3, data{orders, 1000, sparse, false, "csv"}),
		small,
		pair("composite-key", 1, data{composite, 10 * million, sparse, false, "parquet"}),
		pair("100-columns", 1, data{wide, million, sparse, false, "parquet"}),
		pair("zstd", 1, ten("zstd")),
		pair("2000-files", 1, data{orders, 2000 * 4096, sparse, false, "files"}),
		pair("one-row-group", 1, ten("huge")),
	} {
		all = append(all, contest{c.name, c.target, c.prepare})
	}
	return all
}

func (c benchCase) prepare(b *bench) (m match, err error) {
	c.left.rows, c.right.rows = b.rows(c.left.rows), b.rows(c.right.rows)
	if c.left.format != "postgres" {
		b.close() // an idle server still takes memory and time
	}
	var locations, scans [2]string
	for i, d := range []data{c.left, c.right} {
		if locations[i], err = b.file(d); err != nil {
			return m, err
		}
		if scans[i] = scanOf(d, locations[i]); d.format != "postgres" {
			m.inputs = append(m.inputs, locations[i])
		} else if locations[i], err = b.table(d, locations[i]); err != nil {
			return m, err
		}
	}
	if c.onS3 {
		if locations, err = b.upload(locations); err != nil {
			return m, err
		}
	}
	key := c.left.shape.key
	m.arguments = append([]string{locations[0], locations[1], "--key", strings.Join(key, ",")}, c.flags...)
	if m.peers, m.check, err = b.duckDiff(scans, key); err != nil || c.yardstick == duckDB {
		return m, err
	}
	if _, err := m.peers[0].run(); err != nil { // for the check
		return m, err
	}
	if m.peers = nil; c.yardstick == twoCopies {
		m.peers = []program{{name: "two COPYs", commands: func() []*exec.Cmd { return []*exec.Cmd{b.copyOut(c.left), b.copyOut(c.right)} }}}
	}
	for _, other := range c.others {
		if r := b.ours[other]; r.time > m.floor.time {
			m.floor = result{"tieout, " + other, r.time, r.peak}
		}
	}
	return m, nil
}

func (b *bench) copyOut(d data) *exec.Cmd {
	return exec.Command("psql", b.postgres, "-qXc", "copy "+d.name()+" to stdout (format binary)")
}

//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tieout/tieout/schema"
)

var ruleContests = []contest{
	{"csv-rules", 1, ruleCase{
		rows: 10 * million, format: "csv", key: "id",
		rules: schema.Rules{Derive: map[string]string{"total": "amount * quantity"}, Where: `status != "cancelled"`},
		query: "select *, amount::decimal(12, 2) * quantity as total from %s where status != 'cancelled'",
	}.prepare},
	{"group-by", 0, groupedBy("customer_id", 10*million).prepare},
	{"group-by-100M", 0, groupedBy("id", 100*million).prepare},
}

// ruleCase is the orders table under the same rules on both sides, and the query that does as much in DuckDB.
type ruleCase struct {
	rows               int
	format, key, query string
	rules              schema.Rules
}

func groupedBy(key string, rows int) ruleCase {
	return ruleCase{
		rows: rows, format: "parquet", key: key,
		rules: schema.Rules{GroupBy: []string{key}, Sum: []string{"amount"}, Count: "orders"},
		query: "select " + key + ", sum(amount) as amount, count(*) as orders from %s group by all",
	}
}

func (c ruleCase) prepare(b *bench) (m match, err error) {
	b.close()
	job := schema.Job{Key: []string{c.key}}
	var scans [2]string
	for i, side := range job.Sides() {
		d := data{shape: orders, rows: b.rows(c.rows), differing: i * sparse, format: c.format}
		path, err := b.file(d)
		if err == nil {
			side.Location, err = filepath.Abs(path)
		}
		if err != nil {
			return m, err
		}
		side.Rules, scans[i], m.inputs = c.rules, "("+fmt.Sprintf(c.query, scanOf(d, path))+")", append(m.inputs, path)
	}
	text, err := json.Marshal(job)
	if m.arguments = []string{"-f", filepath.Join(b.dir, "rules.json")}; err == nil {
		err = os.WriteFile(m.arguments[1], text, 0o600)
	}
	if err == nil {
		m.peers, m.check, err = b.duckDiff(scans, job.Key)
	}
	return m, err
}

//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"strings"

	"github.com/tieout/tieout/schema"
)

func scanOf(d data, path string) string {
	if d.format == "files" {
		return "read_parquet(" + literal(path+"/*.parquet") + ")"
	}
	return literal(path)
}

// join spells a pattern for each column, with @ as its name, and joins the results.
func join(columns []string, pattern, separator string) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		parts[i] = strings.ReplaceAll(pattern, "@", column)
	}
	return strings.Join(parts, separator)
}

// duckQueries returns the two ways to write the differences to a Parquet file: a full join of the rows, and a join of
// their hashes after which the differing rows are fetched.
func duckQueries(left, right string, key, columns []string, out string) [2]string {
	on := join(key, "l.@ = r.@", " and ")
	fullJoin := func(left, right string) string {
		return fmt.Sprintf(`copy (select case when l.%[1]s is null then 'added' when r.%[1]s is null then 'removed' else 'changed' end as change,
			%s, %s from %s l full join %s r on %s where %s) to %s (format parquet)`,
			key[0], join(key, "coalesce(l.@, r.@) as key_@", ", "), join(columns, "l.@ as left_@, r.@ as right_@", ", "),
			left, right, on, join(columns, "l.@ is distinct from r.@", " or "), literal(out))
	}
	keys := join(key, "@", ", ")
	hashed := func(side string) string {
		return fmt.Sprintf("(select %s, hash(%s) as h from %s)", keys, join(columns, "@", ", "), side)
	}
	fetched := func(side string) string { return fmt.Sprintf("(from %s semi join differing using (%s))", side, keys) }
	return [2]string{
		fullJoin(left, right),
		fmt.Sprintf("create temp table differing as select %s from %s l full join %s r on %s where l.h is distinct from r.h; %s",
			join(key, "coalesce(l.@, r.@) as @", ", "), hashed(left), hashed(right), on, fullJoin(fetched(left), fetched(right))),
	}
}

// duckDiff returns DuckDB's two ways to diff two of its table expressions, and a check that tieout agrees with it.
func (b *bench) duckDiff(scans [2]string, key []string) (peers []program, check func(schema.Summary) error, err error) {
	names, err := output(b.duckDB("select column_name from (describe from " + scans[0] + ")"))
	for i, query := range duckQueries(scans[0], scans[1], key, strings.Fields(names), b.theirFile()) {
		name := []string{"DuckDB, full join", "DuckDB, hashes"}[i]
		peers = append(peers, program{name: name, commands: func() []*exec.Cmd { return []*exec.Cmd{b.duckDB(query)} }})
	}
	return peers, func(schema.Summary) error { return b.checkSame(b.ourFile(), b.theirFile(), key) }, err
}

// checkSame fails unless two files of differences name the same changes to the same keys, and some.
func (w *workshop) checkSame(ours, theirs string, key []string) error {
	rows := func(path string) string {
		return fmt.Sprintf("select change, %s from %s", join(key, "key_@::text", ", "), literal(path))
	}
	verdict, err := output(w.duckDB(fmt.Sprintf(`select (select count(*) > 0 from (%[1]s)), count(*)
		from ((%[1]s except all %[2]s) union all (%[2]s except all %[1]s))`, rows(ours), rows(theirs))))
	if err == nil && verdict != "true,0" {
		return fmt.Errorf("tieout and DuckDB disagree (any differences, mismatches: %s); see %s and %s", verdict, ours, theirs)
	}
	return err
}

//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"strings"

	"github.com/tieout/tieout/internal/testserver"
	"github.com/tieout/tieout/schema"
)

var tableContests = []contest{{"300-tables", 1.0 / 2, smallTables}}

// smallTables makes two databases of 300 tables, of 100 to 3,000 rows each. One row is changed in every thirtieth.
func smallTables(b *bench) (m match, err error) {
	const tables = 300
	b.close()
	server, stop, err := testserver.StartPostgres("")
	if err != nil {
		return m, err
	}
	b.stops = append(b.stops, stop)
	var dumps []string
	for side, name := range []string{"old", "new"} {
		database := server[:strings.LastIndexByte(server, '/')+1] + name
		m.arguments, dumps = append(m.arguments, database), append(dumps, database)
		if _, err := output(exec.Command("psql", server, "-qXv", "ON_ERROR_STOP=1", "-c", "create database "+name, "-c", `\c `+name, "-c", fmt.Sprintf(`
			do $$ begin for t in 1..%d loop
				execute format('create table t%%s (id bigint primary key, customer int, amount numeric(12, 2), at timestamp, status text, email text)', t);
				execute format($q$insert into t%%s select i, i * 7 %%%% 1000, i / 4.0 + (i = 50 and %%1$s %%%% 30 = 0)::int * %d,
					timestamp '2020-01-01' + i * interval '3 s', 'status' || i %%%% 5, md5(i::text) || '@example.com'
					from generate_series(1, 100 * (1 + %%1$s %%%% 30)) i$q$, t);
			end loop; end $$`, tables, side), "-c", "vacuum analyze")); err != nil {
			return m, err
		}
	}
	m.arguments = append(m.arguments, "--tables", "*")
	m.peers = []program{{name: "two pg_dumps at once", commands: func() []*exec.Cmd {
		return []*exec.Cmd{exec.Command("pg_dump", dumps[0]), exec.Command("pg_dump", dumps[1])}
	}}}
	m.check = func(s schema.Summary) error {
		if len(s.Tables) != tables || s.Changed != tables/30 || s.Differences() != s.Changed {
			return fmt.Errorf("found %d differences in %d tables", s.Differences(), len(s.Tables))
		}
		return nil
	}
	return m, nil
}

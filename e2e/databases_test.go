package e2e

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/testserver"
	"github.com/tieout/tieout/schema"
)

func inSQLite(t *testing.T, path, statements string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	must(t, err)
	_, err = db.Exec(statements)
	must(t, err)
	must(t, db.Close())
}

// The same values, in each database's own types and in a file, are equal in every pair, and an edit is found in each.
func TestEveryPairOfDatabases(t *testing.T) {
	pg, my := testserver.Postgres(t), testserver.MySQL(t)
	enter(t)
	const rows = `insert into t values
		('a', 9007199254740993, 1.10, 0.30000000000000004e0, true, '2024-02-29', '1969-12-31 23:59:59.000001', '{"b": 1, "a": [1.0]}'),
		('B', -9223372036854775807, -0.01, 1e300, false, '1000-01-01', '2024-01-01 00:00:00', '"é"'),
		('é😀 ', null, null, null, null, null, null, null);
		insert into edited select * from t; update edited set n = n - 1 where k = 'a'`
	table := func(float, time string) string {
		columns := fmt.Sprintf("(k varchar(9) primary key, n bigint, d decimal(9, 2), f %s, b boolean, day date, at %s, j json);", float, time)
		return "create table t " + columns + "create table edited " + columns + rows
	}
	testserver.SQL(t, pg, table("float8", "timestamp"))
	testserver.MySQLStatements(t, my, table("double", "datetime(6)"))
	inSQLite(t, "t.sqlite", table("real", "datetime"))
	write(t, "t.csv", `k,n,d,f,b,day,at,j
a,9007199254740993,1.1,0.30000000000000004,true,2024-02-29,1969-12-31T23:59:59.000001Z,"{""a"":[1],""b"":1}"
B,-9223372036854775807,-0.010,1e+300,f,1000-01-01,2024-01-01,"""é"""
é😀 ,,,,,,,
`)
	databases := []string{pg + "#", my + "#", "t.sqlite#"}
	for i, left := range []string{pg + "#t", my + "#t", "t.sqlite#t", "t.csv"} {
		for _, right := range databases[:min(i+1, len(databases))] {
			s := start(t, "tieout diff '%s' '%sedited' --key k --json", left, right).exits(1).summary()
			if s.Equal != 2 || s.Changed != 1 || s.Added+s.Removed != 0 {
				t.Errorf("%s against %s gave %+v", left, right, s)
			}
			for name, column := range s.Columns {
				if (column.Changed > 0) != (name == "n") {
					t.Errorf("%s against %s has %d changes in %s", left, right, column.Changed, name)
				}
			}
		}
	}
}

func TestMySQLInShards(t *testing.T) {
	const n = 10_000
	pg, my := testserver.Postgres(t), testserver.MySQL(t)
	enter(t)
	testserver.SQL(t, pg, ordersSQL(n))
	var values []string
	for _, row := range orders(n, true) {
		values = append(values, fmt.Sprintf("(%d, %d, '%s')", row.ID, row.Amount, row.Note))
	}
	copied := "create table orders (id integer primary key, amount bigint, note text); insert into orders values " + strings.Join(values, ",")
	testserver.MySQLStatements(t, my, copied+"; analyze table orders")
	inSQLite(t, "shop.db", copied)

	for shards, consistent := range map[int]bool{1: true, 4: false} {
		s := start(t, "tieout diff '%s#orders' '%s#orders' --shards %d --json", pg, my, shards).exits(1).summary()
		if checkOrders(t, s, n); s.Consistent != consistent || s.Shards.Total != shards {
			t.Errorf("in %d shards, consistent is %v: %+v", shards, s.Consistent, s.Shards)
		}
	}
	if s := start(t, "tieout diff shop.db '%s#orders' --shards 3 --json", my).exits(0).summary(); s.Shards.Total != 3 {
		t.Errorf("the shards are %+v", s.Shards)
	}

	// Three sorts of database hold a third each, less some rows that the list's filter leaves out.
	testserver.SQL(t, pg, "create table part as select * from orders where id % 3 = 0; alter table part add primary key (id)")
	write(t, "job.yaml", fmt.Sprintf(`
left:
  sources:
    - "%[1]s#part"
    - {location: "%[2]s", query: "select * from orders where id %% 3 = {{one}};"}
    - {location: shop.db, where: "id %% 3 == 2"}
  origin: from
  where: id > 600 and id < 900
right: {location: "%[1]s#orders", where: "id > 600 and id <= 900"}
params: {one: "1"}
ignore: [from]
`, pg, my))
	s := start(t, "tieout diff -f job.yaml --shards 3 --json").exits(1).summary()
	if s.Status != schema.Different || s.Equal != 299 || s.Added != 1 || s.Removed+s.Changed != 0 || !s.Consistent || len(s.Key) != 1 {
		t.Errorf("the list gave %+v", s)
	}
}

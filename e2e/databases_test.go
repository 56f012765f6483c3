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

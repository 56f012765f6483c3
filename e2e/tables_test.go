package e2e

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/testserver"
	"github.com/tieout/tieout/schema"
)

// copyInSnakeCase loads a SQLite file's tables into PostgreSQL.
func copyInSnakeCase(t *testing.T, file, address string) {
	from, err := sql.Open("sqlite", "file:"+file+"?mode=ro")
	must(t, err)
	defer func() { _ = from.Close() }()
	all := func(query string) (rows []string) {
		result, err := from.Query(query)
		must(t, err)
		for result.Next() {
			rows = append(rows, "")
			must(t, result.Scan(&rows[len(rows)-1]))
		}
		must(t, result.Err())
		return rows
	}
	snake := func(text string) string {
		return strings.ToLower(regexp.MustCompile(`([a-z])([A-Z])`).ReplaceAllString(text, "${1}_$2"))
	}
	for _, name := range all("select name from sqlite_schema where type = 'table'") {
		info := " from pragma_table_info('" + name + "')"
		columns := all("select name || ' ' || replace(replace(type, 'NVARCHAR', 'varchar'), 'DATETIME', 'timestamp')" + info)
		key := all("select name" + info + " where pk order by pk")
		values := strings.Join(all("select 'quote(' || name || ')'"+info), " || ',' || ")
		testserver.SQL(t, address, snake(fmt.Sprintf("create table %s (%s, primary key (%s)); insert into %[1]s values ", name, strings.Join(columns, ","), strings.Join(key, ",")))+
			strings.Join(all("select '(' || "+values+" || ')' from "+name), ","))
	}
}

func TestChinookInOneCommand(t *testing.T) {
	if os.Getenv("TIEOUT_CORPUS") == "" {
		t.Skip("set TIEOUT_CORPUS to a directory that holds sqlite/chinook.sqlite")
	}
	file, shop := filepath.Join(os.Getenv("TIEOUT_CORPUS"), "sqlite", "chinook.sqlite"), testserver.Postgres(t)
	enter(t)
	copyInSnakeCase(t, file, shop)
	if s := start(t, "tieout diff %s '%s' --tables '*' --json", file, shop).exits(0).summary(); len(s.Tables) != 11 || s.Equal != 15607 {
		t.Errorf("%d rows are equal in %d tables", s.Equal, len(s.Tables))
	}
	testserver.SQL(t, shop, "update invoice_line set unit_price = 1.99 where invoice_line_id = 7")
	s := start(t, "tieout diff %s '%s' --tables '*' --json", file, shop).exits(1).summary()
	if s.Differences() != 1 || s.Tables["InvoiceLine"].Columns["UnitPrice"].Changed != 1 {
		t.Errorf("got %+v", s.Tables["InvoiceLine"])
	}
}

func TestWholeDatabases(t *testing.T) {
	old, fresh := testserver.Postgres(t), testserver.Postgres(t)
	enter(t)
	for _, address := range []string{old, fresh} {
		testserver.SQL(t, address, ordersSQL(300_000)+`;
			create schema sales; create table sales."a.""b%" (x int); insert into sales."a.""b%" values (1), (1);
			create table parted (id int primary key) partition by range (id);
			create table part1 partition of parted for values from (0) to (10); insert into parted values (1);
			create view shown as select 1;
			create table secret (id int); alter table secret enable row level security`)
	}
	testserver.SQL(t, old, "create table keyed (a int primary key, b int not null)")
	testserver.SQL(t, fresh, `update orders set note = 'x' where id = 250000; insert into sales."a.""b%" values (1);
		create table keyed (a int, b int primary key)`)

	s := start(t, "tieout diff '%s' '%s' --tables '*' --json --run-id all --shards 3 --out all.jsonl", old, fresh).exits(3).summary()
	got := map[string]schema.Status{}
	for name, table := range s.Tables {
		got[name] = table.Status
	}
	if want := `map[keyed:incomplete orders:different parted:equal sales.a."b%:different secret:equal]`; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
	if s.Changed != 1 || s.Added != 1 || s.Tables["orders"].Shards.Total < 2 || !strings.Contains(s.Tables["keyed"].Error, "primary keys disagree") {
		t.Errorf("got %+v", s)
	}
	if out := read(t, "all.jsonl"); strings.Count(out, "\n") != 2 || !strings.Contains(out, "250000") {
		t.Errorf("the differences are %s", out)
	}

	// The resume reads only the table that failed.
	testserver.SQL(t, fresh, "drop table keyed, orders; create table keyed (a int primary key, b int)")
	again := start(t, "tieout diff '%s' '%s' --tables '*' --json --run-id all --shards 3", old, fresh).exits(1).summary()
	if again.Tables["keyed"].Status != schema.Equal || again.Equal != s.Equal {
		t.Errorf("got %+v", again)
	}
	if s := start(t, "tieout diff '%s#sales' '%s#sales' --tables '*' --json", old, fresh).exits(1).summary(); len(s.Tables) != 1 || s.Tables[`a."b%`].Added != 1 {
		t.Errorf("got %+v", s)
	}
}

// lag updates, inserts and deletes rows of one table without a pause, and makes each change to another 50 changes later.
func lag(ctx context.Context, address string, started chan<- struct{}) error {
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(context.WithoutCancel(ctx)) }()
	change := func(table string, n int) string {
		return fmt.Sprintf([]string{
			"update %s set amount = -%[2]d where id = %[2]d;", "insert into %s values (1000000 + %d, 0, 'new');", "delete from %s where id = %d;",
		}[n%3], table, 100+n)
	}
	for n := 0; err == nil; n++ {
		statements := "set synchronous_commit = off; select pg_sleep(0.002);" + change("orders", n)
		if n >= 50 {
			statements += change("copy", n-50)
		}
		if _, err = conn.Exec(ctx, statements); n == 50 {
			close(started)
		}
	}
	return err
}

func TestRecheckBesideAWriter(t *testing.T) {
	shop := testserver.Postgres(t)
	enter(t)
	testserver.SQL(t, shop, ordersSQL(50_000)+`; create table copy (like orders including all); insert into copy table orders;
		update copy set note = 'corrupt' where id = 7; delete from copy where id = 8; insert into copy values (-9, 0, 'stray')`)
	ctx, stop := context.WithCancel(t.Context())
	started, ended := make(chan struct{}), make(chan error, 1)
	go func() { ended <- lag(ctx, shop, started) }()
	select {
	case <-started:
	case err := <-ended:
		t.Fatal(err)
	}
	s := start(t, "tieout diff '%s#orders' '%[1]s#copy' --recheck 4 --settle 1s --json --out found.jsonl", shop).exits(1).summary()
	stop()
	<-ended
	var found []string
	for line := range strings.Lines(read(t, "found.jsonl")) {
		var difference struct {
			Change string
			Key    struct{ ID int }
		}
		must(t, json.Unmarshal([]byte(line), &difference))
		found = append(found, fmt.Sprint(difference.Change, " ", difference.Key.ID))
	}
	if again := s.Recheck; !slices.Equal(found, []string{"added -9", "changed 7", "removed 8"}) || again.Persistent != 3 || again.Unsettled != 0 || again.Settled == 0 {
		t.Errorf("found %v, with %+v", found, again)
	}
}

func TestManyTablesWithinAConnectionLimit(t *testing.T) {
	old, fresh := testserver.MySQL(t), testserver.Postgres(t)
	enter(t)
	for n := range 12 {
		testserver.MySQLStatements(t, old, fmt.Sprintf("create table `Order-Lines%d` (LineId int primary key, note varchar(9)) select %[1]d as LineId, 'a' as note", n))
		testserver.SQL(t, fresh, fmt.Sprintf("create table order_lines%d (line_id int primary key, note text); insert into order_lines%[1]d values (%[1]d, 'a')", n))
	}
	testserver.MySQLStatements(t, old, "create view shown as select 1")
	// The server itself refuses a fourth connection, which leaves one for a process that is slow to go.
	testserver.SQL(t, fresh, `update order_lines7 set note = 'b'; create role few login password 'few' connection limit 3;
		grant select on all tables in schema public to few; revoke select on order_lines3 from few`)
	limited := regexp.MustCompile(`//.*@`).ReplaceAllString(fresh, "//few:few@")
	write(t, "connections.yaml", fmt.Sprintf("old: %s\nnew: {location: '%s', max_connections: 1}\n", old, limited))
	s := start(t, "tieout diff @old @new --connections connections.yaml --tables '*' --json").exits(3).summary()
	if len(s.Tables) != 12 || s.Equal != 10 || s.Tables["Order-Lines7"].Changed != 1 || !strings.Contains(s.Tables["Order-Lines3"].Error, "permission denied") {
		t.Errorf("got %+v", s)
	}
}

func TestMoreTablesThanAResultHolds(t *testing.T) {
	enter(t)
	header := "id"
	for c := range 150 {
		header += fmt.Sprintf(",a_column_with_a_long_name_%d", c)
	}
	for n := range 60 {
		write(t, fmt.Sprintf("old/t%d.csv", n), header+"\n1"+strings.Repeat(",a", 150))
		write(t, fmt.Sprintf("new/t%d.csv", n), header+"\n"+fmt.Sprint(min(n, 1))+strings.Repeat(",a", 150))
	}
	s := start(t, "tieout diff old new --tables '*' --key id --json").exits(1).summary()
	if len(s.Tables) != 60 || s.Abridged || s.Equal != 59 || s.Tables["t0"].Added != 1 || len(s.Tables["t59"].Columns) != 151 {
		t.Errorf("%d tables, of which t0 is %+v", len(s.Tables), s.Tables["t0"].Status)
	}
}

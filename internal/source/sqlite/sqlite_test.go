package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational/sqltest"
	"github.com/tieout/tieout/internal/source/sourcetest"
	"github.com/tieout/tieout/internal/table"
)

// writer returns a connection to a new file in which some statements have run. The file's name needs escaping in a URI.
func writer(t *testing.T, statements string) (*sql.DB, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my 100% shop.sqlite")
	db, err := sql.Open("sqlite", path)
	sqltest.Must(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	_, err = db.Exec("pragma synchronous = off;" + statements)
	sqltest.Must(t, err)
	return db, path
}

func prepare(t *testing.T, statements string) string {
	t.Helper()
	db, path := writer(t, statements)
	sqltest.Must(t, db.Close())
	return path
}

func openSpec(path string, spec source.Spec) source.Source {
	spec.At.URL, spec.At.Name = path, filepath.Base(path)
	db, _ := Open(spec)
	return db
}

func open(path, name string) source.Source {
	return openSpec(path, source.Spec{At: source.Location{Part: name}})
}

func query(path, sql string) source.Source {
	var spec source.Spec
	spec.Query = sql
	return openSpec(path, spec)
}

func TestConformance(t *testing.T) {
	for name, definition := range map[string]string{
		"rowid":         "create table rows (id int primary key, name text, score int); create index i on rows (score desc, id)",
		"integer key":   "create table rows (id integer primary key, name text, score int)",
		"without rowid": "create table rows (id int, name text collate nocase, score int, primary key (name desc, id)) without rowid; create index i on rows (score)",
		"view":          "create table rows (id, name, score); create view v as select * from rows",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sourcetest.Run(t, func(t *testing.T, rows []sourcetest.Row) source.Source {
				db, path := writer(t, definition+"; begin")
				for _, row := range rows {
					_, err := db.Exec("insert into rows values (?, ?, ?)", row.ID, row.Name, row.Score)
					sqltest.Must(t, err)
				}
				_, err := db.Exec("commit")
				sqltest.Must(t, err)
				return open(path, map[string]string{"view": "v"}[name])
			})
		})
	}
}

func TestQueriesAndConditions(t *testing.T) {
	for _, encoding := range []string{"UTF-8", "UTF-16le"} {
		path := prepare(t, "pragma encoding = '"+encoding+"'; create table t (id integer primary key, n int, word text collate nocase, day date);"+sqltest.Rows)
		sqltest.Run(t, func(spec source.Spec) source.Source { return openSpec(path, spec) })
		sqltest.Same(t, sqltest.All(t, query(path, "select 'é' as [a;)], x'00' as b from t where id < 3")), `é|\x00`, `é|\x00`)
		for sql, words := range map[string]string{
			"attach 'other' as other":                          "not a SELECT",
			"select 1; vacuum into 'other'":                    "second statement",
			"select id, n as ID from t":                        "another name",
			"select json_extract('1', word) from t where id=8": "withheld",
		} {
			_, err := sqltest.Try(t, query(path, sql))
			sqltest.Refused(t, err, words)
		}
	}
}

func TestDynamicTypes(t *testing.T) {
	for _, test := range []struct {
		declared, values string
		kind             table.Kind
		want             string
	}{
		{"integer", "-9223372036854775808, '7'", table.Int, "-9223372036854775808,7"},
		{"integer", "1, 'n/a', ''", table.Untyped, "1,n/a,"},
		{"integer", "1, 1.5", table.Float64, "1,1.5"},
		{"numeric(10, 2)", "9007199254740993, 1e-7, 9e999", table.Numeric, "9007199254740993,0.0000001,Infinity"},
		{"real", "0.1 + 0.2, 3", table.Float64, "0.30000000000000004,3"},
		{"boolean", "0, 1", table.Bool, "false,true"},
		{"boolean", "1, 2", table.Int, "1,2"},
		{"text", "'1.0', 'a' || char(0) || 'b', ''", table.Text, "1.0,a\x00b,"},
		{"text", "'a', x'61'", table.Text, `a,\x61`},
		{"", "1, '1.0', x''", table.Text, `1,1.0,\x`},
		{"blob", "x'00ff', x''", table.Binary, `\x00ff,\x`},
		{"datetime", "'2024-01-01 10:00:00.123456789+05:30', '2024-02-30'", table.Untyped, "2024-01-01 10:00:00.123456789+05:30,2024-02-30"},
		{"timestamp", "1700000000", table.Int, "1700000000"},
		{"json", `'{"a": 1}', '5'`, table.JSON, `{"a": 1},5`},
	} {
		path := prepare(t, "create table t (v "+test.declared+"); insert into t values (null), ("+strings.ReplaceAll(test.values, ", ", "), (")+")")
		if layout, _ := sqltest.Plan(t, open(path, ""), source.Cuts{Splits: 1}); layout.Columns[0].Type.Kind != test.kind {
			t.Errorf("%s holding %s has the kind %d, want %d", test.declared, test.values, layout.Columns[0].Type.Kind, test.kind)
		}
		sqltest.Same(t, sqltest.All(t, open(path, "")), append(strings.Split(test.want, ","), "∅")...)
	}
}

func TestKeys(t *testing.T) {
	for definition, want := range map[string]string{
		"(a integer primary key, b, c)":                                "[0] [[0]] true",
		"(a integer primary key desc, b, c)":                           "[0] [[0]] true",
		"(a, b text, c, primary key (b, a)) without rowid":             "[1 0] [[1 0]] true",
		"(a, b, c primary key)":                                        "[2] [] true",
		"(a, b unique, c); create unique index i on t (a) where a > 5": "[] [] true",
		"(rowid, oid, _rowid_)":                                        "[] [] false",
	} {
		path := prepare(t, "create table t "+definition+"; insert into t values (1, 1, null), (2, '1', null)")
		layout, at := sqltest.Plan(t, open(path, "T"), source.Cuts{Splits: 2})
		if got := fmt.Sprint(layout.PrimaryKey, layout.Unique, layout.Pinned); got != want {
			t.Errorf("%s has the keys %s, want %s", definition, got, want)
		}
		sqltest.Same(t, slices.Concat(sqltest.Splits(t, open(path, "t"), layout, at)...), "1|1|∅", "2|1|∅")
	}
}

// beside returns the name and the contents of each file beside one.
func beside(t *testing.T, path string) map[string]string {
	entries, err := os.ReadDir(filepath.Dir(path))
	sqltest.Must(t, err)
	all := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(filepath.Dir(path), entry.Name()))
		sqltest.Must(t, err)
		all[entry.Name()] = string(data)
	}
	return all
}

func TestWriteAheadLog(t *testing.T) {
	db, live := writer(t, "pragma journal_mode = wal; create table t (a); insert into t values (1); pragma wal_checkpoint(truncate); insert into t values (2)")
	copied := filepath.Join(t.TempDir(), "copy.db")
	for _, suffix := range []string{"", "-wal"} {
		sqltest.Must(t, os.WriteFile(copied+suffix, []byte(beside(t, live)[filepath.Base(live)+suffix]), 0o644))
	}
	link := filepath.Join(t.TempDir(), "link.db")
	sqltest.Must(t, os.Symlink(copied, link))
	untouched := func(path string, want ...string) {
		t.Helper()
		before := beside(t, path)
		sqltest.Same(t, sqltest.All(t, open(path, "t")), want...)
		if after := beside(t, path); !maps.Equal(before, after) {
			t.Errorf("reading changed the files %v into %v", slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
		}
	}
	for _, path := range []string{live, copied, link} {
		untouched(path, "1", "2")
	}

	layout, _ := sqltest.Plan(t, open(live, "t"), source.Cuts{Splits: 1})
	_, err := db.Exec("insert into t values (3)")
	sqltest.Must(t, err)
	_, err = sqltest.Fetch(t.Context(), open(live, "t"), layout, sqltest.Everything(layout))
	sqltest.Refused(t, err, "has changed since the run began")
	sqltest.Must(t, db.Close())
	untouched(live, "1", "2", "3")
}

const manyRows = "create table t as with recursive n (i) as (select 1 union all select i + 1 from n limit 20000) select i, 'some text' as s from n"

func TestWrites(t *testing.T) {
	db, path := writer(t, manyRows)
	sqltest.Must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	layout, _ := sqltest.Plan(t, open(path, ""), source.Cuts{Splits: 1})
	r, err := open(path, "").Read(t.Context(), layout, sqltest.Everything(layout))
	sqltest.Must(t, err)
	_, err = r.Next()
	sqltest.Must(t, err)
	_, err = db.Exec("update t set i = -i where i = 9")
	sqltest.Must(t, err)
	_, err = sqltest.Drain(r, layout, sqltest.Everything(layout))
	sqltest.Refused(t, cmp.Or(err, r.Close()), "has changed since the run began")

	// A small cache makes the transaction spill into the file.
	_, err = db.Exec("pragma cache_size = 1; begin; update t set s = 'never committed'")
	sqltest.Must(t, err)
	_, err = sqltest.Try(t, open(path, ""))
	sqltest.Refused(t, err, "under way")
}

func TestBadLocations(t *testing.T) {
	path := prepare(t, manyRows+`; create view "a.b" as select 1`)
	dir := t.TempDir()
	whole := beside(t, path)[filepath.Base(path)]
	for name, contents := range map[string]string{"empty.db": "", "text.db": "id,name\n1,someone with a long name\n", "short.db": whole[:len(whole)/2]} {
		sqltest.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(contents), 0o644))
	}
	sqltest.Must(t, os.Symlink(path, filepath.Join(dir, "link.db")))
	for words, db := range map[string]source.Source{
		"needs a #table after it; name one of a.b, t": open(path, ""),
		"no table or view u; name one of a.b, t":      open(path, "u"),
		"check the path":                              open(filepath.Join(dir, "missing.db"), "t"),
		"empty.db is not a SQLite":                    open(filepath.Join(dir, "empty.db"), "t"),
		"text.db is not a SQLite":                     open(filepath.Join(dir, "text.db"), "t"),
		"whole copy":                                  open(filepath.Join(dir, "short.db"), "t"),
		"matches 4 files":                             open(filepath.Join(dir, "*.db"), "t"),
		"only local files":                            open("s3://bucket/shop.db", "t"),
		"outside its connection":                      openSpec(filepath.Join(dir, "link.db"), source.Spec{At: source.Location{Part: "t", Root: dir}}),
	} {
		_, err := sqltest.Try(t, db)
		sqltest.Refused(t, err, words)
	}
	if n := len(beside(t, filepath.Join(dir, "link.db"))); n != 4 {
		t.Errorf("there are %d files, want 4", n)
	}
	sqltest.Same(t, sqltest.All(t, open(path, "a.b")), "1")
}

func TestInterrupt(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := query(prepare(t, "create table t (a)"), "with recursive n (i) as (select 1 union all select i + 1 from n) select max(i) from n").Describe(ctx)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("an endless query ended with %v", err)
	}
}

func TestCorpus(t *testing.T) {
	corpus := os.Getenv("TIEOUT_CORPUS")
	if corpus == "" {
		t.Skip("TIEOUT_CORPUS is not set")
	}
	path := filepath.Join(corpus, "sqlite", "chinook.sqlite")
	for name, want := range map[string]int{"Album": 347, "customer": 59, "Invoice": 412, "InvoiceLine": 2240, "PlaylistTrack": 8715, "Track": 3503} {
		layout, at := sqltest.Plan(t, open(path, name), source.Cuts{Splits: 5})
		rows := slices.Concat(sqltest.Splits(t, open(path, name), layout, at)...)
		if len(rows) != want || len(layout.Unique) != 1 || len(at) != 4 {
			t.Errorf("%s has %d rows, the unique keys %v and the cuts %v, want %d rows", name, len(rows), layout.Unique, at, want)
		}
	}
	sqltest.Same(t, sqltest.All(t, query(path, "select BillingAddress, BillingState, Total from Invoice where InvoiceId = 1")), "Theodor-Heuss-Straße 34|∅|1.98")
}

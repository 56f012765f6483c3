package list

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/csv"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/postgres"
	"github.com/tieout/tieout/internal/source/relational/sqltest"
	"github.com/tieout/tieout/internal/source/sourcetest"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/internal/testserver"
)

func listOf(origin string, items ...source.Source) source.Source {
	var spec source.Spec
	spec.Origin = origin
	for i := range items {
		spec.Items = append(spec.Items, source.Spec{At: source.Location{Name: fmt.Sprint("item", i+1)}, Path: fmt.Sprintf("left[%d]", i+1)})
	}
	return New(spec, items)
}

func file(t *testing.T, text string) source.Source {
	path := filepath.Join(t.TempDir(), "rows.csv")
	sqltest.Must(t, os.WriteFile(path, []byte(text), 0o644))
	return &fileset.Source{
		Location: source.Location{URL: path, Name: "rows.csv"},
		Formats:  map[string]fileset.Format{"csv": csv.Format{}},
		Detect:   func(fileset.File) (string, error) { return "csv", nil },
	}
}

// database returns the table of a name, or a query.
func database(url, what string) source.Source {
	spec := source.Spec{At: source.Location{URL: url + "#" + what, Name: "@db"}}
	if strings.Contains(what, " ") {
		spec.At.URL, spec.Query = url, what
	}
	db, _ := postgres.Open(spec)
	return db
}

func TestConformance(t *testing.T) {
	asFile := func(t *testing.T, rows []sourcetest.Row) source.Source {
		var text strings.Builder
		text.WriteString("id,name,score\n")
		for _, row := range rows {
			fmt.Fprintf(&text, "%d,\"%s\",%s\n", row.ID, strings.ReplaceAll(row.Name, `"`, `""`), row.Text()[2])
		}
		return file(t, text.String())
	}
	asTable := func(t *testing.T, rows []sourcetest.Row) source.Source {
		url, sql := testserver.Postgres(t), `create table t ("Score" int, id bigint primary key, name text)`
		for i, row := range rows {
			sql += map[bool]string{true: "; insert into t values ", false: ", "}[i == 0] + fmt.Sprintf("(nullif('%s', '')::int, %d, $v$%s$v$)", row.Text()[2], row.ID, row.Name)
		}
		testserver.SQL(t, url, sql)
		return database(url, "t")
	}
	t.Run("files", func(t *testing.T) {
		t.Parallel()
		sourcetest.Run(t, func(t *testing.T, rows []sourcetest.Row) source.Source {
			return listOf("", asFile(t, rows[:len(rows)/10]), asFile(t, nil), listOf("", asFile(t, rows[len(rows)/10:])))
		})
	})
	t.Run("databases", func(t *testing.T) {
		t.Parallel()
		sourcetest.Run(t, func(t *testing.T, rows []sourcetest.Row) source.Source {
			empty := database(testserver.Postgres(t), "select 1 as id, '' as name, 1 as score limit 0")
			return listOf("", empty, asTable(t, rows[:len(rows)/3]), asTable(t, rows[len(rows)/3:]))
		})
	})
}

func TestFiles(t *testing.T) {
	twice := file(t, "id,Unit Price\n1,a\n")
	l := listOf("from", twice, file(t, "unit_price,id\nb,2\nb,3,4\n"), twice)
	layout, _ := sqltest.Plan(t, l, source.Cuts{Splits: 1})
	if !layout.Pinned || !is[source.Seeker](l) || layout.Unique != nil {
		t.Errorf("the layout is %+v", layout)
	}
	sqltest.Same(t, sqltest.All(t, l), "1|a|item1", "2|b|item2", "1|a|item3")
	origins, err := sqltest.Fetch(t.Context(), l, layout, source.Read{Split: source.Split{To: layout.End()}, Columns: []int{2}})
	sqltest.Must(t, err)
	sqltest.Same(t, origins, "item1", "item2", "item3")

	for _, l := range []source.Source{l, listOf("", struct{ source.Source }{l})} {
		layout, _ := sqltest.Plan(t, l, source.Cuts{Splits: 1})
		r, err := l.Read(t.Context(), layout, sqltest.Everything(layout))
		sqltest.Must(t, err)
		describe := func() ([]source.Reject, error) { return nil, nil }
		for batch, err := r.Next(); err != io.EOF; batch, err = r.Next() {
			if sqltest.Must(t, err); batch.Rejected > 0 {
				describe = batch.Rejects
			}
		}
		if rejects, err := describe(); len(rejects) != 1 || !strings.Contains(rejects[0].Place, "line 3") {
			t.Errorf("the rejects are %v, with the error %v", rejects, err)
		}
		sqltest.Must(t, r.Close())
	}

	for words, l := range map[string]source.Source{
		`source 2 (item2) lacks column "Unit Price"`: listOf("", twice, file(t, "id\n1\n")),
		`source 1 (item1) lacks column "more"`:       listOf("", twice, file(t, "id,unitprice,more\n1,2,3\n")),
		"more than one way":                          listOf("", twice, file(t, "id,unitprice,unit_price\n1,2,3\n")),
		"choose another name":                        listOf("ID", twice),
		"source 2: ":                                 listOf("", twice, database("postgres://localhost/db", "")),
	} {
		_, err := l.Describe(t.Context())
		sqltest.Refused(t, err, words)
	}
}

func TestWidening(t *testing.T) {
	t.Parallel()
	url := testserver.Postgres(t)
	one := func(value string) source.Source {
		if text, ok := strings.CutPrefix(value, "csv "); ok {
			return file(t, "v\n"+text+"\n")
		}
		return database(url, "select "+value+" as v union all select null")
	}
	for _, test := range []struct {
		a, b string
		kind table.Kind
		want string
	}{
		{"1::int2", "9007199254740993", table.Int, "1,9007199254740993"},
		{"true", "7", table.Int, "1,7"},
		{"9007199254740993", "1.50", table.Numeric, "9007199254740993,1.50"},
		{"0.1::float4", "1e-7::float8", table.Numeric, "0.1,0.0000001"},
		{"'-inf'::float8", "false", table.Numeric, "-Infinity,0"},
		{"date '2024-01-02'", "timestamp 'infinity'", table.Timestamp, "2024-01-02T00:00:00,infinity"},
		{"timestamp '2024-01-02'", "timestamptz '2024-01-02'", table.Untyped, "2024-01-02T00:00:00,2024-01-02T00:00:00Z"},
		{"'a '::char(3)", "'b '::text", table.Text, "a,b "},
		{"1.5", "csv 007", table.Untyped, "1.5,007"},
		{"'1.0'::text", "csv 1", table.Text, "1.0,1"},
	} {
		l := listOf("", one(test.a), one(test.b))
		if layout, _ := sqltest.Plan(t, l, source.Cuts{Splits: 1}); layout.Columns[0].Type.Kind != test.kind {
			t.Errorf("%s and %s have the kind %d, want %d", test.a, test.b, layout.Columns[0].Type.Kind, test.kind)
		}
		rows := slices.DeleteFunc(sqltest.All(t, l), func(row string) bool { return row == "∅" })
		sqltest.Same(t, rows, strings.Split(test.want, ",")...)
	}
	_, err := sqltest.Try(t, listOf("", one("1"), one("now()")))
	sqltest.Refused(t, err, `column "v" holds dates or times in source 2 (item2), but numbers`)
	_, err = sqltest.Try(t, listOf("", one("date '5000000-01-01'"), one("localtimestamp")))
	sqltest.Refused(t, err, "too far from 1970")
}

func TestBooleansOfUnlikeSourcesStayBooleans(t *testing.T) {
	if wide, ok := widen(table.Type{Kind: table.Bool, Tagged: true}, table.Type{Kind: table.Bool}); !ok || wide.Kind != table.Bool {
		t.Errorf("JSON's booleans and a database's are read as %+v", wide)
	}
}

// meeting is a source whose reads wait until all of a group's have begun.
type meeting struct {
	source.Source
	group *sync.WaitGroup
}

func (m meeting) Read(ctx context.Context, layout *source.Layout, read source.Read) (source.Reader, error) {
	m.group.Done()
	m.group.Wait()
	return m.Source.Read(ctx, layout, read)
}

func TestEveryItemIsReadAtOnce(t *testing.T) {
	t.Parallel()
	url := testserver.Postgres(t)
	testserver.SQL(t, url, "create table t as select generate_series(1, 1000) as id; alter table t add primary key (id)")
	var group sync.WaitGroup
	l := listOf("", slices.Repeat([]source.Source{meeting{database(url, "t"), &group}}, 8)...)
	layout, at := sqltest.Plan(t, l, source.Cuts{Splits: 4, Key: []int{0}})
	if len(at) != 3 || !slices.Equal(layout.PrimaryKey, []int{0}) || layout.Unique != nil {
		t.Fatalf("the cuts are %v, and the keys %v and %v", at, layout.PrimaryKey, layout.Unique)
	}
	group.Add(8)
	rows, err := sqltest.Fetch(t.Context(), l, layout, source.Read{Split: source.Split{From: at[0], To: at[1]}, Columns: []int{0}})
	if len(rows) < 1000 || len(rows) > 3000 {
		t.Errorf("a quarter of 8000 rows is %d, with the error %v", len(rows), err)
	}
}

func TestSnapshot(t *testing.T) {
	t.Parallel()
	url := testserver.Postgres(t)
	testserver.SQL(t, url, "create table t as select 1 as id")
	l := listOf("", database(url, "t"), file(t, "id\n2\n"), database(url, "select id + 2 as id from t"))
	layout, _ := sqltest.Plan(t, l, source.Cuts{Splits: 2})
	read, done := sqltest.Everything(layout), errors.New("done")
	err := l.(source.Snapshotter).Hold(t.Context(), layout, func(snapshot string) error {
		read.Snapshot = snapshot
		if err := testserver.RunSQL(t.Context(), url, "update t set id = 50"); err != nil {
			return err
		}
		rows, err := sqltest.Fetch(t.Context(), l, layout, read)
		sqltest.Same(t, rows, "1", "2", "3")
		return errors.Join(err, done)
	})
	if !errors.Is(err, done) {
		t.Fatal(err)
	}
	if sql := l.(source.Explainer).Explain(layout, read); !strings.Contains(sql, "left[1]: select") || !strings.Contains(sql, "left[3]: select") {
		t.Errorf("the list is explained as %s", sql)
	}
}

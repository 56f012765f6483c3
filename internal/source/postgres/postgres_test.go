package postgres

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/sourcetest"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/internal/testserver"
)

func TestConformance(t *testing.T) {
	const columns = `(id bigint not null, name text collate "und-x-icu", score int)`
	for name, definition := range map[string]string{
		"indexed": `create table t ` + columns + `; alter table t add primary key (id);
			create index on t (score desc)`,
		"partitioned": `create table t ` + columns + ` partition by range (id);
			create table low partition of t for values from (minvalue) to (0);
			create table high partition of t default; create index on t (score)`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sourcetest.Run(t, func(t *testing.T, rows []sourcetest.Row) source.Source {
				url := prepare(t, definition)
				_, err := connect(t, url).CopyFrom(t.Context(), pgx.Identifier{"t"}, sourcetest.Columns,
					pgx.CopyFromSlice(len(rows), func(i int) ([]any, error) { return []any{rows[i].ID, rows[i].Name, rows[i].Score}, nil }))
				must(t, err)
				return open(url, "t")
			})
		})
	}
}

// prepare returns the URL of a fresh database in which some statements have run.
func prepare(t testing.TB, statements string) string {
	t.Helper()
	url := testserver.Postgres(t)
	testserver.SQL(t, url, statements)
	return url
}

func connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func open(url, name string) *database {
	db, _ := Open(source.Spec{At: source.Location{URL: url + "#" + name, Name: "@db#" + name}})
	return db.(*database)
}

// plan describes a table and cuts it.
func plan(t testing.TB, db *database, cuts source.Cuts) (*source.Layout, []source.Position) {
	t.Helper()
	layout, err := db.Describe(t.Context())
	must(t, err)
	at, err := db.Cut(t.Context(), layout, cuts)
	must(t, err)
	return layout, at
}

// everything asks for all rows and columns.
func everything(layout *source.Layout) source.Read {
	read := source.Read{Split: source.Split{To: layout.End()}}
	for c := range layout.Columns {
		read.Columns = append(read.Columns, c)
	}
	return read
}

// fetch returns sorted rows as text, with | between cells.
func fetch(ctx context.Context, db *database, layout *source.Layout, read source.Read) ([]string, error) {
	reader, err := db.Read(ctx, layout, read)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	return drain(reader, layout, read)
}

func drain(reader source.Reader, layout *source.Layout, read source.Read) (rows []string, err error) {
	for {
		batch, err := reader.Next()
		if err == io.EOF {
			slices.Sort(rows)
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		for i := range batch.Rows {
			cells := make([]string, len(read.Columns))
			for c, column := range read.Columns {
				if cells[c] = "<null>"; !batch.Columns[c].Null(i) {
					cells[c] = string(table.AppendText(nil, layout.Columns[column].Type, &batch.Columns[c], i))
				}
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
	}
}

// splits returns the rows of each split.
func splits(t *testing.T, db *database, layout *source.Layout, at []source.Position) (rows [][]string) {
	t.Helper()
	read := everything(layout)
	for _, read.Split.To = range append(at, layout.End()) {
		got, err := fetch(t.Context(), db, layout, read)
		must(t, err)
		rows, read.Split.From = append(rows, got), read.Split.To
	}
	return rows
}

// ask returns the sorted answer to a query for one column of text.
func ask(t *testing.T, url, query string) []string {
	t.Helper()
	rows, err := connect(t, url).Query(t.Context(), query)
	must(t, err)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(t, err)
	slices.Sort(texts)
	return texts
}

func same(t *testing.T, got, want []string) {
	t.Helper()
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		i := 0
		for i < min(len(got), len(want)) && got[i] == want[i] {
			i++
		}
		t.Errorf("got %d rows, want %d; they part at %.200s against %.200s", len(got), len(want), fmt.Sprintf("%q", got[i:]), fmt.Sprintf("%q", want[i:]))
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if !fault.IsInput(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got the error %v, want an input error of one line with %q", err, want)
	}
}

package sources

import (
	"context"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/internal/source/formats"
	"github.com/tieout/tieout/internal/source/mysql"
	"github.com/tieout/tieout/internal/source/postgres"
	"github.com/tieout/tieout/internal/source/sqlite"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// Table is a table of a database, or a file or a subdirectory of a directory.
type Table struct {
	Name string `json:"name"`
	// Address is what Within takes.
	Address string `json:"address"`
	// Bytes is the size of its files, if it has any.
	Bytes int64 `json:"bytes,omitempty"`
}

// catalogs holds the queries that list a database's tables, by URL scheme.
var catalogs = map[string]string{"postgres": postgres.Tables, "postgresql": postgres.Tables, "mysql": mysql.Tables, "mariadb": mysql.Tables}

// Tables lists the tables at a location, of which a #fragment picks one schema.
func Tables(ctx context.Context, spec source.Spec) ([]Table, error) {
	switch scheme := schemeOf(spec); {
	case len(spec.Items) > 0 || spec.Query != "":
	case catalogs[scheme] != "":
		return inDatabase(ctx, spec, catalogs[scheme])
	case isSQLite(spec):
		return inDatabase(ctx, spec, sqlite.Tables)
	case scheme == "" || scheme == "s3":
		return inDirectory(ctx, spec.At)
	}
	return nil, fault.Inputf("tables needs a whole database or a directory, not a list, a query or an API")
}

// Within returns the location of one of those tables.
func Within(spec source.Spec, t Table) source.Location {
	at := spec.At
	whole, _, _ := strings.Cut(at.Name, "#")
	switch {
	case catalogs[schemeOf(spec)] != "":
		at.URL, _, _ = strings.Cut(at.URL, "#")
		at.URL, at.Name = at.URL+"#"+strings.ReplaceAll(t.Address, "%", "%25"), whole+"#"+t.Name
	case isSQLite(spec):
		at.Part = t.Address
	default:
		at.URL, at.Name = strings.TrimSuffix(at.URL, "/")+"/"+t.Address, strings.TrimSuffix(at.Name, "/")+"/"+t.Address
	}
	return at
}

// inDatabase names a table by its schema only where several schemas have tables, and never by public.
func inDatabase(ctx context.Context, spec source.Spec, query string) (tables []Table, err error) {
	at, within := spec.At, spec.At.Part
	if at.Part = ""; !isSQLite(spec) {
		at.URL, within, _ = strings.Cut(at.URL, "#")
	}
	catalog, err := Open(source.Spec{At: at, Side: schema.Side{Query: query, Format: spec.Format}, Params: map[string]string{"within": within}})
	if err != nil {
		return nil, err
	}
	rows, err := readAll(ctx, catalog)
	several := slices.ContainsFunc(rows, func(row [3]string) bool { return row[0] != rows[0][0] })
	for _, row := range rows {
		if several && row[0] != "public" {
			row[1] = row[0] + "." + row[1]
		}
		tables = append(tables, Table{Name: row[1], Address: row[2]})
	}
	return tables, err
}

func readAll(ctx context.Context, catalog source.Source) (rows [][3]string, err error) {
	layout, err := catalog.Describe(ctx)
	if err != nil {
		return nil, err
	}
	reader, err := catalog.Read(ctx, layout, source.Read{Split: source.Split{To: layout.End()}, Columns: []int{0, 1, 2}})
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	for {
		batch, err := reader.Next()
		if err == io.EOF { //nolint:errorlint // a wrapped io.EOF is a failed read, not the end
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		for i := range batch.Rows {
			var row [3]string
			for c := range row {
				row[c] = string(table.AppendText(nil, layout.Columns[c].Type, &batch.Columns[c], i))
			}
			rows = append(rows, row)
		}
	}
}

// inDirectory takes each subdirectory for a table, and each file, without its extensions.
func inDirectory(ctx context.Context, at source.Location) (tables []Table, err error) {
	all, err := files.List(ctx, at)
	places := map[string]int{}
	for _, file := range all {
		below, inside := strings.CutPrefix(filepath.ToSlash(file.Path), strings.TrimSuffix(filepath.ToSlash(at.URL), "/")+"/")
		if !inside {
			return nil, fault.Inputf("%s is not a directory or a database, which tables needs; leave out --tables to compare it as one table", at.Name)
		}
		name, _, isDirectory := strings.Cut(below, "/")
		t := Table{Name: name, Address: name + "/"}
		if !isDirectory {
			stem := formats.Uncompressed(name)
			t = Table{Name: strings.TrimSuffix(stem, path.Ext(stem)), Address: name}
		}
		if _, known := places[t.Address]; !known {
			places[t.Address], tables = len(tables), append(tables, t)
		}
		tables[places[t.Address]].Bytes += file.Size
	}
	return tables, err
}

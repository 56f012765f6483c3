package parquet_test

import (
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/sink/parquet"
	"github.com/tieout/tieout/internal/source/fileset/filetest"
	reader "github.com/tieout/tieout/internal/source/parquet"
	"github.com/tieout/tieout/internal/table"
)

var kinds = []struct {
	table.Type
	word          uint64
	bytes, duckDB string
}{
	{table.Type{Kind: table.Bool}, 1, "", "true"},
	{table.Type{Kind: table.Int}, 1 << 63, "", "-9223372036854775808"},
	{table.Type{Kind: table.Uint}, 1 << 63, "", "9223372036854775808"},
	{table.Type{Kind: table.Decimal, Scale: 2}, 105, "", "1.05"},
	{table.Type{Kind: table.Float32}, math.Float64bits(float64(float32(0.1))), "", "0.1"},
	{table.Type{Kind: table.Float64}, math.Float64bits(0.1), "", "0.1"},
	{table.Type{Kind: table.Date}, 1, "", "1970-01-02"},
	{table.Type{Kind: table.Date}, table.Infinity, "", "infinity"},
	{table.Type{Kind: table.Timestamp, Scale: 3}, 1, "", "1970-01-01 00:00:00.001"},
	{table.Type{Kind: table.Timestamp, Scale: 9}, 1, "", "1970-01-01 00:00:00.000000001"},
	{table.Type{Kind: table.Timestamp, Scale: 6, Zoned: true}, table.Infinity, "", "infinity"},
	{table.Type{Kind: table.Clock, Scale: 3}, 1, "", "00:00:00.001"},
	{table.Type{Kind: table.Clock, Scale: 6}, 1, "", "00:00:00.000001"},
	{table.Type{Kind: table.Untyped}, 0, "", ""},
	{table.Type{Kind: table.Text}, 0, strings.Repeat("é", 200), strings.Repeat("é", 200)},
	{table.Type{Kind: table.Char}, 0, "a ", "a "},
	{table.Type{Kind: table.Binary}, 0, "\xff", `\xFF`},
	{table.Type{Kind: table.UUID}, 0, "0123456789abcdef", "30313233-3435-3637-3839-616263646566"},
	{table.Type{Kind: table.JSON}, 0, "[1]", "[1]"},
	{table.Type{Kind: table.Numeric}, 0, "NaN", "NaN"},
	{table.Type{Kind: table.BigDecimal, Scale: 20}, 0, "\xff\x00", "-0.00000000000000000256"},
	{table.Type{Kind: table.Instant}, 0, "\xe8\x03\x00\x00\x00\x00\x00\x00\x8c\x3d\x25\x00", "1970-01-01 00:00:00.000001"},
}

func TestEveryKindReadsBack(t *testing.T) {
	const rows = 1001
	var columns []table.Column
	var duckDB []string
	batch, want := table.Batch{Rows: rows, Columns: make([]table.Vector, len(kinds))}, make([][]string, rows)
	for c, k := range kinds {
		columns, duckDB = append(columns, table.Column{Name: fmt.Sprint("c", c), Type: k.Type}), append(duckDB, k.duckDB)
		for v, i := &batch.Columns[c], 0; i < rows; i++ {
			switch {
			case i%7 == 1:
				v.AppendNull()
				want[i] = append(want[i], filetest.Null)
				continue
			case k.Kind.InWord():
				v.AppendWord(k.word)
			default:
				v.AppendBytes([]byte(k.bytes))
			}
			want[i] = append(want[i], string(table.AppendText(nil, k.Type, v, i)))
		}
	}
	var out bytes.Buffer
	w, err := parquet.NewWriter(&out, columns)
	filetest.Must(t, err)
	empty := table.Batch{Columns: make([]table.Vector, len(kinds))}
	for _, group := range [][]table.Batch{{batch, batch, empty}, {empty}, {batch}} {
		filetest.Must(t, w.WriteGroup(group))
	}
	filetest.Must(t, w.Close())
	dir := filetest.Write(t, map[string]string{"a.parquet": out.String()})
	got, err := filetest.Read(t, filetest.Source(filepath.Join(dir, "a.parquet"), reader.Format{}))
	filetest.Must(t, err)
	filetest.Same(t, got.Rows, slices.Repeat(want, 3))

	counted := filetest.DuckDB(t, dir, "SELECT count(*), coalesce(COLUMNS(*)::VARCHAR, '-') FROM 'a.parquet' GROUP BY ALL ORDER BY 1")
	if want := "429" + strings.Repeat("|-", len(kinds)) + "\n2574|" + strings.Join(duckDB, "|"); counted != want {
		t.Errorf("DuckDB reads\n%s\nwant\n%s", counted, want)
	}
}

func TestNoRows(t *testing.T) {
	var out bytes.Buffer
	w, err := parquet.NewWriter(&out, []table.Column{{Name: "a", Type: table.Type{Kind: table.Int}}})
	filetest.Must(t, err)
	filetest.Must(t, w.Close())
	if got := filetest.DuckDB(t, filetest.Write(t, map[string]string{"a.parquet": out.String()}), "SELECT count(a) FROM 'a.parquet'"); got != "0" {
		t.Errorf("DuckDB counts %s rows", got)
	}
}

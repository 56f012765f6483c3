package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset/filetest"
	"github.com/tieout/tieout/internal/source/sourcetest"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

func only(kind table.Kind, test string) source.Spec {
	words := strings.Fields(test)
	return source.Spec{Only: []source.Condition{{Column: words[0], Operator: words[1], Kind: kind, Values: words[2:]}}}
}

// Each group of wanted rows is followed by one that the filter must skip.
func TestSkippingConforms(t *testing.T) {
	sourcetest.Run(t, func(t *testing.T, rows []sourcetest.Row) source.Source {
		var out bytes.Buffer
		w := library.NewGenericWriter[sourcetest.Row](&out)
		for group := range slices.Chunk(rows, 900) {
			for _, group := range [][]sourcetest.Row{{{ID: 1e9}, {ID: 2e9}}, group, {{ID: 1e9}}} {
				_, err := w.Write(group)
				filetest.Must(t, errors.Join(err, w.Flush()))
			}
		}
		filetest.Must(t, w.Close())
		return filetest.Source(filetest.Write(t, map[string]string{"a.parquet": out.String()}), New(only(table.Numeric, "id < 1000000000")))
	})
}

func TestGroupsThatFailAreSkipped(t *testing.T) {
	dir := t.TempDir()
	filetest.DuckDB(t, dir, `set threads = 1; copy (select i // 2048 as g, (i - 3000)::int as n, (i / 100)::decimal(9, 2) as amount, i / 2 as f, 'k' || g as k,
		date '2024-01-01' + g::int as d, to_timestamp(i) as at, g = 1 as b, if(i = 5, null, g) as gap
		from range(3 * 2048) t(i)) to 'a.parquet' (row_group_size 2048)`)
	for _, c := range []struct {
		kind             table.Kind
		test, zone, want string
	}{
		{table.Numeric, "n < -952", "", "0"}, {table.Numeric, "n <= -952", "", "01"}, {table.Numeric, "n > 1095", "", "2"},
		{table.Numeric, "n >= 1094.5", "", "12"}, {table.Numeric, "n == 3000 -3000 9999", "", "02"}, {table.Numeric, "n > 9999", "", ""},
		{table.Numeric, "amount > 20.47", "", "12"}, {table.Numeric, "amount > 20.469", "", "012"}, {table.Numeric, "f < 0", "", "012"},
		{table.Text, "k != k1", "", "02"}, {table.Text, "k >= k10", "", "2"}, {table.Numeric, "k == 1", "", "012"},
		{table.Text, "d > 2024-01-02", "", "2"}, {table.Text, "d > soon", "", "012"}, {table.Text, "d > 2024-01-02", "Asia/Tokyo", "012"},
		{table.Text, "at < 1970-01-01T09:30", "Asia/Tokyo", "0"}, {table.Bool, "b == true", "", "1"},
		{table.Numeric, "gap != 0 1", "", "02"}, {table.Numeric, "gap == 1", "", "1"}, {table.Numeric, "absent == 1", "", "012"},
	} {
		spec := only(c.kind, c.test)
		spec.Timezone = c.zone
		got, err := filetest.Read(t, filetest.Source(dir, New(spec)))
		filetest.Must(t, err)
		groups := ""
		for i := 0; i < len(got.Rows); i += 2048 {
			groups += got.Rows[i][0]
		}
		if groups != c.want || len(got.Rows) != 2048*len(c.want) {
			t.Errorf("%s leaves %d rows of the groups %q, want %q", c.test, len(got.Rows), groups, c.want)
		}
	}
}

func TestWrongStatisticsLoseNoRow(t *testing.T) {
	const most = 0x1122334455
	data := written(t, []sourcetest.Row{{ID: 1}, {ID: most}})
	footer := len(data) - 8 - int(binary.LittleEndian.Uint32(data[len(data)-8:]))
	wrong := bytes.ReplaceAll(data[footer:], binary.LittleEndian.AppendUint64(nil, most), binary.LittleEndian.AppendUint64(nil, 2))
	dir := filetest.Write(t, map[string]string{"a.parquet": string(data[:footer]) + string(wrong)})
	got, err := filetest.Read(t, filetest.Source(dir, New(only(table.Numeric, "id > 5"))))
	filetest.Must(t, err)
	if bytes.Equal(wrong, data[footer:]) || !strings.Contains(fmt.Sprint(got.Rows), fmt.Sprint(most)) {
		t.Errorf("the rows are %v", got.Rows)
	}
	_, err = filetest.Read(t, filetest.Source(dir, New(source.Spec{Side: schema.Side{Delimiter: ";"}})))
	filetest.Fails(t, err, "delimiter is set, but does not apply")
}

package postgres

import (
	"io"
	"testing"

	"github.com/tieout/tieout/internal/source"
)

func TestReadingAllocatesNothingForABatch(t *testing.T) {
	db := open(prepare(t, `create view v as
		select i, i / 8.0 as n, 'text' as t, nullif(i % 2, 0) as m from (select generate_series(1000000, 9000000) as i) s`), "v")
	layout, _ := plan(t, db, source.Cuts{})
	reader, err := db.Read(t.Context(), layout, everything(layout))
	must(t, err)
	if n := testing.AllocsPerRun(50, func() { _, err = reader.Next() }); n > 0 || err != nil {
		t.Errorf("a batch takes %v allocations (%v)", n, err)
	}
	must(t, reader.Close())
}

func BenchmarkRead(b *testing.B) {
	const rows = 1_000_000
	db := open(prepare(b, `create table t as
		select i::int8 as id, i % 9973 as customer, (i % 100000 / 100.0)::numeric(12, 2) as amount, i / 7::float8 as ratio,
			to_timestamp(i) as at, 'status ' || i % 5 as status, md5(i::text) as note, nullif(i % 3, 0) as maybe
		from generate_series(1, 1000000) i`), "t")
	layout, _ := plan(b, db, source.Cuts{})
	for b.Loop() {
		reader, err := db.Read(b.Context(), layout, everything(layout))
		must(b, err)
		for err == nil {
			_, err = reader.Next()
		}
		if err != io.EOF {
			b.Fatal(err)
		}
		must(b, reader.Close())
	}
	b.ReportMetric(float64(b.N)*rows/b.Elapsed().Seconds(), "rows/s")
}

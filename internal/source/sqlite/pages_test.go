package sqlite

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational/sqltest"
)

// scattered returns a file whose table has values of every class and size, rowids of every length, and freed pages.
func scattered(t *testing.T, pragmas string, rows int) string {
	random := rand.New(rand.NewPCG(3, uint64(rows)))
	db, path := writer(t, pragmas+"; create table t (a, r double, id integer primary key, s text, n numeric); begin")
	integer := func() int64 { return int64(random.Uint64()) >> random.IntN(64) }
	value := func() any {
		long := strings.Repeat("é", random.IntN(1<<random.IntN(12)))
		return []any{nil, integer(), integer() & 1, random.NormFloat64(), math.Inf(-1), long, []byte(long)}[random.IntN(7)]
	}
	for range rows {
		_, err := db.Exec("insert or replace into t values (?, ?, ?, ?, ?)", value(), value(), integer(), value(), value())
		sqltest.Must(t, err)
	}
	_, err := db.Exec(`delete from t where id % 5 = 0; insert into t values (zeroblob(200000), 1, -9223372036854775808, 2, 3), (0, 0, 9223372036854775807, '', 0);
		commit`)
	sqltest.Must(t, err)
	return path
}

func direct(t *testing.T, layout *source.Layout) bool {
	d, err := detailOf(layout)
	sqltest.Must(t, err)
	return d.Tree != nil
}

func TestPagesAgreeWithTheLibrary(t *testing.T) {
	for _, pragmas := range []string{"pragma page_size = 512", "pragma auto_vacuum = full", "pragma page_size = 65536"} {
		path := scattered(t, pragmas, 1500)
		layout, at := sqltest.Plan(t, open(path, "t"), source.Cuts{Splits: 9})
		if !direct(t, layout) || len(at) == 0 {
			t.Fatalf("after %s, the pages are not read directly, or are cut at %v", pragmas, at)
		}
		sqltest.Same(t, slices.Concat(sqltest.Splits(t, open(path, "t"), layout, at)...), sqltest.All(t, query(path, "select * from t"))...)
	}
}

func TestValuesThatAreNotStored(t *testing.T) {
	for _, statements := range []string{
		"create table t (a); insert into t values (1), (2); alter table t add b default 4; update t set b = 2 where a = 1",
		"create table t (a, b as (a * 2)); insert into t values (1), (2)",
	} {
		sqltest.Same(t, sqltest.All(t, open(prepare(t, statements), "t")), "1|2", "2|4")
	}
}

// Damage may go unseen where it only alters a value, but must never lose a row that the library would give.
func TestDamagedPages(t *testing.T) {
	path := prepare(t, "pragma page_size = 512; create table t as with recursive n (i) as (select 1 union all select i + 1 from n limit 300) select i, printf('%.*c', i % 9 * i / 4, 'x') as s from n")
	whole, err := os.ReadFile(path)
	sqltest.Must(t, err)
	random := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		damaged, at := slices.Clone(whole), 512*(1+random.IntN(len(whole)/512-1))+random.IntN(1<<(4+random.IntN(6)))
		damaged[at] = byte(random.Uint32() >> random.IntN(32))
		sqltest.Must(t, os.WriteFile(path, damaged, 0o644))
		var got []string
		db := open(path, "t")
		layout, err := db.Describe(t.Context())
		if err == nil {
			_, err = db.Cut(t.Context(), layout, source.Cuts{Splits: 20})
		}
		if err == nil {
			got, err = sqltest.Fetch(t.Context(), db, layout, sqltest.Everything(layout))
		}
		if err != nil && !fault.IsInput(err) {
			t.Errorf("damage at %d gave the error %v", at, err)
		}
		if want, refused := sqltest.Try(t, query(path, "select * from t")); err == nil && (refused != nil || fmt.Sprint(got) != fmt.Sprint(want)) {
			t.Errorf("damage at %d gave %d rows, but the library gives %d and the error %v", at, len(got), len(want), refused)
		}
	}
}

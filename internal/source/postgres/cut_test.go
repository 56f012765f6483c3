package postgres

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/testserver"
)

var byFirst = source.Cuts{Splits: 8, Key: []int{0}}

func TestKeyRangesCoverEachRowOnce(t *testing.T) {
	url := prepare(t, `
		create schema away; create extension citext schema away;
		create type level as enum ('z', 'y', 'x', 'w', 'v'); create domain rank as level`)
	const words = `(array['a', 'B', 'é', '_', 'Z', $$');--\$$])[i % 6 + 1] || i / 6`
	for i, test := range []struct{ kind, value, index string }{
		{`text collate "und-x-icu"`, words, "k"},
		{`text collate "C"`, words, `k collate "und-x-icu" desc`},
		{`varchar(20) collate "und-x-icu"`, words, "k varchar_pattern_ops"},
		{`away.citext`, words, "k"},
		{`char(12)`, words, "k"},
		{`bytea`, "int4send(i)", "k"},
		{`float8`, "case when i > 1500 then 'NaN' else i / 7::float8 end", "k"},
		{`timestamptz`, "to_timestamp(i * 1e7 + 0.5)", "k"},
		{`bit(12)`, "i::bit(12)", "k"},
		{`rank`, "(enum_range(null::level))[i % 5 + 1]", "k"},
	} {
		t.Run(test.kind, func(t *testing.T) {
			name := fmt.Sprint("t", i)
			testserver.SQL(t, url, fmt.Sprintf(`create table %s (k %s, i int); create index on %[1]s (%[3]s);
				insert into %[1]s select case when mod(i, 100) > 0 then %[4]s end, i from generate_series(1, 2000) i`,
				name, test.kind, test.index, test.value))
			db := open(url, name)
			uncut, _ := plan(t, db, source.Cuts{})
			layout, at := plan(t, db, byFirst)
			if layout.Fragile || len(at) < 4 {
				t.Fatalf("cut at %v, by blocks: %v", at, layout.Fragile)
			}
			same(t, slices.Concat(splits(t, db, layout, at)...), splits(t, db, uncut, nil)[0])

			d, err := detailOf(layout)
			must(t, err)
			s, err := db.begin(t.Context(), d, "")
			must(t, err)
			defer s.close()
			must(t, s.exec(t.Context(), rangeSettings))
			var steps []struct{ Plan map[string]any }
			must(t, s.conn.QueryRow(t.Context(), "explain (format json) select * "+d.from(2)).Scan(&steps))
			if scan := steps[0].Plan; scan["Filter"] != nil || scan["Node Type"] == "Seq Scan" {
				t.Errorf("the index does not serve a range: %v", scan)
			}
		})
	}
}

func TestCuttingLikeTheOtherSide(t *testing.T) {
	url := prepare(t, `
		create table ints (k int primary key); insert into ints select generate_series(1, 3000);
		create table fewer (k numeric primary key); insert into fewer select k from ints where k % 3 > 0;
		create table texts (k text primary key); insert into texts select k from ints;
		create table icu (k text collate "und-x-icu" primary key);
		insert into icu select (array['a', 'B', 'c', 'D'])[k % 4 + 1] || k from ints;
		create table c (k text collate "C" primary key); insert into c table icu`)
	for _, pair := range [][2]string{{"ints", "fewer"}, {"ints", "texts"}, {"icu", "c"}, {"c", "icu"}, {"icu", "ints"}} {
		left, right, cuts := open(url, pair[0]), open(url, pair[1]), byFirst
		cuts.Like, cuts.LikeCuts = plan(t, left, cuts)
		layout, at := plan(t, right, cuts)
		if len(at) != 7 || len(cuts.LikeCuts) != 7 || layout.Fragile {
			t.Fatalf("%s is cut at %v, and %s at %v", pair[0], cuts.LikeCuts, pair[1], at)
		}
		got := splits(t, right, layout, at)
		same(t, slices.Concat(got...), ask(t, url, "select k::text from "+pair[1]))
		if pair[1] != "fewer" {
			continue
		}
		for i, theirs := range splits(t, left, cuts.Like, cuts.LikeCuts) {
			if slices.ContainsFunc(got[i], func(key string) bool { return !slices.Contains(theirs, key) }) {
				t.Errorf("split %d holds other keys on the right than on the left", i)
			}
		}
	}
}

func TestRelations(t *testing.T) {
	url := prepare(t, `
		create table plain as select generate_series(1, 5000) as k;
		create table keyed (gone int, k int primary key); alter table keyed drop gone; insert into keyed table plain;
		create table skewed (k int, n int, primary key (k, n)); insert into skewed select 1, k from plain;
		create table partial as table plain; alter table partial alter k set not null;
		create unique index on partial (k) where k > 9; create unique index on partial ((k + 1));
		create table nullable (k int unique, n int not null); insert into nullable select k, k from plain;
		create unique index on nullable (n) include (k);
		create view viewed as table keyed;
		create materialized view stored as table plain; create unique index on stored (k);
		create table parent (k int primary key); create table child (more text) inherits (parent);
		create table grandchild () inherits (child, parent);
		insert into parent table plain; insert into child table plain; insert into grandchild table plain;
		create table parted (k int primary key) partition by hash (k);
		create table p0 partition of parted for values with (modulus 2, remainder 0);
		create table p1 partition of parted for values with (modulus 2, remainder 1) partition by range (k);
		create table p11 partition of p1 default; insert into parted table plain;
		create table childless (k int) partition by list (k);
		create extension file_fdw; create server files foreign data wrapper file_fdw;
		create foreign table outside (k int) server files options (program 'seq 100');
		create table mixed (k int) partition by range (k);
		create foreign table m0 partition of mixed for values from (1) to (101) server files options (program 'seq 100');
		create table m1 partition of mixed default; insert into mixed select k from plain where k > 100`)
	for name, want := range map[string]string{
		"plain":     "blocks [] []",
		"keyed":     "keys [0] [[0]]",
		"skewed":    "blocks [0 1] [[0 1]]",
		"partial":   "blocks [] []",
		"nullable":  "keys [] [[1]]",
		"viewed":    "whole [] []",
		"stored":    "keys [] []",
		"parent":    "blocks [0] []",
		"parted":    "keys [0] [[0]]",
		"childless": "whole [] []",
		"outside":   "whole [] []",
		"mixed":     "blocks [] []",
	} {
		t.Run(name, func(t *testing.T) {
			layout, at := plan(t, open(url, name), byFirst)
			how := "keys"
			if layout.Fragile {
				how = "blocks"
			} else if len(layout.Parts) == 1 {
				how = "whole"
			}
			if got := fmt.Sprint(how, " ", layout.PrimaryKey, layout.Unique); got != want {
				t.Errorf("the parts, primary key and unique columns are %s, want %s", got, want)
			}
			same(t, slices.Concat(splits(t, open(url, name), layout, at)...),
				ask(t, url, "select translate(t::text, ',()', '|') from "+name+" t"))
		})
	}
}

func TestRowsAddedAfterTheCutAreRead(t *testing.T) {
	url := prepare(t, "create table t (k int primary key); insert into t select generate_series(1, 3000)")
	for i, cuts := range []source.Cuts{byFirst, {Splits: 8}} {
		layout, at := plan(t, open(url, "t"), cuts)
		testserver.SQL(t, url, fmt.Sprintf("insert into t select sign * k from generate_series(%d0000, %[1]d2000) k, unnest('{-1,1}'::int[]) sign", i+1))
		same(t, slices.Concat(splits(t, open(url, "t"), layout, at)...), ask(t, url, "select k::text from t"))
	}
}

func TestLargeTableHasManyPartsInOneSplit(t *testing.T) {
	db := open(prepare(t, "create table t with (autovacuum_enabled = off) as select generate_series(1, 700000) as k"), "t")
	layout, at := plan(t, db, source.Cuts{Splits: 1})
	if len(at) > 0 || len(layout.Parts) != 3 || layout.Rows < 600_000 || layout.Rows > 800_000 {
		t.Errorf("%d rows are estimated, in the parts %v, cut at %v", layout.Rows, layout.Parts, at)
	}
}

func TestLargeTableWithAScatteredKeyIsCutByBlocks(t *testing.T) {
	db := open(prepare(t, `create table t as select i as ordered, i * 3557 % 600001 as scattered from generate_series(1, 600000) i;
		create index on t (ordered); create index on t (scattered)`), "t")
	for key, want := range []bool{false, true} {
		if layout, _ := plan(t, db, source.Cuts{Splits: 16, Key: []int{key}}); layout.Fragile != want {
			t.Errorf("under the key %s, cut by blocks: %v", layout.Columns[key].Name, layout.Fragile)
		}
	}
}

package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/internal/testserver"
)

func TestTypes(t *testing.T) {
	url := prepare(t, `
		create extension citext;
		create type mood as enum ('sad', 'so so');
		create type pair as (a int, b text);
		create domain small as int2; create domain smaller as small; create domain smalls as smaller[];
		do $$ begin execute format('
			alter database %1$I set timezone = ''Asia/Tokyo''; alter database %1$I set datestyle = ''German'';
			alter database %1$I set intervalstyle = ''iso_8601''; alter database %1$I set extra_float_digits = -5;
			alter database %1$I set bytea_output = ''escape''; alter database %1$I set client_encoding = ''LATIN1''',
			current_database()); end $$`)
	stamp := table.Type{Kind: table.Timestamp, Scale: 6}
	zoned := table.Type{Kind: table.Timestamp, Scale: 6, Zoned: true}
	kind := func(k table.Kind) table.Type { return table.Type{Kind: k} }
	array := func(k table.Kind) table.Type { return table.Type{Kind: table.JSON, Element: k} }

	// Each value is what is stored and, after a →, what is read, if that differs.
	for i, test := range []struct {
		sql    string
		want   table.Type
		values []string
	}{
		{"bool", kind(table.Bool), []string{"true", "false"}},
		{"int2", kind(table.Int), []string{"-32768", "32767"}},
		{"int4", kind(table.Int), []string{"-2147483648", "2147483647", "0"}},
		{"int8", kind(table.Int), []string{"-9223372036854775808", "9223372036854775807"}},
		{"oid", kind(table.Int), []string{"4294967295"}},
		{"smaller", kind(table.Int), []string{"-7"}},
		{"float4", kind(table.Float32), []string{"0.1", "-0", "NaN", "-Infinity", "1e-45"}},
		{"float8", kind(table.Float64), []string{"0.30000000000000004", "5e-324", "Infinity"}},
		{"numeric", kind(table.Numeric), []string{"0", "0.000", "-0.00001", "10000", "1.50", "NaN", "Infinity", "-Infinity", "1e400→1" + strings.Repeat("0", 400)}},
		{"numeric(3,-2)", kind(table.Numeric), []string{"12345→12300"}},
		{"money", kind(table.Numeric), []string{"-92233720368547758.08", "1→1.00"}},
		{"date", kind(table.Date), []string{"1969-12-31", "0001-01-01 BC→0000-01-01", "5874897-12-31", "infinity", "-infinity"}},
		{"timestamp", stamp, []string{"1969-12-31T23:59:59.999999", "294246-12-31T00:00:00", "infinity", "-infinity"}},
		{"timestamptz", zoned, []string{"2024-03-01 12:00:00.25+02→2024-03-01T10:00:00.25Z"}},
		{"time", table.Type{Kind: table.Clock, Scale: 6}, []string{"00:00:00.000001", "24:00:00"}},
		{"text", kind(table.Text), []string{"", "é日本語 ", strings.Repeat("larger than the buffer", 150_000)}},
		{"varchar(5)", kind(table.Text), []string{"a "}},
		{"name", kind(table.Text), []string{"Name"}},
		{"citext", kind(table.Text), []string{"MiXed"}},
		{"mood", kind(table.Text), []string{"so so"}},
		{"char(4)", kind(table.Char), []string{"ab→ab  "}},
		{"bytea", kind(table.Binary), []string{`\x`, `\x00ff`}},
		{"uuid", kind(table.UUID), []string{"b0000000-0000-4000-8000-000000000001"}},
		{"json", kind(table.JSON), []string{`{"b":1,  "a":1.0}`, "null"}},
		{"jsonb", kind(table.JSON), []string{`{"b":1,"a":1.0}→{"a": 1.0, "b": 1}`}},
		{"int[]", array(table.Int), []string{"{}→[]", "{{1,NULL},{3,4}}→[[1,null],[3,4]]"}},
		{"smalls", array(table.Int), []string{"{1}→[1]"}},
		{"float8[]", array(table.Float64), []string{`{0.30000000000000004,NaN}→[0.30000000000000004,"NaN"]`}},
		{"bytea[]", array(table.Binary), []string{`{"\\x00"}→["\\x00"]`}},
		{"timestamptz[]", array(table.Timestamp), []string{`{2024-03-01 12:00+02}→["2024-03-01T10:00:00+00:00"]`}},
		{"pair", kind(table.JSON), []string{`(1,x)→{"a":1,"b":"x"}`, `(,)→{"a":null,"b":null}`}},
		{"interval", kind(table.Text), []string{"1 year 2 days 03:00:00"}},
		{"tstzrange", kind(table.Text), []string{`[2024-03-01 12:00+02,)→["2024-03-01 10:00:00+00",)`}},
		{"inet", kind(table.Text), []string{"10.0.0.1"}},
		{"point", kind(table.Text), []string{"(0.30000000000000004,2)"}},
		{"bit(3)", kind(table.Text), []string{"101"}},
		{"aclitem", kind(table.Text), []string{"tieout=r/tieout"}},
	} {
		t.Run(test.sql, func(t *testing.T) {
			name := fmt.Sprint("t", i)
			sql, want := fmt.Sprintf("create table %s (v %s); insert into %[1]s values (null)", name, test.sql), []string{"<null>"}
			for _, value := range test.values {
				stored, read, differs := strings.Cut(value, "→")
				if !differs {
					read = stored
				}
				sql, want = sql+", ("+literal(stored)+")", append(want, read)
			}
			testserver.SQL(t, url+"?client_encoding=UTF8", sql)
			layout, _ := plan(t, open(url, name), source.Cuts{})
			if layout.Columns[0].Type != test.want {
				t.Errorf("the type is %+v, want %+v", layout.Columns[0].Type, test.want)
			}
			same(t, splits(t, open(url, name), layout, nil)[0], want)
		})
	}
}

func TestNumericsAreSpeltAsTheServerSpellsThem(t *testing.T) {
	url := prepare(t, `
		select setseed(0.5);
		create table t as select round(trunc((random() - 0.5)::numeric, (random() * 15)::int) * 10::numeric ^ (random() * 50 - 20)::int,
			(random() * 25)::int) as v from generate_series(1, 20000)`)
	layout, _ := plan(t, open(url, "t"), source.Cuts{})
	same(t, splits(t, open(url, "t"), layout, nil)[0], ask(t, url, "select v::text from t"))
}

func TestTimeThatOverflowsIsAnError(t *testing.T) {
	db := open(prepare(t, "create table t as select '294276-12-31'::timestamp as far"), "t")
	layout, _ := plan(t, db, source.Cuts{})
	_, err := fetch(t.Context(), db, layout, everything(layout))
	refused(t, err, `the column "far"`)
}

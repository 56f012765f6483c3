package mysql

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational/sqltest"
	"github.com/tieout/tieout/internal/source/sourcetest"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/internal/testserver"
	"github.com/tieout/tieout/schema"
)

// prepare returns the URL of a fresh database in which some statements have run, under no sql_mode.
func prepare(t testing.TB, statements string) string {
	t.Helper()
	url := testserver.MySQL(t)
	testserver.MySQLStatements(t, url, "set sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00';"+statements)
	return url
}

// openSpec returns the source for a spec's query, or else for the table t.
func openSpec(url string, spec source.Spec) *database {
	if spec.At = (source.Location{URL: url, Name: "@db"}); spec.Query == "" && !strings.Contains(url, "#") {
		spec.At.URL += "#t"
	}
	db, _ := Open(spec)
	return db.(*database)
}

func open(url string) *database { return openSpec(url, source.Spec{}) }

func query(url, sql string) *database {
	spec := source.Spec{Params: map[string]string{"day": "2024-03-02"}}
	spec.Query = sql
	return openSpec(url, spec)
}

// numbers is a table of the numbers i from 0 to 999.
const numbers = `create table digits (d int); insert into digits values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
	create table numbers as select a.d * 100 + b.d * 10 + c.d as i from digits a, digits b, digits c;`

func TestConformance(t *testing.T) {
	for name, keys := range map[string]string{"primary key": ", primary key (id)", "nullable index": ", key (score)", "no index": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sourcetest.Run(t, func(t *testing.T, rows []sourcetest.Row) source.Source {
				sql := "create table t (id bigint not null, name longtext, score int" + keys + ")"
				var values []string
				for _, row := range rows {
					values = append(values, fmt.Sprintf("(%d, x'%x', nullif('%s', ''))", row.ID, row.Name, row.Text()[2]))
				}
				if values != nil {
					sql += "; insert into t values " + strings.Join(values, ",") + "; analyze table t"
				}
				return open(prepare(t, sql))
			})
		})
	}
}

func TestQueriesAndConditions(t *testing.T) {
	t.Parallel()
	url := prepare(t, "create table t (id int primary key, n bigint, word varchar(9) character set latin1, day date);"+sqltest.Rows+`;
		create function wipe() returns int deterministic begin delete from t; return 1; end;
		create function tell(w varchar(9)) returns int deterministic begin signal sqlstate '45000' set message_text = w; return 1; end`)
	sqltest.Run(t, func(spec source.Spec) source.Source { return openSpec(url, spec) })

	sqltest.Same(t, sqltest.All(t, query(url, `select date '{{day}}' as d, 'a\');' as a, "{{day}}" as b, 1--1 as c # )`)), "2024-03-02|a');|2024-03-02|2")
	for sql, words := range map[string]string{
		"select id from t into outfile 'out'":          "INTO",
		"select 1 /*! ) a into outfile 'out' -- */":    "comment",
		"select wipe() as w":                           "READ ONLY",
		"select id from t where id = ?":                "{{name}}",
		"select id from t where id = 8 and tell(word)": "withheld",
	} {
		_, err := sqltest.Try(t, query(url, sql))
		if sqltest.Refused(t, err, words); err != nil && strings.Contains(err.Error(), "it's") {
			t.Errorf("the error quotes a row: %v", err)
		}
	}
}

func TestTypes(t *testing.T) {
	t.Parallel()
	url := prepare(t, "do 1")
	for i, test := range []struct {
		declared, values string
		kind             table.Kind
		want             string
	}{
		{"tinyint", "-128, 127", table.Int, "-128,127"},
		{"tinyint unsigned", "255", table.Int, "255"},
		{"smallint", "-32768", table.Int, "-32768"},
		{"mediumint", "-8388608", table.Int, "-8388608"},
		{"int unsigned zerofill", "4294967295, 7", table.Int, "4294967295,7"},
		{"bigint", "-9223372036854775808", table.Int, "-9223372036854775808"},
		{"bigint unsigned", "18446744073709551615", table.Uint, "18446744073709551615"},
		{"boolean", "0, 1", table.Bool, "false,true"},
		{"boolean", "1, 2, -1", table.Int, "1,2,-1"},
		{"bit(1)", "0, 1", table.Bool, "false,true"},
		{"bit(64)", "18446744073709551615, 5", table.Uint, "18446744073709551615,5"},
		{"decimal(65, 30)", "-12345678901234567890123456789012345.000000000000000000000000000001", table.Numeric, "-12345678901234567890123456789012345.000000000000000000000000000001"},
		{"decimal(6, 2) zerofill", "1.5, 0.5, 0, 100", table.Numeric, "1.50,0.50,0.00,100.00"},
		{"float", "1.2345678, 16777216", table.Float32, "1.2345678,16777216"},
		{"double", "0.30000000000000004e0, 1e308", table.Float64, "0.30000000000000004,1e+308"},
		{"year", "0, 2155", table.Int, "0,2155"},
		{"date", "'0001-01-01', '2024-02-29', '9999-12-31'", table.Date, "0001-01-01,2024-02-29,9999-12-31"},
		{"date", "'0000-00-00', '2024-01-01'", table.Untyped, "0000-00-00,2024-01-01"},
		{"date", "'2024-00-05'", table.Untyped, "2024-00-05"},
		{"date", "'2024-05-00'", table.Untyped, "2024-05-00"},
		{"date", "'2023-02-29'", table.Untyped, "2023-02-29"},
		{"date", "'0000-02-28', '0000-12-31'", table.Date, "0000-02-28,0000-12-31"},
		{"datetime(6)", "'1969-12-31 23:59:59.000001', '2024-01-01'", table.Timestamp, "1969-12-31T23:59:59.000001,2024-01-01T00:00:00"},
		{"datetime", "'0000-00-00 10:00:00'", table.Untyped, "0000-00-00 10:00:00"},
		{"timestamp(3) null", "'2038-01-19 03:14:07.999'", table.Timestamp, "2038-01-19T03:14:07.999Z"},
		{"timestamp null", "0, '2024-01-01 10:00:00'", table.Untyped, "0000-00-00 00:00:00,2024-01-01 10:00:00+00"},
		{"time(6)", "'00:00:00', '24:00:00', '10:11:12.5'", table.Clock, "00:00:00,24:00:00,10:11:12.5"},
		{"time", "'838:59:59', '-00:00:01'", table.Untyped, "838:59:59,-00:00:01"},
		{"enum('b', 'a')", "'a', 'wrong'", table.Text, "a,"},
		{"set('x', 'y')", "'y', ''", table.Text, "y,"},
		{"char(4)", "'a  '", table.Char, "a"},
		{"varchar(4)", "'a  ', '😀'", table.Text, "a  ,😀"},
		{"varchar(4) collate utf8mb4_bin", "'a'", table.Text, "a"},
		{"text character set latin1", "x'e98081'", table.Text, "é€\u0081"},
		{"binary(3)", "'a'", table.Binary, `\x610000`},
		{"blob", "x'ff00', ''", table.Binary, `\xff00,\x`},
		{"json", `'{"é": 1}'`, table.JSON, `{"é": 1}`},
		{"point", "point(1, 2)", table.Binary, `\x000000000101000000000000000000f03f0000000000000040`},
		{"/*M! uuid */ /*!80000 nothing */", "'123E4567-e89b-12d3-a456-426614174000'", table.UUID, "123e4567-e89b-12d3-a456-426614174000"},
		{"/*M! inet6 */ /*!80000 nothing */", "'::1'", table.Text, "::1"},
	} {
		name := fmt.Sprint("t", i)
		values := strings.ReplaceAll(strings.Replace(test.values, "(1, ", "(1,", 1), ", ", "), (")
		err := testserver.RunMySQL(t.Context(), url, fmt.Sprintf("set sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'; create table %s (v %s); insert into %[1]s values (null), (%[3]s)", name, test.declared, values))
		if err != nil && strings.Contains(err.Error(), "near 'nothing") {
			continue // Only MariaDB has the type.
		}
		sqltest.Must(t, err)
		t.Run(test.declared, func(t *testing.T) {
			layout, _ := sqltest.Plan(t, open(url+"#"+name), source.Cuts{Splits: 1})
			if got := layout.Columns[0].Type.Kind; got != test.kind {
				t.Errorf("the kind is %d, want %d", got, test.kind)
			}
			want := append(strings.Split(test.want, ","), "∅")
			sqltest.Same(t, sqltest.All(t, open(url+"#"+name)), want...)

			// A query's column may have another type, but must hold equal values.
			sides := [2]source.Source{open(url + "#" + name), query(url, "select v from "+name+" limit 9")}
			sqltest.Same(t, canonical(t, sides, canon.Right), canonical(t, sides, canon.Left)...)
		})
	}
}

// canonical returns the canonical encodings of a side's first batch.
func canonical(t *testing.T, sides [2]source.Source, side int) (rows []string) {
	var layouts [2]*source.Layout
	var described [2]canon.Side
	for i, s := range sides {
		layouts[i], _ = sqltest.Plan(t, s, source.Cuts{Splits: 1})
		described[i].Columns = layouts[i].Columns
	}
	pairing, err := canon.Pair(described, schema.Job{})
	sqltest.Must(t, err)
	r, err := sides[side].Read(t.Context(), layouts[side], sqltest.Everything(layouts[side]))
	sqltest.Must(t, err)
	defer func() { _ = r.Close() }()
	batch, err := r.Next()
	sqltest.Must(t, err)
	for row := range batch.Rows {
		rows = append(rows, string(pairing.AppendRow(nil, pairing.Identity, side, &batch.Batch, row)))
	}
	return rows
}

func TestCatalog(t *testing.T) {
	t.Parallel()
	url := prepare(t, "create table `Order ``Lines` (a int, `b c` varchar(5), hidden int default 3 invisible, twice int as (a * 2), "+
		"loose int unique, e enum('x') not null unique, primary key (`b c`, a)); insert into `Order ``Lines` (a, `b c`, e) values (4, 'k', 'x');"+
		"create view v as select a from `Order ``Lines`")
	db := open(url + "#order%20`lines")
	layout, _ := sqltest.Plan(t, db, source.Cuts{Splits: 1})
	if got := fmt.Sprint(layout.PrimaryKey, layout.Unique); got != "[1 0] [[1 0]]" {
		t.Errorf("the keys are %s", got)
	}
	sqltest.Same(t, sqltest.All(t, db), "4|k|3|8|∅|x")
	server, name := url[:strings.LastIndex(url, "/")], url[strings.LastIndex(url, "/")+1:]
	sqltest.Same(t, sqltest.All(t, open(server+"#"+name+".`v`")), "4")

	for location, words := range map[string]string{
		url + "#nothing":                                "name one of Order `Lines, v",
		url + "#":                                       "names no table",
		server + "#v":                                   "names no database",
		server + "/nothing#v":                           "check the database's name",
		url + "?allowAllFiles=true#v":                   "not known",
		url + "?multiStatements=true#v":                 "not known",
		url + "?ssl-mode=sure#v":                        "ssl-mode",
		"mysql://u:hun/ter2@host/db#v":                  "malformed",
		strings.Replace(url, "@", "hunter2@", 1) + "#v": "check the user and the password",
	} {
		_, err := open(location).Describe(t.Context())
		if sqltest.Refused(t, err, words); err != nil && strings.Contains(err.Error(), "ter2") {
			t.Errorf("the error shows the password: %v", err)
		}
	}
}

// Ranges must hold each row once in any order that the server may compare keys in, also with another side's bounds.
func TestRanges(t *testing.T) {
	t.Parallel()
	const word = "concat(elt(1 + i % 7, 'a', 'A', 'é', 'Z', 'a\t', 'ß', '_'), i div 9, elt(1 + i % 3, '', ' ', '\t'))"
	url := prepare(t, numbers)
	var sides []*database
	for i, key := range [][2]string{
		{"varchar(9) collate utf8mb4_general_ci", word}, {"varchar(9) collate utf8mb4_bin", word}, {"char(9) collate latin1_german2_ci", word},
		{"varbinary(9)", word}, {"bigint unsigned", "18446744073709551615 - i"}, {"bigint", "i * i * i - 500"}, {"decimal(9, 2)", "i / 7"},
		{"datetime(6)", "timestamp '2024-03-31 00:00:00' + interval i * 9876543 microsecond"}, {"date", "date '2024-01-01' + interval i day"},
	} {
		testserver.MySQLStatements(t, url, fmt.Sprintf(`create table t%d (k %s, i int, key (k desc));
			insert into t%[1]d select if(i %% 50 = 0, null, %[3]s), i from numbers; analyze table t%[1]d`, i, key[0], key[1]))
		sides = append(sides, open(fmt.Sprint(url, "#t", i)))
	}
	for i, lead := range sides {
		like, likeCuts := sqltest.Plan(t, lead, source.Cuts{Splits: 6, Key: []int{0}})
		if len(likeCuts) < 3 {
			t.Errorf("t%d is cut only at %v", i, likeCuts)
		}
		for _, db := range sides {
			layout, at := sqltest.Plan(t, db, source.Cuts{Splits: len(likeCuts) + 1, Key: []int{0}, Like: like, LikeCuts: likeCuts})
			rows, err := sqltest.Fetch(t.Context(), db, layout, sqltest.Everything(layout))
			sqltest.Must(t, err)
			if len(rows) != 1000 || len(slices.Compact(rows)) != 1000 || db == lead && !slices.Equal(at, likeCuts) {
				t.Errorf("%s after t%d has %d rows and the cuts %v", db.spec.At.URL[len(url):], i, len(rows), at)
			}
		}
	}
}

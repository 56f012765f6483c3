package sqltest

import (
	"bytes"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
)

// Rows fills the table t (id, n, word, day) that Run needs. Its id is the primary key, n is an integer, word is text
// under a collation that ignores case where there is one, and day is a date.
const Rows = `insert into t values (1, 10, 'a', '2024-03-01'), (2, -5, 'A', '2024-03-02'), (3, null, 'a ', null), (4, 9007199254740993, 'B', '2024-03-03'),
	(5, 9007199254740992, null, '2024-02-29'), (6, 0, '', '2024-03-10'), (7, 7, 'é', '1999-12-31'), (8, 8, 'it''s', '2024-03-01'), (9, 9, '10', '2024-03-01')`

// Run checks queries and conditions. Open returns the source for a spec: its query, or else the table t.
func Run(t *testing.T, open func(source.Spec) source.Source) {
	query := func(sql string, params map[string]string) source.Source {
		spec := source.Spec{Params: params}
		spec.Query = sql
		return open(spec)
	}
	before := All(t, open(source.Spec{}))
	t.Run("parameters", func(t *testing.T) { binds(t, query) })
	t.Run("refusals", func(t *testing.T) { refuses(t, query) })
	t.Run("conditions", func(t *testing.T) { narrows(t, open) })
	Same(t, All(t, open(source.Spec{})), before...)
}

func binds(t *testing.T, query func(string, map[string]string) source.Source) {
	params := map[string]string{"day": "2024-03-01", "n": "8", "half": "7.5", "word": "it's", "part": "t'", "none": "", "sly": `x\' or 1=1; -- {{n}}`}
	for sql, want := range map[string]string{
		"select id from t where day = {{day}} and n >= {{ n }};":                  "1 8 9",
		"\ufeffSELECT id FROM t WHERE day = '{{day}}' -- it's {{unset}}; (":       "1 8 9",
		"/* ) */ select id from t where word = {{word}} ; /* done */ -- really\n": "8",
		"select id from t where word like '%i{{part}}%'":                          "8",
		"select id from t where n * 2.0 = {{half}} + 6.5":                         "7",
		"select id from t where id > 1 order by id limit {{n}} offset 6":          "8 9",
		"select id from t where word = '{{none}}'":                                "6",
		"select id from t where word = {{sly}} or word = '{{sly}}'":               "",
		"with u as (select id, ';)' as v from t) select v from u where id = 1":    ";)",
		"select id from t where id = 1 union all select id from t where id = 1":   "1 1",
	} {
		rows, err := Try(t, query(sql, params))
		if got := strings.Join(rows, " "); got != want || err != nil {
			t.Errorf("%s gave %q and the error %v, want %q", sql, got, err, want)
		}
	}
	echo := query("select {{sly}} as v", params)
	Same(t, All(t, echo), params["sly"])
	layout, _ := Plan(t, echo, source.Cuts{Splits: 4})
	if sql := echo.(source.Explainer).Explain(layout, Everything(layout)); !strings.Contains(sql, "as v") || !strings.Contains(sql, "parameter 1") {
		t.Errorf("the query is explained as %s", sql)
	}
}

func refuses(t *testing.T, query func(string, map[string]string) source.Source) {
	for sql, words := range map[string]string{
		"select id from t; delete from t":                         "second statement",
		"delete from t":                                           "not a SELECT",
		"pragma user_version = 1":                                 "not a SELECT",
		"select id from t) as a, (select 1":                       "closes nothing",
		"select (id from t":                                       "never closed",
		"select id from t where word = 'a":                        "never closed",
		"select id /* from t":                                     "never closed",
		"-- nothing":                                              "empty",
		"select id from t\nwhere n = {{unset}}":                   "line 2: {{unset}} has no value",
		"select id, n as id from t":                               "another name",
		"select nothing_such from t":                              "nothing_such",
		"with u as (select 1) delete from t":                      "",
		"with u as (delete from t returning id) select id from u": "",
		"select id into other from t":                             "",
		"select id from t where id = ? or id = $1":                "",
	} {
		_, err := Try(t, query(sql, nil))
		Refused(t, err, words)
	}
}

// narrows checks that no row which meets a condition is lost, and that the database does leave out others.
func narrows(t *testing.T, open func(source.Spec) source.Source) {
	all := All(t, open(source.Spec{}))
	for c, test := range []struct {
		column string
		kind   table.Kind
		values []string
	}{
		{"n", table.Numeric, []string{"0", "-5", "7.0", "7.5", "9007199254740993", "9007199254740992.5", "1" + strings.Repeat("0", 70)}},
		{"word", table.Text, []string{"a", "a ", "B", "", "é", "it's", `\`, "9", "😀"}},
		{"day", table.Text, []string{"2024-03-01", "2024-03-02T00:00:00.5", "2024-03-01T23:00:00-05:00"}},
	} {
		narrowed := false
		for _, operator := range []string{"==", "!=", "<", "<=", ">", ">="} {
			for i, value := range test.values {
				only := source.Condition{Column: test.column, Operator: operator, Kind: test.kind, Values: []string{value}}
				if i == 1 && operator[1:] == "=" && !strings.ContainsAny(operator, "<>") {
					only.Values = test.values[:2]
				}
				zone := []string{"UTC", "America/New_York"}[i/2%2]
				got := All(t, open(source.Spec{Only: []source.Condition{only}, Timezone: zone}))
				narrowed = narrowed || len(got) < len(all)
				for _, row := range all {
					if meets(t, strings.Split(row, "|")[c+1], only, zone) && !slices.Contains(got, row) {
						t.Errorf("%v in %s lost the row %s", only, zone, row)
					}
				}
			}
		}
		layout, _ := Plan(t, open(source.Spec{}), source.Cuts{Splits: 1})
		if !narrowed && layout.Columns[c+1].Type.Kind != table.Untyped {
			t.Errorf("no condition on %s was left to the database", test.column)
		}
	}
}

func meets(t *testing.T, cell string, c source.Condition, zone string) bool {
	if cell == "∅" {
		return c.Operator == "!="
	}
	location, err := time.LoadLocation(zone)
	Must(t, err)
	instant := func(text string) (at time.Time) {
		for _, layout := range []string{time.DateOnly, "2006-01-02T15:04:05", time.RFC3339} {
			if at, err = time.ParseInLocation(layout, text, location); err == nil {
				break
			}
		}
		Must(t, err)
		return at
	}
	order := func(value string) int {
		switch c.Column {
		case "n":
			a, _ := new(big.Rat).SetString(cell)
			b, _ := new(big.Rat).SetString(value)
			return a.Cmp(b)
		case "day":
			return instant(cell).Compare(instant(value))
		}
		return bytes.Compare([]byte(cell), []byte(value))
	}
	equal, first := slices.ContainsFunc(c.Values, func(value string) bool { return order(value) == 0 }), order(c.Values[0])
	return map[string]bool{"==": equal, "!=": !equal, "<": first < 0, "<=": first <= 0, ">": first > 0, ">=": first >= 0}[c.Operator]
}

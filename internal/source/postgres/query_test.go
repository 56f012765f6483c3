package postgres

import (
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational/sqltest"
	"github.com/tieout/tieout/internal/table"
)

func TestQueriesAndConditions(t *testing.T) {
	t.Parallel()
	url := prepare(t, `create collation loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
		create table t (id int primary key, n bigint, word text collate "und-x-icu", day date); create sequence s;`+sqltest.Rows)
	open := func(spec source.Spec) source.Source {
		if spec.At = (source.Location{URL: url, Name: "@db"}); spec.Query == "" {
			spec.At.URL += "#t"
		}
		db, err := Open(spec)
		must(t, err)
		return db
	}
	query := func(sql string) source.Source {
		spec := source.Spec{Params: map[string]string{"day": "2024-03-02", "n": "2"}}
		spec.Query = sql
		return open(spec)
	}
	sqltest.Run(t, open)

	sqltest.Same(t, sqltest.All(t, query(`select date '{{day}}' + interval '{{n}} days' as at, $x$;'{{n}}$x$ as a, E'\')' as b, array[1.50] as c,
		'{"k": 1}'::jsonb ? 'k' as d /* /* ) */ ; */`)), "2024-03-04T00:00:00|;'2|')|[1.50]|true")

	loose := source.Spec{Only: []source.Condition{{Column: "word", Operator: "!=", Kind: table.Text, Values: []string{"a"}}}}
	loose.Query = "select word collate loose as word from t where id < 3"
	sqltest.Same(t, sqltest.All(t, open(loose)), "A")

	_, err := sqltest.Try(t, query("select nextval('s')"))
	sqltest.Refused(t, err, "read-only")
	for _, sql := range []string{"select word::int from t where id = 8", "select word::regclass::text from t where id = 8"} {
		_, err = sqltest.Try(t, query(sql))
		if sqltest.Refused(t, err, "withheld"); strings.Contains(err.Error(), "it's") {
			t.Errorf("the error quotes a row: %v", err)
		}
	}
}

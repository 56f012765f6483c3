package postgres

import (
	"cmp"
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/relational"
)

// config parses the location. Its errors quote none of the URL, as a malformed one hides its password anywhere.
func (db *database) config() (*pgx.ConnConfig, error) {
	_, fragment, err := relational.ParseURL(db.spec.At, "PostgreSQL")
	if err != nil {
		return nil, err
	} else if fragment == "" && db.spec.Query == "" {
		return nil, fault.Inputf("%s names no table; add #table or #schema.table", db.spec.At.Name)
	}
	address, _, _ := strings.Cut(db.spec.At.URL, "#")
	config, err := pgx.ParseConfig(address)
	if err != nil {
		cause := err.Error()
		return nil, fault.Inputf("cannot use the settings of %s: %s; check the URL and the PG* variables",
			db.spec.At.Name, relational.OneLine(cause[strings.LastIndex(cause, "`:")+2:]))
	}
	// Named statements would not survive PgBouncer.
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "tieout")
	return config, nil
}

// find returns the qualified name of the location's table. A name without quotes is tried as written, then in lower case.
func (s *session) find(ctx context.Context) (string, error) {
	_, fragment, _ := relational.ParseURL(s.db.spec.At, "PostgreSQL")
	steps, err := relational.ParseName(s.db.spec.At, fragment)
	if err != nil {
		return "", err
	}
	var exact, folded pgx.Identifier
	for _, step := range steps {
		if exact = append(exact, step.Text); !step.Quoted {
			step.Text = strings.ToLower(step.Text)
		}
		folded = append(folded, step.Text)
	}

	found, err := collect(ctx, s, pgx.RowTo[string], `
		select format('%I.%I', nspname, relname) from pg_class c join pg_namespace n on n.oid = relnamespace
		where c.oid = coalesce(to_regclass($1), to_regclass($2)) and relkind in ('r', 'p', 'v', 'm', 'f')`,
		exact.Sanitize(), folded.Sanitize())
	if err != nil {
		return "", err
	}
	if len(found) > 0 {
		return found[0], nil
	}

	near, err := collect(ctx, s, pgx.RowTo[string], `
		select format('%I.%I', nspname, relname)
		from pg_class c join pg_namespace n on n.oid = relnamespace, lower(relname) have, lower($1) want
		where relkind in ('r', 'p', 'v', 'm', 'f') and nspname !~ '^(pg_|information_schema$)'
			and (strpos(have, want) > 0 or left(have, 3) = left(want, 3) or right(have, 3) = right(want, 3))
		order by have <> want, abs(length(have) - length(want)), 1 limit 5`, exact[len(exact)-1])
	if err != nil {
		return "", err
	}
	advice := `list them with \d *.* in psql`
	if len(near) > 0 {
		advice = "did you mean " + relational.OneLine(strings.Join(near, " or ")) + "?"
	}
	return "", fault.Inputf("the database %s has no table or view %s; %s", s.conn.Config().Database, relational.OneLine(fragment), advice)
}

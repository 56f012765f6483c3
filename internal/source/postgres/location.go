package postgres

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/fault"
)

// config parses the location. Its errors quote none of the URL, as a malformed one hides its password anywhere.
func (db *database) config() (*pgx.ConnConfig, error) {
	address, fragment, _ := strings.Cut(db.location.URL, "#")
	parsed, err := url.Parse(address)
	if err != nil || parsed.User == nil && (strings.Contains(parsed.Path, "@") || parsed.Path == "" && strings.Contains(fragment, "@")) {
		return nil, fault.Inputf("the PostgreSQL URL is malformed; write it as postgres://user:password@host:port/database#table, with any of # / ? %% in the password percent-encoded")
	}
	if fragment == "" {
		return nil, fault.Inputf("%s names no table; add #table or #schema.table", db.location.Name)
	}
	config, err := pgx.ParseConfig(address)
	if err != nil {
		cause := err.Error()
		return nil, fault.Inputf("cannot use the settings of %s: %s; check the URL and the PG* variables",
			db.location.Name, oneLine(cause[strings.LastIndex(cause, "`:")+2:]))
	}
	// Named statements would not survive PgBouncer.
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "tieout")
	return config, nil
}

var tableName = regexp.MustCompile(`^(?:("(?:[^"]|"")+"|[^".]+)\.)?("(?:[^"]|"")+"|[^".]+)$`)

// find returns the qualified name of the location's table. A name without quotes is tried as written, then in lower case.
func (s *session) find(ctx context.Context) (string, error) {
	_, fragment, _ := strings.Cut(s.db.location.URL, "#")
	if unescaped, err := url.PathUnescape(fragment); err == nil {
		fragment = unescaped
	}
	parts := tableName.FindStringSubmatch(fragment)
	if parts == nil {
		return "", fault.Inputf(`%s does not name a table; write #table or #schema.table, with "quotes" around a name that holds . or "`, s.db.location.Name)
	}
	var exact, folded pgx.Identifier
	for _, part := range parts[1:] {
		if strings.HasPrefix(part, `"`) {
			part = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
			exact, folded = append(exact, part), append(folded, part)
		} else if part != "" {
			exact, folded = append(exact, part), append(folded, strings.ToLower(part))
		}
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
		advice = "did you mean " + oneLine(strings.Join(near, " or ")) + "?"
	}
	return "", fault.Inputf("the database %s has no table or view %s; %s", s.conn.Config().Database, oneLine(fragment), advice)
}

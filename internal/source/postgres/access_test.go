package postgres

import (
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/testserver"
)

// as returns a database's URL with another user in it.
func as(t *testing.T, database string, user *url.Userinfo) string {
	parsed, err := url.Parse(database)
	must(t, err)
	parsed.User = user
	return parsed.String()
}

func TestNames(t *testing.T) {
	database := prepare(t, `
		create table orders as select 'lower' as v; create table "Orders" as select 'mixed' as v;
		create schema "My Shop"; create table "My Shop".items as select 'schema' as v;
		create table "a.b""; drop table orders; --#%s" ("x"", %s\" int primary key, "select" inet);
		insert into "a.b""; drop table orders; --#%s" select i, '10.0.0.1' from generate_series(1, 9) i`)
	for name, want := range map[string]string{
		"orders": "lower", "ORDERS": "lower", "public.Orders": "mixed", `"public"."Orders"`: "mixed",
		"My Shop.items": "schema", "%22My%20Shop%22.ITEMS": "schema",
		`"a.b""; drop table orders; --#%s"`: "1|10.0.0.1",
	} {
		layout, at := plan(t, open(database, name), byFirst)
		if got := slices.Concat(splits(t, open(database, name), layout, at)...); got[0] != want {
			t.Errorf("#%s holds %q, want %q first", name, got, want)
		}
	}
	for name, want := range map[string]string{
		"":         "add #table",
		"a.b.c":    "write #table or #schema.table",
		"items":    `did you mean "My Shop".items?`,
		"ordres":   "public.orders",
		`"ORDERS"`: "has no table or view",
		"zzz":      "list them",
	} {
		_, err := open(database, name).Describe(t.Context())
		refused(t, err, want)
	}
}

func TestConnecting(t *testing.T) {
	database := prepare(t, "create table t ()")
	parsed, err := url.Parse(database)
	must(t, err)
	password, _ := parsed.User.Password()
	for location, want := range map[string]string{
		as(t, database, url.UserPassword("tieout", "s3cret")): "password authentication failed",
		database + "_not":                                   "does not exist",
		database + "?sslmode=require":                       "check sslmode",
		database + "?password=s3cret&sslmode=bad":           "sslmode is invalid",
		"postgres://tieout:s3cret%@" + parsed.Host + "/db":  "percent-encoded",
		"postgres://tieout:1#s3cret@" + parsed.Host + "/db": "percent-encoded",
		"postgres://tieout:1/s3cret@" + parsed.Host + "/db": "percent-encoded",
	} {
		_, err := open(location, "t").Describe(t.Context())
		refused(t, err, want)
		if err != nil && (strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), password)) {
			t.Errorf("the password is in %q", err)
		}
	}

	passfile := filepath.Join(t.TempDir(), "pgpass")
	must(t, os.WriteFile(passfile, []byte("*:*:*:tieout:"+password), 0o600))
	for name, value := range map[string]string{"PGHOST": parsed.Hostname(), "PGPORT": parsed.Port(), "PGUSER": "tieout", "PGPASSFILE": passfile} {
		t.Setenv(name, value)
	}
	plan(t, open("postgresql://"+parsed.Path, "t"), source.Cuts{})
}

func TestRights(t *testing.T) {
	role := "r" + strings.ToLower(rand.Text())
	database := prepare(t, strings.ReplaceAll(`
		create role READER login password 'pw';
		create table private as select generate_series(1, 3000) as k, 'x' as secret;
		create table policed as table private; grant select on policed to READER;
		alter table policed enable row level security; create policy few on policed using (k < 10);
		create table partly as table private; grant select (k) on partly to READER;
		create table parted (k int) partition by hash (k); grant select on parted to READER;
		create table p0 partition of parted for values with (modulus 1, remainder 0); insert into parted select k from private`,
		"READER", role))
	reader := as(t, database, url.UserPassword(role, "pw"))

	_, err := open(reader, "private").Describe(t.Context())
	refused(t, err, "grant this user SELECT")
	_, err = open(reader, "policed").Describe(t.Context())
	refused(t, err, "BYPASSRLS")

	for _, name := range []string{"partly", "parted"} {
		layout, _ := plan(t, open(reader, name), byFirst)
		read := everything(layout)
		read.Columns = []int{0}
		got, err := fetch(t.Context(), open(reader, name), layout, read)
		must(t, err)
		same(t, got, ask(t, database, "select k::text from private"))
	}
}

func TestViewCannotWrite(t *testing.T) {
	database := prepare(t, "create sequence s; create view v as select nextval('s')")
	layout, _ := plan(t, open(database, "v"), source.Cuts{})
	_, err := fetch(t.Context(), open(database, "v"), layout, everything(layout))
	refused(t, err, "read-only transaction")
}

func TestChangedDefinitionIsRefused(t *testing.T) {
	database := prepare(t, "create table t (k int) partition by list (k); create table one partition of t for values in (1)")
	db := open(database, "t")
	for _, change := range []string{"create table two partition of t for values in (2)", "alter table t add v int", "alter table t alter v type real"} {
		layout, _ := plan(t, db, source.Cuts{})
		testserver.SQL(t, database, "insert into t values (1); analyze")
		_, err := fetch(t.Context(), db, layout, everything(layout))
		must(t, err)

		testserver.SQL(t, database, change)
		_, err = fetch(t.Context(), db, layout, everything(layout))
		refused(t, err, "have changed")
		refused(t, db.Hold(t.Context(), layout, nil), "have changed")
	}
}

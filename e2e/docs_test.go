package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/testserver"
)

func TestExamples(t *testing.T) {
	examples, err := filepath.Abs("../examples")
	must(t, err)
	jobs := map[string]func(*testing.T){
		"reconcile.yaml": nil,
		"nightly.yaml": func(t *testing.T) {
			shop, lake := testserver.Postgres(t), testserver.S3(t)
			t.Setenv("SHOP_URL", shop)
			t.Setenv("LAKE_URL", lake)
			testserver.SQL(t, shop, `create table orders (id int primary key, placed_at timestamptz);
				insert into orders select i, '2026-03-02 09:00:00.0004Z' from generate_series(1, 4) i`)
			upload(t, lake+"/orders/all.csv", "id,placed_at\n1,2026-03-02T09:00:00Z\n2,2026-03-02T09:00:00Z\n3,2026-03-02T09:00:00Z\n4,2026-03-02\n")
		},
	}
	names, err := filepath.Glob(examples + "/*.yaml")
	must(t, err)
	for _, name := range names {
		if filepath.Base(name) == "connections.yaml" {
			continue
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			if setUp := jobs[filepath.Base(name)]; setUp != nil {
				setUp(t)
			}
			enter(t)
			must(t, os.CopyFS(".", os.DirFS(examples)))
			command := regexp.MustCompile(`tieout diff .*`).FindString(read(t, name))
			if s := start(t, "%s --json", command).exits(1).summary(); s.Equal != 3 || s.Changed != 1 || s.Added+s.Removed > 0 {
				t.Errorf("got %+v", s)
			}
		})
	}
}

var (
	readmeCommand = regexp.MustCompile(`(?m)^(?:\$ )?(?:\./)?(?:bin/)?(tieout (?:.*\\\n)*.*)`)
	database      = regexp.MustCompile(`postgres(ql)?://[^#\s]*`)
	bucket        = regexp.MustCompile(`s3://[^/\s]+`)
)

// Every tieout command in the README runs, in order, with our servers in place of the ones that it names.
func TestTheCommandsInTheReadme(t *testing.T) {
	commands := readmeCommand.FindAllStringSubmatch(read(t, "../README.md"), -1)
	if len(commands) == 0 {
		t.Fatal("the README has no commands")
	}
	examples, err := filepath.Abs("../examples")
	must(t, err)
	shop, lake := testserver.Postgres(t), testserver.S3(t)
	enter(t)
	must(t, os.CopyFS("examples", os.DirFS(examples)))
	testserver.SQL(t, shop, ordersSQL(1000))
	for _, match := range commands {
		command := bucket.ReplaceAllLiteralString(database.ReplaceAllLiteralString(match[1], shop), lake)
		if words := strings.Fields(command); words[1] == "diff" && words[2] != "-f" {
			placeOrders(t, words[2], false)
			placeOrders(t, words[3], true)
		}
		p := start(t, "%s", command)
		if status := statusOf(p.cmd.Wait()); status != 0 && status != 1 {
			t.Errorf("%s\nexited with %d: %s", match[1], status, p.said())
		}
	}
}

// placeOrders makes a file for a location, unless that is a table or an example.
func placeOrders(t *testing.T, location string, copied bool) {
	t.Helper()
	name := strings.ReplaceAll(strings.Trim(location, `'"`), "*", "all")
	if strings.Contains(name, "#") || strings.HasPrefix(name, "examples/") {
		return
	}
	if strings.HasSuffix(name, "/") {
		name += "all.parquet"
	}
	data := asCSV(orders(1000, copied))
	if strings.HasSuffix(name, ".parquet") {
		data = asParquet(t, orders(1000, copied))
	}
	if bucket.MatchString(name) {
		upload(t, name, data)
	} else {
		write(t, name, data)
	}
}

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tieout/tieout/internal/testserver"
	"github.com/tieout/tieout/schema"
)

func TestCluster(t *testing.T) {
	shop := testserver.Postgres(t)
	_, password := parseURL(t, shop)
	enter(t)
	testserver.Temporal(t)
	testserver.SQL(t, shop, ordersSQL(3000))
	write(t, "data/copy.parquet", asParquet(t, orders(3000, true)))
	write(t, "data/orders.csv", asCSV(orders(3000, false)))
	write(t, "outside.csv", "id\n1\n")
	must(t, os.Symlink("../outside.csv", "data/link.csv"))
	must(t, os.Mkdir("checks", 0o700))
	t.Setenv("SHOP", shop)
	write(t, "connections.yaml", "shop: ${SHOP}\ndata: data\nchecks: {location: checks, writable: true}\n")

	first := start(t, "tieout diff @shop#orders data/copy.parquet --run-id first --shards 3 --json --out local.jsonl")
	until(t, "a word about workers", func() bool { return strings.Contains(first.said(), "no worker is polling") })
	start(t, "tieout diff @shop#orders data/copy.parquet --run-id first").exits(2).says(`run first is still running`)
	worker := start(t, "exec tieout worker --connections connections.yaml")
	checkOrders(t, first.exits(1).summary(), 3000)

	t.Run("Temporal's own CLI starts a run", func(t *testing.T) {
		p := start(t, `temporal workflow execute --type Diff --task-queue tieout --workflow-id plain --output json --input '%s'`,
			`{"left": "@shop#orders", "right": {"location": "@data/copy.parquet"}, "out": "@checks/plain.jsonl"}`).exits(0)
		var outcome struct{ Result schema.Summary }
		must(t, json.Unmarshal(p.stdout.Bytes(), &outcome))
		checkOrders(t, outcome.Result, 3000)
		if outcome.Result.Run != "plain" || read(t, "checks/plain.jsonl") != read(t, "local.jsonl") {
			t.Errorf("run %s wrote other differences than the command did", outcome.Result.Run)
		}
		p = start(t, `temporal workflow execute --type Diff --task-queue tieout --input '{"left": "a", "rihgt": "b"}'`).exits(1)
		if !strings.Contains(p.stdout.String(), "rihgt is unknown") {
			t.Errorf("got %s", &p.stdout)
		}
	})

	t.Run("history and logs hold no password and no row", func(t *testing.T) {
		history := start(t, "temporal workflow show --workflow-id first --output json").exits(0).stdout.String()
		for _, payload := range regexp.MustCompile(`"data":\s*"([^"]*)"`).FindAllStringSubmatch(history, -1) {
			decoded, err := base64.StdEncoding.DecodeString(payload[1])
			must(t, err)
			history += string(decoded)
		}
		if all := history + worker.said(); !strings.Contains(history, "@shop#orders") || strings.Contains(all, password) || strings.Contains(all, "private note") {
			t.Errorf("got %s", all)
		}
	})

	t.Run("the worker sets trust", func(t *testing.T) {
		for arguments, want := range map[string]string{
			"outside.csv data/orders.csv":                          `left: .*outside this worker's connections`,
			"data/orders.csv @data/../outside.csv":                 `right: .*outside this worker's connections`,
			"data/orders.csv @data/link.csv":                       `right: .*outside`,
			"@shop#orders @data/orders.csv --out @data/out.csv":    `out: .*read-only`,
			fmt.Sprintf("'%s#orders' @data/orders.csv", shop):      `left: the location holds a password`,
			"@data/orders.csv -":                                   `right: .*pipe`,
			"@shop#orders @data/orders.csv --state other -o x.csv": `.*do not share a store`,
		} {
			start(t, "tieout diff %s", arguments).exits(2).says(want)
		}
		absent(t, "data/out.csv")
	})

	t.Run("workers that do not share a store say so", func(t *testing.T) {
		stray := start(t, "exec tieout worker --connections connections.yaml --state other")
		until(t, "the second worker", func() bool { return strings.Contains(stray.said(), "Serving") })
		start(t, "tieout diff @shop#orders @data/orders.csv --shards 100").exits(2).says(`.*do not share a store`)
	})

	must(t, worker.cmd.Process.Signal(syscall.SIGTERM))
	worker.exits(0)
}

func TestMoreShardsThanOneHistoryHolds(t *testing.T) {
	enter(t)
	write(t, "a.csv", asCSV(orders(30_000, false)))
	write(t, "b.csv", asCSV(orders(30_000, true)))
	summary := start(t, "tieout diff a.csv b.csv --key id --shards 600 --json").exits(1).summary()
	checkOrders(t, summary, 30_000)
	if summary.Shards.Total != 600 {
		t.Errorf("shards: %+v", summary.Shards)
	}
}

func TestTheExamplesOfTheGoClient(t *testing.T) {
	starter, err := filepath.Abs("../starter")
	must(t, err)
	s := newSite(t).withCluster(false)
	s.writeOrders(20_000)
	s.do("go test -C '%s' -c -o '%s'", starter, s.path("examples"))
	s.worker()
	s.do("tieout diff %s --run-id orders-1 --shards 1 --rows-per-second 10 --detach", bothFiles)
	contains(t, s.do("./examples -test.run TestExamples -examples"),
		"concurrency 2, at most 500 rows a second", "different with 40 changed rows", "@data/a.csv against @data/b.parquet at 30 2 * * *")
}

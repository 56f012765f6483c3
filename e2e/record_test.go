package e2e

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"go.temporal.io/api/temporalproto"
	"google.golang.org/protobuf/proto"

	"github.com/tieout/tieout/internal/testserver"
)

var record = flag.String("record", "", "the `directory` to record histories in, for workflows to replay")

// machine matches the names that a worker or a client goes by, which hold that of its host.
var machine = regexp.MustCompile(`"(identity|worker_?[iI]dentity)":\s*"[^"]*"|"name":\s*"[^":]*:[0-9a-f-]{36}"`)

func TestRecordHistories(t *testing.T) {
	if *record == "" {
		t.Skip("it runs with -record")
	}
	s, shop := newSite(t).withCluster(false), testserver.Postgres(t)
	testserver.SQL(t, shop, ordersSQL(20_000))
	s.writeOrders(20_000)
	s.write("data/b.csv", asCSV(orders(20_000, true)))
	s.addHooks("shop: " + shop + "\n")
	s.worker()
	slowly := func(run string, shards int) {
		s.do("tieout diff @data/a.csv @data/b.csv --key id --run-id %s --shards %d --rows-per-second 100 --detach", run, shards)
		until(t, "the shards", func() bool { return s.progress(run).Tasks > 0 })
	}
	tune := func(run string) {
		s.do("tieout tune %s --pause; tieout tune %[1]s --continue --concurrency 16 --rows-per-second 0", run)
		s.watch(run)
	}
	s.write("data/left/orders.csv", s.read("data/a.csv"))
	s.write("data/right/orders.csv", s.read("data/b.csv"))
	for run, play := range map[string]func(string){
		"tables": func(run string) {
			s.start("tieout diff @data/left/ @data/right/ --tables '*' --run-id %s", run).exits(1)
		},
		"rechecked": func(run string) {
			s.start("tieout diff @data/left/ @data/right/ --tables '*' --recheck 2 --settle 1ms --run-id %s", run).exits(1)
		},
		"plain":  func(run string) { s.start("tieout diff %s --shards 3 --run-id %s", bothFiles, run).exits(1) },
		"holds":  func(run string) { s.start("tieout diff @shop#orders @data/b.csv --shards 3 --run-id %s", run).exits(1) },
		"notify": func(run string) { s.start("tieout diff %s --notify @plain,@gone --run-id %s", bothFiles, run).exits(1) },
		"failed": func(run string) {
			s.start("tieout diff @data/a.csv @data/b.csv --key no --notify @plain --run-id %s", run).exits(2)
		},
		"failed-shard": s.failAShard,
		"tuned":        func(run string) { slowly(run, 4); tune(run) },
		"cancelled":    func(run string) { slowly(run, 4); s.do("tieout cancel %s", run) },
		"large":        func(run string) { slowly(run, 900); tune(run) },
	} {
		if known, _ := filepath.Glob(filepath.Join(*record, run+"-0.*")); known != nil {
			continue // What an earlier build recorded is the very thing to keep.
		}
		play(run)
		for i, h := range s.histories(run, "") {
			if data, _ := proto.Marshal(h); bytes.Contains(data, []byte(s.dir)) {
				t.Fatalf("%s holds a path", run)
			}
			text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(h)
			must(t, err)
			text = machine.ReplaceAllFunc(text, func(field []byte) []byte {
				name, _, _ := bytes.Cut(field, []byte(":"))
				return fmt.Appendf(nil, `%s:"worker"`, name)
			})
			var file bytes.Buffer
			zip, _ := gzip.NewWriterLevel(&file, gzip.BestCompression)
			_, _ = zip.Write(text)
			must(t, zip.Close())
			must(t, os.MkdirAll(*record, 0o755))
			must(t, os.WriteFile(filepath.Join(*record, fmt.Sprintf("%s-%d.json.gz", run, i)), file.Bytes(), 0o644))
		}
	}
}

package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.temporal.io/api/enums/v1"
	"google.golang.org/protobuf/proto"

	"github.com/tieout/tieout/internal/testserver"
)

func TestARunIsTunedHandedBackCancelledAndResumed(t *testing.T) {
	const rows, rate = 600_000, 20_000
	s := newSite(t).withCluster(false)
	s.writeOrders(rows)
	first, second := s.worker(), s.worker()
	working := func(n int) {
		t.Helper()
		until(t, fmt.Sprint(n, " shards at work"), func() bool { return len(atWork(first, second)) == n })
	}
	const read = "tieout_rows_read_total"
	s.do("tieout diff %s --run-id r --shards 4 --rows-per-second %d --out @out/r.jsonl --detach", bothFiles, rate)
	working(4)

	// Each shard pays for a batch only after it has read it, so the first seconds are left out.
	time.Sleep(2 * time.Second)
	began, before := time.Now(), metric(read, first, second)
	until(t, "rows to be read", func() bool { time.Sleep(100 * time.Millisecond); return metric(read, first, second) > before+6*rate })
	if got := (metric(read, first, second) - before) / time.Since(began).Seconds(); got > 1.4*rate {
		t.Errorf("two workers read %.0f rows a second, under a limit of %d", got, rate)
	}
	contains(t, s.do("tieout show r"), "Run r is running. Comparing: 0 of 4 shards done")
	contains(t, s.do("tieout runs"), "running")

	contains(t, s.do("tieout tune r --concurrency 1 --rows-per-second 5000"), "r: concurrency 1, at most 5000 rows a second")
	working(1)
	contains(t, s.do("tieout tune r --pause --json"), `"paused": true`)
	working(0)
	paused := metric(read, first, second)
	s.start("tieout tune r --concurrency -1").exits(2).says(`concurrency is -1`)
	s.start(`temporal workflow update execute --workflow-id r --name tune --input '{"concurency": 2}'`).exits(1)
	until(t, "the count of a paused run", func() bool { return s.progress("r").Rows == int64(paused) })
	if metric(read, first, second) != paused {
		t.Error("a paused run read rows")
	}
	s.do(`temporal workflow update execute --workflow-id r --name tune --input '{"paused": false}'`)
	working(1)

	if len(atWork(first)) == 0 {
		first, second = second, first
	}
	held, stopped := atWork(first)[0], time.Now()
	first.signal(syscall.SIGTERM)
	first.exits(0)
	if len(atWork(first)) > 0 {
		t.Errorf("the shard was not handed back: %s", first.said())
	}
	s.do("tieout tune r --concurrency 0")
	until(t, "the other worker", func() bool { return len(atWork(second)) == 2 })

	s.start("tieout cancel r").exits(0).says(`run r is cancelled`)
	working(0)
	contains(t, s.do("tieout runs"), "cancelled")
	s.start("tieout tune r --pause").exits(2).says(`run r is not running, but cancelled`)
	s.start("tieout cancel nobody").exits(2).says(`the cluster has no run nobody`)

	summary := s.start("tieout resume r --state elsewhere --rows-per-second 0 --json").exits(1).summary()
	checkOrders(t, summary, rows)
	if again := startAfter(t, held, stopped, second); again.Attempt != 1 {
		t.Errorf("the worker's stop cost an attempt: %+v", again)
	}
	var total int64
	for _, entry := range append(first.log(), second.log()...) {
		total += entry.Read
	}
	if summary.Shards.Resumed != 4 || total != summary.Left.Rows+summary.Right.Rows {
		t.Errorf("%d rows were read, for %+v", total, summary)
	}
	if lines := strings.Count(s.read("out/r.jsonl"), "\n"); int64(lines) != summary.Changed+summary.Added+summary.Removed {
		t.Errorf("%d differences were written", lines)
	}
	if got := metric("tieout_runs_total", second); got != 2 || metric(`tieout_runs_total{status="cancelled"}`, second) != 1 {
		t.Errorf("%v runs were counted", got)
	}
	s.start("tieout resume r --state elsewhere").exits(2).says(`run r is already finished`)
}

// checkSmall checks that a run's histories stay far below Temporal's limits, and returns how often they continued as new.
func (s *site) checkSmall(run string, largestEvent int) (continued int) {
	s.t.Helper()
	for _, h := range s.histories(run, "") {
		if len(h.Events) > 51_200/8 || proto.Size(h) > 50<<20/4 {
			s.t.Errorf("a history has %d events, in %d bytes", len(h.Events), proto.Size(h))
		}
		for _, event := range h.Events {
			if proto.Size(event) > largestEvent {
				s.t.Fatalf("%s has %d bytes", event.GetEventType(), proto.Size(event))
			} else if event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW {
				continued++
			}
		}
	}
	return continued
}

func TestALargeStageContinuesAsNewAndIsTuned(t *testing.T) {
	const rows, shards = 60_000, 1500
	s := newSite(t).withCluster(false)
	s.write("data/a.csv", asCSV(orders(rows, false)))
	s.write("data/b.csv", asCSV(orders(rows, true)))
	w := s.worker()
	s.do("tieout diff @data/a.csv @data/b.csv --key id --run-id r --shards %d --rows-per-second 200 --detach", shards)
	until(t, "a shard to be done", func() bool { return s.progress("r").Done > 0 })
	pause := func() {
		s.do("tieout tune r --pause")
		until(t, "the pause", func() bool { return s.progress("r").Pace.Paused && len(atWork(w)) == 0 })
	}
	pause()
	done := s.progress("r").Done
	s.do("tieout tune r --continue --concurrency 1")
	until(t, "the stage to go on", func() bool { return s.progress("r").Done > done })
	s.do("tieout cancel r")
	if tasks := atWork(w); len(tasks) > 0 {
		t.Errorf("a cancelled stage left %v at work", tasks)
	}

	s.do("tieout resume r --rows-per-second 0 --concurrency 32 --detach")
	for _, mark := range []int{shards / 3, 2 * shards / 3} {
		until(t, fmt.Sprint(mark, " shards"), func() bool {
			time.Sleep(200 * time.Millisecond)
			return metric(`tieout_shards_done_total{step="compare"}`, w) > float64(mark)
		})
	}
	pause() // The stage has by now continued as new.
	s.do("tieout tune r --continue")
	summary := s.watch("r")
	if checkOrders(t, summary, rows); summary.Shards.Total != shards || summary.Shards.Resumed < done {
		t.Errorf("shards: %+v", summary.Shards)
	}
	if continued := s.checkSmall("r", 8<<10); continued == 0 {
		t.Errorf("the stage continued as new %d times", continued)
	}
}

func TestALongJobKeepsHistoriesSmall(t *testing.T) {
	s := newSite(t).withCluster(false)
	s.write("data/a.csv", asCSV(orders(10_000, false)))
	s.write("data/b.csv", asCSV(orders(10_000, true)))
	s.write("job.yaml", "{left: '@data/a.csv', right: '@data/b.csv', key: [id], shards: 70, name: "+strings.Repeat("x", 250_000)+"}")
	s.worker()
	checkOrders(t, s.start("tieout diff -f job.yaml --run-id r --json").exits(1).summary(), 10_000)
	s.checkSmall("r", 300<<10)
}

func TestMaxConnectionsHoldsAcrossWorkers(t *testing.T) {
	const limit = 6
	s, shop := newSite(t).withCluster(false), testserver.Postgres(t)
	testserver.SQL(t, shop, ordersSQL(30_000)+"; create table copy (like orders including all); insert into copy table orders; analyze")
	s.write("connections.yaml", fmt.Sprintf("shop: {location: '%s', max_connections: %d}\ntight: {location: '%[1]s', max_connections: 1}", shop, limit))
	workers := []*daemon{s.worker(), s.worker(), s.worker()}
	conn, err := pgx.Connect(t.Context(), shop)
	must(t, err)
	defer conn.Close(t.Context())

	s.do("tieout diff @shop#orders @shop#copy --run-id r --shards 12 --rows-per-second 15000 --detach")
	most, last := 0, 0
	until(t, "the run's end", func() bool {
		var open int
		must(t, conn.QueryRow(t.Context(), `select count(*) from pg_stat_activity
			where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()`).Scan(&open))
		// A server lists a connection for a moment after it is closed, so only what two samples agree on counts.
		most, last = max(most, min(open, last)), open
		time.Sleep(50 * time.Millisecond)
		_, err := os.Stat(s.path("state/runs/r/summary.json"))
		return err == nil
	})
	if summary := s.watch("r"); most != limit || summary.Equal != 30_000 || !summary.Consistent {
		t.Errorf("%d connections were open at once, for %+v", most, summary)
	}
	if done := metric(`tieout_shards_done_total{step="compare"}`, workers...); done != 12 {
		t.Errorf("%v shards were counted", done)
	}
	s.start("tieout diff @tight#orders @tight#copy").exits(2).says(`.*max_connections is 1`)
}

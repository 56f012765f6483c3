package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/testserver"
)

var seed = flag.Uint64("seed", 1, "the seed of the order, the victims and the moments of faults")

// chaos is a cluster at work on two runs: many short shards of a database, and two long shards of files.
type chaos struct {
	*site
	random *rand.Rand
	shop   string
	store  store.Store
	// alive holds the workers that take tasks, and all every one that ever did.
	alive, all []*daemon
	// committed holds, by when it was read, how many rows of each shard the store had.
	committed map[time.Time]map[task]int64
}

var chaosShards = map[string]int{"table": 60, "files": 2}

func TestChaos(t *testing.T) {
	const rows = 300_000
	s := newSite(t).withCluster(true)
	lake := testserver.S3(t)
	c := &chaos{site: s, random: rand.New(rand.NewPCG(*seed, 0)), shop: testserver.Postgres(t), committed: map[time.Time]map[task]int64{}}
	var err error
	c.store, err = store.Open(t.Context(), lake+"/state")
	must(t, err)
	testserver.SQL(t, c.shop, ordersSQL(rows))
	s.writeOrders(rows)
	upload(t, lake+"/data/b.parquet", s.read("data/b.parquet"))
	s.write("connections.yaml", fmt.Sprintf("%sshop: %s\nlake: %s/data\n", siteConnections, c.shop, lake))
	sides := map[string]string{"table": "@shop#orders @lake/b.parquet", "files": "@data/a.csv @lake/b.parquet --key id"}
	for run, locations := range sides {
		checkOrders(t, s.start("env -u TEMPORAL_ADDRESS tieout diff %s --json --out calm-%s.jsonl", locations, run).exits(1).summary(), rows)
	}

	s.set("TIEOUT_STATE", lake+"/state")
	s.set("GOMAXPROCS", "3") // Two workers then have room for the third's shards.
	for range 3 {
		c.hire()
	}
	commands := map[string]*process{}
	for run, locations := range sides {
		commands[run] = s.start("tieout diff %s --run-id %s --shards %d --concurrency 2 --rows-per-second 4000 --json --out @out/%[2]s.jsonl",
			locations, run, chaosShards[run])
	}
	until(t, "work to be committed", func() bool {
		now := c.readStore()
		return now[task{"table", "compare", 1}] > 0 && now[task{"files", "compare", 1}] > 0
	})
	faults := []func(){c.kill, c.kill, c.freeze, c.restartTemporal, c.cut, c.cut}
	c.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	for _, fault := range faults {
		time.Sleep(time.Duration(c.random.IntN(1500)) * time.Millisecond)
		c.readStore()
		fault()
	}
	c.readStore()

	for run, command := range commands {
		s.do("tieout tune %s --rows-per-second 0 --concurrency 0", run)
		summary := command.exits(1).summary()
		if checkOrders(t, summary, rows); summary.Shards.Total != chaosShards[run] {
			t.Errorf("%s: %+v", run, summary.Shards)
		}
		if s.read("out/"+run+".jsonl") != s.read("calm-"+run+".jsonl") {
			t.Errorf("%s: the differences are not those of a calm run", run)
		}
	}
	c.checkNothingWasRedone()
}

func (c *chaos) hire() {
	w := c.worker()
	c.alive, c.all = append(c.alive, w), append(c.all, w)
}

// strike signals a worker that is at work, and waits until the others have started each of its shards.
func (c *chaos) strike(signal os.Signal) (victim *daemon, took time.Duration) {
	until(c.t, "a worker at work", func() bool {
		victim = c.alive[c.random.IntN(len(c.alive))]
		return len(atWork(victim)) > 0
	})
	victim.signal(signal)
	struck := time.Now()
	c.alive = slices.DeleteFunc(c.alive, func(w *daemon) bool { return w == victim })
	for _, orphan := range atWork(victim) {
		took = max(took, startAfter(c.t, orphan, struck, c.alive...).Time.Sub(struck))
	}
	c.t.Logf("%v: the shards ran elsewhere after %s", signal, took)
	return victim, took
}

func (c *chaos) kill() {
	if _, took := c.strike(os.Kill); took > 20*time.Second {
		c.t.Errorf("a dead worker's shard waited for %s", took)
	}
	c.hire()
}

func (c *chaos) freeze() {
	victim, _ := c.strike(syscall.SIGSTOP)
	victim.signal(syscall.SIGCONT)
	c.alive = append(c.alive, victim)
	until(c.t, "the thawed worker to let go", func() bool { return len(atWork(c.alive...)) <= 4 })
}

func (c *chaos) restartTemporal() {
	c.cluster.Kill()
	time.Sleep(time.Duration(1000+c.random.IntN(2000)) * time.Millisecond)
	must(c.t, c.cluster.Start())
}

func (c *chaos) cut() {
	testserver.SQL(c.t, c.shop, "select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()")
}

func (c *chaos) readStore() map[task]int64 {
	rows := map[task]int64{}
	for run, shards := range chaosShards {
		for shard := range shards {
			for n := 0; ; n++ {
				name := fmt.Sprintf("runs/%s/scratch/cancel/%d/%d.json", run, shard, n)
				checkpoint, err := store.GetJSON[struct{ Sides [2]struct{ Rows int64 } }](c.t.Context(), c.store, name)
				if errors.Is(err, fs.ErrNotExist) {
					break
				}
				must(c.t, err)
				rows[task{run, "compare", shard + 1}] += checkpoint.Sides[0].Rows + checkpoint.Sides[1].Rows
			}
		}
	}
	c.committed[time.Now()] = rows
	return rows
}

// checkNothingWasRedone checks that no attempt read more than what was left of its shard when it started.
func (c *chaos) checkNothingWasRedone() {
	size := map[task]int64{}
	for _, w := range c.all {
		for _, entry := range w.log() {
			size[entry.task] = max(size[entry.task], entry.Rows)
		}
	}
	resumed := 0
	for _, w := range c.all {
		started := map[task]time.Time{}
		for _, entry := range w.log() {
			if entry.Msg == taskStarted {
				started[entry.task] = entry.Time
			}
			for at, committed := range c.committed {
				if had := committed[entry.task]; entry.Read > 0 && had > 0 && started[entry.task].After(at) {
					if resumed++; entry.Read > size[entry.task]-had {
						c.t.Errorf("%v read %d of its %d rows, though %d were committed", entry.task, entry.Read, size[entry.task], had)
					}
				}
			}
		}
	}
	if resumed == 0 {
		c.t.Error("no attempt went on from a checkpoint")
	}
}

func TestASnapshotOutlastsAShortAbsenceOfTemporal(t *testing.T) {
	s, shop := newSite(t).withCluster(true), testserver.Postgres(t)
	testserver.SQL(t, shop, ordersSQL(40_000))
	s.writeOrders(40_000)
	s.write("connections.yaml", siteConnections+"shop: "+shop)
	w := s.worker()
	s.do("tieout diff @shop#orders @data/b.parquet --run-id r --shards 20 --rows-per-second 2000 --detach")
	until(t, "a shard to be done", func() bool { return s.progress("r").Done > 0 })
	s.cluster.Kill()
	gone := time.Now()
	time.Sleep(2 * time.Second)
	must(t, s.cluster.Start())
	absence := time.Since(gone)
	s.do("tieout tune r --rows-per-second 0")
	summary := s.watch("r")
	checkOrders(t, summary, 40_000)
	// On a slow machine Temporal is away for so long that it rightly takes the holder for dead.
	if !summary.Consistent && absence < 6*time.Second {
		t.Errorf("the snapshot was given up within %s:\n%s", absence, w.said())
	}
}

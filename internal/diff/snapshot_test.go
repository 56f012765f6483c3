package diff

import (
	"context"
	"testing"

	"github.com/tieout/tieout/internal/testserver"
	"github.com/tieout/tieout/schema"
)

// A run is stopped after its first shard, and rows move before it is resumed under a new snapshot.
func TestALostSnapshot(t *testing.T) {
	for _, test := range []struct {
		name, constraint string
		consistent       bool
	}{
		{"key ranges go on", "primary key", false},
		{"block ranges start again", "", true},
	} {
		t.Run(test.name, func(t *testing.T) {
			url := testserver.Postgres(t)
			testserver.SQL(t, url, "create table l (id int "+test.constraint+", v int); create table r (like l including all);"+
				"insert into l select i, i from generate_series(1, 5000) i; insert into r table l; analyze")
			job := schema.Job{Key: []string{"id"}, Shards: 4}
			job.Left.Location, job.Right.Location = url+"#l", url+"#r"
			r := newRun(t, job)
			outline, err := r.Plan(t.Context())
			must(t, err)
			holding, release := context.WithCancel(t.Context())
			released := make(chan error, len(outline.Hold))
			for _, side := range outline.Hold {
				go func() { released <- r.Hold(holding, side) }()
			}
			_, err = r.Do(t.Context(), Task{Cancel, 0})
			release()
			must(t, err)
			for range outline.Hold {
				must(t, <-released)
			}
			testserver.SQL(t, url, "update l set v = v where id < 100")
			testserver.SQL(t, url, "select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()")

			s, err := driver{}.run(t.Context(), r)
			must(t, err)
			if s.Status != schema.Equal || s.Equal != 5000 || s.Consistent != test.consistent {
				t.Errorf("got %+v", s)
			}
		})
	}
}

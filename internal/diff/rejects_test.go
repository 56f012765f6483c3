package diff

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/schema"
)

func csvJob(t *testing.T, left, right string) schema.Job {
	job, dir := schema.Job{Key: []string{"id"}}, t.TempDir()
	job.Left.Location, job.Right.Location = filepath.Join(dir, "left.csv"), filepath.Join(dir, "right.csv")
	must(t, os.WriteFile(job.Left.Location, []byte(left), 0o600))
	must(t, os.WriteFile(job.Right.Location, []byte(right), 0o600))
	return job
}

// lines is a file of a thousand rows, with some lines replaced.
func lines(replaced map[int]string) string {
	text := "id,v\n"
	for line := 2; line < 1002; line++ {
		row, ok := replaced[line]
		if !ok {
			row = fmt.Sprintf("%d,x", line)
		}
		text += row + "\n"
	}
	return text
}

func TestRejectsDoNotDependOnTheShards(t *testing.T) {
	for _, shards := range []int{1, 2, 7} {
		job := csvJob(t, lines(map[int]string{400: "400,x,oops", 500: ",", 900: "900"}), lines(map[int]string{400: "400,x,oops"}))
		job.Shards = shards
		for job.MaxRejects = range 3 {
			if _, err := (driver{}).run(t.Context(), newRun(t, job)); !fault.IsInput(err) ||
				!strings.Contains(err.Error(), ".csv line ") || !strings.Contains(err.Error(), "--max-rejects") {
				t.Errorf("%d shards, %d allowed: got %v", shards, job.MaxRejects, err)
			}
		}
		job.MaxRejects = 3
		s, err := driver{}.run(t.Context(), newRun(t, job))
		must(t, err)
		if s.Status != schema.Incomplete || !s.Unconfirmed || s.Left.Rejected != 2 || s.Right.Rejected != 1 || s.Left.BlankRows != 1 ||
			s.Equal != 997 || s.Added != 2 || !strings.Contains(s.Left.FirstReject, "left.csv line 400 has 3 fields") {
			t.Errorf("%d shards: got %+v", shards, s)
		}
	}
}

func TestAQuoteThatIsNeverClosedIsAnError(t *testing.T) {
	for _, shards := range []int{1, 5} {
		broken := lines(map[int]string{700: `700,"x`})
		job := csvJob(t, broken, broken)
		job.Shards, job.MaxRejects = shards, 1000
		if _, err := (driver{}).run(t.Context(), newRun(t, job)); !fault.IsInput(err) || !strings.Contains(err.Error(), "line 700 opens a quote") {
			t.Errorf("%d shards: got %v", shards, err)
		}
	}
}

func TestFailedShardsClaimNoDifferences(t *testing.T) {
	job := csvJob(t, lines(nil), lines(map[int]string{3: "0,new"}))
	job.Shards = 2
	r := newRun(t, job)
	_, err := r.Plan(t.Context())
	must(t, err)
	_, err = r.Do(t.Context(), Task{Cancel, 0})
	must(t, err)
	s, err := r.Summarise(t.Context(), []string{"broken"})
	must(t, err)
	if s.Status != schema.Incomplete || s.Equal == 0 || s.Removed+s.Added+s.Changed != 0 {
		t.Errorf("got %+v", s)
	}
	if done, err := r.Do(t.Context(), Task{Cancel, 0}); err != nil || !done.Resumed {
		t.Errorf("a finished shard gave %+v and %v", done, err)
	}

	must(t, os.WriteFile(job.Right.Location, []byte(lines(nil)), 0o600))
	if _, err := r.Plan(t.Context()); !fault.IsInput(err) || !strings.HasPrefix(err.Error(), "right: ") {
		t.Errorf("resuming over a changed file gave %v", err)
	}
}

func TestEachRejectIsKeptOnce(t *testing.T) {
	// The quoted lines look like malformed rows to a shard that guesses its start among them.
	replaced, want := map[int]string{1000: `1000,"` + strings.Repeat("1,2,3\n", 2000) + `"`}, []string{}
	for line := 2; line < 1000; line += 7 {
		replaced[line] = fmt.Sprintf("%d,x,oops", line)
		want = append(want, fmt.Sprintf("1 line %d %s", line, replaced[line]))
	}
	for _, shards := range []int{1, 7} {
		job := csvJob(t, lines(nil), lines(replaced))
		job.Shards, job.MaxRejects = shards, 5000
		r := newRun(t, job)
		r.interval, r.magnify = 1, 10
		_, err := driver{attempts: 1}.run(t.Context(), r)
		must(t, err)
		must(t, r.Clean(t.Context()))
		var got []string
		must(t, r.Rejects(t.Context(), func(side int, reject source.Reject) error {
			got = append(got, fmt.Sprint(side, strings.TrimPrefix(reject.Place, job.Right.Location), " ", reject.Text))
			return nil
		}))
		if !slices.Equal(got, want) {
			t.Errorf("%d shards kept %d rejects, want %d: %q", shards, len(got), len(want), got)
		}
	}
}

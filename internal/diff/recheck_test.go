package diff

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

func TestRecheck(t *testing.T) {
	// Each reading is both sides' rows. Key 1 lags, 2 is corrupt, 3 keeps changing, 4 arrives late, 5 is deleted from
	// both, 6 is lost for good, and 7 starts to differ only after the first reading.
	readings := [][2]string{
		{"1,new 2,a 3,p 4,a 5,a 6,a 7,a", "1,old 2,BAD 3,o 7,a"},
		{"1,new 2,a 3,q 4,a 6,a 7,b", "1,old 2,BAD 3,p 4,a 7,a"},
		{"1,new 2,a 3,r 4,b 6,a 7,c", "1,new 2,BAD 3,q 4,a 7,a"},
	}
	for rounds, want := range map[int]string{
		1: "equal 2, {1 2 3 1}: 1 changed, 2 changed, 3 changed unsettled, 6 removed",
		2: "equal 3, {2 3 2 1}: 2 changed, 3 changed unsettled, 6 removed",
	} {
		dir, reading := t.TempDir(), 0
		job := schema.Job{Key: []string{"id"}, Recheck: rounds}
		open := func() *Run {
			for side, written := range job.Sides() {
				written.Location = filepath.Join(dir, fmt.Sprint(reading, schema.Sides[side], ".csv"))
				must(t, os.WriteFile(written.Location, []byte("id,v\n"+strings.ReplaceAll(readings[reading][side], " ", "\n")), 0o600))
			}
			reading++
			return newRun(t, job)
		}
		r := open()
		first, err := driver{}.run(t.Context(), &Run{Store: r.Store, Job: schema.Job{Key: job.Key}, Sources: r.Sources, Memory: r.Memory})
		must(t, err)
		for _, n := range []int{0, 1, 1, rounds} { // A repeat reads nothing.
			more, err := r.Recheck(t.Context(), n, func(store.Store, [2][]source.Condition) ([2]source.Source, error) { return open().Sources, nil })
			if must(t, err); !more || reading != n+1 {
				t.Fatalf("round %d: more is %v after %d readings", n, more, reading)
			}
		}
		s, err := r.Summarise(t.Context(), nil)
		must(t, err)
		must(t, r.Clean(t.Context()))
		results, err := r.Results(t.Context())
		must(t, err)
		var found []string
		must(t, results.InOrder(0, func(d Differences, row int) error {
			key := table.AppendText(nil, table.Type{Kind: table.Untyped}, d.Value(0, 0), row)
			found = append(found, fmt.Sprintf("%s %s%s", key, d.Change(row), map[bool]string{true: " unsettled"}[d.Unsettled(row)]))
			return nil
		}))
		if got := fmt.Sprintf("equal %d, %v: %s", s.Equal, *s.Recheck, strings.Join(found, ", ")); got != want || first.Differences() != 6 || s.Status != schema.Different {
			t.Errorf("%d rounds: got %s, want %s", rounds, got, want)
		}
	}
}

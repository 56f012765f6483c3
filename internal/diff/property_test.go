package diff

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/sources"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

func newRun(t *testing.T, job schema.Job) *Run {
	t.Helper()
	r := &Run{Store: store.Dir(t.TempDir()), Job: job, Memory: 64 << 20}
	for side, options := range []schema.Side{job.Left, job.Right} {
		var err error
		r.Sources[side], err = sources.Open(source.Spec{Side: options, At: source.Location{URL: options.Location, Name: options.Location}})
		must(t, err)
	}
	return r
}

// driver does what the workflow does.
type driver struct {
	// attempts is how many attempts at each task run at once, beyond one.
	attempts int
	// reached, if set, counts the stages that ran.
	reached map[string]int
}

func (d driver) run(ctx context.Context, r *Run) (schema.Summary, error) {
	outline, err := r.Plan(ctx)
	if err != nil {
		return schema.Summary{}, err
	}
	var holders sync.WaitGroup
	defer holders.Wait()
	holding, release := context.WithCancel(ctx)
	defer release()
	for _, side := range outline.Hold {
		holders.Go(func() { _ = r.Hold(holding, side) })
	}
	for stages := []Stage{{Step: Cancel, Tasks: outline.Shards}}; len(stages) > 0; {
		stage := stages[0]
		if d.reached != nil {
			d.reached[fmt.Sprint(stage.Step, map[bool]string{true: " of some"}[stage.Only != nil])]++
		}
		var group errgroup.Group
		group.SetLimit(2 + d.attempts)
		for _, index := range (&manifest{Stages: stages[:1]}).tasks(stage.Step) {
			for range 1 + d.attempts {
				group.Go(func() error {
					_, err := r.Do(ctx, Task{stage.Step, index})
					return err
				})
			}
		}
		if err, stages = group.Wait(), stages[1:]; err == nil && stage.Step == Cancel {
			stages, err = r.Check(ctx)
		}
		if err != nil {
			return schema.Summary{}, err
		}
	}
	if _, err := r.Store.Get(ctx, "results/settled.json"); err == nil && d.reached != nil {
		d.reached["settle"]++
	}
	return r.Summarise(ctx, nil)
}

// trial is a model, placed, with a random way to run it.
type trial struct {
	model
	placed [2]placed
	random *rand.Rand
}

func newTrial(t *testing.T, seed uint64, mostRows int, formats ...string) trial {
	random := rand.New(rand.NewPCG(seed, 1))
	tr := trial{model: randomModel(random, mostRows), random: random}
	for side := range tr.placed {
		tr.placed[side] = tr.place(t, random, side, formats[random.IntN(len(formats))])
	}
	return tr
}

func (tr trial) newRun(t *testing.T) *Run {
	job := schema.Job{Key: tr.names()[:tr.keyColumns], Shards: []int{0, 1, 2, 3, 7}[tr.random.IntN(5)]}
	job.Left.Location, job.Right.Location = tr.placed[0].location, tr.placed[1].location
	r := newRun(t, job)
	r.Memory, r.magnify = 1<<[]int{16, 18, 26}[tr.random.IntN(3)], []int{0, 8, 10}[tr.random.IntN(3)]
	if tr.random.IntN(2) == 0 {
		r.interval = 1
	}
	return r
}

// check holds a finished run to the model.
func (tr trial) check(t *testing.T, r *Run, s schema.Summary) {
	t.Helper()
	must(t, r.Clean(t.Context()))
	got := answer{Rows: [2]int64{s.Left.Rows, s.Right.Rows}, Duplicates: [2]int64{s.Left.DuplicateKeys, s.Right.DuplicateKeys}, Equal: s.Equal}
	for _, name := range tr.names() {
		got.Columns = append(got.Columns, s.Columns[name].Changed)
	}
	results, err := r.Results(t.Context())
	must(t, err)
	var lastKey []byte
	must(t, results.InOrder(0, func(d Differences, i int) error {
		if bytes.Compare(lastKey, d.keys().Bytes(i)) > 0 {
			return errors.New("the differences are out of order")
		}
		lastKey = d.keys().Bytes(i)
		var rows [2]row
		var changed []int
		for c, column := range results.Pairing.Columns {
			for side := range rows {
				rank, known := tr.placed[side].ranks[c][string(table.AppendText(nil, column.Types[side], d.Value(side, c), i))]
				if !known {
					return errors.New("a value is not spelt as its source has it")
				} else if d.Change(i).Has(side) {
					rows[side] = append(rows[side], rank)
				}
			}
			if d.IsChanged(i, c) {
				changed = append(changed, c)
			}
		}
		got.Differences = append(got.Differences, differenceLine(rows[0], rows[1], changed))
		return nil
	}))
	slices.Sort(got.Differences)
	want := tr.naive()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("with %d shards and %d bytes:\n got %.400s\nwant %.400s", s.Shards.Total, r.Memory, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
	if (s.Status == schema.Equal) != (len(want.Differences) == 0) || int(s.Changed+s.Removed+s.Added) != len(want.Differences) {
		t.Fatalf("the summary is %+v, with %d differences", s, len(want.Differences))
	}
}

func TestAnyConfigurationGivesTheNaiveAnswer(t *testing.T) {
	d := driver{reached: map[string]int{}}
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			tr := newTrial(t, seed, 1200, "parquet", "parquet", "csv", "csv", "csv.gz")
			r := tr.newRun(t)
			summary, err := d.run(t.Context(), r)
			must(t, err)
			tr.check(t, r, summary)
		})
	}
	for _, stage := range []string{"cancel of some", "rekey of some", "match", "fetch of some", "resolve", "settle"} {
		if d.reached[stage] == 0 {
			t.Errorf("no trial reached a stage of %s: %v", stage, d.reached)
		}
	}
}

func TestTablesGiveTheNaiveAnswer(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			tr := newTrial(t, 1000+seed, 1200, "postgres", "postgres", "postgres", "parquet", "csv")
			r := tr.newRun(t)
			summary, err := driver{}.run(t.Context(), r)
			must(t, err)
			if tr.check(t, r, summary); !summary.Consistent {
				t.Error("a calm run is not consistent")
			}
		})
	}
}

var errInjected = errors.New("the store failed")

// failingStore fails one write, either before it is made or after.
type failingStore struct {
	store.Store
	countdown *atomic.Int64
	after     bool
}

func (s failingStore) Create(ctx context.Context, name string, data []byte) error {
	if s.countdown.Add(-1) != 0 {
		return s.Store.Create(ctx, name, data)
	} else if s.after {
		return errors.Join(errInjected, s.Store.Create(ctx, name, data))
	}
	return errInjected
}

func TestNoFailedWriteChangesTheAnswer(t *testing.T) {
	reached := map[string]int{}
	// Of many trials, take each that reaches a stage which those before it did not.
	for seed := uint64(0); len(reached) < 7 && seed < 300; seed++ {
		tr := newTrial(t, seed, 150, "parquet", "csv")
		calm, before := tr.newRun(t), len(reached)
		calm.Job.Shards, calm.interval, calm.magnify = 1+int(seed%2), 1, 10
		if _, err := (driver{reached: reached}).run(t.Context(), calm); err == nil && len(reached) == before {
			continue
		}
		for write, failed := int64(1), true; failed; write++ {
			r, countdown := *calm, &atomic.Int64{}
			countdown.Store(write)
			r.Store = failingStore{store.Dir(t.TempDir()), countdown, write%2 == 0}
			summary, err := driver{}.run(t.Context(), &r)
			if failed = countdown.Load() <= 0; failed {
				if !errors.Is(err, errInjected) {
					t.Fatalf("seed %d: write %d failed, and the run gave %v", seed, write, err)
				}
				summary, err = driver{}.run(t.Context(), &r)
			}
			must(t, err)
			tr.check(t, &r, summary)
		}
	}
	if len(reached) < 7 {
		t.Errorf("the trials reached only %v", reached)
	}
}

func TestRacingAttemptsGiveOneAnswer(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			tr := newTrial(t, 2000+seed, 600, "parquet", "csv")
			r := tr.newRun(t)
			r.interval = 1
			summary, err := driver{attempts: 2}.run(t.Context(), r)
			must(t, err)
			tr.check(t, r, summary)
		})
	}
}

func TestSortByBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 100 {
		var keys table.Vector
		var rows []ranked
		var want []string
		for i := range random.IntN(700) {
			key := strings.Repeat("ab", random.IntN(12)) + fmt.Sprint(random.IntN(1<<random.IntN(20))) + "\x00"
			keys.AppendBytes([]byte(key))
			rows, want = append(rows, ranked{row: int32(i)}), append(want, key)
		}
		tied := 0
		sortByBytes(rows, make([]ranked, len(rows)), &keys, 0, func(rows []ranked) { tied += len(rows) - 1 })
		slices.Sort(want)
		for i, r := range rows {
			if string(keys.Bytes(int(r.row))) != want[i] {
				t.Fatalf("key %d is %q, want %q", i, keys.Bytes(int(r.row)), want[i])
			}
		}
		if repeats := len(want) - len(slices.Compact(want)); tied != repeats {
			t.Fatalf("%d keys were tied, want %d", tied, repeats)
		}
	}
}

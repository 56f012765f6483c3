package rules

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/testserver"
	"github.com/tieout/tieout/schema"
)

// dying is a store that fails once it has made so many objects.
type dying struct {
	store.Store
	left *atomic.Int64
}

func (d dying) Sub(folder string) store.Store { return dying{d.Store.Sub(folder), d.left} }

func (d dying) Create(ctx context.Context, name string, data []byte) error {
	if strings.HasPrefix(name, "splits/") && d.left.Add(-1) < 0 {
		return errors.New("killed")
	}
	return d.Store.Create(ctx, name, data)
}

func TestGroupsAgreeWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	text.WriteString("k,note,v\n")
	sums, counts, rejected, blank := map[string]*big.Int{}, map[string]int{}, 0, 0
	for i := range 210_000 {
		key, cents, note := fmt.Sprint(random.IntN(1+random.IntN(50_000))), big.NewInt(random.Int64N(2e6)-1e6), ""
		switch {
		case i%50_000 == 7:
			rejected, blank = rejected+2, blank+1
			text.WriteString("1,,oops\n1,2\n,,\n")
		case i%1000 == 0:
			cents.Lsh(cents, 70)
		case i == 105_001: // The cut in the middle falls in here, among lines that look like rows.
			note = `"` + strings.Repeat("1,,1\n2,,x\n", 20_000) + `"`
		}
		fmt.Fprintf(&text, "%s,%s,%s\n", key, note, new(big.Rat).SetFrac(cents, big.NewInt(100)).FloatString(2))
		if counts[key]++; sums[key] != nil {
			cents.Add(cents, sums[key])
		}
		sums[key] = cents
	}
	want := []string{"k|v|n"}
	for key, sum := range sums {
		want = append(want, fmt.Sprintf("%s|%s|%d", key, new(big.Rat).SetFrac(sum, big.NewInt(100)).FloatString(2), counts[key]))
	}
	path, job := file(t, "a.csv", text.String()), schema.Job{MaxRejects: int64(rejected)}
	for _, memory := range []int64{1 << 20, 64 << 20} {
		spec, left := specOf(t, path, "group_by: [k], sum: [v], count: n"), &atomic.Int64{}
		spec.Scratch, spec.Memory = dying{spec.Scratch, left}, memory
		left.Store(1)
		if _, err := open(t, spec, job).Describe(t.Context()); err == nil || err.Error() != "killed" {
			t.Fatalf("a killed attempt gave %v", err)
		}
		left.Store(100)
		got := read(t, open(t, spec, job), 5)
		if !slices.Equal(sorted(got.rows), sorted(want)) || len(got.rejects) != rejected || got.blank != blank {
			t.Errorf("in %d bytes: %d groups, %d rejects and %d blank rows; want %d, %d and %d", memory, len(got.rows), len(got.rejects), got.blank, len(want), rejected, blank)
		}
		spec.Memory *= 2
		if again := read(t, open(t, spec, job), 1); !slices.Equal(again.rows, got.rows) {
			t.Errorf("in %d bytes: a second read gives other rows, or another order", memory)
		}
	}
	if _, err := open(t, specOf(t, path, "group_by: [k], sum: [v]"), schema.Job{}).Describe(t.Context()); !fault.IsInput(err) || !strings.Contains(err.Error(), "--max-rejects") {
		t.Errorf("rejects that are not allowed gave %v", err)
	}
}

func TestGroupsGoByValue(t *testing.T) {
	s := open(t, specOf(t, file(t, "a.csv", "k,v\n1.0,1\n01,\n2,\n"), "columns: {k: {type: number}}, group_by: [k], sum: [v], count: n"), schema.Job{})
	if got := strings.Join(read(t, s, 1).rows, " "); got != "k|v|n 1.0|1|2 2||1" {
		t.Errorf("got %s", got)
	}
}

func TestRulesOnADatabase(t *testing.T) {
	server := testserver.Postgres(t)
	testserver.SQL(t, server, `create table t (id int primary key, k int, v numeric);
		insert into t select i, nullif(i % 3, 0), 0.01 from generate_series(1, 300000) i; analyze t`)
	grouped := open(t, specOf(t, server+"#t", "where: k != 2, group_by: [k], sum: [v], count: n"), schema.Job{})
	if got := strings.Join(sorted(read(t, grouped, 3).rows), " "); got != "1|1000.00|100000 k|v|n |1000.00|100000" {
		t.Errorf("got %s", got)
	}
	derived := open(t, specOf(t, server+"#t", "derive: {v: v / (id - 2)}, where: id < 4"), schema.Job{})
	_, holds := derived.(source.Snapshotter)
	if got := read(t, derived, 1); !holds || !slices.Equal(sorted(got.rows), []string{"1|1|-0.01", "3||0.01", "id|k|v"}) || len(got.rejects) != 1 {
		t.Errorf("got %+v, and holding is %v", got, holds)
	}
}

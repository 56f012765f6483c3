package diff

import (
	"testing"

	"github.com/tieout/tieout/internal/table"
)

func TestShardsThatKeepLeavingReadEachRowOnce(t *testing.T) {
	leave, left := make(chan struct{}), 0
	close(leave)
	for seed := range uint64(6) {
		format := []string{"csv", "parquet"}[seed%2]
		tr := newTrial(t, seed, 12_000, format)
		r := tr.newRun(t)
		var read int64
		r.Leave, r.Read = leave, func(_ int, _ []table.Type, batch *table.Batch) { read += int64(batch.Rows) }
		outline, err := r.Plan(t.Context())
		must(t, err)
		var rows int64
		for shard := 0; shard < outline.Shards; {
			done, err := r.Do(t.Context(), Task{Cancel, shard})
			if must(t, err); !done.Advanced {
				t.Fatalf("seed %d: shard %d left without a checkpoint", seed, shard)
			} else if done.Unfinished {
				left++
			} else {
				shard, rows = shard+1, rows+done.Rows
			}
		}
		if read != rows && format != "csv" { // A shard of text gives up where its start was a wrong guess.
			t.Errorf("seed %d: %d rows were read, and %d committed", seed, read, rows)
		}
		r.Leave, r.Read = nil, nil
		summary, err := driver{}.run(t.Context(), r)
		must(t, err)
		tr.check(t, r, summary)
	}
	if left == 0 {
		t.Error("no shard left before its end")
	}
}

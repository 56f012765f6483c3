package runs

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/schema"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *Runs {
	t.Helper()
	r, err := Open(t.Context(), t.TempDir())
	must(t, err)
	return r
}

func record() Record {
	job := schema.Job{Left: schema.Side{Location: "a.csv"}, Right: schema.Side{Location: "b.csv"}, Key: []string{"id"}}
	return Record{Job: job, Dir: "/data", Inputs: [2]string{"/data/a.csv", "/data/b.csv"}}
}

func TestWhenARunMayGoOn(t *testing.T) {
	same := func(*Record) {}
	rekeyed := func(r *Record) { r.Job.Key = nil }
	for name, c := range map[string]struct {
		// history is what happened to the first attempt.
		history string
		change  func(*Record)
		// want is resumed, restarted, or a part of the refusal.
		want string
	}{
		"killed":                 {"planned", same, "resumed"},
		"killed before its plan": {"", same, "resumed"},
		"other memory and out":   {"planned", func(r *Record) { r.Job.Memory, r.Job.Out = "2GiB", schema.Files{"d.csv"} }, "resumed"},
		"from another directory": {"planned", func(r *Record) { r.Job.Left.Location, r.Dir = "../a.csv", "/data/sub" }, "resumed"},
		"other files":            {"planned", func(r *Record) { r.Inputs[1] = "/else/b.csv" }, "its right differs"},
		"other key":              {"planned", rekeyed, "its key differs"},
		"new setting":            {"planned", func(r *Record) { r.Job.Shards = 3 }, "its shards differs"},
		"still planning":         {"", rekeyed, "its key differs"},
		"failed":                 {"planned failed", same, "resumed"},
		"failed, other key":      {"planned failed", rekeyed, "its key differs"},
		"corrected":              {"failed", rekeyed, "restarted"},
		"failed shards":          {"planned incomplete", same, "resumed"},
		"finished":               {"planned failed finished", same, "already finished"},
		"half removed":           {"planned finished cut", rekeyed, "restarted"},
		"another pipe":           {"piped planned", func(r *Record) { r.Inputs[0] = "/tmp/other" }, "read from a pipe"},
		"the same pipe":          {"piped planned", same, "resumed"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, r, first := t.Context(), open(t), record()
			first.Piped = strings.Contains(c.history, "piped")
			token, err := r.Begin(ctx, "run", first)
			must(t, err)
			for event := range strings.FieldsSeq(c.history) {
				switch event {
				case "planned":
					must(t, r.Folder("run").Create(ctx, planName, nil))
				case "failed":
					must(t, r.Stopped(ctx, "run", Stop{Error: "no"}))
				case "incomplete":
					must(t, r.Stopped(ctx, "run", Stop{Summary: &schema.Summary{Status: schema.Incomplete}}))
				case "finished":
					must(t, r.Finish(ctx, "run", schema.Summary{Status: schema.Equal}))
				case "cut":
					must(t, r.Folder("run").Remove(ctx, recordFolder))
				}
			}
			c.change(&first)
			again, err := r.Begin(ctx, "run", first)
			names, _ := r.store.List(ctx, "run")
			got := "resumed"
			if err != nil {
				got = err.Error()
			} else if again != token && slices.Equal(names, []string{recordFolder}) {
				got = "restarted"
			} else if again != token {
				got = "mixed with an older run"
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestExpireRemovesOnlyOldRunsAndLeftovers(t *testing.T) {
	ctx, r := t.Context(), open(t)
	old := record()
	old.Format, old.Started = Format, time.Now().Add(-Lifetime-time.Hour)
	for _, id := range []string{"old", "old-but-current", "old-but-retried"} {
		must(t, store.CreateJSON(ctx, r.Folder(id), recordName, old))
	}
	must(t, r.Stopped(ctx, "old-but-retried", Stop{Error: "no"}))
	_, err := r.Begin(ctx, "new", record())
	must(t, err)
	must(t, r.Folder("leftover").Create(ctx, planName, nil))
	must(t, r.Folder("not-ours").Create(ctx, "thesis.txt", nil))
	must(t, r.Folder("other-format").Create(ctx, recordName, []byte(`{"format": 2, "job": {"source": "a"}}`)))

	must(t, r.Expire(ctx, "old-but-current"))
	ids, err := r.store.List(ctx, "")
	must(t, err)
	if want := []string{"new", "not-ours", "old-but-current", "old-but-retried", "other-format"}; !slices.Equal(ids, want) {
		t.Errorf("kept %v, want %v", ids, want)
	}
	listed, err := r.List(ctx)
	must(t, err)
	if len(listed) != 3 || listed[0].ID != "new" || listed[0].Status() != "unfinished" || listed[2].Status() != "failed" {
		t.Errorf("listed %+v", listed)
	}
	for id, want := range map[string]string{"other-format": "format 2", "not-ours": "not a run's", "..": "a run ID is"} {
		if _, err := r.Begin(ctx, id, record()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", id, err, want)
		}
	}
	if _, err := r.Get(ctx, "old"); !errors.Is(err, ErrUnknown) {
		t.Errorf("got %v for an expired run", err)
	}
}

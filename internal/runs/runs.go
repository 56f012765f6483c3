// Package runs lays runs out in a store, and says when one may be resumed.
//
//	runs/ID/job/record.json   the format version, the job and when it started. Without it there is no run.
//	runs/ID/stops/TIME.json   an attempt that ended in an error, or with failed shards
//	runs/ID/summary.json      present once the run is finished
//	runs/ID/plan.json, scratch/, results/, rejects/, tables/   the engine's
package runs

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/schema"
)

// Format is the version of everything below runs/.
const Format = 1

const (
	top          = "runs"
	recordFolder = "job"
	recordName   = recordFolder + "/record.json"
	stopsFolder  = "stops"
	summaryName  = "summary.json"
	planName     = "plan.json"
)

// Runs is the runs of one store.
type Runs struct {
	store store.Store
	// Where is the store's location, for messages.
	Where string
}

// Open returns the runs in a directory or under an S3 prefix.
func Open(ctx context.Context, location string) (*Runs, error) {
	s, err := store.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	return &Runs{s.Sub(top), location}, nil
}

// Folder returns a run's own part of the store. The ID must be safe.
func (r *Runs) Folder(id string) store.Store { return r.store.Sub(id) }

// Record is what a run was started as.
type Record struct {
	Format int `json:"format"`
	// Token tells this run from one of the same ID in another store.
	Token   string     `json:"token"`
	Started time.Time  `json:"started"`
	Job     schema.Job `json:"job"`
	// Today is the date that the job's parameters were frozen on.
	Today string `json:"today"`
	// Dir is the directory that the job's relative paths start from.
	Dir string `json:"dir,omitempty"`
	// Inputs are the sides' locations, with paths made absolute.
	Inputs [2]string `json:"inputs"`
	// Piped says that a side was a pipe, whose bytes are gone once the process is.
	Piped bool `json:"piped,omitempty"`
}

// Stop is how an attempt ended without finishing its run.
type Stop struct {
	At      time.Time       `json:"at"`
	Error   string          `json:"error,omitempty"`
	Summary *schema.Summary `json:"summary,omitempty"`
}

// Run is all that is known of a run.
type Run struct {
	ID string
	Record
	// Finished says that the run has its answer, and cannot be resumed.
	Finished bool
	// Stop is how the run, or else its latest attempt, ended. It is zero while that is not known.
	Stop
}

// ErrUnknown says that the store has no such run.
var ErrUnknown = errors.New("there is no run")

// Record returns what a run was started as.
func (r *Runs) Record(ctx context.Context, id string) (Record, error) {
	if err := schema.CheckRunID(id); err != nil {
		return Record{}, fault.Inputf("%w", err)
	}
	// Another format may spell the job in a way that this one refuses, so its number is read first.
	data, err := store.GetJSON[json.RawMessage](ctx, r.Folder(id), recordName)
	if errors.Is(err, fs.ErrNotExist) {
		return Record{}, fault.Inputf("%w %s in %s; see `tieout runs`, or name another store with --state", ErrUnknown, id, r.Where)
	}
	if err != nil {
		return Record{}, err
	}
	var version struct{ Format int }
	var record Record
	if json.Unmarshal(data, &version) != nil || version.Format != Format || json.Unmarshal(data, &record) != nil {
		return Record{}, fault.Inputf("run %s is stored in format %d, which this tieout cannot read; "+
			"use the tieout that started it, or remove it with `tieout prune %s`", id, version.Format, id)
	}
	return record, nil
}

// Get returns a run.
func (r *Runs) Get(ctx context.Context, id string) (Run, error) {
	record, err := r.Record(ctx, id)
	if err != nil {
		return Run{}, err
	}
	run, folder := Run{ID: id, Record: record}, r.Folder(id)
	run.Stop, err = store.GetJSON[Stop](ctx, folder, summaryName)
	if run.Finished = err == nil; !errors.Is(err, fs.ErrNotExist) {
		return run, err
	}
	stops, err := folder.List(ctx, stopsFolder)
	if len(stops) > 0 {
		run.Stop, err = store.GetJSON[Stop](ctx, folder, stopsFolder+"/"+stops[len(stops)-1])
	}
	return run, err
}

// Today returns the date that a run began on, or else the given one.
func (r *Runs) Today(ctx context.Context, id, otherwise string) (string, error) {
	record, err := r.Record(ctx, id)
	if fault.IsInput(err) {
		return otherwise, nil // Begin says what is wrong, if anything.
	}
	return record.Today, err
}

// Begin records a new run, or checks that an unfinished one may go on as the given one. It returns the run's token.
func (r *Runs) Begin(ctx context.Context, id string, record Record) (string, error) {
	if err := schema.CheckRunID(id); err != nil {
		return "", fault.Inputf("%w", err)
	}
	names, err := r.store.List(ctx, id)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(names, func(name string) bool { return name != recordFolder }) {
		run, err := r.Get(ctx, id)
		if err != nil && !errors.Is(err, ErrUnknown) {
			return "", err
		}
		if err != nil && !leftovers(names) {
			return "", fault.Inputf("%s/%s/%s holds files that are not a run's; choose another --run-id or --state", r.Where, top, id)
		}
		// What a cut-off removal left behind, and a run that failed before it had a plan, bind nobody.
		if err == nil && (run.Error == "" || slices.Contains(names, planName) || slices.Contains(names, "tables")) {
			return run.Token, run.admit(record)
		}
		if err := r.Remove(ctx, id); err != nil {
			return "", err
		}
	}
	record.Format, record.Token, record.Started = Format, rand.Text(), time.Now().UTC()
	if err := store.CreateJSON(ctx, r.Folder(id), recordName, record); !errors.Is(err, fs.ErrExist) {
		return record.Token, err
	}
	run, err := r.Get(ctx, id)
	if err != nil {
		return "", err
	}
	return run.Token, run.admit(record)
}

// CheckResumable returns an error if nothing could resume the run.
func (r Run) CheckResumable() error {
	switch {
	case r.Finished:
		return fault.Inputf("run %s is already finished; see it with `tieout show %s`, or choose another --run-id", r.ID, r.ID)
	case r.Piped:
		return fault.Inputf("run %s cannot be resumed, as it read from a pipe; start again with another --run-id", r.ID)
	}
	return nil
}

func (r Run) admit(next Record) error {
	// Each spool has a path of its own, so equal inputs mean that the process that holds it is trying again.
	r.Piped = r.Piped && r.Inputs != next.Inputs
	if err := r.CheckResumable(); err != nil {
		return err
	}
	was, err := r.fields()
	if err != nil {
		return err
	}
	is, err := next.fields()
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(was)), slices.Sorted(maps.Keys(is))) {
		if string(was[name]) != string(is[name]) {
			return fault.Inputf("the job has changed since run %s began: its %s differs; "+
				"go on with `tieout resume %s`, or choose another --run-id", r.ID, name, r.ID)
		}
	}
	return nil
}

// fields returns the parts of the job that a resume must not change.
func (r Record) fields() (fields map[string]json.RawMessage, err error) {
	job := r.Job
	for _, leaf := range job.Leaves() {
		leaf.Location = ""
	}
	job.Left.Location, job.Right.Location = r.Inputs[0], r.Inputs[1]
	job.Memory, job.Out, job.Rejects, job.Concurrency, job.RowsPerSecond = "", nil, "", 0, 0
	job.FailIf, job.MinRows, job.Notify = "", 0, nil
	data, err := json.Marshal(job)
	if err == nil {
		err = json.Unmarshal(data, &fields)
	}
	return fields, err
}

// Finish stores a run's summary, after which it cannot be resumed.
func (r *Runs) Finish(ctx context.Context, id string, summary schema.Summary) error {
	err := store.CreateJSON(ctx, r.Folder(id), summaryName, Stop{At: time.Now().UTC(), Summary: &summary})
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// Stopped records how an attempt ended without finishing its run.
func (r *Runs) Stopped(ctx context.Context, id string, stop Stop) error {
	stop.At = time.Now().UTC()
	return store.CreateJSON(ctx, r.Folder(id), stopsFolder+"/"+stop.At.Format("20060102T150405.000000000")+".json", stop)
}

package activities

import (
	"context"
	"errors"
	"maps"

	"github.com/tieout/tieout/internal/connections"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/memory"
	"github.com/tieout/tieout/internal/runs"
	"github.com/tieout/tieout/internal/sides"
	"github.com/tieout/tieout/schema"
)

// opened is what the tasks of one run share in this process, so that what they decode of its plan is decoded once.
type opened struct {
	engine   diff.Run
	throttle throttle
	// released is the count of releases when it was last let go of.
	users, released int
}

// withEngine attends to work on a run that has been planned.
func withEngine[T any](ctx context.Context, a *Activities, run Run, how manner, work func(context.Context, *diff.Run, *attendance) (T, error)) (T, error) {
	return attend(ctx, a, &run, how, func(ctx context.Context, at *attendance) (none T, err error) {
		if err := a.checkStore(ctx, run); err != nil {
			return none, err
		}
		engine, shared, err := a.engine(run)
		if err != nil {
			return none, err
		}
		defer a.release(run)
		at.throttle = &shared.throttle
		return work(ctx, engine, at)
	})
}

// engine returns the engine's view of a run, which must then be released. It does no I/O.
func (a *Activities) engine(run Run) (*diff.Run, *opened, error) {
	bytes, err := schema.ParseMemory(run.Job.Memory)
	if err != nil {
		return nil, nil, err
	} else if run.Job.Memory == "" || bytes > a.memory {
		bytes = a.memory
	}
	share := memory.Share(bytes, cap(a.slots))
	a.mutex.Lock()
	defer a.mutex.Unlock()
	shared, job := a.open[run.key()], run.Job
	if run.Table != nil {
		job = run.Table.Job(job)
	}
	if shared == nil {
		shared = &opened{engine: diff.Run{Store: a.runs.Folder(run.ID), Cache: &diff.Cache{}}, throttle: throttle{alone: a.alone()}}
		if run.Table != nil {
			shared.engine.Store = shared.engine.Store.Sub(run.Table.Folder())
		}
		if shared.engine.Readers, err = a.access.Readers(job); err == nil && !run.overTables() {
			shared.engine.Sources, err = sides.Open(a.accessFor(run), job, shared.engine.Store, share)
		}
		if err != nil {
			return nil, nil, err
		}
		a.open[run.key()] = shared
	}
	shared.users++
	engine := shared.engine
	engine.Job, engine.Memory = job, share
	return &engine, shared, nil
}

func (r Run) key() string {
	if r.Table != nil {
		return r.Token + "/" + r.Table.Name
	}
	return r.Token
}

func (a *Activities) accessFor(run Run) *connections.Access {
	if run.Table != nil {
		return run.Table.Access(a.access)
	}
	return a.access
}

func (a *Activities) release(run Run) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.releases++
	shared := a.open[run.key()]
	shared.users, shared.released = shared.users-1, a.releases
	maps.DeleteFunc(a.open, func(_ string, other *opened) bool { return other.users == 0 && a.releases-other.released > keptFor })
}

// keptFor is how many other activities an idle run stays open for, as the tasks of several runs take turns.
const keptFor = 4

// checkStore returns an error if a run was planned in a store other than this process's.
func (a *Activities) checkStore(ctx context.Context, run Run) error {
	a.mutex.Lock()
	known := a.open[run.key()] != nil
	a.mutex.Unlock()
	if known {
		return nil
	}
	record, err := a.runs.Record(ctx, run.ID)
	if err != nil && !errors.Is(err, runs.ErrUnknown) {
		return err
	}
	if record.Token != run.Token || err != nil {
		return fault.Inputf("a worker's store, %s, does not hold run %s: the workers do not share a store, "+
			"or the run was pruned; give them all the same --state", a.runs.Where, run.ID)
	}
	return nil
}

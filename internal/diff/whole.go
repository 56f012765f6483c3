package diff

import (
	"context"
	"errors"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/schema"
)

// ErrLarge says that Whole was given more rows than it was told to take.
var ErrLarge = errors.New("the data is too large for one task")

// Whole does all the steps of a new run as one shard, for work that is too small to be worth an activity for each.
// If mostRows is set, it reads no side that seems to have more.
func (r *Run) Whole(ctx context.Context, mostRows int64) (schema.Summary, error) {
	layouts, err := r.describe(ctx)
	if err != nil {
		return schema.Summary{}, err
	} else if mostRows > 0 && max(layouts[0].Rows, layouts[1].Rows) > mostRows {
		return schema.Summary{}, ErrLarge
	}
	return r.whole(ctx, layouts)
}

func (r *Run) whole(ctx context.Context, layouts [2]*source.Layout) (schema.Summary, error) {
	one := *r
	one.Readers, one.Leave, one.Cache, one.Job.Recheck = 1, nil, &Cache{}, 0
	_, err := one.newPlan(ctx, layouts)
	for stages := []Stage{{Step: Cancel, Tasks: 1}}; err == nil && len(stages) > 0; {
		stage := stages[0]
		for _, index := range (&manifest{Stages: stages[:1]}).tasks(stage.Step) {
			if err == nil {
				_, err = one.Do(ctx, Task{stage.Step, index})
			}
		}
		if stages = stages[1:]; err == nil && stage.Step == Cancel {
			stages, err = one.Check(ctx)
		}
	}
	if err != nil {
		return schema.Summary{}, err
	}
	return one.Summarise(ctx, nil)
}

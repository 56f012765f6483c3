package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"

	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// ended counts and logs the end of a run.
func ended(ctx context.Context, run Run, status string) {
	activity.GetMetricsHandler(ctx).WithTags(map[string]string{"status": status}).Counter("tieout_runs").Inc(1)
	activity.GetLogger(ctx).Info("The run has ended.", "run", run.ID, "status", status)
}

// meter logs and measures one attempt at a task.
type meter struct {
	log         log.Logger
	metrics     client.MetricsHandler
	rows, bytes [2]client.MetricsCounter
	began       time.Time
}

func newMeter(ctx context.Context, run Run, task Task) *meter {
	step := string(task.Step)
	if task.Step == Cancel {
		step = "compare" // To an operator, the engine's word would mean something else.
	}
	m := &meter{
		log:     log.With(activity.GetLogger(ctx), "run", run.ID, "step", step, "shard", task.Index+1),
		metrics: activity.GetMetricsHandler(ctx).WithTags(map[string]string{"step": step}),
	}
	for side, name := range schema.Sides {
		metrics := activity.GetMetricsHandler(ctx).WithTags(map[string]string{"side": name})
		m.rows[side], m.bytes[side] = metrics.Counter("tieout_rows_read"), metrics.Counter("tieout_bytes_read")
	}
	if activity.GetInfo(ctx).Attempt > 1 {
		m.metrics.Counter("tieout_shards_retried").Inc(1)
	}
	return m
}

func (m *meter) start() {
	m.began = time.Now()
	m.log.Info("The task has started.")
}

// read counts the bytes of values as they are once decoded.
func (m *meter) read(side int, types []table.Type, batch *table.Batch) {
	var bytes uint64
	for c, t := range types {
		if t.Kind.InWord() {
			bytes += 8 * uint64(batch.Rows)
			continue
		}
		for _, span := range batch.Columns[c].Words {
			bytes += uint64(uint32(span))
		}
	}
	m.rows[side].Inc(int64(batch.Rows))
	m.bytes[side].Inc(int64(bytes))
}

func (m *meter) end(ctx context.Context, done Done, err error) {
	cause, _ := errors.AsType[*temporal.ApplicationError](err)
	switch {
	case done.Unfinished, err != nil && ctx.Err() != nil:
		m.log.Info("The task was handed back.", "rows", done.Rows)
	case err == nil:
		m.metrics.Counter("tieout_shards_done").Inc(1)
		m.metrics.Timer("tieout_shard_duration").Record(time.Since(m.began))
		m.log.Info("The task is done.", "rows", done.Rows, "resumed", done.Resumed, "seconds", time.Since(m.began).Seconds())
	case cause != nil && cause.NonRetryable():
		m.metrics.Counter("tieout_shards_failed").Inc(1)
		m.log.Error("The task has failed.", "error", cause.Message())
	default:
		m.log.Warn("The task will be tried again.", "error", err)
	}
}

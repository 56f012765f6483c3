package activities

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"

	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// What this process has done. These do not go through the SDK, whose labels are known only inside an activity.
var (
	runsEnded     = counter("tieout_runs_total", "Runs that have ended.", "status")
	rowsRead      = counter("tieout_rows_read_total", "Rows that shards have read.", "side")
	bytesRead     = counter("tieout_bytes_read_total", "Bytes of those rows' values, once decoded.", "side")
	shardsDone    = counter("tieout_shards_done_total", "Tasks that are done.", "step")
	shardsFailed  = counter("tieout_shards_failed_total", "Tasks that have failed for good.", "step")
	shardsRetried = counter("tieout_shards_retried_total", "Attempts at a task after its first.", "step")
	shardTime     = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "tieout_shard_duration_seconds", Help: "The time of the attempt that finished a task.", Buckets: prometheus.ExponentialBuckets(0.01, 2.5, 15),
	}, []string{"step"})
)

func counter(name, help, label string) *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
}

// Metrics returns the process's metrics. Each exists at 0 from then on, so that its first event shows as an increase.
func Metrics() []prometheus.Collector {
	for _, status := range []schema.Status{schema.Equal, schema.Different, schema.Incomplete, "failed", "cancelled"} {
		runsEnded.WithLabelValues(string(status))
	}
	for _, side := range schema.Sides {
		rowsRead.WithLabelValues(side)
		bytesRead.WithLabelValues(side)
	}
	for _, step := range []Step{Cancel, diff.Rekey, diff.Match, diff.Fetch, diff.Resolve, Groups} {
		for _, counter := range []*prometheus.CounterVec{shardsDone, shardsFailed, shardsRetried} {
			counter.WithLabelValues(StepName(step))
		}
		shardTime.WithLabelValues(StepName(step))
	}
	return []prometheus.Collector{runsEnded, rowsRead, bytesRead, shardsDone, shardsFailed, shardsRetried, shardTime}
}

// CountRun counts a run that has ended.
func CountRun(status string) { runsEnded.WithLabelValues(status).Inc() }

// StepName is a step's name to an operator, to whom cancel would mean something else.
func StepName(step Step) string {
	return cmp.Or(map[Step]string{Cancel: "compare"}[step], string(step))
}

// ended logs the end of a run.
func ended(ctx context.Context, run Run, status string) {
	activity.GetLogger(ctx).Info("The run has ended.", "run", run.ID, "status", status)
}

// meter logs and measures one attempt at a task.
type meter struct {
	log   log.Logger
	step  string
	began time.Time
	// rows counts what this attempt has read itself.
	rows int
}

func newMeter(ctx context.Context, run Run, task Task) *meter {
	step := StepName(task.Step)
	if activity.GetInfo(ctx).Attempt > 1 {
		shardsRetried.WithLabelValues(step).Inc()
	}
	return &meter{step: step, log: log.With(activity.GetLogger(ctx), "run", run.ID, "step", step, "shard", task.Index+1)}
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
	m.rows += batch.Rows
	rowsRead.WithLabelValues(schema.Sides[side]).Add(float64(batch.Rows))
	bytesRead.WithLabelValues(schema.Sides[side]).Add(float64(bytes))
}

func (m *meter) end(ctx context.Context, done Done, err error) {
	cause, _ := errors.AsType[*temporal.ApplicationError](err)
	switch {
	case done.Unfinished, err != nil && ctx.Err() != nil:
		m.log.Info("The task was handed back.", "read", m.rows, "rows", done.Rows)
	case err == nil:
		shardsDone.WithLabelValues(m.step).Inc()
		shardTime.WithLabelValues(m.step).Observe(time.Since(m.began).Seconds())
		m.log.Info("The task is done.", "read", m.rows, "rows", done.Rows, "resumed", done.Resumed, "seconds", time.Since(m.began).Seconds())
	case cause != nil && cause.NonRetryable():
		shardsFailed.WithLabelValues(m.step).Inc()
		m.log.Error("The task has failed.", "read", m.rows, "error", cause.Message())
	default:
		m.log.Warn("The task will be tried again.", "read", m.rows, "error", err)
	}
}

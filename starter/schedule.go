package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/tieout/tieout/schema"
)

// Schedule starts runs of a job at set times. Each run's ID is the schedule's, a dash and the time in UTC.
type Schedule struct {
	ID string `json:"id"`
	// Cron has five fields, or is a word such as @daily or "@every 10m".
	Cron string `json:"cron"`
	// Timezone is the zone of Cron, and of the parameters today and yesterday. The default is the job's.
	Timezone string `json:"timezone"`
	// Overlap is one of Overlaps, and says what happens when a run is due while the last goes on. The default is skip.
	Overlap string `json:"overlap"`
	// CatchUp is how late a run may start, after Temporal was down. The default is a day.
	CatchUp time.Duration `json:"-"`
	Paused  bool          `json:"paused"`
}

// Overlaps holds Temporal's overlap policies, by name.
var Overlaps = map[string]enums.ScheduleOverlapPolicy{
	"skip":            enums.SCHEDULE_OVERLAP_POLICY_SKIP,
	"buffer-one":      enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE,
	"buffer-all":      enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ALL,
	"cancel-other":    enums.SCHEDULE_OVERLAP_POLICY_CANCEL_OTHER,
	"terminate-other": enums.SCHEDULE_OVERLAP_POLICY_TERMINATE_OTHER,
	"allow-all":       enums.SCHEDULE_OVERLAP_POLICY_ALLOW_ALL,
}

// scheduleMemo holds a Schedule as it was added, as Temporal does not give a cron line back.
const scheduleMemo = "tieout"

// AddSchedule creates a schedule.
func AddSchedule(ctx context.Context, c client.Client, s Schedule, job schema.Job) error {
	s.Timezone, s.Overlap = cmp.Or(s.Timezone, job.Timezone, "UTC"), cmp.Or(s.Overlap, "skip")
	if err := cmp.Or(job.Validate(), s.validate()); err != nil {
		return err
	}
	_, err := c.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID:            s.ID,
		Spec:          client.ScheduleSpec{CronExpressions: []string{s.Cron}, TimeZoneName: s.Timezone},
		Overlap:       Overlaps[s.Overlap],
		CatchupWindow: cmp.Or(s.CatchUp, 24*time.Hour),
		Paused:        s.Paused,
		Memo:          map[string]any{scheduleMemo: s, schema.TitleMemo: title(job)},
		Action: &client.ScheduleWorkflowAction{
			ID: s.ID, Workflow: schema.DiffWorkflow, Args: []any{job}, TaskQueue: schema.TaskQueue, StaticSummary: headline(job),
			Memo: map[string]any{schema.ZoneMemo: s.Timezone, schema.TitleMemo: title(job)},
		},
	})
	switch {
	case errors.Is(err, temporal.ErrScheduleAlreadyRunning):
		return fmt.Errorf("there is a schedule named %s already; remove it first, or choose another name", s.ID)
	case errors.As(err, new(*serviceerror.InvalidArgument)):
		return fmt.Errorf(`%w; a cron line is like "30 2 * * *" or @daily`, err)
	}
	return err
}

func (s Schedule) validate() error {
	_, unknown := time.LoadLocation(s.Timezone)
	switch {
	case schema.CheckRunID(s.ID+"-"+time.RFC3339) != nil:
		return errors.New("a schedule's name is 1 to 170 letters, digits and . _ - : + @ =, and starts with a letter or digit")
	case strings.TrimSpace(s.Cron) == "":
		return errors.New(`a schedule needs its times; give --cron, such as "30 2 * * *" or @daily`)
	case unknown != nil || s.Timezone == "Local":
		return fmt.Errorf("timezone is %q, but must be an IANA zone such as Europe/Paris", s.Timezone)
	case s.CatchUp != 0 && s.CatchUp < 10*time.Second:
		return fmt.Errorf("catch-up is %s, but must be 10s or more", s.CatchUp)
	case Overlaps[s.Overlap] == 0:
		return fmt.Errorf("overlap is %q, but must be skip, buffer-one, buffer-all, cancel-other, terminate-other or allow-all", s.Overlap)
	}
	return nil
}

// Scheduled is a schedule as it stands.
type Scheduled struct {
	Schedule
	Title   string    `json:"title"`
	Next    time.Time `json:"next,omitzero"`
	LastRun string    `json:"last_run,omitempty"`
}

// Schedules lists the schedules that start diffs. A new one can take a second to show.
func Schedules(ctx context.Context, c client.Client) ([]Scheduled, error) {
	all := []Scheduled{}
	entries, err := c.ScheduleClient().List(ctx, client.ScheduleListOptions{})
	for err == nil && entries.HasNext() {
		var entry *client.ScheduleListEntry
		if entry, err = entries.Next(); err != nil || entry.WorkflowType.Name != schema.DiffWorkflow {
			continue
		}
		// The list lags behind a pause or a removal, and a description does not.
		description, failure := c.ScheduleClient().GetHandle(ctx, entry.ID).Describe(ctx)
		if err = failure; err == nil {
			all = append(all, scheduled(entry.ID, description))
		} else if errors.As(err, new(*serviceerror.NotFound)) {
			err = nil
		}
	}
	return all, err
}

func scheduled(id string, d *client.ScheduleDescription) (s Scheduled) {
	// One that was made with Temporal's own tools has neither memo.
	_ = converter.GetDefaultDataConverter().FromPayload(d.Memo.GetFields()[scheduleMemo], &s.Schedule)
	_ = converter.GetDefaultDataConverter().FromPayload(d.Memo.GetFields()[schema.TitleMemo], &s.Title)
	s.ID, s.Timezone, s.Paused = id, cmp.Or(d.Schedule.Spec.TimeZoneName, "UTC"), d.Schedule.State.Paused
	if len(d.Info.NextActionTimes) > 0 && !s.Paused {
		s.Next = d.Info.NextActionTimes[0]
	}
	for _, action := range d.Info.RecentActions {
		if action.StartWorkflowResult != nil {
			s.LastRun = action.StartWorkflowResult.WorkflowID
		}
	}
	return s
}

// Handle acts on one schedule.
type Handle struct {
	Scheduled
	handle client.ScheduleHandle
}

// FindSchedule returns a schedule that starts diffs.
func FindSchedule(ctx context.Context, c client.Client, id string) (*Handle, error) {
	handle := c.ScheduleClient().GetHandle(ctx, id)
	description, err := handle.Describe(ctx)
	if err != nil && !errors.As(err, new(*serviceerror.NotFound)) {
		return nil, err
	} else if err == nil {
		if action, ok := description.Schedule.Action.(*client.ScheduleWorkflowAction); ok && action.Workflow == schema.DiffWorkflow {
			return &Handle{scheduled(id, description), handle}, nil
		}
	}
	return nil, fmt.Errorf("there is no schedule named %s; see `tieout schedule list`", id)
}

// Pause keeps the schedule from starting runs by itself. One that is running goes on.
func (h *Handle) Pause(ctx context.Context) error {
	return h.handle.Pause(ctx, client.SchedulePauseOptions{})
}

// Resume undoes Pause. The times in between are not made up.
func (h *Handle) Resume(ctx context.Context) error {
	return h.handle.Unpause(ctx, client.ScheduleUnpauseOptions{})
}

// Trigger starts a run now, or after any that is running.
func (h *Handle) Trigger(ctx context.Context) error {
	return h.handle.Trigger(ctx, client.ScheduleTriggerOptions{Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ALL})
}

// Backfill starts, one after another, the runs that were due from one time to another, both included.
// It stops at the present.
func (h *Handle) Backfill(ctx context.Context, from, to time.Time) error {
	now := time.Now()
	switch {
	case from.After(now):
		return errors.New("the backfill starts in the future; give it a past time")
	case to.Before(from):
		return errors.New("the backfill ends before it starts; swap its times")
	case to.After(now):
		to = now // A run that was made early would take the ID of the one that is yet to be due.
	}
	// Servers differ on whether the start itself counts.
	period := client.ScheduleBackfill{Start: from.Add(-time.Millisecond), End: to, Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ALL}
	return h.handle.Backfill(ctx, client.ScheduleBackfillOptions{Backfill: []client.ScheduleBackfill{period}})
}

// Remove deletes the schedule, and leaves its runs.
func (h *Handle) Remove(ctx context.Context) error { return h.handle.Delete(ctx) }

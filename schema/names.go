package schema

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The names under which Temporal knows tieout.
const (
	// DiffWorkflow takes a Job and returns a Summary. Its workflow ID is the run's ID.
	DiffWorkflow = "Diff"
	// TaskQueue is where workflows are started.
	TaskQueue = "tieout"
	// HoldQueue carries the activities that hold snapshots. Shards wait for those, so they cannot queue behind shards.
	HoldQueue = "tieout-hold"
	// ProgressQuery asks a workflow for its Progress.
	ProgressQuery = "progress"
	// TuneUpdate takes a Tuning and returns the run's new Pace.
	TuneUpdate = "tune"
	// ZoneMemo is the memo in which a schedule gives its runs the zone of their today.
	ZoneMemo = "zone"
	// TitleMemo is the memo that holds a run's Job.Title.
	TitleMemo = "title"
)

// Sides names the two sides, in the order of Job.Sides.
var Sides = [2]string{"left", "right"}

// Progress says how far a run has come in its current step.
type Progress struct {
	// Step is empty while the run is being planned.
	Step string `json:"step"`
	// Tasks is the number of the step's tasks, of which Done have ended.
	Tasks int `json:"tasks"`
	Done  int `json:"done"`
	// Failed counts those of them that failed.
	Failed int `json:"failed,omitempty"`
	// Rows counts the rows, over both sides, that the step has been through.
	Rows int64 `json:"rows"`
	// Expected estimates what Rows will come to. It is 0 where that is not known.
	Expected int64 `json:"expected"`
	Pace     Pace  `json:"pace"`
}

// Doing names the step for people.
func (p Progress) Doing() string {
	return cmp.Or(map[string]string{
		"": "Planning", "cancel": "Comparing", "summarise": "Writing",
		"tables": "Comparing tables", LargeTablesStep: "Comparing large tables", "recheck": "Rechecking",
	}[p.Step], "Resolving")
}

func (p Progress) String() string {
	text := p.Doing()
	if p.Tasks > 0 {
		text += fmt.Sprintf(": %d of %d %s done", p.Done, p.Tasks, cmp.Or(map[string]string{"cancel": "shards", "tables": "groups", LargeTablesStep: "tables"}[p.Step], "tasks"))
	}
	if p.Failed > 0 {
		text += fmt.Sprintf(", %d of them failed", p.Failed)
	}
	if p.Expected > 0 {
		text += fmt.Sprintf(", %d of about %d rows", p.Rows, p.Expected)
	}
	if p.Pace.Paused {
		text += " (paused)"
	}
	return text
}

var runID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:+@=-]{0,199}$`)

// CheckRunID returns an error unless id is one safe segment of a path.
func CheckRunID(id string) error {
	if !runID.MatchString(id) {
		return errors.New("a run ID is 1 to 200 letters, digits and . _ - : + @ =, and starts with a letter or digit")
	}
	return nil
}

// NewRunID returns a fresh run ID. IDs sort by the time they were made.
func NewRunID() string {
	return time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
}

// WorkerIdentity is this process's name to Temporal. It tells the others how many tasks it runs at once.
func WorkerIdentity(slots int) string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%d@%s slots=%d", os.Getpid(), host, slots)
}

// SlotsOf reads a WorkerIdentity.
func SlotsOf(identity string) int {
	_, number, _ := strings.Cut(identity, " slots=")
	slots, _ := strconv.Atoi(number)
	return slots
}

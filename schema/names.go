package schema

import (
	"crypto/rand"
	"errors"
	"regexp"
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
	// Rows counts the rows, over both sides, that the step has been through.
	Rows int64 `json:"rows"`
	// Expected estimates what Rows will come to. It is 0 where that is not known.
	Expected int64 `json:"expected"`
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

package schema

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// Outcome is what a webhook is told of a run that has ended.
type Outcome struct {
	Run  string `json:"run"`
	Name string `json:"name,omitempty"`
	// Status is the summary's, or else failed or cancelled.
	Status string `json:"status"`
	Passed bool   `json:"passed"`
	// Text is the outcome in a line.
	Text    string   `json:"text"`
	Error   string   `json:"error,omitempty"`
	Summary *Summary `json:"summary,omitempty"`
}

// Title is the job's name, or else its locations. It is free of secrets, even if the job is not.
func (j *Job) Title() string {
	left, _ := SplitPassword(j.Left.Label())
	right, _ := SplitPassword(j.Right.Label())
	return cmp.Or(j.Name, left+" against "+right)
}

// OutcomeOf returns the outcome of a run that has a summary.
func OutcomeOf(run string, job Job, s Summary) Outcome {
	text := fmt.Sprintf("%s: %s. Rows: %d equal, %d changed, %d removed, %d added.", job.Title(), s.Status, s.Equal, s.Changed, s.Removed, s.Added)
	if extra := extraColumns(&s); extra > 0 {
		text += fmt.Sprintf(" Columns on one side only: %d.", extra)
	}
	if extra := extraTables(&s); extra > 0 {
		text += fmt.Sprintf(" Tables on one side only: %d.", extra)
	}
	if rejected := s.Left.Rejected + s.Right.Rejected; rejected > 0 {
		text += fmt.Sprintf(" Rejected rows: %d.", rejected)
	}
	if len(s.Shards.Errors) > 0 {
		text += fmt.Sprintf(" %d of %d shards failed: %s.", s.Shards.Failed, s.Shards.Total, s.Shards.Errors[0])
	}
	if len(s.Alerts) > 0 {
		text += " Alert: " + strings.Join(s.Alerts, "; ") + "."
	}
	return Outcome{Run: run, Name: job.Name, Status: string(s.Status), Passed: s.Passed, Text: text, Summary: &s}
}

// FailureOf returns the outcome of a run that has none.
func FailureOf(run string, job Job, cause string, cancelled bool) Outcome {
	if cancelled {
		return Outcome{Run: run, Name: job.Name, Status: "cancelled", Text: job.Title() + ": cancelled."}
	}
	return Outcome{Run: run, Name: job.Name, Status: "failed", Text: job.Title() + ": failed. " + cause, Error: cause}
}

// markup holds no more than it must: the UI shows the backslash before an @ or a =, and Temporal's CLI shows them all.
var markup = regexp.MustCompile("[\\\\`*_{}<>\\[\\]#|~&$^]|://|--")

// NotMarkdown keeps Temporal's UI from reading a text as Markdown.
func NotMarkdown(text string) string { return markup.ReplaceAllString(text, `\$0`) }

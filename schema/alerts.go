package schema

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// measures are what fail_if can test.
var measures = map[string]func(*Summary) int64{
	"different":      func(s *Summary) int64 { return s.Changed + s.Removed + s.Added },
	"changed":        func(s *Summary) int64 { return s.Changed },
	"removed":        func(s *Summary) int64 { return s.Removed },
	"added":          func(s *Summary) int64 { return s.Added },
	"duplicate_keys": func(s *Summary) int64 { return s.Left.DuplicateKeys + s.Right.DuplicateKeys },
	"extra_columns":  extraColumns,
	"extra_tables":   extraTables,
}

func extraColumns(s *Summary) (n int64) {
	for _, table := range s.Tables {
		n += extraColumns(&table)
	}
	return max(n, int64(len(s.Left.ExtraColumns)+len(s.Right.ExtraColumns)))
}

func extraTables(s *Summary) (n int64) {
	for _, table := range s.Tables {
		if table.Only != "" {
			n++
		}
	}
	return n
}

var (
	either    = regexp.MustCompile(`(?i)\s+or\s+|\|\||,\s`)
	threshold = regexp.MustCompile(`^\s*(\w+)\s*(>=?)\s*(\d{1,19}(?:\.\d{1,19})?|\.\d{1,19})\s*(%?)\s*$`)
)

// condition is one test of fail_if.
type condition struct {
	text, measure  string
	bound          *big.Rat
	orEqual, share bool
}

func parseConditions(text string) (all []condition, err error) {
	for _, one := range either.Split(text, -1) {
		match := threshold.FindStringSubmatch(strings.ToLower(one))
		if match == nil || measures[match[1]] == nil {
			return nil, fmt.Errorf(`fail_if is %q, but must be like "different > 0.1%%" or "removed > 0 or changed >= 100", of %s`,
				text, strings.Join(slices.Sorted(maps.Keys(measures)), ", "))
		}
		if match[4] != "" && strings.HasPrefix(match[1], "extra_") {
			return nil, fmt.Errorf("fail_if is %q, but a share is of rows; give %s a number", text, match[1])
		}
		bound, _ := new(big.Rat).SetString(match[3])
		all = append(all, condition{strings.TrimSpace(one), match[1], bound, match[2] == ">=", match[4] != ""})
	}
	return all, nil
}

// alert returns nothing unless the condition holds. A share is of the larger side's rows.
func (c condition) alert(s *Summary) string {
	count, rows := measures[c.measure](s), max(s.Left.Rows, s.Right.Rows, 1)
	value, text := big.NewRat(count, 1), fmt.Sprintf("%s, as it is %d", c.text, count)
	if c.share {
		value.Mul(value, big.NewRat(100, rows))
		text += fmt.Sprintf(" of %d rows", rows)
	}
	if order := value.Cmp(c.bound); order > 0 || order == 0 && c.orEqual {
		return text
	}
	return ""
}

// alerts returns the reasons, under fail_if and min_rows, why a run with this summary fails. One that is incomplete
// fails whatever they say.
func (j *Job) alerts(s Summary) (alerts []string) {
	for i, side := range []SideSummary{s.Left, s.Right} {
		if side.Rows < j.MinRows && s.Shards.Failed == 0 {
			alerts = append(alerts, fmt.Sprintf("%s has %d rows, and min_rows is %d", Sides[i], side.Rows, j.MinRows))
		}
	}
	conditions, _ := parseConditions(j.FailIf)
	// A column or a table that was not compared could hide any number of differences.
	for _, measure := range []string{"extra_columns", "extra_tables"} {
		if len(conditions) > 0 && !slices.ContainsFunc(conditions, func(c condition) bool { return c.measure == measure }) {
			conditions = append(conditions, condition{text: measure + " > 0", measure: measure, bound: new(big.Rat)})
		}
	}
	for _, c := range conditions {
		if alert := c.alert(&s); alert != "" {
			alerts = append(alerts, alert)
		}
	}
	return alerts
}

// Judge fills in a summary's Alerts and Passed.
func (j *Job) Judge(s *Summary) {
	s.Alerts = j.alerts(*s)
	s.Passed = len(s.Alerts) == 0 && (s.Status == Equal || s.Status == Different && j.FailIf != "")
}

func (j *Job) validateAlerts() error {
	if _, err := parseConditions(j.FailIf); err != nil && j.FailIf != "" {
		return err
	} else if j.MinRows < 0 {
		return fmt.Errorf("min_rows is %d, but must be 0 or more", j.MinRows)
	}
	for _, hook := range j.Notify {
		switch {
		case !strings.HasPrefix(hook.Location, "@"):
			return errors.New("notify takes a @connection, as a webhook's URL is a secret; put the URL in the connections file")
		case !slices.Contains([]string{"", "json", "slack"}, hook.Format):
			return fmt.Errorf("notify.format is %q, but must be json or slack", hook.Format)
		case !slices.Contains([]string{"", "always", "alert"}, hook.On):
			return fmt.Errorf("notify.on is %q, but must be always or alert", hook.On)
		}
	}
	return nil
}

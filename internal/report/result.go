package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/causes"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/schema"
)

// result is a resolved run, of one table or of many.
type result struct {
	ctx      context.Context
	run      *diff.Run
	summary  schema.Summary
	findings func() (schema.Findings, error)
	// parts holds the one table, which has no name, or those of many that are not equal.
	parts []part
}

type part struct {
	name    string
	summary schema.Summary
	// run is nil for a table that has no differing or rejected rows.
	run *diff.Run
}

func (r *result) open() error {
	if r.summary.Tables == nil {
		r.parts = []part{{"", r.summary, r.run}}
		return nil
	}
	runs, err := r.run.Tables(r.ctx)
	for _, name := range unequalTables(r.summary) {
		r.parts = append(r.parts, part{name, r.summary.Tables[name], runs[name]})
	}
	return err
}

func (p part) findings(all schema.Findings) schema.Findings {
	if p.name == "" {
		return all
	}
	return all.Tables[p.name]
}

// The rest puts a summary into the words that every report uses. They may hold users' text.

func unequalTables(s schema.Summary) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Tables)), func(name string) bool { return s.Tables[name].Status == schema.Equal })
}

var verdictWords = map[schema.Status]string{schema.Equal: "Equal", schema.Different: "Different", schema.Incomplete: "Incomplete"}

// verdict is the sentence that follows the status.
func verdict(s schema.Summary) string {
	rows := s.Equal + s.Differences()
	switch {
	case s.Only != "":
		return "the table is only on the " + s.Only + "."
	case s.Error != "":
		return strings.TrimSuffix(s.Error, ".") + "."
	case s.Tables != nil:
		return tablesVerdict(s)
	case s.Status == schema.Equal && rows == 0:
		return "neither side has any rows."
	case s.Status == schema.Equal:
		return "both sides hold the same " + Count(rows, "row") + "."
	case s.Shards.Failed > 0:
		return fmt.Sprintf("%s of %s failed.", number(int64(s.Shards.Failed)), Count(int64(s.Shards.Total), "shard"))
	case s.Status == schema.Incomplete:
		return Count(s.Left.Rejected+s.Right.Rejected, "rejected row") + " could not be compared."
	case s.Differences() == 0:
		return "the rows agree, but the sides do not have the same columns."
	}
	return fmt.Sprintf("%s of %s (%s).", number(s.Differences()), Count(rows, "row"), percent(s.Differences(), rows))
}

func tablesVerdict(s schema.Summary) string {
	count := map[schema.Status]int64{}
	for _, table := range s.Tables {
		count[table.Status]++
	}
	tables := Count(int64(len(s.Tables)), "table")
	switch {
	case s.Status == schema.Equal:
		return fmt.Sprintf("both sides hold the same %s, in %s.", Count(s.Equal, "row"), tables)
	case s.Status == schema.Incomplete:
		return fmt.Sprintf("%s of %s could not be compared in full, and %s more differ.", number(count[schema.Incomplete]), tables, number(count[schema.Different]))
	case s.Differences() == 0:
		return fmt.Sprintf("%s of %s.", number(count[schema.Different]), tables)
	}
	return fmt.Sprintf("%s of %s, and %s of %s.", number(count[schema.Different]), tables, number(s.Differences()), Count(s.Equal+s.Differences(), "row"))
}

// rechecked is empty unless the differing keys were read again.
func rechecked(s schema.Summary) string {
	r := s.Recheck
	if r == nil || r.Settled+r.Persistent+r.Unsettled == 0 {
		return ""
	}
	return fmt.Sprintf("Of %s that differed at first, after %s: %s settled (now equal), %s persistent, %s unsettled (still changing, so not equal).",
		Count(r.Settled+r.Persistent+r.Unsettled, "key"), Count(int64(r.Rounds), "recheck"), number(r.Settled), number(r.Persistent), number(r.Unsettled))
}

func matchedBy(s schema.Summary) string {
	switch {
	case s.Tables != nil, s.Only != "", s.Error != "":
		return ""
	case len(s.Key) > 0:
		return "matched by " + names(s.Key)
	case s.Differences() == 0:
		return "matched as whole rows"
	}
	return "matched as whole rows; name a --key to see what changed"
}

func warnings(s schema.Summary) (all []string) {
	for i, side := range []schema.SideSummary{s.Left, s.Right} {
		the := "The " + schema.Sides[i] + " side has "
		// A table that is on one side only has a line of its own.
		side.ExtraColumns = slices.DeleteFunc(slices.Clone(side.ExtraColumns), func(name string) bool { return s.Only != "" || s.Tables[strings.TrimSuffix(name, ".*")].Only != "" })
		if n := len(side.ExtraColumns); n > 0 {
			all = append(all, the+Count(int64(n), "extra column")+": "+names(side.ExtraColumns)+". Use --ignore to allow that.")
		}
		if side.DuplicateKeys > 0 {
			all = append(all, the+Count(side.DuplicateKeys, "duplicate key")+".")
		}
		if side.Rejected > 0 {
			all = append(all, the+Count(side.Rejected, "rejected row")+".")
		}
		if side.BlankRows > 0 {
			all = append(all, the+Count(side.BlankRows, "blank row")+", not counted.")
		}
	}
	if s.Unconfirmed && s.Removed+s.Added > 0 {
		all = append(all, "Removed and added rows are unconfirmed: their partners may be among the rejected rows.")
	}
	if !s.Consistent && s.Shards.Failed == 0 && s.Only == "" && s.Error == "" {
		all = append(all, "A database was read under more than one snapshot, so writes made meanwhile may show.")
	}
	return all
}

// notes are what a report says next to the verdict.
func notes(s schema.Summary) []string {
	all := slices.DeleteFunc([]string{rechecked(s)}, func(note string) bool { return note == "" })
	for _, alert := range s.Alerts {
		all = append(all, "Alert: "+alert+".")
	}
	return append(all, warnings(s)...)
}

// tableOrder lists the tables that are not equal, then the others.
func tableOrder(s schema.Summary) []string {
	equal := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Tables)), func(name string) bool { return s.Tables[name].Status != schema.Equal })
	return append(unequalTables(s), equal...)
}

// capital raises the first letter of a sentence that starts with a word of ours.
func capital(text string) string {
	for _, word := range []string{"the ", "they ", "matched ", "changed", "removed", "added"} {
		if strings.HasPrefix(text, word) {
			return strings.ToUpper(text[:1]) + text[1:]
		}
	}
	return text
}

// changedColumns lists the columns that have changes, most first.
func changedColumns(s schema.Summary) []string {
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Columns)), func(name string) bool { return s.Columns[name].Changed == 0 })
	slices.SortStableFunc(changed, func(a, b string) int { return cmp.Compare(s.Columns[b].Changed, s.Columns[a].Changed) })
	return changed
}

// subject names the differences that a cause is about.
func subject(c schema.Cause) string {
	if c.Change == diff.Changed.String() {
		return names(c.Columns)
	}
	return c.Change + " rows"
}

func explained(c schema.Cause) string {
	return fmt.Sprintf("%s of %s (%s)", number(c.Rows), number(c.Of), percent(c.Rows, c.Of))
}

const inJobFile = " in a job file"

// Remedy says in one line how to accept the differences that a cause explains. It is empty where nothing would.
func Remedy(c schema.Cause) string {
	switch {
	case c.Option != "":
		return c.Option
	case strings.Contains(c.Rule, "\n"):
		return "{" + strings.ReplaceAll(c.Rule, "\n", ", ") + "}" + inJobFile
	case c.Rule != "":
		return c.Rule + inJobFile
	}
	return ""
}

func suggestion(f schema.Findings) string {
	if len(f.SuggestedKey) == 0 {
		return ""
	}
	return "No two removed rows, nor two added ones, have the same " + names(f.SuggestedKey) + "; try --key " + causes.ShellWord(strings.Join(f.SuggestedKey, ","))
}

// grouped puts commas between the thousands of a plain decimal.
func grouped(decimal string) string {
	digits, sign := strings.TrimPrefix(decimal, "-"), decimal[:strings.Count(decimal, "-")]
	whole, _, _ := strings.Cut(digits, ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return sign + digits
}

func isZero(decimal string) bool { return strings.Trim(decimal, "-0.") == "" }

func signed(decimal string) string {
	if decimal[0] == '-' || isZero(decimal) {
		return grouped(decimal)
	}
	return "+" + grouped(decimal)
}

// notable returns the totals of the columns with changes, then the others that have a gap.
func notable(s schema.Summary, f schema.Findings) []schema.Total {
	totals := slices.DeleteFunc(slices.Clone(f.Totals), func(t schema.Total) bool { return isZero(t.Gap) && s.Columns[t.Column].Changed == 0 })
	slices.SortStableFunc(totals, func(a, b schema.Total) int {
		return cmp.Compare(s.Columns[b.Column].Changed, s.Columns[a.Column].Changed)
	})
	return totals
}

// label is a side's location, for people.
func label(job schema.Job, side int) string {
	text := job.Sides()[side].Label()
	if filled, err := schema.Fill(text, job.Params); err == nil {
		return filled
	}
	return text
}

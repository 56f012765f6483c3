package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/schema"
)

// shownColumns is the most columns that any one list on the page names.
const shownColumns = 12

// Page is a run's result, as a person reads it.
type Page struct {
	Job     schema.Job
	Summary schema.Summary
	First   []Difference
	// Took is 0 where the run is an old one.
	Took time.Duration
}

// Print writes the page, in colour if w is a terminal.
func (p Page) Print(w io.Writer) error {
	out := &printer{screen: screenOf(w)}
	p.verdict(out)
	p.counts(out)
	p.warnings(out)
	p.columns(out)
	p.differences(out)
	p.footer(out)
	_, err := io.WriteString(w, out.String())
	return err
}

type printer struct {
	strings.Builder
	screen
}

func (out *printer) line(parts ...string) {
	out.WriteString(strings.TrimRight(strings.Join(parts, ""), " ") + "\n")
}

func (p Page) differing() int64 { return p.Summary.Changed + p.Summary.Removed + p.Summary.Added }

func (p Page) verdict(out *printer) {
	s := p.Summary
	rows := s.Equal + p.differing()
	switch {
	case s.Status == schema.Equal && rows == 0:
		out.line(out.paint(bold+green, "Equal"), ": neither side has any rows.")
	case s.Status == schema.Equal:
		out.line(out.paint(bold+green, "Equal"), ": both sides hold the same ", Count(rows, "row"), ".")
	case s.Shards.Failed > 0:
		out.line(out.paint(bold+yellow, "Incomplete"), ": ", number(int64(s.Shards.Failed)), " of ", Count(int64(s.Shards.Total), "shard"), " failed.")
	case s.Status == schema.Incomplete:
		out.line(out.paint(bold+yellow, "Incomplete"), ": ", Count(s.Left.Rejected+s.Right.Rejected, "malformed row"), " could not be compared.")
	case p.differing() == 0:
		out.line(out.paint(bold+red, "Different"), ": the rows agree, but the sides do not have the same columns.")
	default:
		out.line(out.paint(bold+red, "Different"), ": ", number(p.differing()), " of ", Count(rows, "row"), " (", percent(p.differing(), rows), ").")
	}
}

func (p Page) counts(out *printer) {
	s := p.Summary
	width := len(number(max(s.Left.Rows, s.Right.Rows)))
	row := func(style, label string, count int64, note string) {
		if count == 0 {
			style = faint
		}
		out.line("  ", out.paint(style, fmt.Sprintf("%-8s %*s", label, width, number(count))), "  ", note)
	}
	out.line()
	row("", "left", s.Left.Rows, OneLine(p.Job.Left.Location))
	row("", "right", s.Right.Rows, OneLine(p.Job.Right.Location))
	if s.Shards.Failed > 0 {
		return
	}
	matched, unconfirmed := "matched as whole rows; name a --key to see what changed", ""
	if len(s.Key) > 0 {
		matched = "matched by " + names(s.Key)
	} else if p.differing() == 0 {
		matched = "matched as whole rows"
	}
	if s.Unconfirmed {
		unconfirmed = ", unconfirmed"
	}
	out.line()
	row(green, "equal", s.Equal, out.paint(faint, matched))
	if p.differing() > 0 {
		row(yellow, "changed", s.Changed, "")
		row(red, "removed", s.Removed, out.paint(faint, "only on the left"+unconfirmed))
		row(cyan, "added", s.Added, out.paint(faint, "only on the right"+unconfirmed))
	}
}

func (p Page) warnings(out *printer) {
	var warnings []string
	for i, side := range []schema.SideSummary{p.Summary.Left, p.Summary.Right} {
		the := "The " + schema.Sides[i] + " side has "
		if n := len(side.ExtraColumns); n > 0 {
			warnings = append(warnings, the+Count(int64(n), "extra column")+": "+names(side.ExtraColumns)+". Use --ignore to allow that.")
		}
		if side.DuplicateKeys > 0 {
			warnings = append(warnings, the+Count(side.DuplicateKeys, "duplicate key")+".")
		}
		if side.Rejected > 0 {
			warnings = append(warnings, the+Count(side.Rejected, "rejected row")+".")
		}
		if side.BlankRows > 0 {
			warnings = append(warnings, the+Count(side.BlankRows, "blank row")+", not counted.")
		}
	}
	if !p.Summary.Consistent && p.Summary.Shards.Failed == 0 {
		warnings = append(warnings, "A database was read under more than one snapshot, so writes made meanwhile may show.")
	}
	if len(warnings) > 0 {
		out.line()
	}
	for _, warning := range warnings {
		out.line("  ", out.paint(bold+yellow, "!"), " ", warning)
	}
}

func (p Page) columns(out *printer) {
	columns := p.Summary.Columns
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(columns)), func(name string) bool { return columns[name].Changed == 0 })
	if len(changed) == 0 {
		return
	}
	slices.SortStableFunc(changed, func(a, b string) int { return cmp.Compare(columns[b].Changed, columns[a].Changed) })
	shown, most := changed[:min(len(changed), shownColumns)], columns[changed[0]].Changed
	out.line()
	out.line(out.paint(bold, "Changes by column"))
	nameWidth := widest(shown, columnName)
	for _, name := range shown {
		bar := ""
		if out.terminal {
			bar = strings.Repeat("■", max(1, int(20*columns[name].Changed/most)))
		}
		count := fmt.Sprintf("%*s", len(number(most)), number(columns[name].Changed))
		out.line("  ", pad(columnName(name), nameWidth), "  ", count, "  ", out.paint(yellow, bar))
	}
	if more := len(changed) - len(shown); more > 0 {
		out.line("  ", out.paint(faint, "and "+Count(int64(more), "more column")))
	}
}

func (p Page) differences(out *printer) {
	if len(p.First) == 0 {
		return
	}
	title := "Differences"
	if int64(len(p.First)) < p.differing() {
		title = fmt.Sprintf("First %d differences", len(p.First))
	}
	out.line()
	out.line(out.paint(bold, title))

	isKey := func(cell Cell) bool { return cell.Key && len(p.Summary.Key) > 0 }
	key := func(d Difference) string { return cut(cells(d.Cells, isKey), out.width/2) }
	keyWidth, nameWidth := widest(p.First, key), 0
	for _, d := range p.First {
		nameWidth = max(nameWidth, widest(d.changes(), func(cell Cell) string { return columnName(cell.Column) }))
	}
	for _, d := range p.First {
		style, mark := yellow, "~ "
		switch d.Change {
		case "removed":
			style, mark = red, "- "
		case "added":
			style, mark = cyan, "+ "
		}
		lead := "  " + mark + pad(key(d), keyWidth) + strings.Repeat(" ", min(2, keyWidth))
		blank, room := pad("", widthOf(lead)), out.width-widthOf(lead)
		lead = out.paint(style, lead)
		changes := d.changes()
		if len(changes) == 0 {
			out.line(lead, out.paint(faint, cut(cells(d.Cells, func(cell Cell) bool { return !isKey(cell) }), room)))
		}
		for _, cell := range changes[:min(len(changes), shownColumns)] {
			left, right := contrast(cell.Left, cell.Right, max(16, (room-nameWidth-5)/2))
			out.line(lead, pad(columnName(cell.Column), nameWidth), "  ", out.paint(red, left), " → ", out.paint(green, right))
			lead = blank
		}
		if more := len(changes) - shownColumns; more > 0 {
			out.line(blank, out.paint(faint, "and "+Count(int64(more), "more column")))
		}
	}
}

func (d Difference) changes() []Cell {
	return slices.DeleteFunc(slices.Clone(d.Cells), func(cell Cell) bool { return d.Change != "changed" || !cell.Changed })
}

// cells lists the chosen cells as name=value.
func cells(all []Cell, chosen func(Cell) bool) string {
	var pairs []string
	for _, cell := range all {
		if chosen(cell) {
			pairs = append(pairs, columnName(cell.Column)+"="+cut(value(cmp.Or(cell.Left, cell.Right)), 40))
		}
	}
	return strings.Join(pairs, "  ")
}

func (p Page) footer(out *printer) {
	s := p.Summary
	text := "Run " + s.Run
	if p.Took > 0 {
		text += " took " + duration(p.Took)
	}
	if s.Shards.Resumed > 0 {
		text += ", with " + Count(int64(s.Shards.Resumed), "shard") + " resumed"
	}
	out.line()
	out.line(out.paint(faint, text+"."))
	switch {
	case s.Shards.Failed > 0 || p.differing() == 0:
	case len(p.Job.Out) > 0:
		out.line(out.paint(faint, "Every difference is in "+OneLine(p.Job.Out[0])+"."))
	default:
		out.line(out.paint(faint, "To save every difference: tieout show "+s.Run+" --out differences.csv"))
	}
}

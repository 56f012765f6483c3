package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/schema"
)

// The most columns that any one list on the page names, and the most causes and totals.
const shownColumns, shownCauses, shownTotals = 12, 8, 4

// Page is a run's result, as a person reads it.
type Page struct {
	Job      schema.Job
	Summary  schema.Summary
	Findings schema.Findings
	// Table names the table that First is of, in a run over many.
	Table string
	First []Difference
	// Took is 0 where the run is an old one.
	Took time.Duration
}

// Load reads the first n differences, of the first table that has any.
func (p *Page) Load(ctx context.Context, run *diff.Run, n int) error {
	r := result{ctx: ctx, run: run, summary: p.Summary}
	err := r.open()
	if at := slices.IndexFunc(r.parts, func(t part) bool { return t.summary.Differences() > 0 }); err == nil && at >= 0 {
		p.Table = r.parts[at].name
		p.First, err = First(ctx, r.parts[at].run, n)
	}
	return err
}

// Print writes the page, in colour if w is a terminal.
func (p Page) Print(w io.Writer) error {
	out := &printer{screen: screenOf(w)}
	out.line(out.paint(bold+statusStyles[p.Summary.Status], verdictWords[p.Summary.Status]), ": ", OneLine(verdict(p.Summary)))
	if text := rechecked(p.Summary); text != "" {
		out.line(text)
	}
	p.counts(out)
	p.warnings(out)
	p.tables(out)
	one := p
	if p.Summary.Tables != nil {
		one.Summary, one.Findings = p.Summary.Tables[p.Table], p.Findings.Tables[p.Table]
	}
	one.columns(out)
	one.differences(out)
	one.causes(out)
	one.totals(out)
	p.footer(out)
	_, err := io.WriteString(w, out.String())
	return err
}

var statusStyles = map[schema.Status]string{schema.Equal: green, schema.Different: red, schema.Incomplete: yellow}

type printer struct {
	strings.Builder
	screen
}

func (out *printer) line(parts ...string) {
	out.WriteString(strings.TrimRight(strings.Join(parts, ""), " ") + "\n")
}

func (p Page) heading(out *printer, title string) {
	if p.Table != "" {
		title += " (" + columnName(p.Table) + ")"
	}
	out.line()
	out.line(out.paint(bold, title))
}

func (out *printer) more(n int, noun string) {
	if n > 0 {
		out.line("  ", out.paint(faint, "and "+Count(int64(n), "more "+noun)))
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
	row("", "left", s.Left.Rows, OneLine(label(p.Job, 0)))
	row("", "right", s.Right.Rows, OneLine(label(p.Job, 1)))
	if s.Shards.Failed > 0 && s.Tables == nil {
		return
	}
	unconfirmed := ""
	if s.Unconfirmed {
		unconfirmed = ", unconfirmed"
	}
	out.line()
	row(green, "equal", s.Equal, out.paint(faint, matchedBy(s)))
	if p.Summary.Differences() > 0 {
		row(yellow, "changed", s.Changed, "")
		row(red, "removed", s.Removed, out.paint(faint, "only on the left"+unconfirmed))
		row(cyan, "added", s.Added, out.paint(faint, "only on the right"+unconfirmed))
	}
}

func (p Page) warnings(out *printer) {
	warnings := warnings(p.Summary)
	if len(warnings) > 0 {
		out.line()
	}
	for _, warning := range warnings {
		out.line("  ", out.paint(bold+yellow, "!"), " ", warning)
	}
}

func (p Page) tables(out *printer) {
	unequal := unequalTables(p.Summary)
	if len(unequal) == 0 {
		return
	}
	out.line()
	out.line(out.paint(bold, "Tables that are not equal"))
	nameWidth := widest(unequal, columnName)
	for _, name := range unequal {
		s := p.Summary.Tables[name]
		text := strings.TrimSuffix(verdict(s), ".")
		if s.Differences() > 0 {
			text += fmt.Sprintf(": %s changed, %s removed, %s added", number(s.Changed), number(s.Removed), number(s.Added))
		}
		out.line("  ", out.paint(statusStyles[s.Status], pad(columnName(name), nameWidth)), "  ", OneLine(text))
	}
}

func (p Page) causes(out *printer) {
	all, suggestion := p.Findings.Causes, suggestion(p.Findings)
	if len(all) == 0 && suggestion == "" {
		return
	}
	p.heading(out, "Likely causes")
	shown := all[:min(len(all), shownCauses)]
	nameWidth := widest(shown, subject)
	for _, cause := range shown {
		out.line("  ", pad(subject(cause), nameWidth), "  ", explained(cause), ": ", OneLine(cause.Text))
		if remedy := Remedy(cause); remedy != "" {
			out.line("  ", pad("", nameWidth), "  ", out.paint(faint, "accept with "), out.paint(cyan, OneLine(remedy)))
		}
	}
	if out.more(len(all)-len(shown), "cause"); suggestion != "" {
		out.line("  ", OneLine(suggestion))
	}
}

func (p Page) totals(out *printer) {
	all := notable(p.Summary, p.Findings)
	if len(all) == 0 {
		return
	}
	p.heading(out, "Totals over the differing rows")
	rows := [][4]string{{"", "left", "right", "gap"}}
	for _, t := range all[:min(len(all), shownTotals)] {
		rows = append(rows, [4]string{columnName(t.Column), grouped(t.Left), grouped(t.Right), signed(t.Gap)})
	}
	width := func(i int) int { return widest(rows, func(row [4]string) string { return row[i] }) }
	for i, row := range rows {
		figures := fmt.Sprintf("  %*s  %*s  %*s", width(1), row[1], width(2), row[2], width(3), row[3])
		if i == 0 {
			figures = out.paint(faint, figures)
		}
		out.line("  ", pad(row[0], width(0)), figures)
	}
	out.more(len(all)-shownTotals, "column")
}

func (p Page) columns(out *printer) {
	columns, changed := p.Summary.Columns, changedColumns(p.Summary)
	if len(changed) == 0 {
		return
	}
	shown, most := changed[:min(len(changed), shownColumns)], columns[changed[0]].Changed
	p.heading(out, "Changes by column")
	nameWidth := widest(shown, columnName)
	for _, name := range shown {
		bar := ""
		if out.terminal {
			bar = strings.Repeat("■", max(1, int(20*columns[name].Changed/most)))
		}
		count := fmt.Sprintf("%*s", len(number(most)), number(columns[name].Changed))
		out.line("  ", pad(columnName(name), nameWidth), "  ", count, "  ", out.paint(yellow, bar))
	}
	out.more(len(changed)-len(shown), "column")
}

func (p Page) differences(out *printer) {
	if len(p.First) == 0 {
		return
	}
	title := "Differences"
	if int64(len(p.First)) < p.Summary.Differences() {
		title = fmt.Sprintf("First %d differences", len(p.First))
	}
	p.heading(out, title)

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
	complete := slices.IndexFunc(p.Job.Out, func(name string) bool { return !formatOf(name).samples })
	switch {
	case s.Shards.Failed > 0 || p.Summary.Differences() == 0:
	case complete < 0:
		out.line(out.paint(faint, "To save every difference: tieout show "+s.Run+" --out differences.csv"))
	case s.Tables != nil && formatOf(p.Job.Out[complete]).flat != nil:
		out.line(out.paint(faint, "Every difference is in "+OneLine(tableFile(p.Job.Out[complete], "TABLE", map[string]bool{}))+"."))
	default:
		out.line(out.paint(faint, "Every difference is in "+OneLine(p.Job.Out[complete])+"."))
	}
}

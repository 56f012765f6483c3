package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/sink/xlsx"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// workbook writes a run as a summary sheet, and sheets for each table and kind of change.
type workbook struct {
	*xlsx.Writer
	*result
	// sheets lists each table's sheets.
	sheets map[string][]string
}

func writeWorkbook(r *result, w io.Writer) error {
	return (&workbook{xlsx.NewWriter(w), r, map[string][]string{}}).write()
}

func (b *workbook) write() error {
	for _, p := range b.parts {
		for change, rows := range byChange(p.summary) {
			if rows > 0 {
				if err := b.differences(p, diff.Change(change)); err != nil {
					return err
				}
			}
		}
	}
	findings, err := b.findings()
	b.overview(findings)
	return cmp.Or(err, b.Close())
}

// field is a column of a sheet: one side's values of a compared column.
type field struct {
	title        string
	side, column int
}

// fields puts the key first. For changed rows, the columns that have changes come next.
func fields(p *canon.Pairing, s schema.Summary, change diff.Change) (all []field) {
	for _, c := range shownFirst(p, s) {
		if name := p.Columns[c].Name; change != diff.Changed || slices.Contains(p.Key, c) {
			all = append(all, field{name, keySide(change), c})
		} else {
			all = append(all, field{name + " (left)", canon.Left, c}, field{name + " (right)", canon.Right, c})
		}
	}
	return all
}

func (b *workbook) differences(p part, change diff.Change) error {
	results, err := p.run.Results(b.ctx)
	if err != nil {
		return err
	}
	pairing := results.Pairing
	columns := fields(pairing, p.summary, change)
	if len(columns) >= xlsx.MostColumns {
		return fault.Inputf("out: the %s rows need %d columns, but a sheet holds %d; write them to a .csv or .parquet file", change, len(columns)+1, xlsx.MostColumns)
	}
	var text []byte
	var rows int64
	return results.InOrder(min(p.run.Memory/4, 32<<20), func(d diff.Differences, row int) error {
		if d.Change(row) != change {
			return nil
		} else if rows++; (rows-1)%(xlsx.MostRows-1) == 0 {
			b.startSheet(p, change, pairing, columns, d, row)
		}
		b.Row()
		for _, f := range columns {
			t, v, style := pairing.Columns[f.column].Types[f.side], d.Value(f.side, f.column), xlsx.Plain
			if change == diff.Changed && d.IsChanged(row, f.column) {
				style = [2]xlsx.Style{xlsx.Red, xlsx.Green}[f.side]
			}
			switch text = table.AppendText(text[:0], t, v, row); {
			case v.Null(row) || len(text) == 0 && t.EmptyIsNull:
				b.Blank(style)
			case t.Kind != table.Text && t.Kind != table.Char && pairing.Columns[f.column].ComparedAs() != "text" && canon.IsPlain(text):
				b.Number(style, text)
			default:
				b.Text(style, text)
			}
		}
		if change == diff.Changed {
			b.Text(xlsx.Plain, appendChanged(text[:0], pairing, d, row))
		}
		return b.Err()
	})
}

// startSheet sizes the columns by a row and those after it in its batch.
func (b *workbook) startSheet(p part, change diff.Change, pairing *canon.Pairing, columns []field, d diff.Differences, row int) {
	var titles []string
	var widths []int
	for _, f := range columns {
		width := widthOf(f.title) + 2
		for at := row; at < min(row+50, d.Len()); at++ {
			width = max(width, len(table.AppendText(nil, pairing.Columns[f.column].Types[f.side], d.Value(f.side, f.column), at)))
		}
		titles, widths = append(titles, f.title), append(widths, min(max(width, 10)+3, 50))
	}
	if change == diff.Changed {
		titles, widths = append(titles, "changed columns"), append(widths, 30)
	}
	suffix := " " + change.String()
	if p.name == "" {
		suffix = capital(change.String())
	}
	b.sheets[p.name] = append(b.sheets[p.name], b.Sheet(p.name, suffix, widths, true))
	b.line(xlsx.Header, titles...)
}

func (b *workbook) line(style xlsx.Style, texts ...string) {
	b.Row()
	for _, text := range texts {
		b.Text(style, []byte(text))
	}
}

func (b *workbook) counts(label string, counts ...int64) {
	b.line(xlsx.Plain, label)
	for _, n := range counts {
		b.Number(xlsx.Plain, fmt.Append(nil, n))
	}
}

func (b *workbook) heading(titles ...string) {
	b.Row()
	b.line(xlsx.Header, titles...)
}

func (b *workbook) overview(findings schema.Findings) {
	s, job, cut := b.summary, b.run.Job, b.Cut
	b.Sheet("", "Summary", []int{32, 20, 20, 20, 20, 24, 24, 24, 24}, false)
	b.line(xlsx.Title, verdictWords[s.Status]+": "+verdict(s))
	b.line(xlsx.Plain, strings.TrimSpace("Run "+s.Run+" "+job.Name))
	notes := notes(s)
	if cut > 0 {
		notes = append(notes, fmt.Sprintf("Text too long for a cell was cut in %s, each marked [cut: …]. A .jsonl or .csv output has it whole.", Count(cut, "cell")))
	}
	for _, note := range notes {
		b.line(xlsx.Plain, note)
	}
	b.heading("Side", "Rows", "Location")
	for side, rows := range []int64{s.Left.Rows, s.Right.Rows} {
		b.counts(schema.Sides[side], rows)
		b.Text(xlsx.Plain, []byte(label(job, side)))
	}
	b.heading("Table", "Equal", "Changed", "Removed (left only)", "Added (right only)", "Status", "Sheets")
	table := func(name, label string, s schema.Summary) {
		b.counts(label, s.Equal, s.Changed, s.Removed, s.Added)
		b.Text(xlsx.Plain, []byte(s.Status))
		for _, sheet := range b.sheets[name] {
			b.Link(sheet)
		}
	}
	table("", "all rows", s)
	for _, name := range tableOrder(s) {
		table(name, name, s.Tables[name])
	}
	for _, p := range b.parts {
		b.details(p, p.findings(findings))
	}
}

func (b *workbook) details(p part, f schema.Findings) {
	b.Row()
	lines := []string{capital(matchedBy(p.summary)) + ".", suggestion(f)}
	if p.name != "" {
		b.line(xlsx.Title, p.name+": "+verdict(p.summary))
		lines = append(lines, notes(p.summary)...)
	}
	for _, text := range lines {
		if len(text) > 1 {
			b.line(xlsx.Plain, text)
		}
	}
	for i, name := range changedColumns(p.summary) {
		if i == 0 {
			b.heading("Column", "Changes")
		}
		b.counts(name, p.summary.Columns[name].Changed)
	}
	for i, c := range f.Causes {
		if i == 0 {
			b.heading("Likely cause in", "Explains", "Of", "Cause")
		}
		b.counts(subject(c), c.Rows, c.Of)
		if remedy := Remedy(c); remedy != "" {
			c.Text += " — accept with " + remedy
		}
		b.Text(xlsx.Plain, []byte(c.Text))
	}
	for i, t := range notable(p.summary, f) {
		if i == 0 {
			b.heading("Total over the differing rows", "Left", "Right", "Gap")
		}
		b.line(xlsx.Plain, t.Column)
		for _, sum := range []string{t.Left, t.Right, t.Gap} {
			b.Number(xlsx.Plain, []byte(sum))
		}
	}
}

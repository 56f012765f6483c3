package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/schema"
)

const (
	// markdownSize keeps a report within GitHub's 65,536 characters for a comment.
	markdownSize = 60_000
	markdownRows = 20
)

var (
	markup = regexp.MustCompile("[\\\\`*_~\\[\\]<>|&$]")
	// linkable matches what a forge would make a link or a mention of.
	linkable    = regexp.MustCompile(`(?i)@|://|www\.|#\d|:\w+:`)
	punctuation = regexp.MustCompile(`[[:punct:]]`)
)

// code shows text as it is. Dialects disagree on a bar or a backtick within backticks, so those take entities.
func code(text string) string {
	if text = OneLine(text); !strings.ContainsAny(text, "|`") && text != "" {
		return "`" + text + "`"
	}
	return codeElement(text)
}

func codeElement(text string) string {
	return "<code>" + punctuation.ReplaceAllStringFunc(OneLine(text), func(mark string) string { return fmt.Sprintf("&#%d;", mark[0]) }) + "</code>"
}

// prose shows a sentence that may hold users' text.
func prose(text string) string {
	if linkable.MatchString(text) {
		return code(text)
	}
	return markup.ReplaceAllString(OneLine(text), `\$0`)
}

type markdown struct {
	strings.Builder
	// left counts the lines that there was no room for.
	left int
}

func (m *markdown) line(format string, args ...any) {
	if text := fmt.Sprintf(format+"\n", args...); m.left == 0 && m.Len()+len(text) <= markdownSize {
		m.WriteString(text)
	} else {
		m.left++
	}
}

func (m *markdown) row(cells ...string) { m.line("| %s |", strings.Join(cells, " | ")) }

// table starts a table. A title that ends with a colon has its column on the right.
func (m *markdown) table(titles ...string) {
	rule := make([]string, len(titles))
	for i, title := range titles {
		titles[i] = strings.TrimSuffix(title, ":")
		rule[i] = "---" + title[len(titles[i]):]
	}
	m.line("\n| %s |\n|%s|", strings.Join(titles, " | "), strings.Join(rule, "|"))
}

func (m *markdown) notes(s schema.Summary) {
	for _, note := range notes(s) {
		m.line("\n> %s", prose(note))
	}
}

func writeMarkdown(r *result, w io.Writer) error {
	findings, err := r.findings()
	if err != nil {
		return err
	}
	m, s := &markdown{}, r.summary
	m.line("## %s: %s", verdictWords[s.Status], prose(verdict(s)))
	m.table("Side", "Rows:", "Location")
	m.row("left", number(s.Left.Rows), code(label(r.run.Job, 0)))
	m.row("right", number(s.Right.Rows), code(label(r.run.Job, 1)))
	m.table("Equal:", "Changed:", "Removed (left only):", "Added (right only):")
	m.row(number(s.Equal), number(s.Changed), number(s.Removed), number(s.Added))
	m.notes(s)
	for i, p := range r.parts {
		if t := p.summary; p.name != "" {
			if i == 0 {
				m.table("Table that is not equal", "Changed:", "Removed:", "Added:", "")
			}
			m.row(code(p.name), number(t.Changed), number(t.Removed), number(t.Added), prose(verdict(t)))
		}
	}
	for _, p := range r.parts {
		if p.name == "" {
			err = m.details(r, p, findings, markdownRows)
		} else if m.left == 0 && m.Len() < markdownSize*3/4 && err == nil && len(p.summary.Columns) > 0 {
			m.line("\n<details><summary>%s</summary>", codeElement(p.name))
			m.notes(p.summary)
			err = m.details(r, p, p.findings(findings), markdownRows/4)
			m.WriteString("\n</details>\n")
		} else if len(p.summary.Columns) > 0 {
			m.left++
		}
	}
	if m.left > 0 {
		m.WriteString("\n**This report is cut short to fit in a comment.** An .html or .xlsx report has the rest.\n")
	}
	fmt.Fprintf(m, "\n<sub>tieout run %s</sub>\n", code(s.Run))
	if err == nil {
		_, err = io.WriteString(w, m.String())
	}
	return err
}

func (m *markdown) details(r *result, p part, f schema.Findings, rows int) error {
	s := p.summary
	m.line("\nRows are %s.", prose(matchedBy(s)))
	if text := suggestion(f); text != "" {
		m.line("%s", prose(text))
	}
	for i, name := range changedColumns(s) {
		if i == 0 {
			m.table("Column", "Changes:")
		}
		m.row(code(name), number(s.Columns[name].Changed))
	}
	for i, c := range f.Causes {
		if i == 0 {
			m.table("In", "Likely cause", "Explains:", "Accept with")
		}
		remedy := ""
		if c.Rule != "" {
			remedy = code(strings.TrimSuffix(Remedy(c), inJobFile))
		}
		m.row(prose(subject(c)), prose(c.Text), explained(c), remedy)
	}
	for i, t := range notable(s, f) {
		if i == 0 {
			m.table("Total over the differing rows", "Left:", "Right:", "Gap:")
		}
		m.row(code(t.Column), grouped(t.Left), grouped(t.Right), signed(t.Gap))
	}
	if s.Differences() == 0 {
		return nil
	}
	results, err := p.run.Results(r.ctx)
	if err != nil {
		return err
	}
	m.line("\n%s", sampleNote(sampleSizes(s, rows), s))
	m.table("Change", "Key", "Column", "Left", "Right")
	return sample(results, s, rows, func(d Difference) { m.difference(d, len(s.Key) > 0) })
}

func (m *markdown) difference(d Difference, keyed bool) {
	const room = 60
	isKey := func(cell Cell) bool { return cell.Key && keyed }
	key := ""
	if keyed {
		key = code(cut(cells(d.Cells, isKey), room))
	}
	for _, cell := range d.changes() {
		left, right := contrast(cell.Left, cell.Right, room)
		m.row(d.Change, key, code(columnName(cell.Column)), code(left), code(right))
	}
	switch rest := code(cut(cells(d.Cells, func(cell Cell) bool { return !isKey(cell) }), 2*room)); d.Change {
	case diff.Removed.String():
		m.row(d.Change, key, "", rest, "")
	case diff.Added.String():
		m.row(d.Change, key, "", "", rest)
	}
}

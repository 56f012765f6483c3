package report

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/tieout/tieout/internal/causes"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/schema"
)

var (
	//go:embed page/report.html
	pageHTML string
	//go:embed page/report.css
	pageCSS string
	//go:embed page/report.js
	pageJS string
)

// A page lists at most so many rows of one table, cells in all, and columns that have no changes.
const pageRows, pageCells, pageColumns = 1000, 40_000, 40

var pageTemplate = sync.OnceValue(func() *template.Template {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(pageCSS) },
		"script": func() template.JS { return template.JS(pageJS) },
		"policy": func() string {
			return "default-src 'none'; base-uri 'none'; form-action 'none'; style-src " + hash(pageCSS) + "; script-src " + hash(pageJS)
		},
		"word": func(s schema.Status) string { return verdictWords[s] }, "verdict": verdict, "notes": notes, "matchedBy": matchedBy,
		"number": number, "grouped": grouped, "signed": signed, "line": OneLine, "capital": capital, "subject": subject, "explained": explained,
		"share": func(part, whole int64) string {
			return fmt.Sprintf("%.2f%%", max(0.5, 100*float64(part)/float64(whole)))
		},
	}).Parse(pageHTML))
})

type htmlPage struct {
	Summary     schema.Summary
	Name        string
	Left, Right string
	// Settings are the parts of the job that decide what counts as equal.
	Settings [][2]string
	Sections []*section
	// Equal lists the tables that are.
	Equal []string
}

// section shows one table.
type section struct {
	Name       string
	Summary    schema.Summary
	Causes     []schema.Cause
	Suggestion string
	Totals     []schema.Total
	Changed    []string
	MostInOne  int64
	Bars       []bar
	From, To   string
	Tallest    int64
	Note       string
	Sampled    bool
	Columns    []string
	Rows       []htmlRow
}

// bar is one kind of change within a band of keys, in a chart that is 100 high.
type bar struct {
	Change       string
	X, Y, Height float64
	Title        string
}

type htmlRow struct {
	Change string
	// Cells holds one value, or the two of a changed cell.
	Cells [][][]span
}

func writeHTML(r *result, w io.Writer) error {
	findings, err := r.findings()
	if err != nil {
		return err
	}
	job := r.run.Job
	page := htmlPage{Summary: r.summary, Name: job.Name, Left: label(job, 0), Right: label(job, 1), Settings: settings(job), Equal: tableOrder(r.summary)}
	page.Equal = slices.DeleteFunc(page.Equal, func(name string) bool { return r.summary.Tables[name].Status != schema.Equal })
	for _, p := range r.parts {
		f := p.findings(findings)
		s := &section{Name: p.name, Summary: p.summary, Causes: f.Causes, Suggestion: suggestion(f), Totals: notable(p.summary, f), Changed: changedColumns(p.summary)}
		if page.Sections = append(page.Sections, s); len(s.Changed) > 0 {
			s.MostInOne = p.summary.Columns[s.Changed[0]].Changed
		}
		if p.summary.Differences() > 0 {
			if err := cmp.Or(s.chart(r, p), s.list(r, p)); err != nil {
				return err
			}
		}
	}
	return pageTemplate().Execute(w, page)
}

func settings(job schema.Job) [][2]string {
	all := [][2]string{
		{"Ignored", strings.Join(job.Ignore, ", ")}, {"Compared", asJSON(job.Compare)}, {"Time zone", job.Timezone}, {"Parameters", asJSON(job.Params)},
		{"Left query", job.Left.Query}, {"Left rules", asJSON(job.Left.Rules)}, {"Right query", job.Right.Query}, {"Right rules", asJSON(job.Right.Rules)},
	}
	return slices.DeleteFunc(all, func(s [2]string) bool { return s[1] == "" || s[1] == "null" || s[1] == "{}" })
}

func asJSON[T any](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // The job came from JSON.
	return cut(strings.TrimSpace(text.String()), 2000)
}

func (s *section) chart(r *result, p part) error {
	const fewest = 10
	if p.summary.Differences() < fewest {
		return nil
	}
	bands, err := causes.Spread(r.ctx, p.run, p.summary)
	for _, band := range bands {
		s.Tallest = max(s.Tallest, band.Rows[0]+band.Rows[1]+band.Rows[2])
	}
	for i, band := range bands {
		top := 100.0
		for change, rows := range band.Rows {
			if rows > 0 {
				height := max(1.5, float64(int(9700*float64(rows)/float64(s.Tallest)))/100)
				top -= height
				s.From, s.To = cmp.Or(s.From, cut(band.First, 40)), cut(band.Last, 40)
				title := fmt.Sprintf("%s %s, from %s to %s", number(rows), diff.Change(change), cut(band.First, 40), s.To)
				s.Bars = append(s.Bars, bar{diff.Change(change).String(), float64(10 * i), top, height, title})
			}
		}
	}
	return err
}

func (s *section) list(r *result, p part) error {
	results, err := p.run.Results(r.ctx)
	if err != nil {
		return err
	}
	columns := shownFirst(results.Pairing, p.summary)
	hidden := max(0, len(columns)-max(pageColumns, len(p.summary.Key)+len(s.Changed)))
	columns = columns[:len(columns)-hidden]
	for _, c := range columns {
		s.Columns = append(s.Columns, results.Pairing.Columns[c].Name)
	}
	rows := max(6, min(pageRows, pageCells/len(columns)/len(r.parts)))
	sizes := sampleSizes(p.summary, rows)
	if s.Note, s.Sampled = sampleNote(sizes, p.summary), sizes != byChange(p.summary); hidden > 0 {
		s.Note += " It leaves out " + Count(int64(hidden), "column") + " without changes."
	}
	return sample(results, p.summary, rows, func(d Difference) {
		row := htmlRow{Change: d.Change}
		for _, c := range columns {
			if cell := d.Cells[c]; cell.Changed && d.Change == diff.Changed.String() {
				row.Cells = append(row.Cells, [][]span{spans(cell.Left, cell.Right, true), spans(cell.Right, cell.Left, true)})
			} else {
				row.Cells = append(row.Cells, [][]span{spans(cmp.Or(cell.Left, cell.Right), nil, false)})
			}
		}
		s.Rows = append(s.Rows, row)
	})
}

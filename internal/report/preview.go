package report

import (
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// DryRun is what a job would do, as a person or a script reads it.
type DryRun struct {
	DryRun  bool         `json:"dry_run"`
	Key     []string     `json:"key"`
	Shards  int          `json:"shards"`
	Columns []pairedName `json:"columns"`
	Left    drySide      `json:"left"`
	Right   drySide      `json:"right"`
}

type pairedName struct {
	Left       string `json:"left"`
	LeftType   string `json:"left_type"`
	Right      string `json:"right"`
	RightType  string `json:"right_type"`
	ComparedAs string `json:"compared_as"`
}

type drySide struct {
	Location      string   `json:"location"`
	EstimatedRows int64    `json:"estimated_rows"`
	ExtraColumns  []string `json:"extra_columns"`
	Ignored       []string `json:"ignored_columns"`
	// Request is the SQL, or the like, of the first shard.
	Request string            `json:"request,omitempty"`
	Rows    []json.RawMessage `json:"rows"`
	Rejects []source.Reject   `json:"rejects"`
	// Grouped says that sums and counts are of the first rows alone.
	Grouped bool `json:"grouped,omitempty"`

	// cells holds the names of the columns, then each row.
	cells [][]string
}

// NewDryRun describes a preview.
func NewDryRun(job schema.Job, p *diff.Preview) *DryRun {
	d := &DryRun{DryRun: true, Key: []string{}, Shards: p.Shards}
	for _, c := range p.Pairing.Key {
		d.Key = append(d.Key, p.Pairing.Columns[c].Name)
	}
	for _, c := range p.Pairing.Columns {
		right := p.Sides[canon.Right].Layout.Columns[c.Index[canon.Right]]
		d.Columns = append(d.Columns, pairedName{c.Name, c.Types[canon.Left].Name(), right.Name, right.Type.Name(), c.ComparedAs()})
	}
	for i, side := range d.sides() {
		sample, given := &p.Sides[i], job.Sides()[i]
		*side = drySide{
			Location: given.Label(), EstimatedRows: sample.Layout.Rows, ExtraColumns: p.Pairing.Extra[i], Ignored: []string{}, Request: sample.Request,
			Rows: []json.RawMessage{}, Rejects: append([]source.Reject{}, sample.Rejects...), Grouped: len(given.GroupBy) > 0, cells: [][]string{nil},
		}
		for at, column := range sample.Layout.Columns {
			side.cells[0] = append(side.cells[0], columnName(column.Name))
			if !slices.Contains(side.ExtraColumns, column.Name) && !slices.ContainsFunc(p.Pairing.Columns, func(c *canon.Column) bool { return c.Index[i] == at }) {
				side.Ignored = append(side.Ignored, column.Name)
			}
		}
		for row := range sample.Rows.Rows {
			side.addRow(sample, row)
		}
	}
	return d
}

func (d *DryRun) sides() [2]*drySide { return [2]*drySide{&d.Left, &d.Right} }

func (s *drySide) addRow(sample *diff.Sample, row int) {
	var object []byte
	var cells []string
	for c, column := range sample.Layout.Columns {
		v, text := &sample.Rows.Columns[c], (*string)(nil)
		object = table.AppendJSON(append(table.AppendQuoted(append(object, ','), []byte(column.Name)), ':'), column.Type, v, row)
		if !v.Null(row) {
			text = new(string(table.AppendText(nil, column.Type, v, row)))
		}
		cells = append(cells, cut(value(text), 32))
	}
	s.Rows, s.cells = append(s.Rows, json.RawMessage("{"+strings.TrimPrefix(string(object), ",")+"}")), append(s.cells, cells)
}

// Print writes the dry run for a person, in colour if w is a terminal.
func (d *DryRun) Print(w io.Writer) error {
	out := &printer{screen: screenOf(w)}
	out.line(out.paint(bold, "Dry run"), ": nothing was compared or stored.")
	for i, side := range d.sides() {
		side.print(out, schema.Sides[i])
	}
	out.line()
	out.line(out.paint(bold, "Columns"))
	rows := [][]string{{"left", "type", "right", "type", "compared as"}}
	for _, c := range d.Columns {
		rows = append(rows, []string{columnName(c.Left), c.LeftType, columnName(c.Right), c.RightType, c.ComparedAs})
	}
	out.grid(rows)
	for i, side := range d.sides() {
		if len(side.ExtraColumns) > 0 {
			out.line("  ", out.paint(bold+yellow, "!"), " Only on the ", schema.Sides[i], ", which is a difference unless ignored: ", names(side.ExtraColumns))
		}
		if len(side.Ignored) > 0 {
			out.line("  ", out.paint(faint, "Ignored on the "+schema.Sides[i]+": "+names(side.Ignored)))
		}
	}
	key := "none, so whole rows are matched"
	if len(d.Key) > 0 {
		key = names(d.Key)
	}
	out.line()
	out.line(out.paint(bold, "Key"), "     ", key)
	out.line(out.paint(bold, "Shards"), "  ", number(int64(d.Shards)))
	_, err := io.WriteString(w, out.String())
	return err
}

func (s *drySide) print(out *printer, name string) {
	out.line()
	out.line(out.paint(bold, name), "  ", OneLine(s.Location), "  ", out.paint(faint, "about "+Count(s.EstimatedRows, "row")))
	out.grid(s.cells)
	if len(s.Rows) == 0 {
		out.line("  ", out.paint(faint, "No row is kept of those at the start."))
	} else if s.Grouped {
		out.line("  ", out.paint(faint, "Groups are made of no more than the first 100,000 rows."))
	}
	for _, reject := range s.Rejects {
		out.line("  ", out.paint(bold+yellow, "!"), " ", OneLine(reject.String()))
	}
	for line := range strings.Lines(s.Request) {
		out.line("  ", out.paint(cyan, OneLine(line)))
	}
}

// grid lines up rows under a heading. Columns that the screen has no room for go on below.
func (out *printer) grid(rows [][]string) {
	for first := 0; first < len(rows[0]); {
		lines, next := make([]string, len(rows)), first
		for ; next < len(rows[0]); next++ {
			width := widest(rows, func(row []string) string { return row[next] })
			if next > first && widthOf(lines[0])+2+width > out.width {
				break
			}
			for i, row := range rows {
				lines[i] += "  " + pad(row[next], width)
			}
		}
		out.line(out.paint(faint, strings.TrimRight(lines[0], " ")))
		for _, line := range lines[1:] {
			out.line(line)
		}
		first = next
	}
}

// Package mysql reads the tables, views and queries of MySQL and MariaDB.
//
// A part is what one SELECT reads: a range of keys, or everything. Its extent is an estimate of its rows, and a
// position's Offset is always 0. The servers cannot share a snapshot between connections, so each reader has its own.
package mysql

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational"
	"github.com/tieout/tieout/internal/table"
)

// Open returns the source for a mysql:// or mariadb:// URL.
func Open(spec source.Spec) (source.Source, error) {
	_, fragment, _ := strings.Cut(spec.At.URL, "#")
	return &database{spec: spec, patience: 10 * time.Second}, relational.CheckOptions(spec, fragment)
}

type database struct {
	spec source.Spec
	// patience is how long the server may be silent before it is asked whether it is still at work.
	patience time.Duration
}

// detail is what a layout records for Cut and Read. Names in it are SQL, ready quoted.
type detail struct {
	// Query holds a table's name, or a user's query.
	relational.Query `json:"mysql"`
	// Mode is the sql_mode that the query is read in.
	Mode   string  `json:"mode,omitempty"`
	Fields []field `json:"fields"`
	// Only holds the tests that the spec's conditions come to.
	Only []string `json:"only,omitempty"`
	// Indexes lists those that ranges can be read from, the best first. Once Keys is set, the first is the one in use.
	Indexes []index            `json:"indexes,omitempty"`
	Keys    *relational.Ranges `json:"keys,omitempty"`
}

func detailOf(layout *source.Layout) (*detail, error) {
	var d detail
	if json.Unmarshal(layout.Detail, &d) != nil || d.From == "" {
		return nil, errors.New("the plan is not one for a MySQL table; start a new run")
	}
	return &d, nil
}

func (db *database) Describe(ctx context.Context) (_ *source.Layout, err error) {
	defer db.explain(ctx, &err)
	s, err := db.begin(ctx, "")
	if err != nil {
		return nil, err
	}
	defer s.close()
	inspect := s.inspectTable
	if db.spec.Query != "" {
		inspect = s.inspectQuery
	}
	layout, d := &source.Layout{}, &detail{}
	if err := inspect(layout, d); err != nil {
		return nil, err
	}
	layout.Version = version(layout, d)
	d.Only = dialect.Tests(db.spec, layout.Columns, func(c int) relational.Operand { return d.Fields[c].operand })
	if err := s.survey(layout, d); err != nil {
		return nil, err
	}
	layout.Parts = []int64{max(1, layout.Rows)}
	layout.Detail, err = json.Marshal(d)
	return layout, err
}

func (db *database) Cut(ctx context.Context, layout *source.Layout, cuts source.Cuts) (at []source.Position, err error) {
	defer db.explain(ctx, &err)
	d, err := detailOf(layout)
	if err != nil {
		return nil, err
	}
	d.Keys, layout.Parts = nil, []int64{max(1, layout.Rows)}
	onKey := func(x index) bool { return len(cuts.Key) > 0 && x.Column == cuts.Key[0] }
	// Rows are stored in the order of the primary key, so its ranges are the quickest to read under any key.
	if i := slices.IndexFunc(d.Indexes, onKey); i > 0 && d.Indexes[0].Name != primary {
		d.Indexes = d.Indexes[i:]
	}
	if len(d.Indexes) > 0 && relational.Parts(layout.Rows, cuts.Splits) > 1 {
		s, err := db.begin(ctx, "")
		if err != nil {
			return nil, err
		}
		defer s.close()
		column, f := layout.Columns[d.Indexes[0].Column], d.Fields[d.Indexes[0].Column]
		ranges := &relational.Ranges{Name: column.Name, OnKey: onKey(d.Indexes[0])}
		finder := relational.Index{
			From: d.indexed(), Column: quote(column.Name), Literal: f.literal, Ask: s.ask,
			Integer: f.Wire == table.Int || f.Wire == table.Uint,
		}
		// The survey does not see a zero date that the conditions leave out. The table is then one part.
		if at, err = finder.Divide(ranges, layout, cuts); err != nil && err != errOddValue {
			return nil, err
		} else if ranges.Bounds != nil {
			d.Keys = ranges
		}
	}
	layout.Detail, err = json.Marshal(d)
	return at, err
}

// indexed returns the table, read through the index in use. Left to itself, the server would scan the whole table for
// each range of a secondary index.
func (d *detail) indexed() string {
	if d.Indexes[0].Name == primary {
		return d.From
	}
	return d.From + " force index (" + quote(d.Indexes[0].Name) + ")"
}

var dialect = relational.Dialect{Hex: "x'%s'"}

// statement returns the SELECT that reads some columns of a part.
func (d *detail) statement(columns []int, part int) string {
	var selected, tests []string
	for _, c := range columns {
		selected = append(selected, d.Fields[c].Select)
	}
	from := d.From
	if d.Keys != nil {
		from = d.indexed()
		column := quote(d.Keys.Name)
		// IS NULL would also match a zero date.
		if tests = []string{column + " <=> null"}; part <= len(d.Keys.Bounds) {
			tests = d.Keys.Tests(part, column+" >=", column+" <", d.Fields[d.Indexes[0].Column].literal)
		}
	}
	return "select " + strings.Join(selected, ", ") + " from " + from + relational.Where(tests, d.Only)
}

// Explain implements source.Explainer, with the statement of the split's first part.
func (db *database) Explain(layout *source.Layout, read source.Read) string {
	d, err := detailOf(layout)
	if err != nil {
		return ""
	}
	return d.Explain(d.statement(read.Columns, read.Split.From.Part))
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

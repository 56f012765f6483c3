// Package sqlite reads the tables, views and queries of a SQLite file.
//
// The file is pinned like any other, and so is a table in it: a part is a range of the key that its rows are stored
// by, and a position's Offset counts rows of the part. A view or a query is one part, which is read in one go.
package sqlite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/internal/source/relational"
	"github.com/tieout/tieout/internal/table"
)

// Open returns the source for a file, whose location's Part names the table.
func Open(spec source.Spec) (source.Source, error) {
	return &database{spec}, relational.CheckOptions(spec, spec.At.Part)
}

type database struct{ spec source.Spec }

// detail is what a layout records for Cut and Read. Names in it are SQL, ready quoted.
type detail struct {
	// Query holds a table's name, or a user's query.
	relational.Query `json:"sqlite"`
	File             files.File `json:"file"`
	// Log is the version of the write-ahead log.
	Log      string               `json:"log,omitempty"`
	Operands []relational.Operand `json:"operands"`
	// Order is the order that a table's rows are stored in. It is empty for anything else.
	Order string `json:"order,omitempty"`
	// Tree is set where the table's pages can be read directly.
	Tree *tree `json:"tree,omitempty"`
	// Leader is the first term of Order, if ranges can be taken of it.
	Leader *leader            `json:"leader,omitempty"`
	Keys   *relational.Ranges `json:"keys,omitempty"`
}

type leader struct {
	// Column is -1 for a rowid that no column stands for.
	Column  int        `json:"column"`
	Name    string     `json:"name"`
	Collate string     `json:"collate,omitempty"`
	Kind    table.Kind `json:"kind"`
}

func detailOf(layout *source.Layout) (*detail, error) {
	var d detail
	if json.Unmarshal(layout.Detail, &d) != nil || d.From == "" {
		return nil, errors.New("the plan is not one for a SQLite table; start a new run")
	}
	return &d, nil
}

func (db *database) Describe(ctx context.Context) (_ *source.Layout, err error) {
	layout, d := &source.Layout{}, &detail{}
	if err := db.pin(ctx, d); err != nil {
		return nil, err
	}
	c, err := db.open(ctx, d)
	if err != nil {
		return nil, err
	}
	defer c.finish(&err)
	if err := c.inspect(layout, d); err != nil {
		return nil, err
	}
	layout.Parts, layout.Pinned = []int64{max(1, layout.Rows)}, d.Order != ""
	layout.Version = fmt.Sprintf("%d %s %s", d.File.Size, d.File.Version, d.Log)
	layout.Detail, err = json.Marshal(d)
	return layout, err
}

func (db *database) Cut(ctx context.Context, layout *source.Layout, cuts source.Cuts) (at []source.Position, err error) {
	d, err := detailOf(layout)
	if err != nil {
		return nil, err
	}
	d.Keys, layout.Parts = nil, []int64{max(1, layout.Rows)}
	if d.Leader != nil && relational.Parts(layout.Rows, cuts.Splits) > 1 {
		var c *conn
		if c, err = db.open(ctx, d); err != nil {
			return nil, err
		}
		defer c.finish(&err)
		ranges := &relational.Ranges{Name: d.Leader.Name, OnKey: len(cuts.Key) > 0 && cuts.Key[0] == d.Leader.Column}
		index := relational.Index{From: d.From, Column: d.Leader.term(), Integer: d.Leader.Kind == table.Int, Literal: d.Leader.literal, Ask: c.ask}
		if at, err = index.Divide(ranges, layout, cuts); err != nil {
			return nil, err
		} else if ranges.Bounds != nil {
			d.Keys = ranges
		}
	}
	layout.Detail, err = json.Marshal(d)
	return at, err
}

func (l *leader) term() string { return quote(l.Name) + l.Collate }

// literal is as in relational.Index.
func (l *leader) literal(bound string) string {
	digits, octets := strings.CutPrefix(bound, `\x`)
	switch {
	case l.Kind == table.Int:
		return dialect.Number(bound)
	case l.Kind == table.Binary && octets && len(digits)%2 == 0 && strings.Trim(digits, "0123456789abcdef") == "":
		return "x'" + digits + "'"
	case l.Kind == table.Text && !strings.Contains(bound, "\x00"):
		return "'" + strings.ReplaceAll(bound, "'", "''") + "'" + l.Collate
	}
	return ""
}

var dialect = relational.Dialect{Hex: "x'%s'", Integers: true}

func (db *database) conditions(layout *source.Layout, d *detail) []string {
	return dialect.Tests(db.spec, layout.Columns, func(c int) relational.Operand { return d.Operands[c] })
}

// statement returns the SELECT that reads some columns of one of a split's parts.
func (db *database) statement(layout *source.Layout, d *detail, read source.Read, part int) string {
	var selected, tests []string
	for _, c := range read.Columns {
		selected = append(selected, quote(layout.Columns[c].Name))
	}
	// The key that rows are stored by is never NULL.
	if d.Keys != nil && part > len(d.Keys.Bounds) {
		tests = []string{"0"}
	} else if d.Keys != nil {
		tests = d.Keys.Tests(part, d.Leader.term()+" >=", d.Leader.term()+" <", d.Leader.literal)
	}
	sql := "select " + strings.Join(selected, ", ") + " from " + d.From + relational.Where(tests, db.conditions(layout, d))
	if d.Order != "" {
		sql += " order by " + d.Order
	}
	if from := read.Split.From; part == from.Part && from.Offset > 0 {
		sql += fmt.Sprintf(" limit -1 offset %d", from.Offset)
	}
	return sql
}

// Explain implements source.Explainer, with the statement of the split's first part.
func (db *database) Explain(layout *source.Layout, read source.Read) string {
	d, err := detailOf(layout)
	if err != nil {
		return ""
	}
	return d.Explain(db.statement(layout, d, read, read.Split.From.Part))
}

// quote uses backquotes, as a name in double quotes that names nothing is taken for text.
func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

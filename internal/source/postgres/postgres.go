// Package postgres reads PostgreSQL tables and views, by binary COPY, and queries.
//
// A part is what one COPY reads: a range of keys, a range of one table's blocks, or everything. Its extent is an
// estimate of its rows. A position's Offset is always 0, as the order of rows within a part is the server's choice.
package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational"
)

// Open returns the source for a postgres:// URL. It is also a source.Snapshotter.
func Open(spec source.Spec) (source.Source, error) {
	_, fragment, _ := strings.Cut(spec.At.URL, "#")
	return &database{spec: spec, patience: 10 * time.Second}, relational.CheckOptions(spec, fragment)
}

type database struct {
	spec source.Spec
	// patience is how long the server may be silent before it is asked whether it is still at work.
	patience time.Duration
}

// detail is what a layout records for Read and Hold. Names and types in it are SQL, ready quoted.
type detail struct {
	// Table also marks the detail as ours, by its name in JSON.
	Table string `json:"postgres_table"`
	// Query is set where Table is one.
	Query *relational.Query `json:"query,omitempty"`
	// Lock says that LOCK TABLE works on the table.
	Lock   bool    `json:"lock,omitempty"`
	Fields []field `json:"fields"`
	// At most one of Keys and Blocks is set. With neither, the table is one part.
	Keys   *keyRanges   `json:"keys,omitempty"`
	Blocks []blockRange `json:"blocks,omitempty"`
}

func detailOf(layout *source.Layout) (*detail, error) {
	var d detail
	if json.Unmarshal(layout.Detail, &d) != nil || d.Table == "" {
		return nil, errors.New("the plan is not one for a PostgreSQL table; start a new run")
	}
	return &d, nil
}

// from returns the FROM and WHERE clauses of a part, with some more tests.
func (d *detail) from(part int, tests ...string) string {
	switch {
	case d.Keys != nil:
		return "from " + d.Table + relational.Where(d.Keys.tests(part), tests)
	case d.Blocks != nil:
		return "from only " + d.Blocks[part].Table + relational.Where(d.Blocks[part].tests(), tests)
	}
	return "from " + d.Table + relational.Where(tests)
}

// statement returns the SELECT that reads some columns of a part.
func (db *database) statement(layout *source.Layout, d *detail, columns []int, part int) string {
	var selected []string
	for _, c := range columns {
		selected = append(selected, d.Fields[c].Select)
	}
	tests := dialect.Tests(db.spec, layout.Columns, func(c int) relational.Operand { return d.Fields[c].operand() })
	return "select " + strings.Join(selected, ", ") + " " + d.from(part, tests...)
}

// Explain implements source.Explainer, with the statement of the split's first part.
func (db *database) Explain(layout *source.Layout, read source.Read) string {
	d, err := detailOf(layout)
	if err != nil || read.Split.From.Part >= len(layout.Parts) {
		return ""
	}
	return cmp.Or(d.Query, &relational.Query{}).Explain(db.statement(layout, d, read.Columns, read.Split.From.Part))
}

func (db *database) Describe(ctx context.Context) (_ *source.Layout, err error) {
	defer db.explain(ctx, &err)
	s, err := db.begin(ctx, nil, "")
	if err != nil {
		return nil, err
	}
	defer s.close()
	var d detail
	if db.spec.Query == "" {
		d.Table, err = s.find(ctx)
	} else {
		d.Query = &relational.Query{}
		*d.Query, err = relational.Bind(db.spec.Query, db.spec.Params, syntax)
	}
	if err != nil {
		return nil, err
	}
	r, err := s.inspect(ctx, &d)
	if err != nil {
		return nil, err
	}
	rows, err := s.estimate(ctx, r)
	if err != nil {
		return nil, err
	}

	s.locked = true
	layout := &source.Layout{Rows: rows, Version: r.version(), Parts: []int64{max(1, rows)}}
	layout.PrimaryKey, layout.Unique = r.keys()
	d.Table, d.Lock = r.name, r.granted && r.kind != "m" && r.kind != "f"
	for _, c := range r.columns {
		column, field := c.model()
		layout.Columns, d.Fields = append(layout.Columns, column), append(d.Fields, field)
	}
	if err := relational.CheckColumns(layout.Columns); err != nil {
		return nil, err
	}
	layout.Detail, err = json.Marshal(d)
	return layout, err
}

// holdInterval is how often a holder makes sure of its connection.
const holdInterval = 500 * time.Millisecond

func (db *database) Hold(ctx context.Context, layout *source.Layout, publish func(snapshot string) error) error {
	s, snapshot, err := db.export(ctx, layout)
	if err != nil {
		return err
	}
	defer s.close()
	if err := publish(snapshot); err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(holdInterval):
		}
		if err := s.exec(ctx, "select"); err != nil && ctx.Err() == nil {
			return db.errSnapshotLost(err)
		}
	}
}

func (db *database) export(ctx context.Context, layout *source.Layout) (s *session, snapshot string, err error) {
	defer db.explain(ctx, &err)
	d, err := detailOf(layout)
	if err != nil {
		return nil, "", err
	}
	if s, err = db.begin(ctx, d, ""); err != nil {
		return nil, "", err
	}
	// The lock keeps the definition as it is from here on, so the snapshot's readers need not check it again.
	if _, err = s.reinspect(ctx, layout, d); err == nil {
		err = s.conn.QueryRow(ctx, "select pg_catalog.pg_export_snapshot()").Scan(&snapshot)
	}
	if err != nil {
		s.close()
		return nil, "", err
	}
	return s, snapshot, nil
}

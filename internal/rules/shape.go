package rules

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/rules/expression"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
)

// column is a column at some stage of the rules.
type column struct {
	table.Column
	// from is the source's column that it is or replaces, or -1.
	from    int
	derived *expression.Expression
	// converted says that the columns option changes it, and summed that it must be a number.
	converted, summed bool
}

func (c *column) computed() bool { return c.derived != nil || c.summed }

func (c *column) untouched() bool { return !c.computed() && !c.converted }

// shape is what the rules make of a source's columns.
type shape struct {
	*Rules
	// conversions and renamed have an item for each of the source's columns.
	conversions []*conversion
	renamed     []column
	// all holds the columns after derive, and out those that are kept.
	all, out []column
}

// find returns the column with a name, or else the only one whose name is like it.
func find(columns []column, name string) (int, error) {
	like := alike(columns, name)
	switch len(like) {
	case 1:
		return like[0], nil
	case 0:
		const most = 12
		var names []string
		for _, c := range columns[:min(most, len(columns))] {
			names = append(names, strconv.Quote(c.Name))
		}
		if len(columns) > most {
			names = append(names, "…")
		}
		return 0, fmt.Errorf("there is no column %q; there are %s", name, strings.Join(names, ", "))
	}
	return 0, fmt.Errorf("%q could be the column %q or %q; spell its name exactly", name, columns[like[0]].Name, columns[like[1]].Name)
}

func alike(columns []column, name string) (like []int) {
	if i := slices.IndexFunc(columns, func(c column) bool { return c.Name == name }); i >= 0 {
		return []int{i}
	}
	name = canon.Fold(name)
	for i, c := range columns {
		if canon.Fold(c.Name) == name {
			like = append(like, i)
		}
	}
	return like
}

// findAll finds each of a rule's columns, which must all differ. Where the rule is a map, each has a field of its own.
func (s *shape) findAll(columns []column, rule string, names []string) (found []int, err error) {
	for _, name := range names {
		at, err := find(columns, name)
		if err == nil && slices.Contains(found, at) {
			err = fmt.Errorf("the column %q is named twice", columns[at].Name)
		}
		if found = append(found, at); err != nil {
			if rule == "columns" || rule == "rename" {
				rule += "." + name
			}
			return nil, fault.Inputf("%s.%s: %w", s.spec.Path, rule, err)
		}
	}
	return found, nil
}

// bind checks the rules against a source's columns.
func (r *Rules) bind(own []table.Column) (*shape, error) {
	s := &shape{Rules: r, conversions: make([]*conversion, len(own))}
	for i, c := range own {
		s.renamed = append(s.renamed, column{Column: c, from: i})
	}
	for _, step := range []func() error{s.convert, s.rename, s.addDerived, s.check, s.keep} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *shape) convert() error {
	names := slices.Sorted(maps.Keys(s.columns))
	found, err := s.findAll(s.renamed, "columns", names)
	for i, at := range found {
		if c, conversion := &s.renamed[at], s.columns[names[i]]; conversion.changes(c.Type) {
			c.Type, c.converted, s.conversions[at] = conversion.result(c.Type), true, conversion
		}
	}
	return err
}

func (s *shape) rename() error {
	names := slices.Sorted(maps.Keys(s.spec.Rename))
	found, err := s.findAll(s.renamed, "rename", names)
	for i, at := range found {
		s.renamed[at].Name = s.spec.Rename[names[i]]
	}
	for i, at := range found {
		if slices.ContainsFunc(s.renamed, func(c column) bool { return c.Name == s.renamed[at].Name && c.from != at }) {
			return fault.Inputf("%s.rename.%s: there is another column %q; rename that too", s.spec.Path, names[i], s.renamed[at].Name)
		}
	}
	return err
}

func (s *shape) addDerived() error {
	s.all = slices.Clone(s.renamed)
	for _, name := range slices.Sorted(maps.Keys(s.derive)) {
		c := column{Column: table.Column{Name: name}, from: -1, derived: s.derive[name]}
		like := alike(s.renamed, name)
		if len(like) != 1 {
			s.all = append(s.all, c)
			continue
		} else if other := s.all[like[0]]; other.derived != nil {
			return fault.Inputf("%s: this and %q would both replace the column %q; rename one", c.derived.Field, other.Name, s.renamed[like[0]].Name)
		}
		c.from = like[0]
		s.all[c.from] = c
	}
	return nil
}

// check compiles every expression, and gives each derived column its type. One that only copies a column of the source
// becomes that column.
func (s *shape) check() error {
	p := s.program()
	for i := range s.all {
		if c := &s.all[i]; c.derived != nil {
			term, err := p.term(i, "")
			if c.Type = term.Type(); err != nil {
				return err
			}
		}
	}
	for i := range s.all {
		if c := &s.all[i]; c.derived != nil {
			if name, bare := c.derived.Name(); bare {
				if copied, _, _ := s.resolve(name, i); copied.derived == nil {
					copied.Name = c.Name
					*c = copied
				}
			}
		}
	}
	_, err := s.program().condition()
	return err
}

// resolve returns the column that a name stands for in the definition of another, or in where if that is -1.
func (s *shape) resolve(name string, within int) (c column, at int, err error) {
	if at, err = find(s.all, name); err != nil {
		return c, 0, err
	} else if c = s.all[at]; at != within {
		return c, at, nil
	} else if c.from < 0 {
		_, err = find(s.renamed, name)
		return c, 0, err
	}
	return s.renamed[c.from], at, nil
}

func (s *shape) keep() error {
	rule, names := "select", s.spec.Select
	if len(s.spec.GroupBy) > 0 {
		rule, names = "group_by", s.spec.GroupBy
	} else if len(names) == 0 {
		s.out = s.all
		return nil
	}
	kept, err := s.findAll(s.all, rule, names)
	if err == nil && len(s.spec.Sum) > 0 {
		kept, err = s.findAll(s.all, "sum", slices.Concat(names, s.spec.Sum))
	}
	for i, at := range kept {
		c := s.all[at]
		if c.summed = i >= len(names); c.summed {
			term, err := s.program().output(c)
			if c.Type = term.Type(); err != nil {
				return err
			}
		}
		s.out = append(s.out, c)
	}
	return err
}

// layout returns a source's layout under the rules.
func (s *shape) layout(inner *source.Layout) source.Layout {
	layout := *inner
	layout.Inner, layout.Detail, layout.Columns, layout.Unique = inner, nil, nil, nil
	for _, c := range s.out {
		layout.Columns = append(layout.Columns, c.Column)
	}
	follow := func(own []int) (key []int) {
		for _, from := range own {
			key = append(key, slices.IndexFunc(s.out, func(c column) bool { return c.from == from && c.untouched() }))
		}
		if slices.Contains(key, -1) {
			return nil
		}
		return key
	}
	layout.PrimaryKey = follow(inner.PrimaryKey)
	for _, unique := range inner.Unique {
		if key := follow(unique); key != nil {
			layout.Unique = append(layout.Unique, key)
		}
	}
	return layout
}

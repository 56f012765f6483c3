package schema

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// Rules reshape a side's rows. They apply in the order of these fields.
type Rules struct {
	// Columns says how the text of single columns is spelt.
	Columns map[string]Column `json:"columns,omitempty"`
	// Rename gives columns new names, as old: new.
	Rename map[string]string `json:"rename,omitempty"`
	// Lookups holds tables of text, by name, for the function lookup.
	Lookups map[string]map[string]string `json:"lookups,omitempty"`
	// Derive adds or replaces columns, as name: expression.
	Derive map[string]string `json:"derive,omitempty"`
	// Where is an expression. Only the rows for which it is true are kept.
	Where string `json:"where,omitempty"`
	// GroupBy lists columns. The rows that agree in them become one row, of those columns, the sums and the count.
	GroupBy []string `json:"group_by,omitempty"`
	// Sum lists the columns to add up in each group.
	Sum []string `json:"sum,omitempty"`
	// Count names a column to add, which counts each group's rows.
	Count string `json:"count,omitempty"`
	// Select lists the only columns to keep.
	Select []string `json:"select,omitempty"`
}

// Column says how a column's text is spelt.
type Column struct {
	// Type is text, number, date, time or boolean. The default follows the other fields.
	Type string `json:"type,omitempty"`
	// Format is the spelling of a date or time, such as dd/mm/yyyy.
	Format string `json:"format,omitempty"`
	// Thousands is the mark between groups of digits.
	Thousands string `json:"thousands,omitempty"`
	// Decimal is the mark before a fraction.
	Decimal string `json:"decimal,omitempty"`
}

// Empty reports whether there are no rules.
func (r *Rules) Empty() bool {
	return len(r.Columns)+len(r.Rename)+len(r.Derive)+len(r.Where)+len(r.GroupBy)+len(r.Select) == 0
}

func (r *Rules) validate(side string) error {
	for _, name := range slices.Sorted(maps.Keys(r.Columns)) {
		if err := r.Columns[name].validate(); err != nil {
			return fmt.Errorf("%s.columns.%s: %w", side, name, err)
		}
	}
	_, unnamed := r.Derive[""]
	switch {
	case unnamed:
		return fmt.Errorf("%s.derive: a column has no name", side)
	case slices.Contains(slices.Collect(maps.Values(r.Rename)), ""):
		return fmt.Errorf("%s.rename: a column has no new name; to leave one out, use select or ignore", side)
	case len(r.GroupBy) == 0 && len(r.Sum) > 0:
		return fmt.Errorf("%s.sum: it needs group_by, to say which rows are added up", side)
	case len(r.GroupBy) == 0 && r.Count != "":
		return fmt.Errorf("%s.count: it needs group_by, to say which rows are counted", side)
	}
	return nil
}

func (c Column) validate() error {
	marked := c.Thousands != "" || c.Decimal != ""
	switch {
	case c == Column{}:
		return errors.New("give it a type, a format, or a thousands or decimal mark")
	case !slices.Contains([]string{"", "text", "number", "date", "time", "boolean"}, c.Type):
		return fmt.Errorf("type is %q, but must be text, number, date, time or boolean", c.Type)
	case c.Format != "" && (marked || c.Type != "" && c.Type != "date" && c.Type != "time"):
		return errors.New("format is for dates and times; a number takes thousands and decimal")
	case marked && c.Type != "" && c.Type != "number":
		return errors.New("thousands and decimal are for numbers")
	case utf8.RuneCountInString(c.Thousands) > 1, utf8.RuneCountInString(c.Decimal) > 1, strings.ContainsAny(c.Thousands+c.Decimal, "0123456789+-eE"):
		return errors.New(`thousands and decimal are one mark each, such as ","`)
	case marked && c.Thousands == c.Decimal:
		return errors.New("thousands and decimal must differ")
	}
	return nil
}

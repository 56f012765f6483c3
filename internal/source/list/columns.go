package list

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/table"
)

// unite returns the list's columns, named as in the first item that has any, and records each item's.
func (l *list) unite(items []item) (columns []table.Column, err error) {
	first := slices.IndexFunc(items, func(it item) bool { return len(it.Layout.Columns) > 0 })
	if first < 0 {
		return nil, nil
	}
	columns = slices.Clone(items[first].Layout.Columns)
	for i := range items {
		own := items[i].Layout.Columns
		if len(own) == 0 {
			continue
		}
		if items[i].Columns, err = l.match(columns, own, first, i); err != nil {
			return nil, err
		}
		for c, at := range items[i].Columns {
			wide, ok := widen(columns[c].Type, own[at].Type)
			if !ok {
				return nil, fault.Inputf("column %q holds %s in %s, but %s in the sources before it; make them alike with derive or a query, or leave it out with select",
					columns[c].Name, sortOf(own[at].Type.Kind), l.label(i), sortOf(columns[c].Type.Kind))
			}
			columns[c].Type = wide
		}
	}
	if l.origin == "" {
		return columns, nil
	} else if slices.ContainsFunc(columns, func(c table.Column) bool { return canon.Fold(c.Name) == canon.Fold(l.origin) }) {
		return nil, fault.Inputf("origin is %q, but the sources have such a column; choose another name", l.origin)
	}
	return append(columns, table.Column{Name: l.origin, Type: table.Type{Kind: table.Text}}), nil
}

func (l *list) label(i int) string { return fmt.Sprintf("source %d (%s)", i+1, l.names[i]) }

// match returns the index in own, the columns of item i, of each of those of item first.
func (l *list) match(wanted, own []table.Column, first, i int) ([]int, error) {
	places, taken := slices.Repeat([]int{-1}, len(wanted)), make([]bool, len(own))
	for _, spell := range []func(string) string{func(name string) string { return name }, canon.Fold} {
		free := map[string][]int{}
		for at, column := range own {
			if !taken[at] {
				free[spell(column.Name)] = append(free[spell(column.Name)], at)
			}
		}
		for c, column := range wanted {
			switch like := free[spell(column.Name)]; {
			case places[c] >= 0 || len(like) == 0:
			case len(like) > 1 || taken[like[0]]:
				return nil, fault.Inputf("the columns like %q of %s and %s could pair in more than one way; rename them", column.Name, l.label(first), l.label(i))
			default:
				places[c], taken[like[0]] = like[0], true
			}
		}
	}
	const lacks = "%s lacks column %q, which %s has; give it the column with rename or derive, or leave it out with select on each source"
	if c := slices.Index(places, -1); c >= 0 {
		return nil, fault.Inputf(lacks, l.label(i), wanted[c].Name, l.label(first))
	} else if at := slices.Index(taken, false); at >= 0 {
		return nil, fault.Inputf(lacks, l.label(first), own[at].Name, l.label(i))
	}
	return places, nil
}

// commonKey returns the primary key of the items that have one, unless they disagree.
func commonKey(items []item) (key []int) {
	for _, it := range items {
		var own []int
		for _, at := range it.Layout.PrimaryKey {
			own = append(own, slices.Index(it.Columns, at))
		}
		if key == nil {
			key = own
		} else if own != nil && !slices.Equal(slices.Sorted(slices.Values(own)), slices.Sorted(slices.Values(key))) {
			return nil
		}
	}
	return key
}

// The sorts of value, as messages name them.
const (
	numbers = "numbers"
	times   = "dates or times"
	clocks  = "times of day"
	texts   = "text"
	octets  = "bytes"
)

func sortOf(kind table.Kind) string {
	switch kind {
	case table.Bool, table.Int, table.Uint, table.Decimal, table.BigDecimal, table.Numeric, table.Float32, table.Float64:
		return numbers
	case table.Date, table.Timestamp, table.Instant:
		return times
	case table.Clock:
		return clocks
	case table.Binary:
		return octets
	case table.UUID:
		return "UUIDs"
	case table.JSON:
		return "JSON"
	default:
		return texts
	}
}

// widen returns a type that holds every value of two others, and makes no two of them equal that were not.
func widen(a, b table.Type) (table.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	wide := table.Type{EmptyIsNull: a.EmptyIsNull || b.EmptyIsNull}
	has := func(kind table.Kind) bool { return a.Kind == kind || b.Kind == kind }
	sort := sortOf(a.Kind)
	switch {
	case a == b:
		return a, true
	case a.Kind == table.Untyped && b.Kind == table.Untyped && a.Spells == b.Spells:
		wide.Kind, wide.Spells, wide.Seems = a.Kind, a.Spells, max(a.Seems, b.Seems)
	case a.Tagged && b.Tagged:
		return wide, false // As text, JSON's "1" would pass for its 1.
	case has(table.Text) || has(table.Char):
		// Text could be taken for the spelling of bytes.
		wide.Kind = table.Text
		return wide, !has(table.Binary)
	case has(table.Untyped) && a.Spells == 0 && b.Spells == 0:
		wide.Kind = table.Untyped
	case has(table.Untyped):
		// Text that is declared to hold a type goes on doing so beside the same sort of value.
		inner, ok := widen(table.Type{Kind: cmp.Or(a.Spells, a.Kind)}, table.Type{Kind: cmp.Or(b.Spells, b.Kind)})
		if wide.Kind = table.Untyped; ok && inner.Kind != table.Untyped {
			wide.Spells = inner.Kind
		}
	case sort != sortOf(b.Kind):
		return wide, false
	case a.Kind <= table.Int && b.Kind <= table.Int, a.Kind == b.Kind && a.Scale == b.Scale && sort == numbers:
		wide.Kind, wide.Scale = b.Kind, b.Scale
	case sort == numbers:
		wide.Kind = table.Numeric
	case a.Zoned != b.Zoned || has(table.Instant):
		// Only text can say of each value whether it has a zone.
		wide.Kind, wide.Spells = table.Untyped, table.Timestamp
	default:
		wide.Kind, wide.Scale, wide.Zoned = b.Kind, max(a.Scale, b.Scale), b.Zoned
	}
	return wide, true
}

package relational

import (
	"encoding/json"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/source"
)

const (
	// PartRows is about as many rows as one statement should read, since a checkpoint may have to wait for its end.
	PartRows = 250_000
	// mostParts keeps a plan small.
	mostParts = 20_000
)

// Parts returns how many parts a table should have, so that each split gets the same number.
func Parts(rows int64, splits int) int {
	splits = max(1, splits)
	return splits * max(1, int(min(float64(rows)/PartRows, mostParts)/float64(splits)+0.5))
}

// EvenCuts returns the starts of the parts that come nearest to dividing the rows evenly.
func EvenCuts(parts []int64, splits int) (at []source.Position) {
	var total, before int64
	for _, rows := range parts {
		total += rows
	}
	current := 0
	for part, rows := range parts {
		middle := (float64(before) + float64(rows)/2) / float64(total)
		split := int(middle * float64(splits))
		if part > 0 && split > current {
			at = append(at, source.Position{Part: part})
		}
		current, before = split, before+rows
	}
	return at
}

// Ranges divides a table by one column. Part i holds the values from Bounds[i-1] up to Bounds[i], with no bound at
// either end, and one more part holds the NULLs. Each row is in one part as long as the bounds rise in the very order
// that the database compares them in. A layout's detail holds it as "keys", where other sources look for it.
type Ranges struct {
	Name string `json:"name"`
	// OnKey says that the column is the first of the run's key.
	OnKey bool `json:"on_key,omitempty"`
	// Bounds are users' values, as text.
	Bounds []string `json:"bounds"`
}

// Extents estimates the rows of each part.
func (r *Ranges) Extents(rows int64) []int64 {
	ranges := len(r.Bounds) + 1
	return append(slices.Repeat([]int64{max(1, rows/int64(ranges))}, ranges), 1)
}

// Tests returns the SQL that picks a part other than the last, given what comes before a lower and an upper bound.
func (r *Ranges) Tests(part int, atLeast, less string, literal func(bound string) string) (tests []string) {
	if part > 0 {
		tests = append(tests, atLeast+" "+literal(r.Bounds[part-1]))
	}
	if part < len(r.Bounds) {
		tests = append(tests, less+" "+literal(r.Bounds[part]))
	}
	return tests
}

// Theirs returns the bounds of the other side, if it is a database that is cut by the same column.
func (r *Ranges) Theirs(like *source.Layout) []string {
	var other struct {
		Keys *Ranges `json:"keys"`
	}
	if like == nil || json.Unmarshal(like.Detail, &other) != nil || other.Keys == nil || len(like.Parts) != len(other.Keys.Bounds)+2 {
		return nil
	} else if r.OnKey && other.Keys.OnKey || canon.Fold(r.Name) == canon.Fold(other.Keys.Name) {
		return other.Keys.Bounds
	}
	return nil
}

// Where joins tests as a WHERE clause.
func Where(tests ...[]string) string {
	if all := slices.Concat(tests...); len(all) > 0 {
		return " where " + strings.Join(all, " and ")
	}
	return ""
}

// Index finds bounds in a database that cannot sample a table, by stepping through an index.
type Index struct {
	// From and Column are SQL.
	From, Column string
	Integer      bool
	// Literal returns SQL that compares with another such as it does with the column, or "" for a text that is no value
	// of the column.
	Literal func(bound string) string
	// Ask returns the text of the one value that a statement selects, unless it is NULL or there is none.
	Ask func(sql string) (text string, found bool, err error)
}

// Divide sets the bounds, to the other side's where they serve, and the layout's parts. It returns the cuts, and may
// find no bounds.
func (x Index) Divide(r *Ranges, layout *source.Layout, cuts source.Cuts) ([]source.Position, error) {
	parts := Parts(layout.Rows, cuts.Splits)
	if theirs := r.Theirs(cuts.Like); theirs != nil && parts <= 2*(len(theirs)+1) {
		if ok, err := x.rising(theirs); ok || err != nil {
			r.Bounds = theirs
			layout.Parts = r.Extents(layout.Rows)
			return cuts.LikeCuts, err
		}
	}
	bounds, err := x.interpolate(layout.Rows, parts)
	if bounds == nil && err == nil {
		bounds, err = x.walk(layout.Rows, parts)
	}
	if err != nil || bounds == nil {
		return nil, err
	}
	if ok, err := x.rising(bounds); !ok || err != nil {
		return nil, err
	}
	r.Bounds = bounds
	layout.Parts = r.Extents(layout.Rows)
	return EvenCuts(layout.Parts, cuts.Splits), nil
}

// rising has the database check the order of some bounds.
func (x Index) rising(bounds []string) (bool, error) {
	if slices.ContainsFunc(bounds, func(bound string) bool { return x.Literal(bound) == "" }) {
		return false, nil
	}
	var tests []string
	for i := 1; i < len(bounds); i++ {
		tests = append(tests, x.Literal(bounds[i-1])+" < "+x.Literal(bounds[i]))
	}
	for some := range slices.Chunk(tests, 200) {
		if answer, _, err := x.Ask("select case when " + strings.Join(some, " and ") + " then 1 else 0 end"); answer != "1" {
			return false, err
		}
	}
	return true, nil
}

// interpolate spaces bounds evenly, if the column holds integers with few gaps.
func (x Index) interpolate(rows int64, parts int) (bounds []string, err error) {
	var ends [2]big.Int
	for i, end := range []string{"min", "max"} {
		if !x.Integer {
			return nil, nil
		}
		text, _, err := x.Ask("select " + end + "(" + x.Column + ") from " + x.From)
		if _, ok := ends[i].SetString(text, 10); !ok {
			return nil, err
		}
	}
	span := new(big.Int).Sub(&ends[1], &ends[0])
	if !span.IsInt64() || span.Int64() > 2*rows || span.Int64() < max(rows/2, int64(parts)) {
		return nil, nil
	}
	for i := int64(1); i < int64(parts); i++ {
		bounds = append(bounds, new(big.Int).Add(&ends[0], big.NewInt((span.Int64()+1)*i/int64(parts))).String())
	}
	return bounds, nil
}

// walk takes a bound after every so many rows. The rows are an estimate, so it may find more or fewer than wanted.
func (x Index) walk(rows int64, parts int) (bounds []string, err error) {
	step := strconv.FormatInt(max(1, rows/int64(parts)), 10)
	for after := " is not null"; len(bounds) < min(4*parts, mostParts); {
		bound, found, err := x.Ask("select " + x.Column + " from " + x.From + " where " + x.Column + after + " order by " + x.Column + " limit 1 offset " + step)
		// A plan is JSON, which would alter text that is not UTF-8.
		if !found || !utf8.ValidString(bound) || x.Literal(bound) == "" {
			return bounds, err
		}
		bounds, after = append(bounds, bound), " > "+x.Literal(bound)
	}
	return bounds, nil
}

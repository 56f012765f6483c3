// Package tables compares two whole databases or directories, as a run of the engine for each pair of tables.
//
//	tables/plan.json         the pairs, and how many of them a group has
//	tables/groups/G/N.json   what has become of group G's tables. Of a table's entries, the first with no error counts.
//	tables/runs/NAME/        a table's own run, if it is large or has differences
//
// A group is one activity. It compares its small tables in memory, and leaves each large one to a workflow of its own.
package tables

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/sources"
	"github.com/tieout/tieout/schema"
)

// Pair is a table on each side, of which one may be missing.
type Pair struct {
	// Name is the left's, if there is one.
	Name  string           `json:"name"`
	Sides [2]sources.Table `json:"sides"`
	Group int              `json:"group"`
	// Override is its name in the job's overrides, if any.
	Override string `json:"override,omitempty"`
	// Clash says why it cannot be paired.
	Clash string `json:"clash,omitempty"`
}

// only returns the side that alone has the table, if one does.
func (p Pair) only() string {
	if missing := slices.Index(p.Sides[:], sources.Table{}); missing >= 0 {
		return schema.Sides[1-missing]
	}
	return ""
}

// matches ignores letter case. To it a slash is a character like any other.
func matches(glob, name string) bool {
	spell := strings.NewReplacer("/", "\x00").Replace
	matched, _ := path.Match(spell(strings.ToLower(glob)), spell(strings.ToLower(name)))
	return name != "" && (matched || strings.EqualFold(glob, name))
}

func (p Pair) matches(glob string) bool {
	return matches(glob, p.Sides[canon.Left].Name) || matches(glob, p.Sides[canon.Right].Name)
}

// pairUp pairs tables as columns are paired: as the job says, else by their exact names, else by their folded ones.
func pairUp(job schema.Job, listed [2][]sources.Table) ([]Pair, error) {
	var pairs []Pair
	renamed := func(side int, name string) string {
		for own, override := range job.Overrides {
			if override.Against != "" && canon.Fold(name) == canon.Fold([]string{own, override.Against}[side]) {
				return own
			}
		}
		return ""
	}
	for _, spell := range []func(side int, name string) string{
		renamed, func(_ int, name string) string { return name }, func(_ int, name string) string { return canon.Fold(name) },
	} {
		groups := map[string][2][]sources.Table{}
		for side, tables := range listed {
			for _, t := range tables {
				group := groups[spell(side, t.Name)]
				group[side] = append(group[side], t)
				groups[spell(side, t.Name)] = group
			}
		}
		listed = [2][]sources.Table{}
		for spelling, group := range groups {
			if left, right := group[canon.Left], group[canon.Right]; spelling == "" || len(left) == 0 || len(right) == 0 {
				listed = [2][]sources.Table{append(listed[canon.Left], left...), append(listed[canon.Right], right...)}
			} else {
				pairs = append(pairs, Pair{Name: left[0].Name, Sides: [2]sources.Table{left[0], right[0]}, Clash: clash(group)})
			}
		}
	}
	for side, tables := range listed {
		for _, t := range tables {
			alone := Pair{Name: t.Name}
			alone.Sides[side] = t
			pairs = append(pairs, alone)
		}
	}
	slices.SortFunc(pairs, func(a, b Pair) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.only(), b.only()), strings.Compare(a.Sides[0].Address+a.Sides[1].Address, b.Sides[0].Address+b.Sides[1].Address))
	})
	return choose(job, pairs)
}

func clash(group [2][]sources.Table) string {
	for side, tables := range group {
		if len(tables) > 1 {
			names := []string{tables[0].Address, tables[1].Address}
			slices.Sort(names)
			return fmt.Sprintf("%s: both %s and %s have this name; rename one, or exclude the table", schema.Sides[side], names[0], names[1])
		}
	}
	return ""
}

// choose keeps the pairs that the job asks for, and gives each its override and a name of its own.
func choose(job schema.Job, pairs []Pair) (chosen []Pair, err error) {
	for _, glob := range job.Tables {
		if !slices.ContainsFunc(pairs, func(p Pair) bool { return p.matches(glob) }) {
			return nil, fault.Inputf("no table on either side matches %q; %s", glob, offer(pairs))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(job.Overrides)) {
		at := -1
		for _, spell := range []func(string) string{canon.Fold, strings.Clone} { // The exact name wins.
			if found := slices.IndexFunc(pairs, func(p Pair) bool {
				return spell(p.Sides[0].Name) == spell(name) || spell(p.Sides[1].Name) == spell(name)
			}); found >= 0 {
				at = found
			}
		}
		if at < 0 {
			return nil, fault.Inputf("overrides names the table %q, which is on neither side; %s", name, offer(pairs))
		}
		pairs[at].Override = name
	}
	taken := map[string]int{}
	for _, p := range pairs {
		if slices.ContainsFunc(job.Tables, p.matches) && !slices.ContainsFunc(job.Exclude, p.matches) {
			if taken[p.Name]++; taken[p.Name] > 1 {
				p.Name = fmt.Sprintf("%s (%d)", p.Name, taken[p.Name])
			}
			chosen = append(chosen, p)
		}
	}
	if len(chosen) == 0 {
		return nil, fault.Inputf("exclude leaves no table to compare; narrow it")
	}
	return chosen, nil
}

func offer(pairs []Pair) string {
	const most = 12
	if len(pairs) == 0 {
		return "neither has any that this user can see"
	}
	var names []string
	for _, p := range pairs[:min(most, len(pairs))] {
		names = append(names, p.Name)
	}
	if len(pairs) > most {
		names = append(names, "…")
	}
	return "they have " + strings.Join(names, ", ")
}

package canon

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// Side is what pairing needs to know of a source.
type Side struct {
	Columns    []table.Column
	PrimaryKey []int
}

// Pairing says which columns are compared, and how. Like its columns, it belongs to one goroutine.
type Pairing struct {
	// Columns are the compared columns, in the left's order.
	Columns []*Column
	// Key lists indexes of Columns. It is empty where the job has no key.
	Key []int
	// Identity is Key, or every column where there is no key.
	Identity []int
	// Extra names the columns that are on one side only, and not ignored.
	Extra [2][]string
}

// slot is a column by its index on each side, which is -1 where that side lacks it.
type slot [2]int

type slots struct {
	sides [2]Side
	all   []slot
}

// Pair matches two sides' columns as a job says.
func Pair(sides [2]Side, job schema.Job) (*Pairing, error) {
	zone, err := time.LoadLocation(job.Timezone)
	if err != nil || zone == time.Local {
		return nil, fault.Inputf("the timezone %q is not known; use a name such as Europe/Berlin", job.Timezone)
	}
	s, err := matchNames(sides)
	if err != nil {
		return nil, err
	}
	ignored := map[slot]bool{}
	for _, name := range job.Ignore {
		found, err := s.find(name, "ignored")
		if err != nil {
			return nil, err
		}
		ignored[found] = true
	}
	p := &Pairing{Extra: [2][]string{{}, {}}}
	var compared []slot
	for _, one := range s.all {
		switch {
		case ignored[one]:
		case one[Right] < 0:
			p.Extra[Left] = append(p.Extra[Left], s.name(one, Left))
		case one[Left] < 0:
			p.Extra[Right] = append(p.Extra[Right], s.name(one, Right))
		default:
			compared = append(compared, one)
		}
	}
	if p.Key, err = s.key(job.Key, compared); err != nil {
		return nil, err
	}
	if len(compared) == 0 {
		return nil, fault.Inputf("the sides have no column to compare: left has %s, and right has %s", s.list(Left), s.list(Right))
	}
	options := make([]schema.Compare, len(compared))
	for _, name := range slices.Sorted(maps.Keys(job.Compare)) {
		at, err := s.findCompared(name, "compared", compared)
		if err != nil {
			return nil, err
		}
		given, had := job.Compare[name], options[at]
		options[at] = schema.Compare{
			As: cmp.Or(given.As, had.As), Tolerance: cmp.Or(given.Tolerance, had.Tolerance),
			IgnoreCase: given.IgnoreCase || had.IgnoreCase, Trim: given.Trim || had.Trim,
		}
	}
	for at, one := range compared {
		key := slices.Contains(p.Key, at)
		c := newColumn(sides[Left].Columns[one[Left]], sides[Right].Columns[one[Right]], key, options[at], zone)
		if (c.caseless || c.trimmed) && !c.hasText() {
			return nil, fault.Inputf("column %q is compared as %s, to which ignore_case and trim do not apply; add --as %[1]s=text", c.Name, c.domain)
		}
		c.Index, c.form = one, c.chooseForm()
		if tolerance := options[at].Tolerance; tolerance != "" {
			if len(p.Key) == 0 {
				return nil, fault.Inputf("the tolerance on column %q needs a key to pair rows by; add --key", c.Name)
			} else if err := c.setTolerance(string(tolerance)); err != nil {
				return nil, err
			}
		}
		p.Columns = append(p.Columns, c)
		if len(p.Key) == 0 {
			p.Identity = append(p.Identity, at)
		}
	}
	p.Identity = append(p.Identity, p.Key...)
	return p, nil
}

// Types returns the compared columns' types on one side.
func (p *Pairing) Types(side int) []table.Type {
	types := make([]table.Type, len(p.Columns))
	for i, c := range p.Columns {
		types[i] = c.Types[side]
	}
	return types
}

// AppendRow appends the canonical encoding of some columns of a row.
func (p *Pairing) AppendRow(dst []byte, columns []int, side int, b *table.Batch, row int) []byte {
	for _, c := range columns {
		dst = p.Columns[c].Append(dst, side, &b.Columns[c], row)
	}
	return dst
}

// Fold drops what a name's spelling may vary in.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name)
}

func matchNames(sides [2]Side) (*slots, error) {
	var exact [2]map[string]int
	for side := range sides {
		exact[side] = map[string]int{}
		for i, column := range sides[side].Columns {
			if _, again := exact[side][column.Name]; again {
				return nil, fault.Inputf("%s: two columns are named %q; rename one", schema.Sides[side], column.Name)
			}
			exact[side][column.Name] = i
		}
	}
	loose := [2]map[string][]int{{}, {}}
	for side := range sides {
		for i, column := range sides[side].Columns {
			if _, matched := exact[1-side][column.Name]; !matched {
				loose[side][Fold(column.Name)] = append(loose[side][Fold(column.Name)], i)
			}
		}
	}
	s := &slots{sides: sides}
	for side := range sides {
		for i, column := range sides[side].Columns {
			partner, matched := exact[1-side][column.Name]
			if like := loose[1-side][Fold(column.Name)]; !matched && len(like) > 1 {
				others := sides[1-side].Columns
				return nil, fault.Inputf("%s: column %q could be %q or %q on the %s; rename one", schema.Sides[side],
					column.Name, others[like[0]].Name, others[like[1]].Name, schema.Sides[1-side])
			} else if !matched {
				partner = append(like, -1)[0]
			}
			if side == Left {
				s.all = append(s.all, slot{i, partner})
			} else if partner < 0 {
				s.all = append(s.all, slot{-1, i})
			}
		}
	}
	return s, nil
}

func (s *slots) name(one slot, side int) string { return s.sides[side].Columns[one[side]].Name }

// list names a side's first columns.
func (s *slots) list(side int) string {
	const most = 12
	var names []string
	for _, column := range s.sides[side].Columns[:min(most, len(s.sides[side].Columns))] {
		names = append(names, strconv.Quote(column.Name))
	}
	if len(s.sides[side].Columns) > most {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}

// find returns the column that a job names, by either side's name for it.
func (s *slots) find(name, role string) (slot, error) {
	for _, spell := range []func(string) string{func(s string) string { return s }, Fold} {
		var found []slot
		for _, one := range s.all {
			if one[Left] >= 0 && spell(s.name(one, Left)) == spell(name) || one[Right] >= 0 && spell(s.name(one, Right)) == spell(name) {
				found = append(found, one)
			}
		}
		if len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			return slot{}, fault.Inputf("the %s column %q could be more than one column; spell its name exactly", role, name)
		}
	}
	return slot{}, fault.Inputf("the %s column %q is on neither side; left has %s, and right has %s", role, name, s.list(Left), s.list(Right))
}

// findCompared returns the index in compared of the column that a job names.
func (s *slots) findCompared(name, role string, compared []slot) (int, error) {
	found, err := s.find(name, role)
	if err != nil {
		return 0, err
	}
	if side := slices.Index(found[:], -1); side >= 0 {
		return 0, fault.Inputf("%s: the %s column %q is missing; name one of %s", schema.Sides[side], role, name, s.list(side))
	}
	at := slices.Index(compared, found)
	if at < 0 {
		return 0, fault.Inputf("the %s column %q is also ignored; choose one or the other", role, name)
	}
	return at, nil
}

// key returns the named key, else a primary key whose columns are all compared, else none.
func (s *slots) key(names []string, compared []slot) ([]int, error) {
	var key []int
	for _, name := range names {
		at, err := s.findCompared(name, "key", compared)
		if err != nil {
			return nil, err
		} else if !slices.Contains(key, at) {
			key = append(key, at)
		}
	}
	if len(key) > 0 {
		return key, nil
	}
	var primary [2][]slot
	var spelt [2][]string
	for side := range s.sides {
		for _, i := range s.sides[side].PrimaryKey {
			one := s.all[slices.IndexFunc(s.all, func(one slot) bool { return one[side] == i })]
			primary[side], spelt[side] = append(primary[side], one), append(spelt[side], s.name(one, side))
		}
	}
	if len(primary[Left]) == 0 {
		primary[Left] = primary[Right]
	} else if len(primary[Right]) > 0 && (len(primary[Left]) != len(primary[Right]) ||
		slices.ContainsFunc(primary[Left], func(one slot) bool { return !slices.Contains(primary[Right], one) })) {
		return nil, fault.Inputf("the primary keys disagree: left has %q, and right has %q; choose with --key", spelt[Left], spelt[Right])
	}
	for _, one := range primary[Left] {
		key = append(key, slices.Index(compared, one))
	}
	if slices.Contains(key, -1) {
		return nil, nil
	}
	return key, nil
}

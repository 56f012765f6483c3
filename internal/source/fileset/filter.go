package fileset

import (
	"bytes"
	"slices"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// Test is a condition on a column of a known type. It compares canonical encodings, which sort as their values do.
// It belongs to one goroutine.
type Test struct {
	operator string
	column   *canon.Column
	values   [][]byte
	// Numbers and times lie strictly between the ends. Nothing is known of any other value.
	ends      [][]byte
	low, high []byte
}

// NewTest returns nil if a condition cannot be judged exactly, by the bounds of some values, in a type and a job's zone.
func NewTest(c source.Condition, t table.Type, zone string) *Test {
	as := ""
	switch is := func(kinds ...table.Kind) bool { return slices.Contains(kinds, t.Kind) }; {
	case len(c.Values) == 0 || len(c.Values) > 1 && c.Operator != "==" && c.Operator != "!=":
		return nil
	case c.Kind == table.Text && is(table.Untyped) && slices.ContainsFunc(c.Values, canon.IsTime):
		as = "time"
	case c.Kind == table.Text && is(table.Text, table.Untyped):
		as = "text"
	case c.Kind == table.Numeric && is(table.Int, table.Decimal, table.Untyped):
		as = "number"
	// A wall clock that changes its offset does not sort as its instants do.
	case c.Kind == table.Text && is(table.Date, table.Timestamp) && (t.Zoned || zone == "" || zone == "UTC"):
		as = "time"
	case c.Kind != table.Bool || t.Kind != table.Bool:
		return nil
	}
	sides := [2]canon.Side{{Columns: []table.Column{{Name: "v", Type: t}}}, {Columns: []table.Column{{Name: "v", Type: table.Type{Kind: table.Text}}}}}
	pairing, err := canon.Pair(sides, schema.Job{Timezone: zone, Compare: map[string]schema.Compare{"v": {As: as}}})
	if err != nil {
		return nil
	}
	test := &Test{operator: c.Operator, column: pairing.Columns[0]}
	encode := func(text string) []byte {
		var v table.Vector
		v.AppendBytes([]byte(text))
		return test.column.Append(nil, canon.Right, &v, 0)
	}
	if as != "text" {
		test.ends = [][]byte{encode("-infinity"), encode("infinity")}
	}
	for _, value := range c.Values {
		if test.values = append(test.values, encode(value)); !test.knows(test.values[len(test.values)-1]) || value == "" && t.EmptyIsNull {
			return nil
		}
	}
	slices.SortFunc(test.values, bytes.Compare)
	return test
}

func (t *Test) knows(value []byte) bool {
	return t.ends == nil || bytes.Compare(t.ends[0], value) < 0 && bytes.Compare(value, t.ends[1]) < 0
}

// FailsNull reports whether NULL fails the condition.
func (t *Test) FailsNull() bool { return t.operator != "!=" }

// FailsBetween reports whether every value from one of a vector to another, neither of them NULL, fails the condition.
func (t *Test) FailsBetween(v *table.Vector, least, most int) bool {
	t.low, t.high = t.column.Append(t.low[:0], canon.Left, v, least), t.column.Append(t.high[:0], canon.Left, v, most)
	if !t.knows(t.low) || !t.knows(t.high) {
		return false
	}
	at, found := slices.BinarySearchFunc(t.values, t.low, bytes.Compare)
	low, high := bytes.Compare(t.low, t.values[0]), bytes.Compare(t.high, t.values[0])
	switch t.operator {
	case "==":
		return at == len(t.values) || bytes.Compare(t.values[at], t.high) > 0
	case "!=":
		return found && bytes.Equal(t.low, t.high)
	case "<":
		return low >= 0
	case "<=":
		return low > 0
	case ">":
		return high <= 0
	case ">=":
		return high < 0
	}
	return false
}

// sieve judges files by their directories.
type sieve struct {
	only  []source.Condition
	tests []*Test
}

func newSieve(only []source.Condition, zone string) sieve {
	s := sieve{only: only}
	for _, condition := range only {
		s.tests = append(s.tests, NewTest(condition, table.Type{Kind: table.Untyped}, zone))
	}
	return s
}

// excludes reports whether a file's directories fail a condition on a column that no file has of its own.
func (s sieve) excludes(file files.File, own map[string]bool) bool {
	for i, condition := range s.only {
		named := slices.ContainsFunc(file.Hive, func(hive files.Hive) bool { return hive.Name == condition.Column })
		if s.tests[i] == nil || !named || own[condition.Column] {
			continue
		}
		// Empty text may count as NULL.
		v := constant(file.Hive, condition.Column, 1)
		if v.Null(0) && s.tests[i].FailsNull() || len(v.Bytes(0)) > 0 && s.tests[i].FailsBetween(&v, 0, 0) {
			return true
		}
	}
	return false
}

// sift decides which files a filter leaves out, once all have been inspected: only its header can tell that a file has
// no column of its directory's name, and every file has a say in the layout's columns. A file that is left out may be
// unreadable, as one that is still being written is. It is then dropped here.
func (l *listing) sift(s sieve, failures []error) (leftOut map[string]bool, _ error) {
	own, read := map[string]bool{}, false
	for i, entry := range l.Files {
		read = read || failures[i] == nil
		for _, column := range entry.Info.Columns {
			own[column.Name] = true
		}
	}
	leftOut = map[string]bool{}
	var readable []listed
	for i, entry := range l.Files {
		leftOut[entry.File.Path] = s.excludes(entry.File, own)
		if failures[i] == nil {
			readable = append(readable, entry)
		} else if !leftOut[entry.File.Path] || !read || !fault.IsInput(failures[i]) {
			return nil, failures[i]
		}
	}
	l.Files = readable
	return leftOut, nil
}

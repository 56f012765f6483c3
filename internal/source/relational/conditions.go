package relational

import (
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
)

// Operand is how a column can be tested in SQL. What is left empty cannot be relied on.
type Operand struct {
	// Value compares with numbers and times by value, and equals at least the ASCII text that it is read as.
	Value string `json:"value,omitempty"`
	// Bytes is the text as it is read, in a type that compares byte for byte.
	Bytes string `json:"bytes,omitempty"`
}

// Dialect is what a database's constants can be.
type Dialect struct {
	// Hex is a format for bytes, given their hexadecimal digits.
	Hex string
	// Integers says that other numbers are taken as floats.
	Integers bool
}

const (
	// mostValues and mostDigits keep constants within what every database takes exactly.
	mostValues, mostDigits = 1000, 30
	// zoneSlack is more than any zone is from UTC.
	zoneSlack = 26 * time.Hour
)

// Tests returns SQL that every row meets which meets the spec's conditions. The session's zone must be UTC.
func (d Dialect) Tests(spec source.Spec, columns []table.Column, operand func(column int) Operand) (tests []string) {
	for _, condition := range spec.Only {
		c := slices.IndexFunc(columns, func(column table.Column) bool { return column.Name == condition.Column })
		equality := condition.Operator == "==" || condition.Operator == "!="
		if n := len(condition.Values); c < 0 || n == 0 || n > mostValues || !equality && n > 1 {
			continue
		}
		if test := d.test(condition, columns[c].Type.Kind, operand(c), spec.Timezone); test != "" {
			tests = append(tests, test)
		}
	}
	return tests
}

func (d Dialect) test(c source.Condition, kind table.Kind, operand Operand, zone string) string {
	switch {
	case c.Kind == table.Numeric && (kind == table.Int || kind == table.Uint || kind == table.Numeric):
		return compare(operand.Value, c, d.Number)
	case c.Kind == table.Bool && kind == table.Bool:
		return compare(operand.Value, c, func(value string) string { return map[string]string{"true": "true", "false": "false"}[value] })
	case c.Kind == table.Text && (kind == table.Date || kind == table.Timestamp):
		return between(operand.Value, c, zone)
	case c.Kind != table.Text || kind != table.Text:
		return ""
	case c.Operator == "==" && slices.Contains(c.Values, ""):
		// In a list beside a CSV file, NULL counts as empty text.
		return ""
	}
	// A collation can only make more text equal, and an index serves this form.
	if test := compare(operand.Value, c, ascii); test != "" && c.Operator == "==" {
		return test
	}
	return compare(operand.Bytes, c, func(value string) string { return fmt.Sprintf(d.Hex, hex.EncodeToString([]byte(value))) })
}

// Number returns a plain decimal as SQL, or "" if the database might not take it exactly.
func (d Dialect) Number(text string) string {
	n, err := strconv.ParseInt(text, 10, 64)
	if !plainNumber.MatchString(text) || len(text) > mostDigits || d.Integers && (err != nil || n == math.MinInt64) {
		return ""
	}
	return text
}

// ascii quotes text that is spelt alike in every database, mode and character set.
func ascii(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '\\' }) {
		return ""
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

func compare(operand string, c source.Condition, literal func(string) string) string {
	literals := make([]string, len(c.Values))
	for i, value := range c.Values {
		literals[i] = literal(value)
	}
	if operand == "" || slices.Contains(literals, "") {
		return ""
	}
	switch all := strings.Join(literals, ", "); c.Operator {
	case "==":
		return operand + " in (" + all + ")"
	case "!=":
		return "(" + operand + " is null or " + operand + " not in (" + all + "))"
	case "<", "<=", ">", ">=":
		return operand + " " + c.Operator + " " + all
	}
	return ""
}

// between bounds a time loosely, so that no database's precision or zone rules can lose a row.
func between(operand string, c source.Condition, zone string) string {
	var times []time.Time
	for _, value := range c.Values {
		at, ok := ParseTime(value)
		if !ok || operand == "" {
			return ""
		}
		times = append(times, at)
	}
	slack := zoneSlack
	if zone == "" || zone == "UTC" {
		slack = 0
	}
	const literal = "timestamp '" + time.DateTime + "'"
	from := operand + " >= " + slices.MinFunc(times, time.Time.Compare).Add(-slack).Format(literal)
	to := operand + " <= " + slices.MaxFunc(times, time.Time.Compare).Add(slack+time.Second-1).Format(literal)
	return map[string]string{"==": from + " and " + to, "<": to, "<=": to, ">": from, ">=": from}[c.Operator]
}

// ParseTime reads the usual spellings of a date or time in the years that every database has, as UTC unless it has a zone.
func ParseTime(text string) (time.Time, bool) {
	const local = "2006-01-02T15:04:05"
	for _, layout := range []string{time.DateOnly, local, local + "Z07:00", local + "Z07"} {
		if at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return at.UTC(), at.Year() > 1600 && at.Year() < 9999
		}
	}
	return time.Time{}, false
}

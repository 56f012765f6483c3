package schema

import (
	"strings"
	"testing"
)

func TestLocate(t *testing.T) {
	const file = `left:
  derive:
    a: x + nope
    a.b: "\"é\" + nope"
  where: |
    x > 1 and
      nope
  rename: {gone: g}
right:
  sources:
    - a.csv
    - {location: b.csv, where: 'x == ''a'' or nope'}
`
	for message, want := range map[string]string{
		"left.derive.a (line 1, column 5): no":             "line 3, column 12: left.derive.a: no",
		"left.derive.a.b (line 1, column 7): no":           "line 4, column 19: left.derive.a.b: no",
		"left.where (line 2, column 3): no":                "line 7, column 7: left.where: no",
		"left.rename.gone: no":                             "line 8, column 12: left.rename.gone: no",
		"source 2: right[2].where (line 1, column 13): no": "source 2: line 12, column 47: right[2].where: no",
		"right.where (line 1, column 1): no":               "right.where (line 1, column 1): no",
		"left: no such file":                               "left: no such file",
	} {
		if got := Locate([]byte(file), message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := Locate([]byte(`{"left": {"where": "a > b"}}`), Within("left.where", []rune("a > b"), 4)+": no"); got != "line 1, column 25: left.where: no" {
		t.Errorf("JSON gave %q", got)
	}
}

func TestRulesAreValidated(t *testing.T) {
	for rules, says := range map[string]string{
		"columns: {a: {type: money}}":                  "left.columns.a: type is",
		"columns: {a: {type: number, format: dd}}":     "format is for dates",
		`columns: {a: {thousands: ",", decimal: ","}}`: "must differ",
		`columns: {a: {decimal: comma}}`:               "one mark each",
		"sum: [a]":                                     "needs group_by",
		`rename: {a: ""}`:                              "no new name",
	} {
		job, err := ParseJob([]byte("{right: b.csv, left: {location: a.csv, " + rules + "}}"))
		if err == nil {
			err = job.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s gives %v, want %q", rules, err, says)
		}
	}
}

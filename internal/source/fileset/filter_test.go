package fileset_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/csv"
	"github.com/tieout/tieout/internal/source/fileset/filetest"
	"github.com/tieout/tieout/internal/table"
)

func filtered(t *testing.T, contents map[string]string, kind table.Kind, test string) string {
	s, words := filetest.Source(filetest.Write(t, contents), csv.Format{}), strings.Fields(test)
	s.Only = []source.Condition{{Column: words[0], Operator: words[1], Kind: kind, Values: words[2:]}}
	got, err := filetest.Read(t, s)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(got.Names(), got.Rows)
}

func TestDirectoriesThatFailAreLeftOut(t *testing.T) {
	contents := map[string]string{}
	for _, value := range []string{"", "03", "9", "10", "__HIVE_DEFAULT_PARTITION__", "x"} {
		contents["m="+value+"/a.csv"] = "v\n1\n"
	}
	for _, c := range []struct {
		kind       table.Kind
		test, want string
	}{
		{table.Numeric, "m == 3.0 10", "[[1 03] [1 10] [1 ] [1 x]]"},
		{table.Numeric, "m != 9", "[[1 03] [1 10] [1 ] [1 <null>] [1 x]]"},
		{table.Numeric, "m > 9", "[[1 10] [1 ] [1 x]]"},
		{table.Numeric, "m < 9", "[[1 03] [1 ] [1 x]]"},
		{table.Text, "m >= 9", "[[1 9] [1 ] [1 x]]"},
		{table.Text, "m <= 10", "[[1 03] [1 10] [1 ]]"},
		{table.Text, "v == 2", "[[1 03] [1 9] [1 10] [1 ] [1 <null>] [1 x]]"},
	} {
		got := filtered(t, contents, c.kind, c.test)
		if rows := strings.Split(strings.Trim(c.want, "[]"), "] ["); strings.Count(got, "[1 ") != len(rows) ||
			slices.ContainsFunc(rows, func(row string) bool { return !strings.Contains(got, "["+row+"]") }) {
			t.Errorf("%s leaves %s, want %s", c.test, got, c.want)
		}
	}
}

func TestDirectoriesOfTimesAreJudgedAsTimes(t *testing.T) {
	contents := map[string]string{"d=2024-01-01T00%3A00%3A00/a.csv": "v\n1\n", "d=2024-01-02/a.csv": "v\n2\n"}
	for _, test := range []string{"d == 2024-01-01", "d <= 2024-01-01", "d < 2024-01-01T23:30:00-00:30"} {
		if got := filtered(t, contents, table.Text, test); got != "[v d] [[1 2024-01-01T00:00:00]]" {
			t.Errorf("%s leaves %s", test, got)
		}
	}
}

func TestFiltersKeepTheAnswer(t *testing.T) {
	for want, contents := range map[string]map[string]string{
		"[v d] []":                   {"d=a/0.csv": "v\n1\n"},
		"[d] [[b] [c]]":              {"d=a/0.csv": "d\nb\n", "d=b/0.csv": "d\nc\n"},
		"[v d e] [[2 b <null>]]":     {"d=a/e=1/0.csv": "v\n1\n", "d=b/0.csv": "v\n2\n"},
		"[v d] [[2 b]]":              {"d=a/0.csv.gz": "", "d=b/0.csv": "v\n2\n"},
		"d=b/0.csv.gz is damaged":    {"d=a/0.csv": "v\n1\n", "d=b/0.csv.gz": ""},
		"d=a/0.csv.gz is damaged":    {"d=a/0.csv.gz": "", "d=b/0.csv": "d\nb\n"},
		"[v d] [[1 <null>] [2 b]]":   {"0.csv": "v\n1\n", "d=b/0.csv": "v\n2\n"},
		"[v d] [[1 b]]":              {"d=a/d=b/0.csv": "v\n1\n", "d=b/d=a/0.csv": "v\n2\n"},
		"d=b/0.csv lacks column \"w": {"d=a/0.csv": "v,w\n1,2\n", "d=b/0.csv": "v\n2\n"},
	} {
		if got := filtered(t, contents, table.Text, "d == b"); !strings.Contains(got, want) {
			t.Errorf("%q reads as %s, want %s", contents, got, want)
		}
	}
}

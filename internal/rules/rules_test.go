package rules

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/sources"
	"github.com/tieout/tieout/internal/source/sourcetest"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// specOf returns a side that has some rules, given as the fields of a YAML block.
func specOf(t *testing.T, location, rules string) source.Spec {
	job, err := schema.ParseJob([]byte("left: {" + rules + "}"))
	must(t, err)
	at := source.Location{URL: location, Name: filepath.Base(location)}
	return source.Spec{Side: job.Left, Path: "left", At: at, Scratch: store.Dir(t.TempDir()), Memory: 64 << 20}
}

func file(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func open(t *testing.T, spec source.Spec, job schema.Job) source.Source {
	r, err := Parse(spec)
	must(t, err)
	spec.Only = r.Only()
	inner, err := sources.Open(spec)
	must(t, err)
	return r.Apply(inner, job, 0)
}

// content is what a source holds. The first row names the columns.
type content struct {
	rows, rejects []string
	blank         int
}

// read reads some columns, or all, in so many splits.
func read(t *testing.T, s source.Source, splits int, columns ...int) (c content) {
	t.Helper()
	layout, err := s.Describe(t.Context())
	must(t, err)
	cuts, err := s.Cut(t.Context(), layout, source.Cuts{Splits: splits})
	must(t, err)
	if columns == nil {
		for at := range layout.Columns {
			columns = append(columns, at)
		}
	}
	line := func(cell func(i int, c table.Column) string) {
		cells := make([]string, len(columns))
		for i, at := range columns {
			cells[i] = cell(i, layout.Columns[at])
		}
		c.rows = append(c.rows, strings.Join(cells, "|"))
	}
	line(func(_ int, c table.Column) string { return c.Name })
	var from source.Position
	for _, to := range append(cuts, layout.End()) {
		reader, err := s.Read(t.Context(), layout, source.Read{Split: source.Split{From: from, To: to}, Columns: columns, Memory: 1 << 20})
		must(t, err)
		for batch, err := reader.Next(); err != io.EOF; batch, err = reader.Next() {
			must(t, err)
			for row := range batch.Rows {
				line(func(i int, c table.Column) string {
					return string(table.AppendText(nil, c.Type, &batch.Columns[i], row))
				})
			}
			if c.blank += batch.Blank; batch.Rejected > 0 {
				rejects, err := batch.Rejects()
				must(t, err)
				for _, reject := range rejects {
					c.rejects = append(c.rejects, reject.String())
				}
			}
		}
		from, _ = reader.Position()
		must(t, reader.Close())
	}
	return c
}

func TestConformance(t *testing.T) {
	sourcetest.Run(t, func(t *testing.T, rows []sourcetest.Row) source.Source {
		var text strings.Builder
		w := csv.NewWriter(&text)
		must(t, w.Write([]string{"Key", "name", "half", "keep"}))
		for _, row := range rows {
			must(t, w.WriteAll([][]string{append(row.Text(), "1"), {"x", "", "y", "0"}}[:1+len(row.Name)%2]))
		}
		w.Flush()
		rules := `rename: {key: id}, derive: {score: concat(int(half / 2 * 2)), name: name + ""}, where: keep == 1, select: [id, name, score]`
		return open(t, specOf(t, file(t, "a.csv", text.String()), rules), schema.Job{})
	})
}

func TestRules(t *testing.T) {
	const orders = "Order ID,a,b\n1,2,x\n2,3,y\n3,,z\n"
	for rules, want := range map[string]string{
		"rename: {a: b, b: a}":                                      "Order ID|b|a 1|2|x 2|3|y 3||z",
		"derive: {z: a * 2, a: a + 1}, select: [z, order_id]":       "z|Order ID 6|1 8|2 |3",
		"derive: {c: b, k: '\"k\"'}, where: a != 2, select: [c, k]": "c|k y|k z|k",
		"derive: {k: 1}, select: [k]":                               "k 1 1 1",
		"where: 'false'":                                            "Order ID|a|b",
		"derive: {odd: order_id % 2}, group_by: [odd], sum: [a], count: n, select: [n, a]": "n|a 2|2 1|3",
	} {
		if got := strings.Join(read(t, open(t, specOf(t, file(t, "a.csv", orders), rules), schema.Job{}), 1).rows, " "); got != want {
			t.Errorf("%s gives %s, want %s", rules, got, want)
		}
	}
	for rules, says := range map[string]string{
		"derive: {p: q, q: p + 1}":     "left.derive.q (line 1, column 1): the column \"p\" is derived from this one",
		"derive: {p: p + 1}":           `left.derive.p (line 1, column 1): there is no column "p"; there are "Order ID", "a", "b"`,
		"derive: {A: 1, a: 2}":         "both replace",
		"rename: {a: b}":               `left.rename.a: there is another column "b"`,
		"rename: {c: d}":               "left.rename.c: there is no column",
		"rename: {a: c}, where: a > 1": "left.where (line 1, column 1): there is no column",
		"where: len(b)":                "true or false is needed",
		"select: [a, A]":               "named twice",
		"group_by: [a], sum: [a]":      "left.sum: the column \"a\" is named twice",
		"group_by: [a], count: a":      "left.count: there is another column",
		"group_by: [a], select: [b]":   "left.select: there is no column",
		"columns: {c: {type: text}}":   "left.columns.c: there is no column",
	} {
		if _, err := open(t, specOf(t, file(t, "a.csv", orders), rules), schema.Job{}).Describe(t.Context()); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s gives %v, want %q", rules, err, says)
		}
	}
}

func TestColumns(t *testing.T) {
	for _, c := range []struct{ name, text, option, want string }{
		{"a.csv", "v;k\n1.234,5;\n1.5;\nn/a;\n;k\n", `{thousands: ".", decimal: ","}`, "v|1234.5|1.5 (does not fit)|n/a|"},
		{"a.csv", "v\n03/04/2024\n2024-04-03\n04/13/2024\n", "{format: dd/mm/yyyy}", "v|2024-04-03|2024-04-03|04/13/2024"},
		{"a.csv", "v\n2024-13-01\n2024-01-13\n", "{format: yyyy-dd-mm}", "v|2024-01-13|2024-01-13 (does not fit)"},
		{"a.csv", "v\n1:05 pm\n", "{format: 'h:mm am/pm'}", "v|13:05:00"},
		{"a.csv", "v\nYes\n0\n2\n", "{type: boolean}", "v|true|false|2 (does not fit)"},
		{"a.jsonl", `{"v": "1.234"}` + "\n" + `{"v": 1.234}` + "\n" + `{"v": null}`, `{thousands: "."}`, "v|1234|1.234|"},
		{"a.jsonl", `{"v": 1.234}`, `{thousands: "."}`, "v|1.234"},
		{"a.jsonl", `{"v": 20240403}`, `{format: yyyymmdd}`, "v|2024-04-03"},
	} {
		s := open(t, specOf(t, file(t, c.name, c.text), "columns: {v: "+c.option+"}"), schema.Job{})
		if got := strings.Join(read(t, s, 1, 0).rows, "|"); got != c.want {
			t.Errorf("%q with %s gives %s, want %s", c.text, c.option, got, c.want)
		}
	}
}

func TestRejectsDependOnNeitherColumnsNorSplits(t *testing.T) {
	text := "id,n,keep\n"
	for id := 1; id <= 9000; id++ {
		text += fmt.Sprintf("%d,%d,%t\n", id, id%3000, id != 6000)
	}
	spec := specOf(t, file(t, "a.csv", text), "derive: {a: id * 2, share: 1 / n, unused: 1 / (id - 5)}, where: keep")
	for _, columns := range [][]int{{0}, {4, 3}} {
		for _, splits := range []int{1, 7} {
			c := read(t, open(t, spec, schema.Job{Ignore: []string{"unused"}}), splits, columns...)
			places := strings.NewReplacer("line 3001", "data row 3000", "line 9001", "data row 9000")
			want := "a.csv data row 3000 fails left.derive.share, as it divides by zero;a.csv data row 9000 fails left.derive.share, as it divides by zero"
			if got := places.Replace(strings.Join(c.rejects, ";")); len(c.rows) != 1+8997 || got != want || len(columns) > 1 && c.rows[3000] != "1|6002" {
				t.Errorf("the columns %v in %d splits give %d rows, and %s", columns, splits, len(c.rows)-1, got)
			}
		}
	}
}

func TestOnly(t *testing.T) {
	for rules, want := range map[string]string{
		"where: a == 1 and b == 2":                                  "a b",
		"where: a == 1 and b == 2, rename: {x: a}":                  "x b",
		"where: a == 1 and b == 2, rename: {a: b, b: a}":            "",
		"where: A == 1 and b == 2, rename: {x: a}":                  "b",
		"where: a == 1 and b == 2, derive: {B: 1}":                  "a",
		"where: a == 1, rename: {x: a}, columns: {X: {type: text}}": "",
	} {
		r, err := Parse(specOf(t, "", rules))
		must(t, err)
		var columns []string
		for _, condition := range r.Only() {
			columns = append(columns, condition.Column)
		}
		if got := strings.Join(columns, " "); got != want {
			t.Errorf("%s pushes down %q, want %q", rules, got, want)
		}
	}
}

// keyed is a source that has a primary key, and none of the capabilities.
type keyed struct{ source.Source }

func (k keyed) Describe(ctx context.Context) (*source.Layout, error) {
	layout, err := k.Source.Describe(ctx)
	if err == nil {
		layout.PrimaryKey, layout.Unique = []int{0}, [][]int{{0}, {1}}
	}
	return layout, err
}

func TestKeysFollowTheirColumns(t *testing.T) {
	for rules, want := range map[string]string{
		"rename: {a: c}, select: [b, c]": "[1] [[1] [0]]",
		"derive: {a: a + 1}":             "[] [[1]]",
		"derive: {a: b}":                 "[] [[0]]",
		"columns: {b: {type: number}}":   "[0] [[0]]",
		"select: [b]":                    "[] [[0]]",
		"group_by: [b]":                  "[0] [[0]]",
	} {
		spec := specOf(t, file(t, "a.csv", "a,b\n1,2\n"), rules)
		r, err := Parse(spec)
		must(t, err)
		inner, err := sources.Open(spec)
		must(t, err)
		s := r.Apply(keyed{inner}, schema.Job{}, 0)
		layout, err := s.Describe(t.Context())
		must(t, err)
		if _, seeks := s.(source.Seeker); seeks || fmt.Sprint(layout.PrimaryKey, layout.Unique) != want {
			t.Errorf("%s gives the keys %v and %v, and seeking is %v", rules, layout.PrimaryKey, layout.Unique, seeks)
		}
	}
}

func sorted(rows []string) []string { return slices.Sorted(slices.Values(rows)) }

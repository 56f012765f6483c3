package json

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/fileset/filetest"
	"github.com/tieout/tieout/internal/source/sourcetest"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// open returns the source of a file whose name may end in a #path.
func open(t testing.TB, name, content string, spec source.Spec) *fileset.Source {
	name, spec.At.Part, _ = strings.Cut(name, "#")
	path := filepath.Join(filetest.Write(t, map[string]string{name: content}), name)
	return filetest.Source(path, format{spec, strings.Contains(name, ".jsonl")})
}

func zip(content string) string {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return zipped.String()
}

// named gives a file without records the columns that the conformance suite expects of it.
type named struct{ fileset.Format }

func (n named) Inspect(file fileset.File) (fileset.Info, error) {
	info, err := n.Format.Inspect(file)
	if len(info.Columns) == 0 {
		for _, name := range sourcetest.Columns {
			info.Columns = append(info.Columns, table.Column{Name: name})
		}
	}
	return info, err
}

func TestConformance(t *testing.T) {
	for name, join := range map[string]func([]string) string{
		"a.jsonl":    func(records []string) string { return strings.Join(records, "\r\n") },
		"a.jsonl.gz": func(records []string) string { return zip(strings.Join(records, "\n")) },
		"a.json":     func(records []string) string { return "[" + strings.Join(records, ",\n  ") + "]\n" },
		"a.json.gz":  func(records []string) string { return zip("[" + strings.Join(records, ",") + "]") },
		"a.json#$.pages[*].items": func(records []string) string {
			half := len(records) / 2
			return fmt.Sprintf(`{"other": [[%s]], "pages": [{"items": [%s], "n": 1}, {"items": [%s]}], "end": {}}`,
				strings.Join(records, ","), strings.Join(records[:half], ","), strings.Join(records[half:], ","))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sourcetest.Run(t, func(t *testing.T, rows []sourcetest.Row) source.Source {
				var records []string
				for _, row := range rows {
					record, _ := json.Marshal(map[string]any{"id": row.ID, "name": row.Name, "score": row.Score})
					records = append(records, string(record))
				}
				s := open(t, name, join(records), source.Spec{})
				s.Formats[""] = named{s.Formats[""]}
				return s
			})
		})
	}
}

func spell(got *filetest.Table) string {
	lines := []string{strings.Join(got.Names(), "|")}
	for _, row := range got.Rows {
		lines = append(lines, strings.ReplaceAll(strings.Join(row, "|"), filetest.Null, "∅"))
	}
	return strings.Join(lines, " / ")
}

func TestShapes(t *testing.T) {
	const two = "a / 1 / 2"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`[{"a":1},{"a":2}]`)
	for _, c := range [][3]string{
		{"a.json", `[{"a":1},{"a":2}]`, two},
		{"a.json", "\ufeff [ { \"a\" : 1 } ,\r\n{\"a\":  2} ] \n", two},
		{"a.json", wide, two},
		{"a.json", "{\"a\":1}\n{\"a\":2}\n", two},
		{"a.json", "{\"a\":1}\n{\n\"a\":2\n}", two},
		{"a.json", `{"a":1}{"a":2}`, two},
		{"a.json", `[{"a":1}][{"a":2}]`, two},
		{"a.json", `{"a":1,"b":[1]}`, "a|b / 1|[1]"},
		{"a.json#$", `{"a":[{}]}`, "a / [{}]"},
		{"a.jsonl", `{"a":[{}]}`, "a / [{}]"},
		{"a.jsonl", "[\n{\"a\":1},\n{\"a\":2}\n]", two},
		{"a.jsonl", "{\n \"a\": 1\n}\n{\n \"a\": 2\n}\n", two},
		{"a.jsonl", "{\"a\":1}\r{\"a\":2}\r", two},
		{"a.jsonl", "\ufeff{\"a\":1}\n \n\n\ufeff{\"\\u0061\":2}", two},
		{"a.jsonl#$.d", "{\"d\":[{\"a\":1}]}\n{\"d\":{\"a\":2}}", two},
		{"a.json#$['x y'][1].d", `{"x y":[{"d":[{"a":0}]},{"d":[{"a":1},{"a":2}]}],"d":[{"a":3}]}`, two},
		{"a.json#d[*]", `{"d":[{"a":1},{"a":2}]}`, two},
		{"a.json#$.d.*", `{"d":{"x":{"a":1},"y":{"a":2}}}`, two},
		{"a.json#$[*].d", `[{"d":{"a":1}},{"d":null},{},5,{"d":[{"a":2}]}]`, two},
		{"a.jsonl", "{\"a\":null,\"b\":\"\"}\n{}\n{\"c\":true,\"a\":null}", "a|b|c / ∅||∅ / ∅|∅|∅ / ∅|∅|true"},
		{"a.json", `[{"a":9007199254740993.10},{"a":-0},{"a":1E+400},{"a":NaN},{"a":-Infinity}]`, "a / 9007199254740993.10 / -0 / 1E+400 / NaN / -Infinity"},
		{"a.json", `[{"a":1},{"a":"1\n"},{"a":true},{"a":{"b": []}},{"a":null}]`, `a / 1 / "1\n" / true / {"b": []} / ∅`},
		{"a.json", `[{"a":"\"\u00e9\ud83d\ude00\/"},{"a":"\ud83d"},{"a":"\ud83e\u0041"}]`, "a / \"é😀/ / \xed\xa0\xbd / \xed\xa0\xbeA"},
		{"a.json", `[{"a name of some length 1":1},{"a name of some length 2":2}]`, "a name of some length 1|a name of some length 2 / 1|∅ / ∅|2"},
	} {
		got, err := filetest.Read(t, open(t, c[0], c[1], source.Spec{}))
		if err != nil || got.Rejected > 0 {
			t.Errorf("%s %q: %v, %+v", c[0], c[1], err, got)
		} else if spell(got) != c[2] {
			t.Errorf("%s %q is read as %q, want %q", c[0], c[1], spell(got), c[2])
		}
	}
}

func TestErrors(t *testing.T) {
	for _, c := range [][3]string{
		{"a.json", `{"n":1,"data":[{"a":1}],"meta":{"a b":[]},"tags":[1]}`, "#$.data or #$.meta['a b'] to read those rows"},
		{"a.json#$.dta", `{"data":[{"a":1}]}`, "nothing at $.dta; try #$.data"},
		{"a.json#$.data", `{"data":null}`, "nothing at $.data"},
		{"a.json#$.data", `{"data":[1,2]}`, "not a JSON object"},
		{"a.json#$..data", `{}`, "cannot be followed from ..data on"},
		{"a.json#$.data[?(@.a)]", `{}`, "cannot be followed"},
		{"a.json#$.data", "{\"data\":[{\"a\":1}],\n\"more\":tru}", "line 2 is not valid JSON"},
		{"a.json", "[{\"a\":1},\n{\"a\":2}", "line 2 ends in the middle"},
		{"a.json", `[{"a":1},]`, "not valid JSON"},
		{"a.json", `[{"a":1} {"a":2}]`, "not valid JSON"},
		{"a.json", "[{\"a\":1}]\x00", "not valid JSON"},
		{"a.jsonl", "{\"a\":1}\n{\"a\":\"\xe9\"}", "line 2 is not UTF-8"},
		{"a.jsonl", "id,name\n1,x\n", "line 1 is not valid JSON"},
		{"a.jsonl.gz", zip(`{"a":1}`)[:25], "damaged"},
		{"a.json", `[{"a":` + strings.Repeat("[", 1_000_000), "more than 1000 deep"},
		{"a.json#$.a", `{"b":` + strings.Repeat("[", 1_000_000), "more than 1000 deep"},
	} {
		_, err := filetest.Read(t, open(t, c[0], c[1], source.Spec{}))
		if filetest.Fails(t, err, c[2]); !fault.IsInput(err) {
			t.Errorf("%v is not an input error", err)
		}
	}
	_, err := filetest.Read(t, open(t, "a.json", "[]", source.Spec{Side: schema.Side{Null: new("")}}))
	filetest.Fails(t, err, "null is set")

	var wide strings.Builder
	for i := range 10_001 {
		fmt.Fprintf(&wide, "{\"%d\":1}\n", i)
	}
	_, err = filetest.Read(t, open(t, "a.jsonl", wide.String(), source.Spec{}))
	filetest.Fails(t, err, "more than 10000 different fields")
}

func TestRejects(t *testing.T) {
	for line, why := range map[string]string{
		`{"a":"x\n","junk":1,`:  "ends in the middle of a JSON value",
		`{"a":01}`:              "is not valid JSON",
		`{"a":5} x`:             "has text after its JSON value",
		`[5]`:                   "has a record that is not a JSON object",
		`{"a":5,"\u0061":null}`: "has a record that names one field twice",
		`{"\ud800":5}`:          "has a field whose name is not Unicode text",
	} {
		got, err := filetest.Read(t, open(t, "a.json", "{\"a\":1}\n\n"+line+"\n"+line+"\n{}", source.Spec{}))
		filetest.Must(t, err)
		if filetest.Fails(t, got.Why, "a.json line 3 "+why); spell(got) != "a / 1 / ∅" || got.Rejected != 2 || got.Blank != 1 {
			t.Errorf("around %s: %+v", line, got)
		}
	}
}

func TestFieldsThatComeLate(t *testing.T) {
	line := `{"a":1,"b":"` + strings.Repeat("x", 1000) + "\"}\n"
	rows := 2*stretch/len(line) + 5
	content := strings.Repeat(line, rows) + `{"a":"x","late":2}`
	got, err := filetest.Read(t, open(t, "a.jsonl", content, source.Spec{}))
	filetest.Must(t, err)
	filetest.Same(t, got.Rows[rows:], [][]string{{`"x"`, filetest.Null, "2"}})

	got, err = filetest.Read(t, open(t, "a.jsonl", content, source.Spec{Preview: true}))
	if filetest.Must(t, err); len(got.Columns) != 2 || len(got.Rows) == 0 || len(got.Rows) > rows/10 {
		t.Errorf("a preview has %d columns and %d rows", len(got.Columns), len(got.Rows))
	}
}

// TestSkimming hides a novelty among lines that are alike, at every place in a block.
func TestSkimming(t *testing.T) {
	const usual = `{"a":1,"a name of some length":"x"}` + "\n"
	for line, want := range map[string]string{
		`{"a":"1","a name of some length":"x"}`:             `"1"|x`,
		`{"a": true,"a name of some length":"x"}`:           "true|x",
		`{"a":1,"a name of some length":2}`:                 "1|2",
		`{"a":1,"a name of some breadth":"x"}`:              "1|∅|x",
		`{"a":1,"a name of some length":"x","b"	:2}`:        "1|x|2",
		`{"b,\"a":1,"a name of some length":"x"}`:           "∅|x|1",
		`{"a":1,"b":{"a":1,"a name of some length":"x"}}`:   `1|∅|{"a":1,"a name of some length":"x"}`,
		`{"a":1,"b":"\":","a name of some length":"\":\""}`: `1|":"|":`,
	} {
		for shift := range blockSize {
			got, err := filetest.Read(t, open(t, "a.jsonl", strings.Repeat("\n", shift)+usual+usual+line+"\n"+usual+usual+usual, source.Spec{}))
			if filetest.Must(t, err); len(got.Rows) != 6 || strings.Split(spell(got), " / ")[3] != want {
				t.Fatalf("%s is read as %s", line, spell(got))
			}
		}
	}
}

// FuzzRecords holds the parser to encoding/json, on a second record that the first has primed it for.
func FuzzRecords(f *testing.F) {
	for _, seed := range []string{
		`{"a":1,"b":"x"}`, `{"a": -0.5e+3 ,"b":"\u00e9\n\ud83d\ude00"}`, `{"a":1,"b":[1,{"c":null}],"":false}`, `{}`, `{"a":1,}`, `{"a":1 "b":2}`,
		`{"a":1.}`, `{"a":-}`, `{"a":1e}`, `{"a":"\x"}`, `{"a":"\u12"}`, "{\"a\":\"\t\"}", `{"a":[1,]}`, `{"a":{"b"}}`, `{,"a":1}`, `{"a":"é !#]"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if !utf8.ValidString(line) || strings.Contains(line, "NaN") || strings.Contains(line, "Infinity") || len(line) > 1000 || !strings.HasPrefix(line, "{") {
			t.Skip()
		}
		p := parser{fields: map[string]*field{}}
		p.reset(padded([]byte(`{"a":1,"b":"x"}`)))
		p.record(0)
		p.reset(padded([]byte(line)))
		end := p.record(0)
		if valid := end > 0 && p.space(end) == p.end; valid != json.Valid([]byte(line)) {
			t.Fatalf("valid is %v", valid)
		} else if !valid || p.flaw != "" {
			return
		}
		for _, f := range p.fields {
			f.words, f.nulls = []uint64{0}, []bool{true}
		}
		p.record(0)
		p.unescapeRow()
		var want map[string]any
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		filetest.Must(t, decoder.Decode(&want))
		for name, value := range want {
			f := p.fields[name]
			got := string(p.data[f.words[0]>>32:][:uint32(f.words[0])])
			if spelt := reflect.ValueOf(value); f.nulls[0] != (value == nil) || spelt.Kind() == reflect.String && utf8.ValidString(got) && got != spelt.String() {
				t.Fatalf("%q is %q, want %v", name, got, value)
			}
		}
	})
}

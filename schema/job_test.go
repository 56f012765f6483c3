package schema

import (
	"encoding/json"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestValuesAreKeptAsWritten(t *testing.T) {
	want := Job{
		Left:    Side{Location: "a.csv"},
		Right:   Side{Location: "@lake/b/", Null: new("NULL"), HeaderRow: 2, Delimiter: "\t"},
		Key:     []string{"007", "true"},
		Compare: map[string]Compare{"a": {Tolerance: "0.10000000000000000001"}, "1.50": {Tolerance: "1ms"}, "c": {Tolerance: "1e-9"}},
	}
	for _, text := range []string{`# a comment
left: a.csv
right: {location: "@lake/b/", null: NULL, header_row: 2, delimiter: "\t"}
key: [007, true]
ignore:
compare:
  a: {tolerance: 0.10000000000000000001}
  1.50:
    tolerance: 1ms
  c: {tolerance: 1e-9}
`, `{
	"left":{"location":"a.csv","null":null}, "out": null,
	"right":	{"location": "@lake\/b\/", "null": "NULL", "header_row": 2, "delimiter": "\t"},
	"key": ["007", "true"],
	"compare": {"a": {"tolerance":0.10000000000000000001}, "1.50": {"tolerance": "1ms"}, "c": {"tolerance": 1e-9}}
}`} {
		got, err := ParseJob([]byte(text))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v from %s", got, err, text)
		}
	}
}

func TestAJobSurvivesJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune(" \t\r\n\\\"'#:-{}[],&*!|<>%@`~\u0085\u2028\ufeff😀"))))
		want := Job{
			Left:    Side{Location: text.Draw(t, "left"), Null: new(text.Draw(t, "null"))},
			Key:     rapid.SliceOfN(text, 1, 3).Draw(t, "key"),
			Compare: map[string]Compare{text.Draw(t, "column"): {As: "text"}},
		}
		data, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		var got Job
		if err := json.Unmarshal(data, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s became %+v, %v", data, got, err)
		}
	})
}

func TestBadJobsSayWhereAndShowNoSecret(t *testing.T) {
	const left = "left: postgres://u:hunter2@h/db#t\n"
	for text, want := range map[string]string{
		left + "kye: [id]":                       "line 2, column 1: kye is unknown",
		left + "right:\n  locaton: b":            "line 3, column 3: locaton is unknown; the fields of right are location,",
		left + "key: id":                         "line 2, column 6: key must be a list",
		left + "shards: hunter2":                 "line 2, column 9: shards must be a whole number",
		left + "right: @shop#t":                  "line 2, column 8: a value that starts with @ needs quotes",
		left + "right: *.csv":                    "needs quotes",
		left + "right: {http: x}":                "http must be a block",
		left + left:                              "line 2, column 1: this field is given twice",
		left + "postgres://u:hunter2@h: 1":       "this field is unknown",
		left + "compare: {a: 0.1}":               "a must be a block with the fields tolerance, as",
		left + "---\n" + left:                    "a second document",
		`left: "postgres://u:hunter2@h`:          "line 1, column 7",
		`{"left": "a",` + "\n" + ` "wher": "x"}`: "line 2, column 2: wher is unknown",
	} {
		_, err := ParseJob([]byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestValidateNamesTheFieldAndTheBound(t *testing.T) {
	for text, want := range map[string]string{
		"right: ''":                            "right has no location",
		"right: postgres://u:pw@h/db#t":        "right: the location holds a password",
		"right: {location: b, format: xls}":    `right.format is "xls"`,
		"right: {location: b, header_row: -1}": "right.header_row is -1, but must be 1 or more",
		"right: b\nshards: 100001":             "shards is 100001, but must be from 1 to 100000",
		"right: b\nmax_rejects: -1":            "max_rejects is -1",
		"right: b\nmemory: 64MiB":              "memory is 64MiB, but must be at least 128MiB",
		"right: b\nmemory: lots":               `memory is "lots"`,
		"right: b\ntimezone: Local":            `timezone is "Local"`,
		"right: b\ncompare: {v: {as: int}}":    `compare.v.as is "int"`,
	} {
		job, err := ParseJob([]byte("left: a\n" + text))
		if err == nil {
			err = job.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestParseMemory(t *testing.T) {
	for text, want := range map[string]int64{"": 1 << 30, "128MiB": 128 << 20, "1.5 GB": 15e8, "2g": 2 << 30} {
		if got, err := ParseMemory(text); got != want || err != nil {
			t.Errorf("%q: got %d, %v, want %d", text, got, err, want)
		}
	}
}

func TestRunIDs(t *testing.T) {
	for id, safe := range map[string]bool{
		NewRunID(): true, "nightly-2026-01-02T03:04:05Z": true,
		"": false, "..": false, "a/b": false, `a\b`: false, "-a": false, "a\n": false, strings.Repeat("a", 201): false,
	} {
		if err := CheckRunID(id); (err == nil) != safe {
			t.Errorf("%q: %v", id, err)
		}
	}
}

func TestSplitPassword(t *testing.T) {
	for _, c := range []struct{ typed, public, password string }{
		{"a:b@c.csv", "", ""},
		{"s3://bucket/a:b@c.csv", "", ""},
		{"postgres://u@h:5432/db#odd@name", "", ""},
		{"postgres://[::1]:5432,h:5433/db?user=a@b#t", "", ""},
		{"postgres://u:pw@h:5432/db#t", "postgres://u@h:5432/db#t", "pw"},
		{"postgres://u:pw@h/db?application_name=a@b#odd@name", "postgres://u@h/db?application_name=a@b#odd@name", "pw"},
		{"postgres://u:p%40w@h/db#t", "postgres://u@h/db#t", "p@w"},
		{"postgres://u:100%@h/db#t", "postgres://u@h/db#t", "100%"},
		{"postgres://u:p@s/s#w?d@h/db#t", "postgres://u@h/db#t", "p@s/s#w?d"},
		{"postgres://u:123/abc@h/db#t", "postgres://u@h/db#t", "123/abc"},
		{"postgres://u:12#3@h/db#t", "postgres://u@h/db#t", "12#3"},
		{"postgres://u:pw@h:port/db#t", "postgres://u@h:port/db#t", ""},
		{"postgres://h/db?password=p@#w&x#t", "postgres://h/db#t", "p@#w&x"},
		{"postgres://h:1/db?password=pw&sslpassword=k&user=u#t", "postgres://h:1/db?user=u#t", "pw"},
		{"postgres://h/db?user=u&password=pw", "postgres://h/db?user=u", "pw"},
		{"s3://key:se/cret@bucket/x", "s3://key@bucket/x", "se/cret"},
		{"host=h password=pw", "host=h", ""},
	} {
		if c.public == "" {
			c.public = c.typed
		}
		public, private := SplitPassword(c.typed)
		if public != c.public || HasPassword(public) {
			t.Errorf("%s is shown as %s, want %s", c.typed, public, c.public)
		}
		if c.password == "" {
			continue
		}
		parsed, err := url.Parse(private)
		if err != nil {
			t.Fatal(err)
		}
		if inUser, _ := parsed.User.Password(); inUser+parsed.Query().Get("password") != c.password {
			t.Errorf("%s is used as %s, want the password %s", c.typed, private, c.password)
		}
	}
}

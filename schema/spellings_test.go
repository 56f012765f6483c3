package schema

import (
	"reflect"
	"strings"
	"testing"
)

func TestOtherSpellings(t *testing.T) {
	for usual, others := range map[string][]string{
		`left: {widths: ["id:8", "name:2"]}`: {
			"left: {widths: {id: 8, name: 2}}", "left: {widths: [{id: 8}, {name: 2}]}", "left: {widths: [{name: id, width: 8}, {width: 2, name: name}]}",
		},
		`left: {widths: ["name:8", "width:2"]}`: {"left: {widths: {name: 8, width: 2}}"},
		"left: {group_by: [a], sum: [b], count: count, select: [a]}": {
			"left: {group_by: a, sum: b, count: true, select: a}", "left: {group_by: {keys: [a], sum: b, count: true}, select: a}",
		},
		"left: {group_by: [a]}":                                {"left: {group_by: {by: a}, count: false}"},
		"left: {columns: {a: {type: number}}}":                 {"left: {columns: {a: {type: decimal}}}"},
		"left: {http: {rate: 0.5}}":                            {"left: {http: {rate: 30/min}}"},
		"left: {http: {auth: {bearer: t}}}":                    {"left: {http: {auth: {type: bearer, token: t}}}", "left: {http: {auth: {bearer: {token: t}}}}"},
		"left: {http: {auth: {username: u, password: p}}}":     {"left: {http: {auth: {basic: {user: u, password: p}}}}"},
		"left: {http: {auth: {client_id: c, scopes: [a, b]}}}": {"left: {http: {auth: {oauth2: {client_id: c, scope: a b}}}}"},
		"compare: {a: {tolerance: 0.15%}}":                     {"compare: {a: {relative: 0.0015}}", "compare: {a: {relative_tolerance: 15e-4}}", "compare: {a: {relative: 0.15%}}"},
		"compare: {a: {tolerance: 0.01}}":                      {"compare: {a: {absolute: 0.01}}"},
	} {
		want, err := ParseJob([]byte(usual))
		if err != nil {
			t.Fatal(err)
		}
		for _, other := range others {
			if got, err := ParseJob([]byte(other)); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s gives %+v, %v", other, got, err)
			}
		}
	}
	for text, want := range map[string]string{
		"compare: {a: {relative: 0.1, tolerance: 1}}": "tolerance is given twice",
		"compare: {a: {relative: 1ms}}":               "for a share",
		"left: {group_by: {over: a}}":                 "write group_by: [columns]",
		"left: {widths: {id: [0, 8]}}":                "widths must be a list",
		"left: {http: {rate: fast}}":                  "rate must be a number",
		"left: {http: {rate: NaN}}":                   "rate must be a number",
		"left: {http: {auth: {type: digest}}}":        "type is unknown",
	} {
		if _, err := ParseJob([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", text, err, want)
		}
	}
}

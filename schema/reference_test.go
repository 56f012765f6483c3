package schema

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
)

var update = flag.Bool("update", false, "rewrite job.schema.json and docs/job.md")

const introduction = `<!-- Generated from schema/job.go by "go test ./schema -update". -->

# The job

A job says what to compare. It is written as flags, as a YAML or JSON file for ` + "`tieout diff -f`" + `, or as the JSON
input of the ` + "`Diff`" + ` workflow. An unknown field is an error. Editors can check a file against
[job.schema.json](../schema/job.schema.json), and [examples/](../examples) has whole jobs.
`

func TestTheReferenceIsCurrent(t *testing.T) {
	reflector := jsonschema.Reflector{Anonymous: true, ExpandedStruct: true}
	if err := reflector.AddGoComments(reflect.TypeFor[Job]().PkgPath(), "."); err != nil {
		t.Fatal(err)
	}
	job := reflector.Reflect(Job{})
	side, compare := job.Definitions["Side"], job.Definitions["Compare"]
	page := introduction + section("Fields", job) + section("Side", side) + section("Compare", compare)

	job.Definitions["Side"] = &jsonschema.Schema{OneOf: []*jsonschema.Schema{{Type: "string"}, side}}
	tolerance := compare.Properties.Value("tolerance")
	tolerance.Type, tolerance.OneOf = "", []*jsonschema.Schema{{Type: "number"}, {Type: "string"}}
	compare.Properties.Value("as").Enum = []any{"text", "number", "time"}
	job.Properties.Value("shards").Maximum = json.Number(fmt.Sprint(MostShards))
	data, err := json.MarshalIndent(job, "", "  ")
	if err != nil {
		t.Fatal(err)
	}

	for path, want := range map[string]string{"job.schema.json": string(data) + "\n", "../docs/job.md": page} {
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile(path); err != nil || string(got) != want {
			t.Errorf("%s is out of date; run go test ./schema -update", path)
		}
	}
}

// section documents a block, and rewrites its fields' comments, which start with their Go names, for users.
func section(title string, block *jsonschema.Schema) string {
	var page strings.Builder
	fmt.Fprintf(&page, "\n## %s\n\n| Field | Type | Meaning |\n|---|---|---|\n", title)
	for name, field := range block.Properties.FromOldest() {
		_, meaning, _ := strings.Cut(strings.ReplaceAll(field.Description, "\n", " "), " ")
		meaning = strings.TrimPrefix(meaning, "is ")
		field.Description = strings.ToUpper(meaning[:1]) + meaning[1:]
		kind := map[string]string{
			"string": "text", "integer": "whole number", "array": "list",
			"object": "[compare](#compare) by column", "": "location or [side](#side)",
		}[field.Type]
		fmt.Fprintf(&page, "| `%s` | %s | %s |\n", name, kind, strings.ReplaceAll(field.Description, "|", `\|`))
	}
	return page.String()
}

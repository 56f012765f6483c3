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

const introduction = `<!-- Generated from schema/ by "go test ./schema -update". -->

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
	blocks := job.Definitions
	page := introduction + section("Fields", job)
	for _, name := range []string{"Side", "Column", "HTTP", "Auth", "Compare", "Override", "Notify"} {
		page += section(name, blocks[name])
	}

	// The decoder takes a scalar as it was written, so a number will do for any text.
	scalar := &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}}}
	either := func(forms ...*jsonschema.Schema) *jsonschema.Schema { return &jsonschema.Schema{AnyOf: forms} }
	text, notify := &jsonschema.Schema{Type: "string"}, job.Properties.Value("notify")
	tolerance := blocks["Compare"].Properties.Value("tolerance")
	tolerance.Type, tolerance.AnyOf = "", scalar.AnyOf
	blocks["Compare"].Properties.Value("as").Enum = []any{"text", "number", "time"}
	blocks["Side"].Properties.Value("widths").Items = scalar
	blocks["Side"].Properties.Value("derive").AdditionalProperties = scalar
	blocks["Side"].Properties.Value("lookups").AdditionalProperties.AdditionalProperties = scalar
	job.Properties.Value("params").AdditionalProperties = scalar
	*notify = jsonschema.Schema{Description: notify.Description, AnyOf: []*jsonschema.Schema{notify.Items, {Type: "array", Items: notify.Items}}}
	blocks["Side"] = either(text, blocks["Side"], &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Ref: "#/$defs/Side"}})
	blocks["Notify"], blocks["Names"] = either(text, blocks["Notify"]), either(text, blocks["Names"])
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
		fmt.Fprintf(&page, "| `%s` | %s | %s |\n", name, kind(field), strings.ReplaceAll(field.Description, "|", `\|`))
	}
	return page.String()
}

func kind(field *jsonschema.Schema) string {
	switch block := strings.ToLower(strings.TrimPrefix(field.Ref, "#/$defs/")); {
	case block == "names":
		return "text or list"
	case block == "rules":
		return "[rules](rules.md)"
	case block != "":
		return fmt.Sprintf("[%s](#%[1]s)", block)
	case field.Type == "array" && field.Items.Ref != "":
		return "list of " + kind(field.Items)
	case field.Type == "object":
		return kind(field.AdditionalProperties) + " by name"
	}
	return map[string]string{"string": "text", "integer": "whole number", "number": "number", "array": "list", "boolean": "true or false"}[field.Type]
}

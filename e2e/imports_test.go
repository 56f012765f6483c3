package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// The rules of the layout, as what each package may import of ours. The first pattern that fits a package applies.
var layout = []struct{ packages, ours string }{
	{`\.`, `internal/(cli|memory/early)`},
	{`schema`, ``},
	{`starter`, `schema`},
	{`workflows`, `schema|activities`},
	{`worker`, `schema|workflows|activities`},
	{`activities`, `schema|starter|internal/.*`},
	{`internal/embedded`, ``},
	{`internal/(cli|server)`, `.*`},
	{`internal/(fault|table|pool|memory.*)`, ``},
	{`internal/disk`, `internal/pool`},
	{`internal/(store|source|rules|canon|bucket)(/.*)?`, `schema|internal/(fault|table|pool|disk|bucket|store|source|rules|canon|testserver)(/.*)?`},
	{`.*`, `schema|internal/.*`},
}

const (
	module = "github.com/tieout/tieout"
	// outerLayer is the packages that may depend on Temporal, and withServer those that may link its server.
	outerLayer = `\.|activities|workflows|worker|starter|internal/(cli|embedded|server)`
	withServer = `\.|internal/(cli|embedded|server)`
)

func is(pattern, name string) bool {
	return regexp.MustCompile(`^(` + pattern + `)$`).MatchString(name)
}

func local(path string) (string, bool) {
	if path == module {
		return ".", true
	}
	return strings.CutPrefix(path, module+"/")
}

func TestImportRules(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}};{{join .Imports " "}};{{join .Deps " "}}`, module+"/...").Output()
	must(t, err)
	for line := range strings.Lines(string(listing)) {
		fields := strings.Split(line, ";")
		name, _ := local(fields[0])
		if strings.Contains(fields[2], "go.temporal.io/") && !is(outerLayer, name) {
			t.Errorf("%s is part of the engine, but depends on Temporal", name)
		}
		if strings.Contains(fields[2], "go.temporal.io/server") && !is(withServer, name) {
			t.Errorf("%s links the Temporal server", name)
		}
		rules := layout
		for !is(rules[0].packages, name) {
			rules = rules[1:]
		}
		for path := range strings.FieldsSeq(fields[1]) {
			if imported, ours := local(path); ours && !is(rules[0].ours, imported) {
				t.Errorf("%s imports %s, but may import only /%s/", name, imported, rules[0].ours)
			}
		}
	}
}

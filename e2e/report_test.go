package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

const hostile = `<img src=x onerror="document.title='run'"></script>|*a*`

// reportOn writes each report of some orders, of which one has hostile text, and checks that show writes the same.
func reportOn(t *testing.T) {
	t.Helper()
	enter(t)
	write(t, "left.csv", asCSV(orders(20_000, false))+"99999,12345678901234567890,=1+1\n")
	write(t, "right.csv", asCSV(orders(20_000, true))+`99999,2.50,"`+strings.ReplaceAll(hostile, `"`, `""`)+"\u200b\"\n")
	start(t, "tieout diff left.csv right.csv --key id --run-id r -o r.html -o r.md -o r.xlsx").exits(1)
	start(t, "rm left.csv right.csv; tieout show r -o again.html -o again.md -o again.xlsx").exits(0)
	for _, extension := range []string{".html", ".md", ".xlsx"} {
		if read(t, "r"+extension) != read(t, "again"+extension) {
			t.Errorf("the %s reports of one run differ", extension)
		}
	}
}

// lacking skips a test for want of a program, except in CI.
func lacking(t *testing.T, program string, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("%s: %v", program, err)
	} else if err != nil {
		t.Skipf("%s: %v", program, err)
	}
}

func browse(t *testing.T, name string) context.Context {
	t.Helper()
	program, err := exec.LookPath("chromium")
	lacking(t, "chromium", err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	path, err := filepath.Abs(name)
	must(t, err)
	must(t, chromedp.Do(ctx, chromedp.EmulateViewport(390, 800), chromedp.Navigate("file://"+path)))
	return ctx
}

func shows(ctx context.Context, t *testing.T, expression, want string) {
	t.Helper()
	if got, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")")); err != nil || got != want {
		t.Errorf("%s is %q, %v; want %q", expression, got, err, want)
	}
}

func TestTheHTMLReportInABrowser(t *testing.T) {
	reportOn(t)
	ctx := browse(t, "r.html")
	const visible = `[...document.querySelectorAll(".rows tbody tr")].filter(r => r.checkVisibility())`
	for expression, want := range map[string]string{
		`document.title`:                                                     "Different: r",
		`document.querySelector("h1").innerText`:                             "Different: 62 of 20,002 rows (0.31%).",
		`document.querySelectorAll("img").length`:                            "0",
		`performance.getEntriesByType("resource")`:                           "",
		`document.documentElement.scrollWidth <= 390`:                        "true",
		`getComputedStyle(document.querySelector("header")).borderLeftWidth`: "5px",
		`[...document.querySelectorAll(".spread title")].reduce((n, t) => n + parseInt(t.textContent), 0)`: "62",
		visible + `.length`: "62",
	} {
		shows(ctx, t, expression, want)
	}
	must(t, chromedp.Do(ctx, chromedp.SendKeys(chromedp.CSS("input"), "ONERROR")))
	shows(ctx, t, visible+`.map(r => r.querySelectorAll("ins")[1].textContent)`, hostile+"U+200B")
	must(t, chromedp.Do(ctx, chromedp.Reload(), chromedp.SendKeys(chromedp.CSS("select"), "r")))
	shows(ctx, t, `document.querySelector("output").value`, "20 of 62 listed rows")
}

func TestTheWorkbookInAnotherReader(t *testing.T) {
	lacking(t, "python3-openpyxl", exec.Command("/usr/bin/python3", "-c", "import openpyxl").Run())
	reportOn(t)
	write(t, "dump.py", `import openpyxl
book = openpyxl.load_workbook("r.xlsx")
print([(sheet.title, sheet.max_row) for sheet in book][1:], book.worksheets[0]["A1"].value)
for cell in book["Changed"][42]: print(cell.data_type, cell.fill.patternType, cell.number_format, ascii(cell.value)[:23])
`)
	want := `[('Changed', 42), ('Removed', 21), ('Added', 2)] Different: 62 of 20,002 rows (0.31%).
s None General '99999'
s solid General '12345678901234567890'
n solid 0.00 2.5
s solid General '=1+1'
s solid General '<img src=x onerror="do
s None General 'amount,note'
`
	if got := start(t, "/usr/bin/python3 dump.py").exits(0).stdout.String(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestReportsOnManyTables(t *testing.T) {
	const tables = 300
	enter(t)
	for i := range tables {
		name := fmt.Sprintf("/table_with_quite_a_long_name_%03d.csv", i)
		write(t, "a"+name, "id,day\n1,2024-04-03\n")
		write(t, "b"+name, "id,day\n1,"+[]string{"2024-04-03", "03.04.2024", "x"}[min(i, 2)]+"\n")
	}
	write(t, "a/lonely.csv", "id\n1\n")
	run := start(t, "tieout diff a b --tables '*' --key id -o r.html -o r.md -o r.xlsx -o r.jsonl -o r.csv").exits(1)
	run.says(`table table_with_quite_a_long_name_001: the spelling of day is not guessed.*overrides: \{table_with_quite_a_long_name_001: \{right: \{columns`)
	flat, _ := filepath.Glob("r.*.csv")
	if len(flat) != tables-1 || strings.Count(read(t, "r.jsonl"), `{"table":"table_with`) != tables-1 || len(read(t, "r.md")) > 65_536 {
		t.Errorf("%d .csv files, %d bytes of .jsonl, %d of .md", len(flat), len(read(t, "r.jsonl")), len(read(t, "r.md")))
	}
	for name, text := range map[string]string{"the page": run.stdout.String(), "r.md": read(t, "r.md"), "r.html": read(t, "r.html")} {
		for _, want := range []string{"300 of 301 tables", "only on the left", "name_299", "dd.mm.yyyy"} {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q", name, want)
			}
		}
	}
	shows(browse(t, "r.html"), t, `document.querySelectorAll("details").length`, "300")
}

func TestRejectedRowsAreWrittenAndLeaveTheRestUnconfirmed(t *testing.T) {
	enter(t)
	write(t, "left.csv", "id,v\n1,a\n2,b,c\n")
	write(t, "right.csv", "id,v\n1,a\n2,b\n")
	start(t, "tieout diff left.csv right.csv --key id --max-rejects 1 --rejects bad.csv -o r.md").exits(3)
	if !strings.Contains(read(t, "bad.csv"), `"2,b,c"`) || !strings.Contains(read(t, "r.md"), "added rows are unconfirmed") {
		t.Errorf("got\n%s\n%s", read(t, "bad.csv"), read(t, "r.md"))
	}
	start(t, "tieout diff left.csv right.csv --rejects bad.csv -o ./bad.csv").exits(2).says("rejects: .*bad.csv is also an out")
}

package xlsx

import (
	"archive/zip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/internal/source/fileset/filetest"
	"github.com/tieout/tieout/internal/source/sourcetest"
	"github.com/tieout/tieout/internal/testserver"
	"github.com/tieout/tieout/schema"
)

func TestConformance(t *testing.T) {
	for _, footer := range []int{0, 2} {
		t.Run(fmt.Sprint("footer of ", footer), func(t *testing.T) {
			sourcetest.Run(t, func(t *testing.T, rows []sourcetest.Row) source.Source {
				contents := map[string]string{}
				for i := range 2 {
					var cells, shared strings.Builder
					for n, row := range rows[len(rows)*i/2 : len(rows)*(i+1)/2] {
						fmt.Fprintf(&cells, `<row r="%d"><c r="A%[1]d"><v>%d</v></c><c r='B%[1]d' t = 's'><v>%[3]d</v></c><c><v>%s</v></c></row>`, n+2, row.ID, n, row.Text()[2])
						fmt.Fprintf(&shared, `<si><!-- a > b --><t xml:space="preserve">%s</t></si>`, escape(row.Name))
					}
					sheet := grid("id,name,score") + cells.String() + strings.Repeat(grid(",,,total"), footer)
					contents[fmt.Sprint(i, ".xlsx")] = pack(t, book{sheets: []string{sheet}, shared: shared.String()}.parts(), zip.Deflate)
				}
				return filetest.Source(filetest.Write(t, contents), New(source.Spec{Side: schema.Side{SkipFooter: footer}}))
			})
		})
	}
}

func expect(t *testing.T, input, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%.200q reads as %.300q, want %q", input, got, want)
	}
}

func TestNumbersAndTimes(t *testing.T) {
	for _, c := range []struct{ format, value, want, want1904 string }{
		{"General", "0.30000000000000004", "0.3", ""},
		{"0.00", "1.10", "1.1", ""},
		{"0.00E+00", "-1.5E-7", "-0.00000015", ""},
		{"0", "1E+21", "1000000000000000000000", ""},
		{"0", "9007199254740993", "9007199254740990", ""},
		{"0", "-0", "0", ""},
		{`0.0 "days"`, "2", "2", ""},
		{`[Red]#,##0\d;[$USD-409]0`, "2", "2", ""},
		{`0.00 USD`, "2", "2", ""},
		{`[DBNum1][$-804]General`, "2", "2", ""},
		{`_(* @_)`, "2", "2", ""},
		{"14", "44197", "2021-01-01", "2025-01-02"},
		{"31", "44197.5", "2021-01-01 12:00:00", "2025-01-02 12:00:00"},
		{"14", "59", "1900-02-28", "1904-02-29"},
		{"14", "60", "1900-02-29", "1904-03-01"},
		{"14", "61", "1900-03-01", "1904-03-02"},
		{"14", "0", "1900-01-00", "1904-01-01"},
		{"14", "-1", "1899-12-29", "1903-12-31"},
		{"14", "20240101", "20240101", ""},
		{"22", "44197.999999999", "2021-01-02 00:00:00", "2025-01-03 00:00:00"},
		{`[$-F800]dddd\,\ mmmm;@`, "1", "1900-01-01", "1904-01-02"},
		{`yyyy"年"m"月"`, "44197", "2021-01-01", "2025-01-02"},
		{`[>1]MMM`, "44197", "2021-01-01", "2025-01-02"},
		{"yyyy-mm-dd hh:mm:ss.000", "44197.524260682869", "2021-01-01 12:34:56.123", "2025-01-02 12:34:56.123"},
		{"h:mm AM/PM", "0.75", "18:00:00", ""},
		{"mm:ss.0", "1.7361111111111111E-5", "00:00:01.5", ""},
		{"20", "1", "24:00:00", ""},
		{"20", "44197.25", "2021-01-01 06:00:00", "2025-01-02 06:00:00"},
		{"[hh]:mm", "100.5", "2412:00:00", ""},
		{"46", "-0.5", "-12:00:00", ""},
	} {
		b := book{sheets: []string{grid("v") + `<row><c s="1"><v>` + c.value + `</v></c></row>`}, styles: `<xf numFmtId="` + c.format + `"/>`}
		if id, _ := strconv.Atoi(c.format); id == 0 {
			b.styles, b.formats = `<xf numFmtId="14"/>`, `<numFmt numFmtId="14" formatCode='`+c.format+`'/>`
		}
		expect(t, c.format, show(t, source.Spec{}, pack(t, b.parts(), zip.Store)), "[["+c.want+"]]")
		if b.properties = `<workbookPr date1904="1"/>`; c.want1904 != "" {
			c.want = c.want1904
		}
		expect(t, c.format+" from 1904", show(t, source.Spec{}, pack(t, b.parts(), zip.Store)), "[["+c.want+"]]")
	}
}

func TestPlainNumbersNeedNoRounding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100000 {
		text := make([]byte, 1+random.IntN(18))
		for i := range text {
			text[i] = "0001234567899.-"[random.IntN(15)]
		}
		if f, err := strconv.ParseFloat(string(text), 64); isPlain(text) && (err != nil || string(appendNumber(nil, f)) != string(text)) {
			t.Fatalf("%s is taken as plain, but is %s", text, appendNumber(nil, f))
		}
	}
}

func TestCells(t *testing.T) {
	const unsaved = "row 2 has a formula with no saved value in column A"
	for cell, want := range map[string]string{
		`<c t="s"><v>0</v></c>`: "[[東京 都]]",
		`<c t="s"><v>1</v></c>`: "points to a missing text in row 2",
		`<c t="inlineStr"><is><t>a_x000D_` + "\r\n" + `_x005F_x0041__xD83D__xDE00__xD83D_&#x41;&lt;</t></is></c>`: "[[a\r\n_x0041_😀_xD83D_A<]]",
		`<c t="inlineStr"><v>x</v><is><t>y</t></is></c>`:                                                          "[[y]]",
		`<c t="inlineStr"><is><t>&nbsp;</t></is></c>`:                                                             "stands for no character",
		`<c t="inlineStr"><is><t>` + "\xe9" + `</t></is></c>`:                                                     "is not UTF-8",
		`<c t="str"><f>A1&amp;"x"</f><v>vx</v></c>`:                                                               "[[vx]]",
		`<c t="str"><f>""</f><v></v></c>`:                                                                         "[] 0 <nil>",
		`<c><f t="shared" si="0"/><v>3</v></c>`:                                                                   "[[3]]",
		`<c><f>1+2</f></c>`:                                                                                       unsaved,
		`<c><f>1+2</f><v/></c>`:                                                                                   unsaved,
		`<c><f>1+2</f><v>0</v></c>`:                                                                               unsaved,
		`<c t="e"><v>#N/A</v></c>`:                                                                                "[[#N/A]]",
		`<c t="b"><v>1</v></c>`:                                                                                   "[[true]]",
		`<c><v>abc</v></c>`:                                                                                       "does not fit its type in column A",
		`<c t="d"><v>2021-01-01T00:00:00</v></c>`:                                                                 "[[2021-01-01]]",
		`<c t="d"><v>2021-01-01T12:34:55.99999976716</v></c>`:                                                     "[[2021-01-01 12:34:56]]",
		`<c t="d"><v>2021-01-01T12:00:00+02:00</v></c>`:                                                           "[[2021-01-01T12:00:00+02:00]]",
		`<c t="d"><v>10:10:10.5</v></c>`:                                                                          "[[10:10:10.5]]",
		`<c t="d"><v>PT255H10M10S</v></c>`:                                                                        "[[255:10:10]]",
		`<c r="AB2"><v>1</v></c><c r="A2"><v>1</v></c>`:                                                           "cells out of order",
		`<c r="XFE2"><v>1</v></c>`:                                                                                "cells out of order",
		`</row><row r="2"><c><v>1</v></c>`:                                                                        "rows out of order",
		`</row><row r="9"><c r="c9"><v>1</v></c><c r="Z9"></c>`:                                                   "[v column2 column3] [[  1]] 7 <nil>",
	} {
		for _, strict := range []bool{false, true} {
			b := book{
				sheets: []string{grid("v") + "<row>" + cell + "</row>"}, strictPrefix: strict, properties: `<calcPr fullCalcOnLoad="1"/>`,
				shared: `<si><r><rPr><b/></rPr><t>東京</t></r><r><t> 都</t></r><rPh><t>トウキョウ</t></rPh><phoneticPr/></si>`,
			}
			expect(t, cell, show(t, source.Spec{}, pack(t, b.parts(), zip.Store)), want)
		}
	}
}

func TestTables(t *testing.T) {
	many := strings.Repeat("\n1,TRUE", 300)
	for _, c := range []struct {
		grid, want string
		options    schema.Side
	}{
		{grid: "\n,,\n,a,b,,\n,1,2,,\n,,,\n,3,\n,,\n,,", want: "[a b] [[1 2] [3 ]] 1 <nil>"},
		{grid: "Sales for May\n\n,,a,b\n,,x,y", want: "[a b] [[x y]] 0"},
		{grid: "Report\n,,,,,draft\na,b,c\nx,y,z", want: "[a b c] [[x y z]] 0"},
		{grid: "Report\na,b\n1,2", want: "[a b] [[1 2]] 0"},
		{grid: "id\nx,p\ny,q", want: "[id column2] [[x p] [y q]] 0"},
		{grid: ",v\nx,p\ny,q", want: "[column1 v] [[x p] [y q]] 0"},
		{grid: "v\nx\ny", want: "[v] [[x] [y]] 0"},
		{grid: "a,b\n1,2,,note", want: "[a b column3 column4] [[1 2  note]] 0"},
		{grid: "a,b" + many + "\n1,,note", want: `sheet "S&0" row 302 has a value in column C, which the header does not name`},
		{grid: "a,b" + many + "\n1,FALSE\n2", want: "[1 true] [1 false] [2 <null>]] 0"},
		{grid: "a,b" + many + "\n1,FALSE\n2,no", want: "[1 TRUE] [1 FALSE] [2 no]] 0"},
		{grid: "a,b\n1,TRUE\n2,NA\nNA,FALSE", want: "[[1 true] [2 <null>] [<null> false]] 0", options: schema.Side{Null: new("NA")}},
		{grid: "x,y\na,b\n1,2\n\nsum,2,x\n,,", want: "[a b] [[1 2]] 0", options: schema.Side{HeaderRow: 2, SkipFooter: 1}},
		{grid: "a,b", want: "no data from row 2 on", options: schema.Side{HeaderRow: 2}},
		{grid: "a,b", want: "encoding is set, but does not apply", options: schema.Side{Encoding: "gbk"}},
		{grid: "a,a\n1,2", want: `two columns named "a"`},
	} {
		expect(t, c.grid, show(t, source.Spec{Side: c.options}, pack(t, book{sheets: []string{grid(c.grid)}}.parts(), zip.Store)), c.want)
	}
	var files []string
	for _, lines := range []string{"a,b\n1,TRUE", "a,b\n2,maybe"} {
		files = append(files, pack(t, book{sheets: []string{grid(lines)}}.parts(), zip.Store))
	}
	expect(t, "two files", show(t, source.Spec{}, files...), "[[1 TRUE] [2 maybe]]")
}

func TestSheets(t *testing.T) {
	one := pack(t, book{sheets: []string{grid(",\n,"), grid("a\n1"), ""}}.parts(), zip.Deflate)
	two := pack(t, book{sheets: []string{grid("a\n1"), "", grid("b\n2")}, hidden: true}.parts(), zip.Deflate)
	for _, c := range []struct{ file, name, want string }{
		{one, "", "[a] [[1]]"},
		{two, "", `has data in the sheets "S&0", "S&2" (hidden); name one`},
		{two, "s&2", "[b] [[2]]"},
		{two, "S&1", "is empty"},
		{one, "S", `has no sheet "S"; name one of "S&0", "S&1", "S&2"`},
	} {
		expect(t, c.name, show(t, source.Spec{At: source.Location{Part: c.name}}, c.file), c.want)
	}
}

func TestDamage(t *testing.T) {
	const sheet = "xl/worksheets/0.xml"
	// The parts are longer than a window, so that their ends are not read along with their starts.
	b := book{
		sheets: []string{grid("a") + `<row><c t="s"><v>0</v></c></row><row><c><v>1234</v></c></row>` + strings.Repeat("<row/>", window)},
		shared: "<si><t>first</t></si>" + strings.Repeat("<si/>", window),
	}
	whole := pack(t, b.parts(), zip.Store)
	with := func(change func(string) string) string {
		parts := b.parts()
		parts[sheet] = change(parts[sheet])
		return pack(t, parts, zip.Deflate)
	}
	for want, files := range map[string][]string{
		"[a] [[first] [1234]]": {whole, with(func(text string) string {
			text, _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
			return text
		}), with(strings.NewReplacer("1234", "1<![CDATA[23]]><?x?>4").Replace)},
		"fails its checksum":    {strings.Replace(whole, "1234", "1235", 1), strings.Replace(whole, "first", "frost", 1)},
		"cut short":             {whole[:len(whole)/2], whole[:len(whole)-1], with(func(text string) string { return text[:strings.Index(text, "<row/>")] })},
		"has a DOCTYPE":         {with(func(text string) string { return "<!DOCTYPE a>" + text })},
		"zip bomb":              {with(func(text string) string { return text + strings.Repeat(" ", freeSize) })},
		"more than 16 MiB":      {with(strings.NewReplacer("1234", strings.Repeat("1", 3*maxText)).Replace)},
		"not an Excel workbook": {"a,b\n1,2\n", ""},
		"not an .xlsx workbook": {pack(t, map[string]string{"a.csv": "a"}, zip.Store)},
		"password-protected":    {"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + whole},
	} {
		for _, file := range files {
			expect(t, want, show(t, source.Spec{}, file), want)
		}
	}
}

func TestOnS3(t *testing.T) {
	const rows = 60_000 // enough for several requests
	data := pack(t, book{sheets: []string{grid("a,b") + strings.Repeat(grid("x,y"), rows-1) + grid("last,row")}}.parts(), zip.Store)
	s := filetest.Source(testserver.S3(t)+"/a.xlsx", New(source.Spec{}))
	filetest.Must(t, files.Publish(t.Context(), s.Location, func(w io.Writer) error {
		_, err := io.WriteString(w, data)
		return err
	}))
	got, err := filetest.Read(t, s)
	filetest.Must(t, err)
	filetest.Same(t, got.Rows[rows-2:], [][]string{{"x", "y"}, {"last", "row"}})
}

func TestCorpus(t *testing.T) {
	dates := "[2021-01-01 15] [[2021-01-02 16] [255:10:10 17]] 0 <nil>"
	for name, want := range map[string]string{
		"date": dates, "date_1904": dates, "empty_sheet": "is empty", "pass_protected": "password-protected",
		"errors":                "[#DIV/0!] [[#NAME?] [#VALUE!] [#NULL!] [#REF!] [#NUM!] [#N/A]] 0 <nil>",
		"has_x000D_":            "[ABC\r\nDEF] [] 0 <nil>",
		"header-row":            "[Columns Column A Column B Column C] [[put data here 1 2 3]] 0 <nil>",
		"inlineStr_with_value":  "[NN Hierarchy column3 Outline Number",
		"inventory-table":       "[Item Type Quantity] [[1 Apple 50] [2 Banana 200] [3 Orange 60] [4 Pear 100]] 0 <nil>",
		"merged_range":          `has data in the sheets "Sheet1", "Sheet2"`,
		"merged_range#Sheet1":   "[A1 B1 C1 column4 E1 F1 G1 H1] [[A3 B3 C3  E3 F3 G3 H3] [A4 B4 C4  E4 F4 G4 H4]] 1 <nil>",
		"temperature-in-middle": "[label value] [[celsius 22.2222] [fahrenheit 72]] 0 <nil>",
	} {
		file, sheet, _ := strings.Cut(name, "#")
		data, err := os.ReadFile(filetest.Corpus(t, filepath.Join("xlsx", file+".xlsx"))[0])
		filetest.Must(t, err)
		expect(t, name, show(t, source.Spec{At: source.Location{Part: sheet}}, string(data)), want)
	}
}

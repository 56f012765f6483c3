package xlsx

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset/filetest"
)

// book is a workbook to write. Each field holds the XML inside one element.
type book struct {
	sheets               []string
	properties, shared   string
	formats, styles      string
	hidden, strictPrefix bool
}

func (b book) parts() map[string]string {
	kind := "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
	if b.strictPrefix {
		kind = "http://purl.oclc.org/ooxml/officeDocument/relationships/"
	}
	link := func(id, to, target string) string {
		return fmt.Sprintf(`<Relationship Id=%q Type=%q Target=%q/>`, id, kind+to, target)
	}
	parts := map[string]string{
		"xl/sharedStrings.xml": "<sst>" + b.shared + "</sst>",
		"xl/styles.xml": `<styleSheet><numFmts>` + b.formats + `</numFmts><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs><xf numFmtId="0"/>` +
			b.styles + `</cellXfs></styleSheet>`,
	}
	tabs, links := "", link("s", "sharedStrings", "sharedstrings.xml")+link("t", "styles", "../xl/styles.xml")
	for i, rows := range b.sheets {
		name := fmt.Sprintf("xl/worksheets/%d.xml", i)
		parts[name] = `<worksheet><dimension ref="A1"/><sheetData>` + rows + `</sheetData><pageMargins/></worksheet>`
		links += link(fmt.Sprint(i), "worksheet", "/"+name)
		tabs += fmt.Sprintf(`<sheet name="S&amp;%d" sheetId="9" state=%q r:id="%d"/>`, i, map[bool]string{true: "hidden", false: "visible"}[b.hidden && i > 0], i)
	}
	parts["xl/workbook.xml"] = "<workbook>" + b.properties + "<sheets>" + tabs + "</sheets></workbook>"
	for name, text := range parts {
		if b.strictPrefix {
			text = strings.NewReplacer("</", "</x:", "<", "\n<x:").Replace(text)
		}
		parts[name] = xml.Header + text
	}
	parts["_rels/.rels"] = "<Relationships>" + link("w", "officeDocument", "xl/workbook.xml") + "</Relationships>"
	parts["xl/_rels/workbook.xml.rels"] = "<Relationships>" + links + "</Relationships>"
	return parts
}

func pack(t testing.TB, parts map[string]string, method uint16) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		part, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		filetest.Must(t, err)
		_, _ = part.Write([]byte(parts[name]))
	}
	filetest.Must(t, w.Close())
	return out.String()
}

func escape(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text))
	return out.String()
}

// grid writes rows from lines of cells between commas. TRUE and FALSE are booleans, and the rest is text.
func grid(lines string) (rows string) {
	for line := range strings.SplitSeq(lines, "\n") {
		rows += "<row>"
		for cell := range strings.SplitSeq(line, ",") {
			if truth := map[string]string{"TRUE": "1", "FALSE": "0"}[cell]; truth != "" {
				rows += `<c t="b"><v>` + truth + `</v></c>`
			} else if cell != "" {
				rows += `<c t="inlineStr"><is><t>` + escape(cell) + `</t></is></c>`
			} else {
				rows += `<c s="0"/>`
			}
		}
		rows += "</row>"
	}
	return rows
}

// show returns what some workbooks read as, or the error.
func show(t *testing.T, spec source.Spec, files ...string) string {
	contents := map[string]string{}
	for i, file := range files {
		contents[fmt.Sprint(i, ".xlsx")] = file
	}
	got, err := filetest.Read(t, filetest.Source(filetest.Write(t, contents), New(spec)))
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(got.Names(), got.Rows, got.Blank, got.Why)
}

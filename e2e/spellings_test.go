package e2e

import (
	"archive/zip"
	"bytes"
	"testing"
)

func TestASheetsNumbersHaveNoSpelling(t *testing.T) {
	enter(t)
	const kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
	text := func(value string) string { return `<c t="inlineStr"><is><t>` + value + `</t></is></c>` }
	var book bytes.Buffer
	archive := zip.NewWriter(&book)
	for name, content := range map[string]string{
		"_rels/.rels":                `<Relationships><Relationship Id="b" Type="` + kind + `officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="s" Type="` + kind + `worksheet" Target="sheet.xml"/></Relationships>`,
		"xl/workbook.xml":            `<workbook xmlns:r="r"><sheets><sheet name="One" sheetId="1" r:id="s"/></sheets></workbook>`,
		"xl/sheet.xml": `<worksheet><sheetData><row>` + text("id") + text("amount") + `</row><row><c><v>1</v></c><c><v>1.234</v></c></row>` +
			`<row><c><v>2</v></c>` + text("1.234") + `</row></sheetData></worksheet>`,
	} {
		part, err := archive.Create(name)
		must(t, err)
		_, err = part.Write([]byte(content))
		must(t, err)
	}
	must(t, archive.Close())
	write(t, "book.xlsx", book.String())
	write(t, "right.csv", "id,amount\n1,1.234\n2,1234\n")
	start(t, `tieout diff book.xlsx right.csv --key id --left-columns 'amount: {thousands: ".", decimal: ","}'`).exits(0)
}

package xlsx

import (
	"cmp"
	"fmt"
	"strings"
)

const (
	mainSpace    = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	packageSpace = "http://schemas.openxmlformats.org/package/2006"
	relations    = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	contentType  = "application/vnd.openxmlformats-officedocument.spreadsheetml."
	// formats is how many number formats each style has: text, and 0 to mostDigits places.
	formats = mostDigits + 2
)

// Close ends the workbook. The sheet that was written last is shown first, so that it can sum up the others.
func (w *Writer) Close() error {
	w.endSheet()
	var sheets, parts, types strings.Builder
	for place := range w.sheets {
		i := (place + len(w.sheets) - 1) % len(w.sheets)
		fmt.Fprintf(&sheets, `<sheet name="%s" sheetId="%d" r:id="sheet%[2]d"/>`, appendEscaped(nil, []byte(w.sheets[i])), i+1)
		fmt.Fprintf(&parts, `<Relationship Id="sheet%d" Type="%s/worksheet" Target="worksheets/sheet%[1]d.xml"/>`, i+1, relations)
		fmt.Fprintf(&types, `<Override PartName="/xl/worksheets/sheet%d.xml" ContentType="%sworksheet+xml"/>`, i+1, contentType)
	}
	const relationships = `<Relationships xmlns="` + packageSpace + `/relationships">`
	w.file("xl/workbook.xml", `<workbook xmlns="`+mainSpace+`" xmlns:r="`+relations+`"><bookViews><workbookView/></bookViews><sheets>`+sheets.String()+`</sheets></workbook>`)
	w.file("xl/_rels/workbook.xml.rels", relationships+parts.String()+`<Relationship Id="styles" Type="`+relations+`/styles" Target="styles.xml"/></Relationships>`)
	w.file("xl/styles.xml", styleSheet())
	w.file("_rels/.rels", relationships+`<Relationship Id="book" Type="`+relations+`/officeDocument" Target="xl/workbook.xml"/></Relationships>`)
	w.file("[Content_Types].xml", `<Types xmlns="`+packageSpace+`/content-types">`+
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Default Extension="xml" ContentType="application/xml"/>`+
		`<Override PartName="/xl/workbook.xml" ContentType="`+contentType+`sheet.main+xml"/>`+
		`<Override PartName="/xl/styles.xml" ContentType="`+contentType+`styles+xml"/>`+types.String()+`</Types>`)
	return cmp.Or(w.err, w.out.Flush(), w.zip.Close())
}

var looks = [...]struct {
	bold         bool
	size         int
	colour, fill string
}{
	Plain: {false, 11, "000000", ""}, Header: {true, 11, "000000", "E4E8EE"}, Title: {true, 14, "000000", ""},
	Red: {false, 11, "8C1D18", "FBDDDA"}, Green: {false, 11, "14532D", "D5F2DC"}, Link: {false, 11, "0B57D0", ""},
}

// styleSheet lists the default style, then each style in each format. Text has a quote prefix, and so stays text
// when it is edited.
func styleSheet() string {
	const firstFormat, reservedFills = 164, 2
	var numbers, fonts, fills, cells strings.Builder
	for places := range formats - 1 {
		fmt.Fprintf(&numbers, `<numFmt numFmtId="%d" formatCode="%s"/>`, firstFormat+places, strings.TrimSuffix("0."+strings.Repeat("0", places), "."))
	}
	for style, look := range looks {
		fmt.Fprintf(&fonts, `<font>%s<sz val="%d"/><color rgb="FF%s"/><name val="Calibri"/></font>`, map[bool]string{true: "<b/>"}[look.bold], look.size, look.colour)
		fmt.Fprintf(&fills, `<fill><patternFill patternType="solid"><fgColor rgb="FF%s"/></patternFill></fill>`, cmp.Or(look.fill, "FFFFFF"))
		fill := 0
		if look.fill != "" {
			fill = reservedFills + style
		}
		rest := fmt.Sprintf(`fontId="%d" fillId="%d" borderId="0" xfId="0" applyFont="1" applyFill="1"`, style, fill)
		fmt.Fprintf(&cells, `<xf numFmtId="0" %s quotePrefix="1"/>`, rest)
		for places := range formats - 1 {
			fmt.Fprintf(&cells, `<xf numFmtId="%d" %s applyNumberFormat="1"/>`, firstFormat+places, rest)
		}
	}
	const plain = `<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>`
	return fmt.Sprintf(`<styleSheet xmlns="%s"><numFmts count="%d">%s</numFmts><fonts count="%d">%s</fonts>`+
		`<fills count="%d"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>%s</fills>`+
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>`+
		`<cellStyleXfs count="1">`+plain+`</cellStyleXfs><cellXfs count="%d">`+plain+`%s</cellXfs>`+
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`,
		mainSpace, formats-1, &numbers, len(looks), &fonts, reservedFills+len(looks), &fills, 1+len(looks)*formats, &cells)
}

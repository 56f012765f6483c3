package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding/unicode"

	"github.com/tieout/tieout/schema"
)

func saved(t *testing.T, name, text, part string) schema.Side {
	write(t, name, text)
	return schema.Side{Location: name + part}
}

// spell returns each row as a line, of its cells as they are spelt.
func spell(rows [][]string, separator string, cell func(c int, value string) string) (lines []string) {
	for _, row := range rows {
		cells := make([]string, len(row))
		for c, value := range row {
			cells[c] = cell(c, value)
		}
		lines = append(lines, strings.Join(cells, separator))
	}
	return lines
}

func delimited(rows [][]string, delimiter, end, token string) string {
	return strings.Join(spell(append([][]string{awkwardNames}, rows...), delimiter, func(_ int, value string) string {
		if value == null {
			return token
		} else if strings.ContainsAny(value, delimiter+"\"\r\n") {
			return `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
		}
		return value
	}), end)
}

func saveDelimited(start, delimiter, end, token string) func(*testing.T, string, [][]string) schema.Side {
	return func(t *testing.T, name string, rows [][]string) schema.Side {
		side := saved(t, name+".csv", start+delimited(rows, delimiter, end, token)+end, "")
		if token != "" {
			side.Null = &token
		}
		return side
	}
}

func saveUTF16(t *testing.T, name string, rows [][]string) schema.Side {
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Awkward values, 2024\r\n\r\n" + delimited(rows, "\t", "\r\n", ""))
	must(t, err)
	return saved(t, name+".txt", text, "")
}

// oneLine gives a line's cells, but for those that it cannot hold.
func oneLine(rows [][]string, separator string, cell func(c int, value string) string) string {
	return strings.Join(spell(rows, separator, func(c int, value string) string {
		if c == colLines {
			value = "-"
		}
		return cell(c, value)
	}), "\n")
}

func savePattern(t *testing.T, name string, rows [][]string) schema.Side {
	side := saved(t, name+".log", oneLine(rows, " ¦", func(c int, value string) string { return awkwardNames[c] + "=" + value }), "")
	side.Pattern = spell([][]string{awkwardNames}, " ¦", func(_ int, name string) string { return name + "=(?P<" + name + ">[^¦]*)" })[0]
	side.Null = new(null)
	return side
}

func saveWidths(t *testing.T, name string, rows [][]string) schema.Side {
	width := func(c int) int { return map[bool]int{true: 30_000, false: 25}[c == colLong] }
	side := saved(t, name+".txt", oneLine(rows, "", func(c int, value string) string {
		return fmt.Sprintf("%-*s", width(c), strings.TrimPrefix(value, null))
	}), "")
	for c, name := range awkwardNames {
		side.Widths = append(side.Widths, fmt.Sprint(name, ":", width(c)))
	}
	return side
}

func timeOf(t *testing.T, value string) time.Time {
	at, err := time.Parse(time.DateTime[:min(len(value), len(time.DateTime))], value)
	must(t, err)
	return at
}

func saveParquet(t *testing.T, name string, rows [][]string) schema.Side {
	types := map[int]parquet.Node{
		colBig: parquet.Int(64), colExact: parquet.Decimal(2, 18, parquet.Int64Type), colFloat: parquet.Leaf(parquet.DoubleType),
		colFlag: parquet.Leaf(parquet.BooleanType), colDay: parquet.Date(), colAt: parquet.Timestamp(parquet.Microsecond),
	}
	group := parquet.Group{}
	for c, name := range awkwardNames {
		if group[name] = parquet.Optional(parquet.String()); types[c] != nil {
			group[name] = parquet.Optional(types[c])
		}
	}
	var file bytes.Buffer
	w := parquet.NewWriter(&file, parquet.NewSchema("awkward", group))
	for _, row := range rows {
		values := make(parquet.Row, len(row))
		for c, text := range row {
			leaf, _ := w.Schema().Lookup(awkwardNames[c])
			if values[leaf.ColumnIndex] = parquet.NullValue().Level(0, 0, leaf.ColumnIndex); text != null {
				values[leaf.ColumnIndex] = parquetValue(t, c, text).Level(0, 1, leaf.ColumnIndex)
			}
		}
		_, err := w.WriteRows([]parquet.Row{values})
		must(t, err)
	}
	must(t, w.Close())
	return saved(t, name+".parquet", file.String(), "")
}

func parquetValue(t *testing.T, c int, text string) parquet.Value {
	switch c {
	case colBig, colExact:
		n, _ := new(big.Int).SetString(strings.Replace(text, ".", "", 1), 10)
		return parquet.Int64Value(n.Int64())
	case colFloat:
		f, err := strconv.ParseFloat(text, 64)
		must(t, err)
		return parquet.DoubleValue(f)
	case colFlag:
		return parquet.BooleanValue(text == "true")
	case colDay:
		return parquet.Int32Value(int32(timeOf(t, text).Unix() / 86400))
	case colAt:
		return parquet.Int64Value(timeOf(t, text).UnixMicro())
	}
	return parquet.ByteArrayValue([]byte(text))
}

func escaped(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text))
	return out.String()
}

// saveWorkbook keeps a number of more than 15 digits as text, as Excel's users must.
func saveWorkbook(t *testing.T, name string, rows [][]string) schema.Side {
	text := func(_ int, value string) string {
		return `<c t="inlineStr"><is><t xml:space="preserve">` + escaped(value) + `</t></is></c>`
	}
	lines := append(spell([][]string{awkwardNames}, "", text), spell(rows, "", func(c int, value string) string {
		switch {
		case value == null:
			return "<c/>"
		case c == colFlag:
			return fmt.Sprintf(`<c t="b"><v>%d</v></c>`, strings.Count(value, "true"))
		case c == colDay || c == colAt:
			return fmt.Sprintf(`<c s="%d"><v>%v</v></c>`, c-colDay+1, 25569+float64(timeOf(t, value).UnixMilli())/86400e3)
		case c == colExact && len(value) <= 15 && !strings.HasSuffix(value, "0"):
			return "<c><v>" + value + "</v></c>"
		}
		return text(c, value)
	})...)
	link := func(kind, target string) string {
		return `<Relationship Id="` + kind + `" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/` + kind + `" Target="` + target + `"/>`
	}
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	for name, text := range map[string]string{
		"_rels/.rels":                "<Relationships>" + link("officeDocument", "xl/workbook.xml") + "</Relationships>",
		"xl/_rels/workbook.xml.rels": "<Relationships>" + link("worksheet", "sheet.xml") + link("styles", "styles.xml") + "</Relationships>",
		"xl/workbook.xml":            `<workbook><sheets><sheet name="Data" r:id="worksheet"/></sheets></workbook>`,
		"xl/styles.xml":              `<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="22"/></cellXfs></styleSheet>`,
		"xl/sheet.xml":               "<worksheet><sheetData><row>" + strings.Join(lines, "</row><row>") + "</row></sheetData></worksheet>",
	} {
		part, err := w.Create(name)
		must(t, err)
		_, err = part.Write([]byte(text))
		must(t, err)
	}
	must(t, w.Close())
	return saved(t, name+".xlsx", file.String(), "#Data")
}

func jsonRows(rows [][]string) []string {
	lines := spell(rows, ", ", func(c int, value string) string {
		if c == colAt {
			value = strings.Replace(value, " ", "T", 1)
		}
		if value == null {
			value = "null"
		} else if c == colKey || c > colFlag {
			quoted, _ := json.Marshal(value)
			value = string(quoted)
		}
		return fmt.Sprintf("%q: %s", awkwardNames[c], value)
	})
	for i := range lines {
		lines[i] = "{" + lines[i] + "}"
	}
	return lines
}

// serve gives three rows to a page, whatever it is asked for.
func serve(t *testing.T, _ string, rows [][]string) schema.Side {
	records := jsonRows(rows)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		_, _ = fmt.Fprintf(w, `{"data": [%s], "total": %d}`, strings.Join(records[min(3*page-3, len(records)):min(3*page, len(records))], ","), len(records))
	}))
	t.Cleanup(server.Close)
	return schema.Side{Location: server.URL + "#$.data", HTTP: &schema.HTTP{Paginate: "page", Size: 10, Total: "$.total"}}
}

func saveXML(t *testing.T, name string, rows [][]string) schema.Side {
	lines := spell(rows, "", func(c int, value string) string {
		if c == colKey {
			return `<row k="` + value + `">`
		} else if value == null {
			return ""
		}
		return fmt.Sprintf("\n  <%s>%s</%[1]s>", awkwardNames[c], escaped(value))
	})
	return saved(t, name+".xml", `<rows xmlns="urn:awkward">`+strings.Join(lines, "</row>")+"</row></rows>", "#//row")
}

func sqlTable(name string, rows [][]string, key, exact, at string) string {
	lines := spell(rows, ", ", func(c int, value string) string {
		if value == null {
			return "null"
		} else if c == colFlag {
			return value
		}
		return "'" + strings.ReplaceAll(value, "'", "''") + "'"
	})
	return fmt.Sprintf(`create table %s (k %s primary key, big bigint, exact %s, ratio double precision, flag boolean, day date, at %s,
		words text, broken text, essay text, void text); insert into %[1]s values (%[5]s)`, name, key, exact, at, strings.Join(lines, "), ("))
}

//go:build unix

package main

import (
	"archive/zip"
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/schema"
)

var textContests = []contest{
	{"pattern", 1, patternText().prepare},
	{"widths", 1, widthsText().prepare},
	{"xlsx", 3, workbooks{rows: 100_000, peer: true}.prepare},
	{"xlsx-1M", 0, workbooks{rows: million}.prepare},
}

// lineText is the orders as text of one row a line.
type lineText struct {
	name    string
	options schema.Side
	// write is the SQL that makes a line of an order, and read the SQL that makes the columns of a line.
	write, read string
}

func patternText() lineText {
	const pattern = `(?P<created_at>\S+ \S+) \[(?P<status>\w+)\] order (?P<id>\d+) by (?P<customer_id>\d+) <(?P<email>[^>]*)> ` +
		`in (?P<country>\w+): (?P<quantity>\d+) for (?P<amount>[\d.]+), score (?P<score>\S+)(?: "(?P<note>.*)")?`
	return lineText{
		name: "pattern", options: schema.Side{Pattern: pattern},
		write: `concat(created_at, ' [', status, '] order ', id, ' by ', customer_id, ' <', email, '> in ', country, ': ',
			quantity, ' for ', amount, ', score ', score, ' "' || note || '"')`,
		read: "unnest(regexp_extract(line, " + literal("^"+pattern+"$") +
			", ['created_at', 'status', 'id', 'customer_id', 'email', 'country', 'quantity', 'amount', 'score', 'note']))",
	}
}

func widthsText() lineText {
	t := lineText{name: "widths", options: schema.Side{Widths: strings.Fields(
		"id:10 customer_id:8 quantity:4 amount:12 score:24 created_at:20 status:10 country:6 email:28 note:36")}}
	var write, read []string
	start := 1
	for _, item := range t.options.Widths {
		name, digits, _ := strings.Cut(item, ":")
		width, _ := strconv.Atoi(digits)
		write = append(write, fmt.Sprintf("rpad(%s::text, %d, ' ')", name, width))
		read = append(read, fmt.Sprintf("trim(substr(line, %d, %d)) as %s", start, width, name))
		start += width
	}
	t.write, t.read = "concat("+strings.Join(write, ", ")+")", strings.Join(read, ", ")
	return t
}

func (t lineText) prepare(b *bench) (m match, err error) {
	b.close()
	var scans [2]string
	sides := [2]schema.Side{t.options, t.options}
	for i := range sides {
		d := data{orders, b.rows(5 * million), i * sparse, false, "csv"}
		path := filepath.Join(b.dir, d.name()+"."+t.name+".txt")
		if err := once(path, func(to string) error {
			_, err := output(b.duckDB(fmt.Sprintf("copy (select %s from (%s)) to %s (format csv, header false, quote '')", t.write, d.query(), literal(to))))
			return err
		}); err != nil {
			return m, err
		}
		scans[i] = fmt.Sprintf("(select %s from read_csv(%s, columns = {line: 'text'}, auto_detect = false, header = false, delim = '\t', quote = ''))", t.read, literal(path))
		m.inputs = append(m.inputs, path)
		if sides[i].Location, err = filepath.Abs(path); err != nil {
			return m, err
		}
	}
	job, err := json.Marshal(schema.Job{Left: sides[0], Right: sides[1], Key: orders.key})
	if err != nil {
		return m, err
	}
	m.arguments = []string{"-f", filepath.Join(b.dir, t.name+".yaml")}
	m.peers, m.check, err = b.duckDiff(scans, orders.key)
	return m, errors.Join(err, os.WriteFile(m.arguments[1], job, 0o600))
}

// workbooks is the orders as Excel saves them. The peer only reads them, each in a process of its own.
type workbooks struct {
	rows int
	peer bool
}

const readWorkbook = `import sys, openpyxl
for row in openpyxl.load_workbook(sys.argv[1], read_only=True, data_only=True).active.iter_rows(values_only=True): pass`

func (w workbooks) prepare(b *bench) (m match, err error) {
	b.close()
	var scans [2]string
	for i := range scans {
		from, err := b.file(data{orders, b.rows(w.rows), i * sparse, false, "csv"})
		if err != nil {
			return m, err
		}
		path := strings.TrimSuffix(from, "csv") + "xlsx"
		if err := once(path, func(to string) error { return writeWorkbook(to, from, b.rows(w.rows)) }); err != nil {
			return m, err
		}
		scans[i], m.inputs = literal(from), append(m.inputs, path)
	}
	m.arguments = []string{m.inputs[0], m.inputs[1], "--key", "id"}
	duck, check, err := b.duckDiff(scans, orders.key)
	if m.check = check; err == nil {
		_, err = duck[0].run() // for the check
	}
	if w.peer {
		m.peers = []program{{name: "openpyxl, reading only", commands: func() []*exec.Cmd {
			return []*exec.Cmd{exec.Command("/usr/bin/python3", "-c", readWorkbook, m.inputs[0]), exec.Command("/usr/bin/python3", "-c", readWorkbook, m.inputs[1])}
		}}}
	}
	return m, err
}

const (
	sheetSpace   = ` xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	linkSpace    = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	links        = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">`
	contentSpace = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

var workbookParts = map[string]string{
	"[Content_Types].xml": `<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">
		<Override PartName="/xl/workbook.xml" ContentType="` + contentSpace + `sheet.main+xml"/>
		<Override PartName="/xl/sharedStrings.xml" ContentType="` + contentSpace + `sharedStrings+xml"/></Types>`,
	"_rels/.rels": links + `<Relationship Id="a" Type="` + linkSpace + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
	"xl/_rels/workbook.xml.rels": links + `<Relationship Id="a" Type="` + linkSpace + `/worksheet" Target="sheet.xml"/>
		<Relationship Id="b" Type="` + linkSpace + `/styles" Target="styles.xml"/>
		<Relationship Id="c" Type="` + linkSpace + `/sharedStrings" Target="sharedStrings.xml"/></Relationships>`,
	"xl/workbook.xml": `<workbook` + sheetSpace + ` xmlns:r="` + linkSpace + `"><sheets><sheet name="Orders" sheetId="1" r:id="a"/></sheets></workbook>`,
	"xl/styles.xml":   `<styleSheet` + sheetSpace + `><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>`,
}

// writeWorkbook saves a CSV file of orders, none of whose text needs escaping, with numbers, dates and shared strings.
// It streams, as the peak memory of this process would count in that of each program it starts.
func writeWorkbook(to, from string, rows int) error {
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(file)
	add := func(name string, write func(io.Writer) error) {
		part, failed := archive.Create(name)
		if err = errors.Join(err, failed); err == nil {
			buffered := bufio.NewWriter(part)
			err = errors.Join(write(buffered), buffered.Flush())
		}
	}
	for name, text := range workbookParts {
		add(name, func(w io.Writer) error { _, err := io.WriteString(w, text); return err })
	}
	add("xl/sheet.xml", func(w io.Writer) error { return writeCells(w, io.Discard, from, rows) })
	add("xl/sharedStrings.xml", func(w io.Writer) error { return writeCells(io.Discard, w, from, rows) })
	return errors.Join(err, archive.Close(), file.Close())
}

func writeCells(sheet, shared io.Writer, from string, rows int) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	put := func(w io.Writer, format string, values ...any) { _, _ = fmt.Fprintf(w, format, values...) } // the flush reports errors
	put(sheet, `<worksheet%s><dimension ref="A1:J%d"/><sheetData>`, sheetSpace, rows+rows/100)
	put(shared, "<sst%s>", sheetSpace)
	// Only short texts repeat.
	short, texts, reader := map[string]int{}, 0, csv.NewReader(file)
	for r := 1; ; r++ {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			put(sheet, "</sheetData></worksheet>")
			put(shared, "</sst>")
			return nil
		} else if err != nil {
			return err
		}
		put(sheet, `<row r="%d" spans="1:%d">`, r, len(row))
		for c, cell := range row {
			if at, err := time.Parse(time.DateTime, cell); err == nil {
				put(sheet, `<c r="%c%d" s="1"><v>%.17g</v></c>`, 'A'+c, r, 25569+float64(at.Unix())/86400)
			} else if f, err := strconv.ParseFloat(cell, 64); err == nil {
				put(sheet, `<c r="%c%d"><v>%.17g</v></c>`, 'A'+c, r, f)
			} else if cell != "" {
				number, known := short[cell]
				if !known {
					put(shared, "<si><t>%s</t></si>", cell)
					number, texts = texts, texts+1
				}
				if len(cell) < 10 {
					short[cell] = number
				}
				put(sheet, `<c r="%c%d" t="s"><v>%d</v></c>`, 'A'+c, r, number)
			}
		}
		put(sheet, "</row>")
	}
}

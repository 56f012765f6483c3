// Package xlsx streams rows into an Excel workbook. Every cell is a number or inline text, so none is a formula, and
// nothing is held in memory but the names of the sheets.
package xlsx

import (
	"archive/zip"
	"bufio"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"
)

// The limits of a sheet. Characters are UTF-16 units.
const (
	MostRows       = 1 << 20
	MostColumns    = 1 << 14
	MostCharacters = 1<<15 - 1
	// mostDigits is how many digits of a number Excel keeps.
	mostDigits = 15
)

// Style is the look of a cell.
type Style int

// The styles.
const (
	Plain Style = iota
	Header
	Title
	Red
	Green
	Link
)

// Writer writes a sheet at a time, and each sheet a row at a time. Its first error stays until Close.
type Writer struct {
	// Cut counts the cells whose text was too long. Each says so at its end.
	Cut int64

	zip    *zip.Writer
	out    *bufio.Writer
	sheets []string
	taken  map[string]bool
	row    int
	column int
	// filtered is how many columns the sheet's header has.
	filtered int
	links    []string
	err      error
}

// NewWriter starts a workbook.
func NewWriter(w io.Writer) *Writer {
	archive := zip.NewWriter(w)
	compressor, _ := flate.NewWriter(nil, flate.BestSpeed)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		compressor.Reset(w)
		return compressor, nil
	})
	return &Writer{zip: archive, out: bufio.NewWriterSize(io.Discard, 256<<10), taken: map[string]bool{"history": true}}
}

// Err returns the first error.
func (w *Writer) Err() error {
	_, err := w.out.Write(nil)
	return cmp.Or(w.err, err)
}

func (w *Writer) file(name, start string) {
	w.err = cmp.Or(w.err, w.out.Flush())
	file, err := w.zip.Create(name)
	if w.err = cmp.Or(w.err, err); err == nil {
		w.out.Reset(file)
	}
	w.write(`<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n" + start)
}

func (w *Writer) write(text string) { _, _ = w.out.WriteString(text) }

var badInName = regexp.MustCompile(`[\\/?*:\[\]'\pC\x{fffd}]|_x[[:xdigit:]]{4}_`)

// Sheet starts a sheet with columns of the given widths, and returns its name: the stem and the suffix, as far as Excel
// allows. Under a header, the first row stays in view and has filters.
func (w *Writer) Sheet(stem, suffix string, widths []int, header bool) string {
	w.endSheet()
	var name string
	for n, end := 2, suffix; name == "" || w.taken[strings.ToLower(name)]; n, end = n+1, fmt.Sprintf("%s (%d)", suffix, n) {
		name = string(prefix([]byte(badInName.ReplaceAllString(stem, "_")), 31-len(end))) + end
	}
	w.taken[strings.ToLower(name)], w.sheets = true, append(w.sheets, name)
	view := `<sheetView workbookViewId="0" showGridLines="0"/>`
	if w.row, w.filtered, w.links = 0, 0, nil; header {
		view = `<sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView>`
		w.filtered = len(widths)
	}
	w.file(fmt.Sprintf("xl/worksheets/sheet%d.xml", len(w.sheets)), `<worksheet xmlns="`+mainSpace+`"><sheetViews>`+view+`</sheetViews><cols>`)
	for i, width := range widths {
		w.write(fmt.Sprintf(`<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, width))
	}
	w.write(`</cols><sheetData>`)
	return name
}

func (w *Writer) endSheet() {
	if len(w.sheets) == 0 {
		return
	} else if w.row > 0 {
		w.write("</row>")
	}
	if w.write("</sheetData>"); w.filtered > 0 {
		w.write(fmt.Sprintf(`<autoFilter ref="A1:%s"/>`, appendPlace(nil, w.filtered, w.row)))
	}
	if len(w.links) > 0 {
		w.write("<hyperlinks>" + strings.Join(w.links, "") + "</hyperlinks>")
	}
	w.write("</worksheet>")
}

// Row starts the next row.
func (w *Writer) Row() {
	if w.row > 0 {
		w.write("</row>")
	}
	if w.row, w.column = w.row+1, 0; w.row > MostRows {
		w.err = cmp.Or(w.err, fmt.Errorf("a sheet cannot hold more than %d rows", MostRows))
	}
	_, _ = w.out.Write(append(strconv.AppendInt(append(w.out.AvailableBuffer(), `<row r="`...), int64(w.row), 10), `">`...))
}

func appendPlace(dst []byte, column, row int) []byte {
	var letters [4]byte
	at := len(letters)
	for ; column > 0; column = (column - 1) / 26 {
		at--
		letters[at] = byte('A' + (column-1)%26)
	}
	return strconv.AppendInt(append(dst, letters[at:]...), int64(row), 10)
}

// cell starts a cell. Its format is 0 for text, and else one more than a number's decimal places.
func (w *Writer) cell(style Style, format int) []byte {
	if w.column++; w.column > MostColumns {
		w.err = cmp.Or(w.err, fmt.Errorf("a sheet cannot hold more than %d columns", MostColumns))
	}
	dst := append(appendPlace(append(w.out.AvailableBuffer(), `<c r="`...), w.column, w.row), `" s="`...)
	return strconv.AppendInt(dst, int64(1+int(style)*formats+format), 10)
}

// Blank adds a cell with no value.
func (w *Writer) Blank(style Style) { _, _ = w.out.Write(append(w.cell(style, 0), `"/>`...)) }

// Text adds a cell of text.
func (w *Writer) Text(style Style, text []byte) {
	if !utf8.Valid(text) {
		text = spellBytes(text)
	}
	if len(text) > MostCharacters && len(prefix(text, MostCharacters)) < len(text) {
		note := fmt.Sprintf("… [cut: the text has %d characters]", utf8.RuneCount(text))
		text = []byte(string(prefix(text, MostCharacters-len(note))) + note)
		w.Cut++
	}
	dst := appendEscaped(append(w.cell(style, 0), `" t="inlineStr"><is><t xml:space="preserve">`...), text)
	_, _ = w.out.Write(append(dst, "</t></is></c>"...))
}

// Number adds a plain decimal, with its places. It is text if Excel would lose any of its digits.
func (w *Writer) Number(style Style, decimal []byte) {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(string(decimal), "-"), ".")
	if len(strings.TrimPrefix(whole, "0"))+len(fraction) > mostDigits {
		w.Text(style, decimal)
		return
	}
	_, _ = w.out.Write(append(append(append(w.cell(style, 1+len(fraction)), `"><v>`...), decimal...), "</v></c>"...))
}

// Link adds a cell that leads to a sheet.
func (w *Writer) Link(sheet string) {
	w.Text(Link, []byte(sheet))
	w.links = append(w.links, fmt.Sprintf(`<hyperlink ref="%s" location="'%s'!A1"/>`, appendPlace(nil, w.column, w.row), appendEscaped(nil, []byte(sheet))))
}

// prefix returns as much of some text as fits in so many characters.
func prefix(text []byte, characters int) []byte {
	for at, r := range string(text) {
		if characters -= utf16.RuneLen(r); characters < 0 {
			return text[:at]
		}
	}
	return text
}

// spellBytes writes bytes that are not UTF-8 as \xff.
func spellBytes(text []byte) (valid []byte) {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			valid = fmt.Appendf(valid, `\x%02x`, text[0])
		} else {
			valid = append(valid, text[:size]...)
		}
		text = text[size:]
	}
	return valid
}

var escapeAhead = regexp.MustCompile(`^_x[[:xdigit:]]{4}_`)

// appendEscaped writes what XML cannot hold as _xHHHH_, which Excel reads back, and so escapes text of that form too.
func appendEscaped(dst, text []byte) []byte {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '<' || c == '>' || c == '&' || c == '"' || c == '\r':
			dst = append(strconv.AppendInt(append(dst, "&#"...), int64(c), 10), ';')
		case c < ' ' && c != '\t' && c != '\n', c == '_' && i+1 < len(text) && text[i+1] == 'x' && escapeAhead.Match(text[i:]):
			dst = fmt.Appendf(dst, "_x%04X_", c)
		case c == 0xef && text[i+1] == 0xbf && text[i+2] >= 0xbe: // U+FFFE and U+FFFF
			dst, i = fmt.Appendf(dst, "_x%04X_", 0xfffe+int(text[i+2]-0xbe)), i+2
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

package xlsx

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"io"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestCellsHoldOnlyWhatExcelCan(t *testing.T) {
	var file bytes.Buffer
	w := NewWriter(&file)
	w.Sheet("", "S", []int{10}, false)
	w.Row()
	for _, text := range []string{"=1+1", "a\x01\r\n<&>\uffff", "_x0041_", "\xffé", strings.Repeat("é", MostCharacters), strings.Repeat("😀", 20_000)} {
		w.Text(Plain, []byte(text))
	}
	for _, number := range []string{"-12345678901234.5", "1234567890123456", "0.123456789012345"} {
		w.Number(Red, []byte(number))
	}
	if err := w.Close(); err != nil || w.Cut != 1 {
		t.Fatal(err, w.Cut)
	}
	archive, _ := zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	part, _ := archive.Open("xl/worksheets/sheet1.xml")
	var sheet struct {
		Cells []struct {
			Text   string `xml:"is>t"`
			Number string `xml:"v"`
		} `xml:"sheetData>row>c"`
	}
	if err := xml.NewDecoder(part).Decode(&sheet); err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"=1+1|", "a_x0001_\r\n<&>_xFFFF_|", "_x005F_x0041_|", `\xffé|`, "éé|", "😀… [cut: the text has 20000 characters]|",
		"|-12345678901234.5", "1234567890123456|", "|0.123456789012345"} {
		if c := sheet.Cells[i]; !strings.HasSuffix(c.Text+"|"+c.Number, want) || len(utf16.Encode([]rune(c.Text))) > MostCharacters {
			t.Errorf("cell %d is %.60q, want %q", i, c, want)
		}
	}
}

func TestSheetNamesAreValidAndDistinct(t *testing.T) {
	w, long := NewWriter(io.Discard), strings.Repeat("x", 40)
	for _, c := range [][2]string{{"a/b'", "a_b_ added"}, {"A:B]", "A_B_ added (2)"}, {long, long[:25] + " added"}, {long, long[:21] + " added (2)"}} {
		if got := w.Sheet(c[0], " added", []int{10}, true); got != c[1] {
			t.Errorf("got %q, want %q", got, c[1])
		}
	}
}

func TestTooMuchIsAnError(t *testing.T) {
	for limit, add := range map[int]func(*Writer){MostRows - 1: (*Writer).Row, MostColumns: func(w *Writer) { w.Blank(Plain) }} {
		w := NewWriter(io.Discard)
		w.Sheet("", "S", []int{10}, false)
		w.Row()
		for range limit {
			add(w)
		}
		within := w.Err()
		if add(w); within != nil || w.Close() == nil {
			t.Errorf("at %d: %v, and then no error", limit, within)
		}
	}
}

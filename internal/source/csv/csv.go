// Package csv reads delimited text. Offsets count bytes, and every value is untyped text.
package csv

import (
	"bytes"
	"encoding/json"
	"path"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// Format is the fileset.Format of delimited text.
type Format struct{ Options schema.Side }

// dialect is how one file is written.
type dialect struct {
	Compression string `json:"compression,omitempty"`
	// Encoding is empty for UTF-8.
	Encoding  string `json:"encoding,omitempty"`
	Delimiter byte   `json:"delimiter"`
	// Newline is \n, which may follow \r, or else \r.
	Newline byte `json:"newline"`
	// Start is the offset after the header.
	Start int64 `json:"start"`
	// A row has Columns fields, and may have empty ones after them, up to Fields.
	Columns int `json:"columns"`
	Fields  int `json:"fields"`
}

// whole reports whether the text can only be read from its start.
func (d *dialect) whole() bool { return d.Compression != "" || d.Encoding != "" }

const (
	sampleSize = 32 << 10
	// maxRow bounds a row, and so the damage that a quote which is never closed can do.
	maxRow = 64 << 20
	// typicalRatio is how much text usually shrinks by, for estimates only.
	typicalRatio = 4
)

// Inspect implements fileset.Format.
func (f Format) Inspect(file fileset.File) (fileset.Info, error) {
	if extension := strings.ToLower(path.Ext(file.Name)); file.Size == 0 && (extension == ".gz" || extension == ".zst") {
		return fileset.Info{}, fault.Inputf("%s is damaged: a compressed file is never 0 bytes long; replace it with a whole copy", file.Name)
	}
	d := &dialect{}
	var h *header
	for size := sampleSize; h == nil; size *= 8 {
		data, ended, err := f.firstText(file, d, min(size, maxRow))
		if err != nil {
			return fileset.Info{}, err
		}
		if h, err = f.findHeader(file, d, data, ended); err != nil {
			return fileset.Info{}, err
		} else if h == nil && size >= maxRow {
			return fileset.Info{}, fault.Inputf("%s has no header in its first %d MiB; look for a quote that is never closed", file.Name, maxRow>>20)
		}
	}
	info := fileset.Info{Extent: file.Size, Whole: d.whole(), Rows: int64(float64(file.Size) / h.rowSize)}
	if d.Compression != "" {
		info.Rows *= typicalRatio
	}
	for i, name := range h.names {
		if strings.TrimSpace(name) == "" {
			name = "column" + strconv.Itoa(i+1)
		}
		info.Columns = append(info.Columns, table.Column{Name: name, Type: table.Type{Kind: table.Untyped, EmptyIsNull: f.Options.Null == nil}})
	}
	var err error
	info.Detail, err = json.Marshal(d)
	return info, err
}

// firstText returns the start of a file's text, and notes the compression and encoding that the file declares.
func (f Format) firstText(file fileset.File, d *dialect, size int) (data []byte, ended bool, err error) {
	for was := (dialect{Fields: -1}); was != *d && err == nil; {
		was = *d
		data, ended, err = sample(file, d, 0, size)
		switch starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }; {
		case !d.whole() && starts("\x1f\x8b"):
			d.Compression = "gzip"
		case !d.whole() && (starts("\x28\xb5\x2f\xfd") || starts("\x50\x2a\x4d\x18")):
			d.Compression = "zstd"
		case d.Encoding != "" || starts(byteOrderMark):
		case starts("\xff\xfe"):
			d.Encoding = "utf-16le"
		case starts("\xfe\xff"):
			d.Encoding = "utf-16be"
		case f.Options.Encoding != "":
			charset, unknown := htmlindex.Get(f.Options.Encoding)
			if unknown != nil {
				return nil, false, fault.Inputf("the encoding %q is not known; use a name such as windows-1252, gbk or shift_jis", f.Options.Encoding)
			} else if name, _ := htmlindex.Name(charset); name != "utf-8" {
				d.Encoding = name
			}
		}
	}
	return data, ended, err
}

func decodeDialect(info fileset.Info) (*dialect, error) {
	d := &dialect{}
	return d, json.Unmarshal(info.Detail, d)
}

// Near implements fileset.Format. It takes the first line start from which the next rows are well formed.
func (Format) Near(file fileset.File, info fileset.Info, offset int64) (int64, error) {
	const tries, rowsToCheck = 64, 8
	d, err := decodeDialect(info)
	if err != nil || offset <= d.Start {
		return d.Start, err
	}
	for offset--; ; offset += sampleSize {
		data, ended, err := sample(file, d, offset, sampleSize)
		first := bytes.IndexByte(data, d.Newline) + 1
		if err != nil || first == 0 && ended {
			return info.Extent, err
		} else if first == 0 {
			continue
		}
		var x index
		for at, try := first, 0; try < tries; try++ {
			x.build(data[at:], d.Delimiter, d.Newline)
			rows, fits := min(len(x.rows)-1, rowsToCheck), true
			for row := range rows {
				fields := int(x.rows[row+1] - x.rows[row])
				fits = fits && fields >= d.Columns && fields <= d.Fields
			}
			if fits && rows > 0 && (len(x.trailing) == 0 || x.trailing[0] > x.starts[x.rows[rows]]) {
				return offset + int64(at), nil
			}
			next := bytes.IndexByte(data[at:], d.Newline)
			if next < 0 {
				break
			}
			at += next + 1
		}
		return offset + int64(first), nil
	}
}

// Package csv reads delimited text. Offsets count bytes, and every value is untyped text.
package csv

import (
	"bytes"
	"encoding/json"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/text"
	"github.com/tieout/tieout/schema"
)

// Format is the fileset.Format of delimited text.
type Format struct{ Options schema.Side }

// dialect is how one file is written.
type dialect struct {
	text.Coding
	Delimiter byte `json:"delimiter"`
	// Start is the offset after the header.
	Start int64 `json:"start"`
	// A row has Columns fields, and may have empty ones after them, up to Fields.
	Columns int `json:"columns"`
	Fields  int `json:"fields"`
}

const (
	sampleSize, doubtfulSample = 32 << 10, 2 << 20
	// maxRow bounds a row, and so the damage that a quote which is never closed can do.
	maxRow = 64 << 20
)

// Inspect implements fileset.Format.
func (f Format) Inspect(raw fileset.File) (fileset.Info, error) {
	file, err := text.Detect(raw, f.Options.Encoding)
	if err != nil {
		return fileset.Info{}, err
	}
	d := &dialect{Coding: file.Coding}
	var h *header
	for size := sampleSize; h == nil; size *= 8 {
		data, ended, err := file.Sample(0, min(size, maxRow))
		if err != nil {
			return fileset.Info{}, err
		}
		if h, err = f.findHeader(file, d, data, ended); err != nil {
			return fileset.Info{}, err
		} else if h == nil && size >= maxRow {
			return fileset.Info{}, fault.Inputf("%s has no header in its first %d MiB; look for a quote that is never closed", file.Name, maxRow>>20)
		}
	}
	info := fileset.Info{Extent: file.Size, Whole: d.Whole(), Rows: int64(float64(file.Estimate()) / h.rowSize)}
	info.Columns = text.Columns(h.names, f.Options.Null)
	info.Detail, err = json.Marshal(d)
	return info, err
}

func decodeDialect(info fileset.Info) (*dialect, error) {
	d := &dialect{}
	return d, json.Unmarshal(info.Detail, d)
}

// Near implements fileset.Format. It takes the first line start from which the next rows are well formed.
func (Format) Near(raw fileset.File, info fileset.Info, offset int64) (int64, error) {
	const tries, rowsToCheck = 64, 8
	d, err := decodeDialect(info)
	if err != nil || offset <= d.Start {
		return d.Start, err
	}
	for offset--; ; offset += sampleSize {
		data, ended, err := text.File{File: raw, Coding: d.Coding}.Sample(offset, sampleSize)
		first := bytes.IndexByte(data, d.Newline()) + 1
		if err != nil || first == 0 && ended {
			return info.Extent, err
		} else if first == 0 {
			continue
		}
		var x index
		for at, try := first, 0; try < tries; try++ {
			x.build(data[at:], d.Delimiter, d.Newline())
			rows, fits := min(len(x.rows)-1, rowsToCheck), true
			for row := range rows {
				fields := int(x.rows[row+1] - x.rows[row])
				fits = fits && fields >= d.Columns && fields <= d.Fields
			}
			if fits && rows > 0 && (len(x.trailing) == 0 || x.trailing[0] > x.starts[x.rows[rows]]) {
				return offset + int64(at), nil
			}
			next := bytes.IndexByte(data[at:], d.Newline())
			if next < 0 {
				break
			}
			at += next + 1
		}
		return offset + int64(first), nil
	}
}

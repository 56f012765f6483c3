// Package lines reads text of one row a line, cut by a pattern or by widths. Offsets count bytes, and every value is
// untyped text.
package lines

import (
	"bytes"
	"encoding/json"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/text"
	"github.com/tieout/tieout/schema"
)

const (
	sampleSize = 32 << 10
	// maxLine bounds a line, with any footer that follows it.
	maxLine = 64 << 20
)

// format is the fileset.Format of a side that has a pattern or widths.
type format struct{ options schema.Side }

// New returns the format.
func New(spec source.Spec) fileset.Format { return format{spec.Side} }

// cutter finds the cells of lines. It belongs to one goroutine.
type cutter interface {
	// cut returns the start and end of each column in turn, until the next call, or else why the line is no row.
	cut(line []byte) (bounds []int, why string)
}

// cutter returns a new cutter and the names of its columns, or no names if a header has them.
func (f format) cutter() (cutter, []string, error) {
	if f.options.Pattern != "" {
		return newPattern(f.options.Pattern)
	}
	return newWidths(f.options.Widths)
}

type detail struct {
	text.Coding
	// Start is the offset after the header.
	Start int64 `json:"start"`
}

func open(file fileset.File, info fileset.Info) (_ text.File, start int64, err error) {
	var d detail
	err = json.Unmarshal(info.Detail, &d)
	return text.File{File: file, Coding: d.Coding}, d.Start, err
}

// Inspect implements fileset.Format.
func (f format) Inspect(raw fileset.File) (info fileset.Info, err error) {
	if err := source.CheckOptions(f.options, raw.Name, "read by pattern or widths", "pattern", "widths", "encoding", "header_row", "skip_footer", "null"); err != nil {
		return info, err
	} else if f.options.Format != "" && f.options.Format != "csv" {
		return info, fault.Inputf("format is %s, but pattern and widths read plain text; remove one", f.options.Format)
	}
	c, names, err := f.cutter()
	if err != nil {
		return info, err
	}
	file, err := text.Detect(raw, f.options.Encoding)
	if err != nil {
		return info, err
	}
	data, header, start, err := f.head(&file, names == nil)
	if err != nil {
		return info, err
	}
	if names == nil && header != nil {
		bounds, why := c.cut(header)
		if why != "" {
			return info, file.ErrAt(int64(start-1), "is the header, but "+why+"; correct widths or header_row")
		}
		for ; len(bounds) > 0; bounds = bounds[2:] {
			names = append(names, string(header[bounds[0]:bounds[1]]))
		}
	}
	info = fileset.Info{Columns: text.Columns(names, f.options.Null), Extent: file.Size, Whole: file.Whole()}
	info.Rows = int64(float64(file.Estimate()) * float64(bytes.Count(data, []byte{file.Newline()})+1) / float64(len(data)+1))
	info.Detail, err = json.Marshal(detail{file.Coding, int64(start)})
	return info, err
}

// head settles a file's line end. It returns the start of its text, its header if it has one, and the offset after that.
func (f format) head(file *text.File, headed bool) (data, header []byte, start int, err error) {
	for size := sampleSize; size < 8*maxLine; size *= 8 {
		var ended bool
		if data, ended, err = file.Sample(0, min(size, maxLine)); err != nil {
			return nil, nil, 0, err
		}
		// A stray carriage return is data in a file that has more line feeds.
		feeds := bytes.Count(data, []byte("\n"))
		file.CR = bytes.Count(bytes.TrimRight(data, "\r"), []byte("\r"))-bytes.Count(data, []byte("\r\r")) > 2*feeds || feeds == 0 && ended
		rest, found := bytes.TrimPrefix(data, []byte(text.Mark)), file.CR || feeds > 0
		header = nil
		for line := 0; line < f.options.HeaderRow || f.options.HeaderRow == 0 && headed && isBlank(header); line++ {
			if len(rest) == 0 && ended && f.options.HeaderRow > 0 && len(data) > 0 {
				return nil, nil, 0, fault.Inputf("%s has no line %d; correct header_row", file.Name, f.options.HeaderRow)
			} else if len(rest) == 0 {
				header, found = nil, false
				break
			}
			header, rest, found = bytes.Cut(rest, []byte{file.Newline()})
		}
		if start = len(data) - len(rest); !found && !ended {
			continue
		} else if at := bytes.IndexByte(data[:min(len(data), 4)], 0); at >= 0 {
			return nil, nil, 0, file.ErrEncoding(0)
		}
		return data, bytes.TrimSuffix(header, []byte("\r")), start, file.Check(data[:start], 0)
	}
	return nil, nil, 0, fault.Inputf("%s has no whole row or header in its first %d MiB; check that it is text of one row a line", file.Name, maxLine>>20)
}

func isBlank(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 }

// Near implements fileset.Format.
func (format) Near(raw fileset.File, info fileset.Info, offset int64) (int64, error) {
	file, start, err := open(raw, info)
	if err != nil || offset <= start {
		return start, err
	}
	for offset--; ; offset += sampleSize {
		data, ended, err := file.Sample(offset, sampleSize)
		if at := bytes.IndexByte(data, file.Newline()); at >= 0 {
			return offset + int64(at) + 1, nil
		} else if err != nil || ended {
			return info.Extent, err
		}
	}
}

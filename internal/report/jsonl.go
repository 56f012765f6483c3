package report

import (
	"bytes"
	"io"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/table"
)

func writeJSONLines(r *result, w io.Writer) error {
	for _, p := range r.parts {
		if p.summary.Differences() == 0 {
			continue
		}
		start := []byte("{")
		if p.name != "" {
			start = append(table.AppendQuoted(append(start, `"table":`...), []byte(p.name)), ',')
		}
		results, err := p.run.Results(r.ctx)
		if err == nil {
			err = writeObjects(results, p.run.Memory, w, append(start, `"change":"`...))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeObjects writes one table's lines, each from a given start.
func writeObjects(results *diff.Results, memory int64, w io.Writer, start []byte) error {
	p := results.Pairing
	names, all := make([][]byte, len(p.Columns)), make([]int, len(p.Columns))
	for c, column := range p.Columns {
		names[c], all[c] = table.AppendQuoted(nil, []byte(column.Name)), c
	}
	end := func(dst []byte, bracket byte) []byte { return append(bytes.TrimSuffix(dst, []byte(",")), bracket) }
	object := func(dst []byte, d diff.Differences, row, side int, columns []int) []byte {
		if !d.Change(row).Has(side) {
			return append(dst, "null"...)
		}
		dst = append(dst, '{')
		for _, c := range columns {
			dst = append(append(dst, names[c]...), ':')
			dst = append(table.AppendJSON(dst, p.Columns[c].Types[side], d.Value(side, c), row), ',')
		}
		return end(dst, '}')
	}
	return writeLines(results, memory, w, nil, func(dst []byte, d diff.Differences, row int) []byte {
		dst = append(append(dst, start...), d.Change(row).String()...)
		dst = object(append(dst, `","key":`...), d, row, keySide(d.Change(row)), p.Key)
		dst = append(dst, `,"columns":[`...)
		for c, name := range names {
			if d.IsChanged(row, c) {
				dst = append(append(dst, name...), ',')
			}
		}
		dst = object(append(end(dst, ']'), `,"left":`...), d, row, canon.Left, all)
		dst = object(append(dst, `,"right":`...), d, row, canon.Right, all)
		if d.Unsettled(row) {
			dst = append(dst, `,"unsettled":true`...)
		}
		return append(dst, '}')
	})
}

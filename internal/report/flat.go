package report

import (
	"bytes"
	"io"
	"regexp"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/sink/parquet"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// flatColumns are the change, the key, the names of the changed columns, then each column's left and right value.
// A key whose sides have different types is text.
func flatColumns(p *canon.Pairing) []table.Column {
	text := table.Type{Kind: table.Text}
	columns := []table.Column{{Name: "change", Type: text}}
	for _, c := range p.Key {
		key := table.Column{Name: "key_" + p.Columns[c].Name, Type: text}
		if types := p.Columns[c].Types; types[canon.Left] == types[canon.Right] {
			key.Type = types[canon.Left]
		}
		columns = append(columns, key)
	}
	columns = append(columns, table.Column{Name: "columns", Type: text})
	for _, column := range p.Columns {
		for side, t := range column.Types {
			columns = append(columns, table.Column{Name: schema.Sides[side] + "_" + column.Name, Type: t})
		}
	}
	return columns
}

// appendChanged appends the names of a row's changed columns, with commas between.
func appendChanged(dst []byte, p *canon.Pairing, d diff.Differences, row int) []byte {
	start := len(dst)
	for c, column := range p.Columns {
		if d.IsChanged(row, c) {
			dst = append(append(dst, column.Name...), ',')
		}
	}
	return dst[:max(start, len(dst)-1)]
}

func writeCSV(results *diff.Results, memory int64, w io.Writer) error {
	p := results.Pairing
	var header, text []byte
	for _, column := range flatColumns(p) {
		header = append(appendCell(header, []byte(column.Name)), ',')
	}
	header[len(header)-1] = '\n'
	value := func(dst []byte, d diff.Differences, row, side, c int) []byte {
		if dst = append(dst, ','); d.Value(side, c).Null(row) {
			return dst
		}
		text = table.AppendText(text[:0], p.Columns[c].Types[side], d.Value(side, c), row)
		if len(text) == 0 && p.Columns[c].Types[side].EmptyIsNull {
			return dst
		}
		return appendCell(dst, text)
	}
	return writeLines(results, memory, w, header, func(dst []byte, d diff.Differences, row int) []byte {
		dst = append(dst, d.Change(row).String()...)
		for _, c := range p.Key {
			dst = value(dst, d, row, keySide(d.Change(row)), c)
		}
		if dst, text = append(dst, ','), appendChanged(text[:0], p, d, row); len(text) > 0 {
			dst = appendCell(dst, text)
		}
		for c := range p.Columns {
			dst = value(value(dst, d, row, canon.Left, c), d, row, canon.Right, c)
		}
		return dst
	})
}

var negativeNumber = regexp.MustCompile(`^-[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

// appendCell quotes empty text, to tell it from NULL, and any separator that a spreadsheet might split a cell at.
// Text that a spreadsheet would run as a formula gets a leading apostrophe.
func appendCell(dst, text []byte) []byte {
	quoted := len(text) == 0 || bytes.ContainsAny(text, "\",;\t\r\n")
	if quoted {
		dst = append(dst, '"')
	}
	if start := bytes.TrimLeft(text, " \n"); len(start) > 0 && bytes.IndexByte([]byte("=+-@\t\r"), start[0]) >= 0 && !negativeNumber.Match(text) {
		dst = append(dst, '\'')
	}
	if !quoted {
		return append(dst, text...)
	}
	return append(append(dst, bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
}

// writeParquet makes a row group of each stored part, on every core, and so is in no order.
func writeParquet(results *diff.Results, _ int64, w io.Writer) error {
	columns := flatColumns(results.Pairing)
	file, err := parquet.NewWriter(w, columns)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0)+1, 4))
	for part := range results.Parts() {
		group.Go(func() error {
			return results.Part(part, func(all []diff.Differences) error {
				batches := make([]table.Batch, len(all))
				for i, d := range all {
					batches[i] = flatten(results.Pairing, columns, d)
				}
				return file.WriteGroup(batches)
			})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return file.Close()
}

func flatten(p *canon.Pairing, columns []table.Column, d diff.Differences) table.Batch {
	vectors := make([]table.Vector, 2+len(p.Key), len(columns))
	changes, changed := &vectors[0], &vectors[1+len(p.Key)]
	changes.Words, changed.Words = make([]uint64, 0, d.Len()), make([]uint64, 0, d.Len())
	var spans [diff.Added + 1]uint64
	for change := range diff.Added + 1 {
		spans[change] = table.Span(len(changes.Data), len(change.String()))
		changes.Data = append(changes.Data, change.String()...)
	}
	added, spelt := false, map[string]uint64{}
	for row := range d.Len() {
		changes.AppendWord(spans[d.Change(row)])
		span, known := spelt[string(d.ChangedColumns(row))]
		if !known {
			start := len(changed.Data)
			changed.Data = appendChanged(changed.Data, p, d, row)
			span = table.Span(start, len(changed.Data)-start)
			spelt[string(d.ChangedColumns(row))] = span
		}
		changed.AppendWord(span)
		added = added || d.Change(row) == diff.Added
	}
	for k, c := range p.Key {
		key := &vectors[1+k]
		if !added && columns[1+k].Type == p.Columns[c].Types[canon.Left] {
			*key = *d.Value(canon.Left, c)
			continue
		}
		for row := range d.Len() {
			side := keySide(d.Change(row))
			switch from, t := d.Value(side, c), p.Columns[c].Types[side]; {
			case from.Null(row):
				key.AppendNull()
			case columns[1+k].Type != t:
				key.AppendBytes(table.AppendText(nil, t, from, row))
			case t.Kind.InWord():
				key.AppendWord(from.Words[row])
			default:
				key.AppendBytes(from.Bytes(row))
			}
		}
	}
	for c := range p.Columns {
		vectors = append(vectors, *d.Value(canon.Left, c), *d.Value(canon.Right, c))
	}
	return table.Batch{Rows: d.Len(), Columns: vectors}
}

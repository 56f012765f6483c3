// Package parquet writes vectors as a Parquet file: flat optional columns, in plain pages compressed with Snappy.
package parquet

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tieout/tieout/internal/pool"
	"github.com/tieout/tieout/internal/table"
)

const (
	magic    = "PAR1"
	pageSize = 256 << 10
)

// Writer writes one file. Row groups may be written from several goroutines at once.
type Writer struct {
	columns []table.Column

	mu     sync.Mutex
	out    io.Writer
	offset int64
	footer format.FileMetaData
}

// NewWriter starts a file.
func NewWriter(out io.Writer, columns []table.Column) (*Writer, error) {
	w := &Writer{columns: columns, out: out, offset: int64(len(magic))}
	w.footer = format.FileMetaData{Version: 1, CreatedBy: "tieout", RowGroups: []format.RowGroup{}}
	w.footer.Schema = append(w.footer.Schema, format.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(len(columns)))})
	for _, column := range columns {
		w.footer.Schema = append(w.footer.Schema, element(column))
	}
	_, err := io.WriteString(out, magic)
	return w, err
}

// WriteGroup writes some batches as one row group.
func (w *Writer) WriteGroup(batches []table.Batch) error {
	size, group := 0, format.RowGroup{}
	for i := range batches {
		size, group.NumRows = size+batches[i].Size(), group.NumRows+int64(batches[i].Rows)
	}
	if group.NumRows == 0 {
		return nil
	}
	e := &encoder{out: pool.Get(size / 2)[:0], values: pool.Get(2 * pageSize)[:0]}
	defer func() { pool.Put(e.out); pool.Put(e.values) }()
	for c, column := range w.columns {
		meta := format.ColumnMetaData{
			Type: w.footer.Schema[1+c].Type.V, Encoding: []format.Encoding{format.Plain, format.RLE}, PathInSchema: []string{column.Name},
			Codec: format.Snappy, NumValues: group.NumRows, DataPageOffset: int64(len(e.out)),
		}
		copied := c > 0 && column.Type == w.columns[c-1].Type && sameVectors(batches, c-1, c)
		if copied {
			last := &group.Columns[c-1].MetaData
			e.out = append(e.out, e.out[last.DataPageOffset:]...)
			meta.Statistics, meta.TotalUncompressedSize = last.Statistics, last.TotalUncompressedSize
		}
		for i := 0; i < len(batches) && !copied; i++ {
			if e.add(column.Type, &batches[i].Columns[c]); len(e.values) >= pageSize || i == len(batches)-1 && len(e.present) > 0 {
				if err := e.endPage(&meta); err != nil {
					return err
				}
			}
		}
		meta.TotalCompressedSize = int64(len(e.out)) - meta.DataPageOffset
		group.TotalByteSize += meta.TotalUncompressedSize
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: meta})
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	for c := range group.Columns {
		group.Columns[c].MetaData.DataPageOffset += w.offset
	}
	w.footer.RowGroups, w.footer.NumRows = append(w.footer.RowGroups, group), w.footer.NumRows+group.NumRows
	w.offset += int64(len(e.out))
	_, err := w.out.Write(e.out)
	return err
}

// sameVectors reports whether two columns are the very same memory, so that one's pages serve for the other.
func sameVectors(batches []table.Batch, a, b int) bool {
	return !slices.ContainsFunc(batches, func(batch table.Batch) bool {
		return batch.Rows > 0 && &batch.Columns[a].Words[0] != &batch.Columns[b].Words[0]
	})
}

// Close ends the file.
func (w *Writer) Close() error {
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &w.footer)
	if err == nil {
		_, err = w.out.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	}
	return err
}

// encoder makes a row group's pages.
type encoder struct {
	out []byte
	// The page so far has these values, and present has a byte for each of its rows.
	values, present []byte
	page            []byte
}

func (e *encoder) endPage(meta *format.ColumnMetaData) error {
	if meta.Type == format.Boolean {
		e.values = appendBits(e.values[:0], e.values)
	}
	rows, nulls := len(e.present), int64(bytes.Count(e.present, []byte{0}))
	e.page = appendBits(binary.AppendUvarint(append(e.page[:0], 0, 0, 0, 0), uint64(rows+7)/8<<1|1), e.present)
	binary.LittleEndian.PutUint32(e.page, uint32(len(e.page)-4))
	e.page = append(e.page, e.values...)
	packed := s2.EncodeSnappy(e.values[:cap(e.values)], e.page)
	header, err := thrift.Marshal(new(thrift.CompactProtocol), &format.PageHeader{
		Type: format.DataPage, UncompressedPageSize: int32(len(e.page)), CompressedPageSize: int32(len(packed)),
		DataPageHeader: thrift.New(format.DataPageHeader{
			NumValues: int32(rows), DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
			Statistics: format.Statistics{NullCount: nulls},
		}),
	})
	meta.Statistics.NullCount += nulls
	meta.TotalUncompressedSize += int64(len(header) + len(e.page))
	e.out, e.values, e.present = append(append(e.out, header...), packed...), e.values[:0], e.present[:0]
	return err
}

// appendBits packs bytes that are 0 or 1, eight to a byte. dst may be the start of bits.
func appendBits(dst, bits []byte) []byte {
	for ; len(bits) > 0; bits = bits[min(8, len(bits)):] {
		var eight [8]byte
		copy(eight[:], bits)
		dst = append(dst, byte(binary.LittleEndian.Uint64(eight[:])*0x0102040810204080>>56))
	}
	return dst
}

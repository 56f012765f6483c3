// Package parquet reads Parquet files, a page at a time, straight into vectors. Offsets count rows.
package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/table"
)

// Magic starts and ends every Parquet file.
const Magic = "PAR1"

// Format is the fileset.Format of Parquet.
type Format struct {
	// Footers, if set, keeps the footers that were last read.
	Footers *Footers
	source.Spec
}

// Footers spares each split of a large file from fetching and decoding the file's footer again.
type Footers struct {
	mu   sync.Mutex
	kept map[string]*footer
	// chunks counts the column chunks that are kept, which is what takes memory.
	chunks int
}

const mostChunksKept = 16_000

func (c *Footers) read(file fileset.File) (*footer, error) {
	if c == nil {
		return readFooter(file)
	}
	key := file.Version + " " + file.Path
	c.mu.Lock()
	f := c.kept[key]
	c.mu.Unlock()
	if f != nil {
		return f, nil
	}
	f, err := readFooter(file)
	if err != nil || len(f.RowGroups) < 2 && !file.Remote() {
		return f, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.chunks += len(f.RowGroups) * len(f.Schema); c.kept == nil || c.chunks > mostChunksKept {
		c.kept, c.chunks = map[string]*footer{}, len(f.RowGroups)*len(f.Schema)
	}
	c.kept[key] = f
	return f, nil
}

// damage is a fault in a file's bytes, as against a failure to read them.
type damage string

func (d damage) Error() string { return string(d) }

func damagef(format string, args ...any) error { return damage(fmt.Sprintf(format, args...)) }

// blame words an error that arose at a place in a file. It is deferred, as damaged bytes can make a decoder panic.
func blame(err *error, panicked any, file fileset.File, place func() string) {
	if panicked != nil {
		*err = damagef("%v", panicked)
	}
	if d, ok := errors.AsType[damage](*err); ok {
		*err = fault.Inputf("%s is damaged%s: %s; replace it with a whole copy", file.Name, place(), d)
	}
}

type footer struct {
	*format.FileMetaData
	columns []*node
	// starts holds the first row of each row group, then the number of rows.
	starts []int64
}

func (f *footer) groupOf(row int64) int {
	return sort.Search(len(f.RowGroups), func(g int) bool { return f.starts[g+1] > row })
}

func readFooter(file fileset.File) (f *footer, err error) {
	defer func() { blame(&err, recover(), file, func() string { return "" }) }()
	guess := int64(8 << 10)
	if file.Remote() {
		guess = min(max(file.Size/256, 64<<10), 4<<20)
	}
	tail := make([]byte, min(guess, file.Size))
	if err := file.Fill(tail, file.Size-int64(len(tail))); err != nil {
		return nil, err
	}
	encrypted := fault.Inputf("%s is encrypted, which tieout cannot read; give it a decrypted copy", file.Name)
	if len(tail) >= 12 && string(tail[len(tail)-4:]) == "PARE" {
		return nil, encrypted
	} else if len(tail) < 12 || string(tail[len(tail)-4:]) != Magic {
		return nil, damage("it does not end as a Parquet file does, so it may be cut short")
	}
	length := int64(binary.LittleEndian.Uint32(tail[len(tail)-8:])) + 8
	if length > file.Size-4 {
		return nil, damage("its footer is longer than the file")
	} else if length > int64(len(tail)) {
		tail = make([]byte, length)
		if err := file.Fill(tail, file.Size-length); err != nil {
			return nil, err
		}
	}
	f = &footer{starts: []int64{0}}
	if f.FileMetaData, _, err = new(format.FooterDecoder).Decode(tail[int64(len(tail))-length : len(tail)-8]); err != nil {
		return nil, damagef("its footer cannot be decoded (%v)", err)
	} else if len(f.FooterSigningKeyMetadata) > 0 || f.EncryptionAlgorithm.Value != nil {
		return nil, encrypted
	}
	var leaves int
	if f.columns, leaves, err = parseSchema(f.Schema); err != nil {
		return nil, err
	}
	rows := int64(0)
	for g, group := range f.RowGroups {
		if rows += group.NumRows; group.NumRows < 0 || rows < 0 || len(group.Columns) != leaves {
			return nil, damagef("row group %d does not fit the schema", g+1)
		}
		f.starts = append(f.starts, rows)
	}
	// Some writers leave the total out.
	if f.NumRows != 0 && f.NumRows != rows {
		return nil, damagef("it claims %d rows, but its row groups hold %d", f.NumRows, rows)
	}
	return f, nil
}

// Inspect implements fileset.Format.
func (p Format) Inspect(file fileset.File) (fileset.Info, error) {
	if err := source.CheckOptions(p.Side, file.Name, "a Parquet file"); err != nil {
		return fileset.Info{}, err
	}
	f, err := p.Footers.read(file)
	if err != nil {
		return fileset.Info{}, err
	}
	rows := f.starts[len(f.RowGroups)]
	info := fileset.Info{Evolves: true, Rows: rows, Extent: rows, Edges: f.starts[1:max(1, len(f.RowGroups))]}
	for _, n := range f.columns {
		info.Columns = append(info.Columns, table.Column{Name: n.name, Type: n.columnType()})
	}
	info.Grain = f.grain(file)
	return info, nil
}

// grain returns the rows in the first page of a large file's largest chunk: a page can only be read from its start.
// It is a hint, so errors are left for the reader to find.
func (f *footer) grain(file fileset.File) (rows int64) {
	const large = 1 << 20
	if len(f.RowGroups) == 0 || f.RowGroups[0].NumRows <= large {
		return 0
	}
	defer func() { _ = recover() }()
	meta := slices.MaxFunc(f.RowGroups[0].Columns, func(a, b format.ColumnChunk) int {
		return cmp.Compare(a.MetaData.TotalUncompressedSize, b.MetaData.TotalUncompressedSize)
	}).MetaData
	l := &leaf{chunk: chunk{file: file, offset: meta.DataPageOffset, end: file.Size}}
	defer l.close()
	header, _ := l.readHeader()
	return int64(max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues))
}

// Near implements fileset.Format: any row will do.
func (Format) Near(_ fileset.File, _ fileset.Info, offset int64) (int64, error) { return offset, nil }

// New returns the format.
func New(spec source.Spec) Format { return Format{&Footers{}, spec} }

package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tieout/tieout/internal/pool"
	"github.com/tieout/tieout/internal/table"
)

// leaf reads the pages of one leaf column, a chunk at a time. An entry is a value, or a NULL at some depth.
type leaf struct {
	*node
	chunk chunk
	codec format.CompressionCodec
	// inChunk and inPage count the entries that are still to be read.
	inChunk int64
	inPage  int

	body           body
	defs, reps     hybrid
	defRun, repRun body
	values         values

	// These hold the entries of the last read. defLevels is filled only where one is NULL.
	vector               table.Vector
	defLevels, repLevels []uint32
	words                []uint64
	nulls                []bool
}

// maxPage is the format's own limit, less the slack that a body needs.
const maxPage = 1<<31 - 1<<10

func (l *leaf) start(meta *format.ColumnMetaData, span span, pieces []*piece) {
	l.chunk.reset(span, pieces)
	l.codec, l.inChunk, l.inPage, l.values.hasDictionary = meta.Codec, meta.NumValues, 0, false
	l.body.left = 0
}

func (l *leaf) close() {
	l.chunk.release(l.chunk.end)
	for _, buffer := range [][]byte{l.chunk.buffer, l.body.data, l.defRun.data, l.repRun.data, l.values.dictionaryBytes} {
		pool.Put(buffer)
	}
}

func (l *leaf) readHeader() (header format.PageHeader, err error) {
	for size := 256; ; size *= 16 {
		src, err := l.chunk.peek(size)
		if err != nil {
			return header, err
		} else if len(src) == 0 {
			return header, damagef("the chunk ends %d values early", l.inChunk)
		}
		header = format.PageHeader{}
		reader := new(thrift.CompactProtocol).NewReaderFromBytes(src)
		if err = thrift.NewDecoder(reader).Decode(&header); err != nil && len(src) >= size && size < 16<<20 {
			continue
		} else if err != nil {
			return header, damagef("a page header cannot be decoded (%v)", err)
		}
		l.chunk.skip(reader.BytesRead())
		if packed, size := int64(header.CompressedPageSize), header.UncompressedPageSize; packed < 0 || packed > l.chunk.end-l.chunk.offset || size < 0 || size > maxPage {
			return header, damage("a page is larger than its chunk")
		}
		return header, nil
	}
}

// nextPage opens the next data page that has entries, and passes over whole pages of up to skip entries unread.
// It returns how many entries it passed over.
func (l *leaf) nextPage(skip int64) (skipped int64, err error) {
	for l.inPage == 0 {
		header, err := l.readHeader()
		if err != nil {
			return 0, err
		}
		entries := int64(max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues))
		switch {
		case header.Type == format.DictionaryPage:
			if err = l.body.open(&l.chunk, l.codec, int(header.CompressedPageSize), int(header.UncompressedPageSize), 0, uint32(header.CRC)); err == nil {
				err = l.values.readDictionary(l.node, &l.body, int(header.DictionaryPageHeader.V.NumValues))
			}
		case entries > l.inChunk:
			err = damage("a page has more values than its chunk")
		case entries <= skip-skipped:
			l.chunk.skip(int(header.CompressedPageSize))
			l.inChunk, skipped = l.inChunk-entries, skipped+entries
		case header.Type == format.DataPage:
			l.inPage, err = int(entries), l.openV1(&header)
		case header.Type == format.DataPageV2:
			l.inPage, err = int(entries), l.openV2(&header)
		default:
			err = damage("a page is of an unknown type")
		}
		if err != nil {
			return 0, err
		}
	}
	return skipped, nil
}

// setLevels keeps a copy of a page's levels, as they come before its values but are read beside them.
func setLevels(h *hybrid, run *body, src []byte, most uint32) {
	run.data, run.at = pool.Resize(run.data[:0], len(src)+bitpack.PaddingInt32)[:len(src)], 0
	copy(run.data, src)
	h.reset(run, uint(bits.Len32(most)))
}

func (l *leaf) openV1(header *format.PageHeader) error {
	page := &header.DataPageHeader.V
	if err := l.body.open(&l.chunk, l.codec, int(header.CompressedPageSize), int(header.UncompressedPageSize), 0, uint32(header.CRC)); err != nil {
		return err
	}
	for _, levels := range []struct {
		decoder  *hybrid
		run      *body
		most     uint32
		encoding format.Encoding
	}{{&l.reps, &l.repRun, l.rep, page.RepetitionLevelEncoding}, {&l.defs, &l.defRun, l.def, page.DefinitionLevelEncoding}} {
		if levels.most == 0 {
			continue
		} else if levels.encoding != format.RLE {
			return unsupported("levels encoded as " + levels.encoding.String())
		}
		src, err := l.body.take(4)
		if err == nil {
			src, err = l.body.take(int(binary.LittleEndian.Uint32(src)))
		}
		if err != nil {
			return err
		}
		setLevels(levels.decoder, levels.run, src, levels.most)
	}
	l.values.open(&l.body, page.Encoding, int(page.NumValues))
	return nil
}

func (l *leaf) openV2(header *format.PageHeader) error {
	page := &header.DataPageHeaderV2.V
	reps, defs := int(page.RepetitionLevelsByteLength), int(page.DefinitionLevelsByteLength)
	packed, size := int(header.CompressedPageSize)-reps-defs, int(header.UncompressedPageSize)-reps-defs
	if min(reps, defs, packed, size) < 0 {
		return damage("a page's levels are larger than the page")
	}
	src, err := l.chunk.peek(reps + defs)
	if err != nil {
		return err
	}
	setLevels(&l.reps, &l.repRun, src[:reps], l.rep)
	setLevels(&l.defs, &l.defRun, src[reps:reps+defs], l.def)
	crc, codec := crc32.ChecksumIEEE(src[:reps+defs]), l.codec
	l.chunk.skip(reps + defs)
	if page.IsCompressed.Valid && !page.IsCompressed.V {
		codec = format.Uncompressed
	}
	if err := l.body.open(&l.chunk, codec, packed, size, crc, uint32(header.CRC)); err != nil {
		return err
	}
	l.values.open(&l.body, page.Encoding, int(page.NumValues))
	return nil
}

// available returns how many entries can be read at once, which is at least one.
func (l *leaf) available() (n int, err error) {
	if l.inPage == 0 {
		_, err = l.nextPage(0)
	}
	return l.inPage, err
}

// skip passes over n entries, of more than n.
func (l *leaf) skip(n int64) error {
	for n > 0 {
		if l.inPage == 0 {
			skipped, err := l.nextPage(n)
			if n -= skipped; err != nil {
				return err
			}
			continue
		}
		some := min(n, int64(l.inPage), 2048)
		if err := l.read(int(some)); err != nil {
			return err
		}
		n -= some
	}
	return nil
}

// read decodes n available entries into vector.
func (l *leaf) read(n int) (err error) {
	l.inPage, l.inChunk = l.inPage-n, l.inChunk-int64(n)
	present := n
	if l.def > 0 {
		if present, err = l.readLevels(n); err != nil {
			return err
		}
	}
	if l.vector, err = l.values.read(l.node, present); err != nil {
		return err
	}
	// A page is checked before its last entries are given out, since a read that starts after them passes over it.
	if l.inPage == 0 && l.body.left > 0 {
		l.vector = table.Vector{Words: slices.Clone(l.vector.Words), Data: slices.Clone(l.vector.Data)}
		err = l.body.drain()
	}
	if err != nil || present == n {
		return err
	}
	l.words = table.Sized(l.words, n)
	spread(l.words, l.vector.Words, l.nulls)
	l.vector.Words, l.vector.Nulls = l.words, l.nulls
	return nil
}

// readLevels returns how many of n entries are values. Unless all are, it fills nulls.
func (l *leaf) readLevels(n int) (present int, err error) {
	if l.rep > 0 {
		l.repLevels = table.Sized(l.repLevels, n)
		if err := l.reps.read(l.repLevels); err != nil {
			return 0, err
		}
	}
	if all, err := l.defs.skipRepeats(n, l.def); all || err != nil {
		return n, err
	}
	l.defLevels, l.nulls = table.Sized(l.defLevels, n), table.Sized(l.nulls, n)
	if err := l.defs.read(l.defLevels); err != nil {
		return 0, err
	}
	marks, most, over := table.Raw(l.nulls)[:n], l.def, uint32(0)
	for i, level := range l.defLevels[:n] {
		null := (level - most) >> 31
		marks[i], n, over = byte(null), n-int(null), over|(most-level)
	}
	if over>>31 != 0 {
		return 0, damage("a definition level is out of range")
	}
	return n, nil
}

// spread deals values out to the places that are not NULL, without a branch that would be hard to predict.
func spread(words, values []uint64, nulls []bool) {
	at, i, marks := 0, 0, table.Raw(nulls)[:len(words)]
	for ; i < len(words) && at < len(values); i++ {
		null := uint64(marks[i])
		words[i] = values[at] & (null - 1)
		at += int(1 - null)
	}
	clear(words[i:])
}

// finish checks a chunk whose rows have all been read.
func (l *leaf) finish() error {
	if l.inChunk != 0 {
		return damagef("the chunk has %d values too many", l.inChunk)
	}
	return nil
}

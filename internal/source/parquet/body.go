package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/tieout/tieout/internal/pool"
)

// body is a page's bytes, decompressed as they are needed. Some writers make pages of 100 MB, and a window that
// stays in the cache is quicker even for pages of one.
type body struct {
	// data[at:] has been decompressed and not yet consumed.
	data []byte
	at   int
	// dropped counts the bytes that came before data, and left those still to come.
	dropped, left int

	chunk *chunk
	codec format.CompressionCodec
	// start is where the compressed bytes start, and packed counts those not yet consumed.
	start         int64
	packed        int
	crc, wanted   uint32
	snappy        snappyDecoder
	stream        io.Reader
	zstd          *zstd.Decoder
	distantCopies bool // the column's Snappy copies reach past the window, so its pages are decompressed whole
	crcAtStart    uint32
	packedAtStart int
}

const (
	// step is how much is decompressed beyond what is needed.
	step = 8 << 10
	// history is how far back the reference Snappy compressor copies from.
	history = 64 << 10
	// wholePage is the size up to which pages of other codecs are decompressed in one call.
	wholePage = 4 << 20
	// maxRatio is more than Snappy or LZ4 can shrink anything by.
	maxRatio = 256
)

const (
	errShortPage = damage("a page ends before its values do")
	errPageSize  = damage("a page's size differs from its header's")
)

// open starts a page of so many compressed and plain bytes. crc covers the page's bytes before them, and wanted is 0
// for a page that has no checksum.
func (b *body) open(c *chunk, codec format.CompressionCodec, packed, size int, crc, wanted uint32) error {
	b.data, b.at, b.dropped, b.left = b.data[:0], 0, 0, size
	b.chunk, b.codec, b.start, b.packed, b.crc, b.wanted = c, codec, c.offset, packed, crc, wanted
	b.crcAtStart, b.packedAtStart, b.stream, b.snappy = crc, packed, nil, snappyDecoder{}
	switch {
	case size == 0:
		return b.finish()
	case codec == format.Uncompressed && packed != size:
		return damage("an uncompressed page has two sizes")
	case size/maxRatio > packed && (codec == format.Snappy || codec == format.Lz4 || codec == format.Lz4Raw):
		return errPageSize
	case codec == format.Uncompressed:
		b.stream = (*packedReader)(b)
	case codec == format.Snappy && !b.distantCopies:
		head, err := b.peek(binary.MaxVarintLen32)
		claimed, n := binary.Uvarint(head)
		if err == nil && (n <= 0 || claimed != uint64(size)) {
			err = errPageSize
		}
		b.consume(head[:max(n, 0)])
		return err
	case codec == format.Zstd && size > wholePage:
		if b.zstd == nil {
			b.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // only bad options fail
		}
		b.stream = b.zstd
		return b.undecodable(b.zstd.Reset((*packedReader)(b)))
	case codec == format.Gzip:
		stream, err := gzip.NewReader((*packedReader)(b))
		b.stream = stream
		return b.undecodable(err)
	case codec == format.Brotli:
		b.stream = brotli.NewReader((*packedReader)(b))
	default:
		return b.decompressWhole()
	}
	return nil
}

// need makes sure that data[at:] holds n bytes. It may move them.
func (b *body) need(n int) error {
	if len(b.data)-b.at >= n {
		return nil
	}
	return b.decompress(n)
}

// take consumes n bytes, which last until the next call.
func (b *body) take(n int) ([]byte, error) {
	if err := b.need(n); err != nil {
		return nil, err
	}
	b.at += n
	return b.data[b.at-n : b.at], nil
}

// remaining counts the bytes that have not been consumed.
func (b *body) remaining() int { return len(b.data) - b.at + b.left }

func (b *body) decompress(n int) error {
	if n > b.remaining() {
		return errShortPage
	}
	return b.advance(min(b.at+n-len(b.data)+step, b.left))
}

// makeRoom slides the window, if it must, to fit more bytes.
func (b *body) makeRoom(more int) {
	if len(b.data)+more+snappySlack > cap(b.data) {
		drop := max(0, min(b.at, len(b.data)-history))
		b.data, b.at, b.dropped = b.data[:copy(b.data, b.data[drop:])], b.at-drop, b.dropped+drop
		b.data = pool.Resize(b.data, len(b.data)+min(max(more, 2*history), b.left)+snappySlack)[:len(b.data)]
	}
}

// advance decompresses at least so many more bytes.
func (b *body) advance(more int) error {
	b.makeRoom(more)
	had := len(b.data)
	var err error
	if b.stream != nil {
		b.data = b.data[:had+more]
		_, err = io.ReadFull(b.stream, b.data[had:])
	} else {
		err = b.decodeSnappy(had + more)
	}
	if errors.Is(err, errDistantCopy) && b.dropped > 0 {
		b.distantCopies = true
		b.chunk.seek(b.start)
		b.at, b.left = b.at+b.dropped, b.dropped+had+b.left
		b.dropped, b.packed, b.crc = 0, b.packedAtStart, b.crcAtStart
		return b.decompressWhole()
	}
	if b.left -= len(b.data) - had; err != nil || b.left > 0 {
		return b.undecodable(err)
	}
	if b.left < 0 || b.snappy.literal > 0 || b.stream == nil && b.packed > 0 {
		return damage("a page holds more than its header says")
	}
	if b.stream != nil { // reading on to its end makes a stream check its own checksum
		if _, err := io.CopyN(io.Discard, b.stream, 1); !errors.Is(err, io.EOF) {
			return b.undecodable(cmp.Or[error](err, damage("it holds more than its header says")))
		}
	}
	return b.finish()
}

func (b *body) decodeSnappy(until int) error {
	for len(b.data) < until {
		src, err := b.peek(snappySlack)
		if err != nil {
			return err
		}
		var used int
		had := len(b.data)
		if b.data, used, err = b.snappy.decode(b.data, src, until); err != nil {
			return err
		} else if used == 0 && len(b.data) == had {
			return errShortPage
		}
		b.consume(src[:used])
	}
	return nil
}

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true)) // only bad options fail
	return decoder
})

func (b *body) decompressWhole() error {
	src, err := b.peek(b.packed)
	if err != nil {
		return err
	}
	// zstd's quicker loop needs room to write past the end.
	dst := pool.Resize(b.data[:0], b.left+snappySlack)[:b.left]
	b.data = dst
	var n int
	switch b.codec {
	case format.Snappy:
		if n, err = snappy.DecodedLen(src); err == nil && n == b.left {
			dst, err = snappy.Decode(dst, src)
		}
	case format.Zstd:
		dst, err = zstdDecoder().DecodeAll(src, dst[:0])
		n = len(dst)
	default:
		n, err = decodeLZ4(dst, src, b.codec == format.Lz4)
	}
	if err != nil {
		return b.undecodable(err)
	} else if n != b.left {
		return errPageSize
	}
	b.data, b.left = dst, 0
	return b.finish()
}

// decodeLZ4 decodes a bare block. The legacy codec holds either that, or Hadoop's blocks, each after its two sizes.
func decodeLZ4(dst, src []byte, legacy bool) (int, error) {
	for n, rest := 0, src; legacy && len(rest) >= 8; {
		size, packed := int(binary.BigEndian.Uint32(rest)), int(binary.BigEndian.Uint32(rest[4:]))
		if packed > len(rest)-8 || size > len(dst)-n {
			break
		} else if got, err := lz4.UncompressBlock(rest[8:8+packed], dst[n:n+size]); err != nil || got != size {
			break
		}
		if n, rest = n+size, rest[8+packed:]; len(rest) == 0 {
			return n, nil
		}
	}
	return lz4.UncompressBlock(src, dst)
}

// finish consumes what is left of the compressed bytes, and checks the page's checksum.
func (b *body) finish() error {
	for b.packed > 0 {
		src, err := b.peek(1)
		if err != nil {
			return err
		}
		b.consume(src)
	}
	if b.wanted != 0 && b.crc != b.wanted {
		return damage("a page fails its checksum")
	}
	return nil
}

// drain decompresses the rest of the page, so that damage anywhere in it is seen.
func (b *body) drain() error {
	for b.left > 0 {
		b.at = len(b.data)
		if err := b.decompress(1); err != nil {
			return err
		}
	}
	return nil
}

// undecodable calls a decompressor's error damage, unless it came of a failure to read.
func (b *body) undecodable(err error) error {
	if err == nil || b.chunk.failure != nil {
		return b.chunk.failure
	}
	return damagef("a page cannot be decompressed (%v)", err)
}

func (b *body) peek(n int) ([]byte, error) {
	src, err := b.chunk.peek(min(n, b.packed))
	return src[:min(len(src), b.packed)], err
}

func (b *body) consume(src []byte) {
	if b.wanted != 0 {
		b.crc = crc32.Update(b.crc, crc32.IEEETable, src)
	}
	b.chunk.skip(len(src))
	b.packed -= len(src)
}

// packedReader reads a body's compressed bytes.
type packedReader body

func (r *packedReader) Read(p []byte) (int, error) {
	b := (*body)(r)
	if b.packed == 0 {
		return 0, io.EOF
	}
	src, err := b.peek(1)
	if err != nil {
		return 0, err
	}
	n := copy(p, src)
	b.consume(src[:n])
	return n, nil
}

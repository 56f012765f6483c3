package parquet

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/alp"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tieout/tieout/internal/pool"
	"github.com/tieout/tieout/internal/table"
)

// unsupported names a part of the format that is not read.
type unsupported string

func (u unsupported) Error() string { return string(u) }

// values decodes the values of a page, which leave out its NULLs.
type values struct {
	encoding format.Encoding
	// body holds the values in the plain encoding, or the indexes. It is the page, or else plain.
	body    *body
	plain   body
	indexes hybrid
	bit     int // of the next plain boolean, in its byte
	started bool
	entries int // of the page

	hasDictionary   bool
	dictionary      table.Vector
	dictionaryBytes []byte

	codes []uint32
	own   table.Vector
}

func (v *values) readDictionary(n *node, b *body, count int) error {
	if count < 0 || count > 8*b.remaining() {
		return errShortPage
	}
	v.body, v.bit = b, 0
	if err := b.need(b.remaining()); err != nil {
		return err
	}
	read, err := v.readPlain(n, count)
	v.dictionaryBytes = pool.Resize(v.dictionaryBytes[:0], len(read.Data)+snappySlack)[:len(read.Data)]
	copy(v.dictionaryBytes, read.Data)
	v.dictionary, v.hasDictionary = table.Vector{Words: append(v.dictionary.Words[:0], read.Words...), Data: v.dictionaryBytes}, true
	return err
}

func (v *values) open(b *body, e format.Encoding, entries int) {
	v.encoding, v.body, v.bit, v.started, v.entries = e, b, 0, false, entries
}

// start reads what comes before a page's first value. A page of NULLs may not have it.
func (v *values) start(n *node) error {
	v.started = true
	switch v.encoding {
	case format.Plain:
		return nil
	case format.PlainDictionary, format.RLEDictionary: //nolint:staticcheck // older writers use it
		width, err := v.body.take(1)
		if err != nil {
			return err
		} else if !v.hasDictionary || width[0] > 32 {
			return damage("a page has no dictionary to refer to")
		}
		v.indexes.reset(v.body, uint(width[0]))
		return nil
	case format.RLE:
		if n.physical != format.Boolean {
			return damage("a page's encoding does not suit its type")
		}
		v.indexes.reset(v.body, 1)
		_, err := v.body.take(4)
		return err
	default:
		src, err := v.body.take(v.body.remaining())
		if err == nil && !deltasFit(src, v.encoding, v.entries) {
			err = damage("a page's deltas do not fit its header")
		} else if err == nil {
			v.plain.data, err = toPlain(v.plain.data[:0], src, n, v.encoding)
		}
		v.encoding, v.body, v.plain.at = format.Plain, &v.plain, 0
		return err
	}
}

// deltasFit walks the runs of deltas that a page starts with, as the decoders allocate whatever a run claims to hold.
func deltasFit(src []byte, e format.Encoding, entries int) bool {
	const maxBlock = 1 << 16
	ok := true
	next := func() uint64 {
		x, n := binary.Uvarint(src)
		src, ok = src[max(n, 0):], ok && n > 0
		return x
	}
	for runs := deltaRuns[e]; runs > 0; runs-- {
		block, parts, count, _ := next(), next(), next(), next()
		if !ok || count > uint64(entries) || block > maxBlock || parts == 0 || parts > block {
			return false
		}
		for left, each := int(count)-1, int(block/parts); left > 0; {
			if next(); !ok || len(src) < int(parts) {
				return false
			}
			widths := src[:parts]
			for src = src[parts:]; len(widths) > 0 && left > 0; widths, left = widths[1:], left-each {
				if widths[0] > 64 {
					return false
				}
				src = src[min(len(src), each*int(widths[0])/8):]
			}
		}
	}
	return true
}

var deltaRuns = map[format.Encoding]int{format.DeltaBinaryPacked: 1, format.DeltaLengthByteArray: 1, format.DeltaByteArray: 2}

var decoders = map[format.Encoding]encoding.Encoding{
	format.DeltaBinaryPacked:    &delta.BinaryPackedEncoding{},
	format.DeltaLengthByteArray: &delta.LengthByteArrayEncoding{},
	format.DeltaByteArray:       &delta.ByteArrayEncoding{},
	format.ByteStreamSplit:      &bytestreamsplit.Encoding{},
	format.ALP:                  &alp.Encoding{},
}

func decodeAs[T any](decode func([]T, []byte) ([]T, error), dst, src []byte) ([]byte, error) {
	decoded, err := decode(table.Cast[T](dst[:cap(dst)])[:0], src)
	return table.Raw(decoded), err
}

// toPlain turns a whole page of a rarer encoding into the plain one.
func toPlain(dst, src []byte, n *node, e format.Encoding) (plain []byte, err error) {
	decoder := decoders[e]
	if decoder == nil {
		return nil, unsupported("values in encoding " + strconv.Itoa(int(e)))
	}
	switch n.physical {
	case format.Int32:
		if e != format.DeltaBinaryPacked {
			plain, err = decodeAs(decoder.DecodeInt32, dst, src)
			break
		}
		// DuckDB packs these deltas in up to 33 bits, which the 32-bit decoder silently misreads.
		plain, err = decodeAs(decoder.DecodeInt64, dst, src)
		narrow := table.Cast[uint32](plain)
		for i, x := range table.Cast[uint64](plain) {
			narrow[i] = uint32(x)
		}
		plain = plain[:len(plain)/2]
	case format.Int64:
		plain, err = decodeAs(decoder.DecodeInt64, dst, src)
	case format.Float:
		plain, err = decodeAs(decoder.DecodeFloat, dst, src)
	case format.Double:
		plain, err = decodeAs(decoder.DecodeDouble, dst, src)
	case format.FixedLenByteArray:
		plain, err = decoder.DecodeFixedLenByteArray(dst, src, n.width)
	case format.ByteArray:
		var data []byte
		var offsets []uint32
		data, offsets, err = decoder.DecodeByteArray(nil, src, nil)
		for i := 1; i < len(offsets) && err == nil; i++ {
			dst = append(binary.LittleEndian.AppendUint32(dst, offsets[i]-offsets[i-1]), data[offsets[i-1]:offsets[i]]...)
		}
		plain = dst
	default:
		err = encoding.ErrNotSupported
	}
	if err != nil {
		return nil, damagef("a page cannot be decoded (%v)", err)
	}
	return plain, nil
}

// read returns the next count values, which last until the next call.
func (v *values) read(n *node, count int) (table.Vector, error) {
	if count == 0 {
		return table.Vector{}, nil
	} else if !v.started {
		if err := v.start(n); err != nil {
			return table.Vector{}, err
		}
	}
	if v.encoding == format.Plain {
		return v.readPlain(n, count)
	}
	v.codes, v.own.Words = table.Sized(v.codes, count), table.Sized(v.own.Words, count)
	if err := v.indexes.read(v.codes); err != nil {
		return table.Vector{}, err
	}
	words, dictionary := v.own.Words[:len(v.codes)], v.dictionary.Words
	if v.encoding == format.RLE {
		dictionary = []uint64{0, 1}
	}
	for i, code := range v.codes {
		if int(code) >= len(dictionary) {
			return table.Vector{}, damage("an index lies outside its dictionary")
		}
		words[i] = dictionary[code]
	}
	return table.Vector{Words: words, Data: v.dictionary.Data}, nil
}

func (v *values) readPlain(n *node, count int) (out table.Vector, err error) {
	if n.physical == format.Int64 || n.physical == format.Double {
		src, err := v.body.take(8 * count)
		return table.Vector{Words: table.Cast[uint64](src)}, err
	}
	v.own.Words = table.Sized(v.own.Words, count)
	out.Words = v.own.Words
	switch n.physical {
	case format.Boolean:
		return out, v.readBooleans(out.Words)
	case format.ByteArray:
		out.Data, err = v.readByteArrays(out.Words)
	default:
		out.Data, err = v.body.take(n.width * count)
	}
	switch {
	case err != nil:
		return table.Vector{}, err
	case n.physical == format.Int32 || n.physical == format.Float:
		widen(out.Words, table.Cast[uint32](out.Data), n.logical.Kind)
		return table.Vector{Words: out.Words}, nil
	case n.physical != format.ByteArray:
		for i := range out.Words {
			out.Words[i] = table.Span(i*n.width, n.width)
		}
	}
	return out, v.interpret(n, &out)
}

func (v *values) readBooleans(words []uint64) error {
	b := v.body
	if err := b.need((v.bit + len(words) + 7) / 8); err != nil {
		return err
	}
	for i := range words {
		words[i] = uint64(b.data[b.at+(v.bit+i)/8] >> ((v.bit + i) % 8) & 1)
	}
	b.at, v.bit = b.at+(v.bit+len(words))/8, (v.bit+len(words))%8
	return nil
}

func (v *values) readByteArrays(words []uint64) ([]byte, error) {
	b, at := v.body, 0
	for i := 0; i < len(words); {
		if err := b.need(at + 4); err != nil {
			return nil, err
		}
		for data := b.data[b.at:]; i < len(words) && at+4 <= len(data); i++ {
			length := int(binary.LittleEndian.Uint32(data[at : at+4]))
			words[i] = table.Span(at+4, length)
			at += 4 + length
		}
	}
	return b.take(at)
}

func widen(words []uint64, values []uint32, kind table.Kind) {
	words = words[:len(values)]
	switch kind {
	case table.Uint:
		for i, x := range values {
			words[i] = uint64(x)
		}
	case table.Float32:
		for i, x := range values {
			words[i] = math.Float64bits(float64(math.Float32frombits(x)))
		}
	case table.Date:
		for i, x := range values {
			day := int64(int32(x))
			if day == math.MaxInt32 || day == -math.MaxInt32 { // DuckDB's infinities
				day = day / math.MaxInt32 * table.Infinity
			}
			words[i] = uint64(day)
		}
	default:
		for i, x := range values {
			words[i] = uint64(int32(x))
		}
	}
}

// interpret turns spans of bytes into the values that they stand for, where they are not the bytes themselves.
func (v *values) interpret(n *node, out *table.Vector) error {
	switch {
	case n.logical.Kind == table.Decimal:
		for i := range out.Words {
			small, fits := table.SmallBig(out.Bytes(i))
			if !fits {
				return damage("a decimal has more digits than its type")
			}
			out.Words[i] = uint64(small)
		}
	case n.odd == half:
		for i := range out.Words {
			out.Words[i] = math.Float64bits(halfToFloat(binary.LittleEndian.Uint16(out.Bytes(i))))
		}
	case n.odd == interval, n.odd == wide:
		v.own.Data = v.own.Data[:0]
		for i := range out.Words {
			start := len(v.own.Data)
			if n.odd == wide {
				v.own.Data = table.AppendText(v.own.Data, table.Type{Kind: table.BigDecimal, Scale: n.scale}, out, i)
			} else {
				v.own.Data = appendInterval(v.own.Data, table.Cast[uint32](out.Bytes(i)))
			}
			out.Words[i] = table.Span(start, len(v.own.Data)-start)
		}
		out.Data = v.own.Data
	}
	return nil
}

func halfToFloat(h uint16) float64 {
	exponent, fraction := int(h>>10&31), float64(h&1023)
	size := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		size = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		size = math.Inf(1)
	case exponent == 31:
		size = math.NaN()
	}
	return math.Copysign(size, float64(int16(h)))
}

// appendInterval spells months, days and milliseconds as PostgreSQL does.
func appendInterval(dst []byte, parts []uint32) []byte {
	start := len(dst)
	for i, count := range []uint32{parts[0] / 12, parts[0] % 12, parts[1]} {
		if count != 0 {
			dst = append(strconv.AppendUint(dst, uint64(count), 10), []string{" year", " mon", " day"}[i]...)
			if count > 1 {
				dst = append(dst, 's')
			}
			dst = append(dst, ' ')
		}
	}
	if parts[2] == 0 && len(dst) > start {
		return dst[:len(dst)-1]
	}
	return table.AppendText(dst, table.Type{Kind: table.Clock, Scale: 3}, &table.Vector{Words: []uint64{uint64(parts[2])}}, 0)
}

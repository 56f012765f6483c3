package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
)

// hybrid decodes the mix of repeated and bit-packed runs that holds levels and dictionary indexes.
type hybrid struct {
	body  *body
	width uint
	// A run has repeats copies of value left, or packed values.
	repeats, packed int
	value           uint32
	// spare[used:] holds values that were unpacked beyond the last request.
	spare [8]uint32
	used  int
}

func (h *hybrid) reset(b *body, width uint) { *h = hybrid{body: b, width: width, used: len(h.spare)} }

func (h *hybrid) nextRun() error {
	b := h.body
	if err := b.need(min(binary.MaxVarintLen32, b.remaining())); err != nil {
		return err
	}
	header, n := binary.Uvarint(b.data[b.at:])
	if n <= 0 || header > 1<<32 {
		return errShortPage
	}
	b.at += n
	if header&1 == 1 {
		h.packed = int(header>>1) * 8
		return nil
	}
	value, err := b.take(int(h.width+7) / 8)
	var word [4]byte
	copy(word[:], value)
	h.repeats, h.value = int(header>>1), binary.LittleEndian.Uint32(word[:])
	return err
}

// skipRepeats consumes the next n values if they are a run of one value, as the levels of a column without NULLs are.
func (h *hybrid) skipRepeats(n int, value uint32) (bool, error) {
	if h.repeats == 0 && h.packed == 0 && h.used == len(h.spare) {
		if err := h.nextRun(); err != nil {
			return false, err
		}
	}
	if h.repeats < n || h.value != value {
		return false, nil
	}
	h.repeats -= n
	return true, nil
}

func (h *hybrid) read(dst []uint32) (err error) {
	for len(dst) > 0 && err == nil {
		n := 0
		switch {
		case h.used < len(h.spare):
			n = copy(dst, h.spare[h.used:])
			h.used += n
		case h.repeats > 0:
			n = min(h.repeats, len(dst))
			for i := range dst[:n] {
				dst[i] = h.value
			}
			h.repeats -= n
		case h.packed > 0 && len(dst) >= 8:
			n = min(h.packed, len(dst)&^7)
			err = h.unpack(dst[:n])
		case h.packed > 0:
			err, h.used = h.unpackLast(len(dst)), 0
		default:
			err = h.nextRun()
		}
		dst = dst[n:]
	}
	return err
}

// unpackLast fills spare. Some writers do not pad a page's last group, so only the values that are wanted must be there.
func (h *hybrid) unpackLast(wanted int) error {
	if have := h.body.remaining(); have < int(h.width) && bitpack.ByteCount(uint(wanted)*h.width) <= have {
		src, err := h.body.take(have)
		var padded [32 + bitpack.PaddingInt32]byte
		copy(padded[:], src)
		bitpack.Unpack(h.spare[:], padded[:], h.width)
		h.packed = 0
		return err
	}
	return h.unpack(h.spare[:])
}

func (h *hybrid) unpack(dst []uint32) error {
	h.packed -= len(dst)
	if h.width == 0 {
		clear(dst)
		return nil
	}
	src, err := h.body.take(len(dst) / 8 * int(h.width))
	if err == nil { // a body has slack past its end, for Unpack to read
		bitpack.Unpack(dst, src[:len(src)+bitpack.PaddingInt32], h.width)
	}
	return err
}

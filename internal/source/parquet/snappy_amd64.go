package parquet

import "golang.org/x/sys/cpu"

// snappyTag is what an element's first byte says. The offset of a copy is its next two bytes & mask + high.
type snappyTag struct {
	mask, high uint16
	length     uint32
}

// snappyTags gives a short literal an offset that passes the checks on copies, and any rarer element one that fails.
var snappyTags = func() (tags [256]snappyTag) {
	for tag := range uint16(len(tags)) {
		length := uint32(tag>>2 + 1)
		switch {
		case tag&3 == 0 && length <= 60:
			tags[tag] = snappyTag{high: uint16(length), length: length}
		case tag&3 == 1:
			tags[tag] = snappyTag{mask: 0xff, high: tag >> 5 << 8, length: uint32(tag>>2&7 + 4)}
		case tag&3 == 2:
			tags[tag] = snappyTag{mask: 0xffff, length: length}
		default:
			tags[tag] = snappyTag{length: 1}
		}
	}
	return tags
}()

// decodeSnappyAVX2 starts elements while at < last and len(dst) < until. It reads up to 66 bytes from the start of an
// element, and writes up to 96.
//
//go:noescape
func decodeSnappyAVX2(dst, src []byte, at, last, until int, tags *[256]snappyTag) (written, used int)

// decodeSnappyQuickly decodes the common elements from src[at:], and stops before any other, or near the end of src.
func decodeSnappyQuickly(dst, src []byte, at, until int) ([]byte, int) {
	const read, written = 66, 96
	if !cpu.X86.HasAVX2 || until+written > cap(dst) {
		return decodeSnappyPortably(dst, src, at, until)
	}
	n, at := decodeSnappyAVX2(dst, src, at, len(src)-read, until, &snappyTags)
	return dst[:n], at
}

package parquet

import "encoding/binary"

// snappyDecoder decodes a Snappy block a part at a time, which the libraries cannot.
type snappyDecoder struct {
	// literal counts the bytes of a literal that are still to be copied.
	literal int
}

// snappySlack is the room that decode needs past until, as it stops only between copies and may write in excess.
const snappySlack = 160

const errDistantCopy = damage("a copy reaches back past the start")

// decode appends to dst until it holds at least until bytes, or src holds no whole element. It returns how much of src
// it used.
func (d *snappyDecoder) decode(dst, src []byte, until int) ([]byte, int, error) {
	at := 0
	for len(dst) < until && at < len(src) {
		if d.literal > 0 {
			n := min(d.literal, len(src)-at, until-len(dst))
			dst, at, d.literal = append(dst, src[at:at+n]...), at+n, d.literal-n
			continue
		}
		l := lane{dst, src, at, until}
		l.decodeQuickly()
		if dst, at = l.dst, l.at; len(dst) >= until || at == len(src) {
			break
		}
		tag := int(src[at])
		length, extra := tag>>2+1, [4]int{max(0, tag>>2-59), 1, 2, 4}[tag&3]
		if at+1+extra > len(src) {
			break
		}
		var word [4]byte
		copy(word[:], src[at+1:at+1+extra])
		operand := int(binary.LittleEndian.Uint32(word[:]))
		at += 1 + extra
		switch tag & 3 {
		case 0:
			if d.literal = length; extra > 0 {
				d.literal = operand + 1
			}
			continue
		case 1:
			length, operand = tag>>2&7+4, operand|tag>>5<<8
		}
		if operand == 0 || operand > len(dst) {
			return dst, at, errDistantCopy
		}
		for from := len(dst) - operand; length > 0; {
			n := min(length, len(dst)-from)
			dst, length = append(dst, dst[from:from+n]...), length-n
		}
	}
	return dst, at, nil
}

// lane is the work of a quick loop: to append the common elements from src[at:] to dst, until it holds until bytes.
// A quick loop stops before any other element, and near the end of src.
type lane struct {
	dst, src  []byte
	at, until int
}

// decodePortably is the quick loop that moves short elements 16 bytes at a time.
func (l *lane) decodePortably() {
	type block = [16]byte
	n, all, src, at := len(l.dst), l.dst[:cap(l.dst)], l.src, l.at
	for n < l.until && at+1+len(block{}) <= len(src) {
		tag := int(src[at])
		length, offset, size := tag>>2+1, int(binary.LittleEndian.Uint16(src[at+1:])), 3
		if tag&3 == 1 {
			length, offset, size = tag>>2&7+4, offset&0xff|tag>>5<<8, 2
		}
		var moved block
		if length > len(moved) || tag&3 == 3 || tag&3 != 0 && (offset < length || offset > n) {
			break
		} else if tag&3 == 0 {
			moved, size = block(src[at+1:]), 1+length
		} else {
			moved = block(all[n-offset:])
		}
		*(*block)(all[n:]) = moved
		n, at = n+length, at+size
	}
	l.dst, l.at = all[:n], at
}

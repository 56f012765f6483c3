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

// The assembly starts an element while at < len(src) - snappyRead and len(dst) < until, and writes up to snappyWritten
// bytes for it. It sets the lane's dst and at.
const snappyRead, snappyWritten = 66, 96

//go:noescape
func decodeSnappyAVX2(l *lane, tags *[256]snappyTag)

//go:noescape
func decodeSnappyPairAVX2(a, b *lane, tags *[256]snappyTag)

// pairsPay says that two blocks decode faster side by side than one after the other.
var pairsPay = cpu.X86.HasAVX2

func (l *lane) roomy() bool { return l.until+snappyWritten <= cap(l.dst) }

func (l *lane) decodeQuickly() {
	if pairsPay && l.roomy() {
		decodeSnappyAVX2(l, &snappyTags)
	} else {
		l.decodePortably()
	}
}

// decodePair decodes quickly until either lane stops.
func decodePair(a, b *lane) {
	if a.roomy() && b.roomy() {
		decodeSnappyPairAVX2(a, b, &snappyTags)
	}
}

package parquet

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
)

// compressible mixes noise, short patterns and repeats from near and far.
func compressible(random *rand.Rand, size int) (data []byte) {
	for len(data) < size {
		length := 1 + random.IntN([]int{4, 20, 70, 400}[random.IntN(4)])
		offset := 1 + random.IntN([]int{3, 20, 3000, 100_000}[random.IntN(4)])
		noise := offset > len(data) || random.IntN(3) == 0
		for range length {
			if noise {
				data = append(data, byte(random.Uint32()))
			} else {
				data = append(data, data[len(data)-offset])
			}
		}
	}
	return data
}

// decodeInParts feeds the decoder random amounts of input, and asks for random amounts of output.
func decodeInParts(random *rand.Rand, block []byte) ([]byte, error) {
	size, at := binary.Uvarint(block)
	dst := make([]byte, 0, int(size)+snappySlack)
	var d snappyDecoder
	for len(dst) < int(size) {
		end := min(len(block), at+5+random.IntN(5000))
		more, used, err := d.decode(dst, block[at:end:end], min(int(size), len(dst)+1+random.IntN(9000)))
		if err != nil || used == 0 && len(more) == len(dst) {
			return more, err
		}
		dst, at = more, at+used
	}
	return dst, nil
}

func TestSnappyAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 200 {
		data := compressible(random, 1+random.IntN(1<<random.IntN(19)))
		block := []func(dst, src []byte) []byte{s2.EncodeSnappy, s2.EncodeSnappyBetter}[round%2](nil, data)
		if got, err := decodeInParts(random, block); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("round %d: got %d bytes and %v, want %d others", round, len(got), err, len(data))
		}

		// The quick loops may stop at different elements, but each must give the start of the data.
		_, at := binary.Uvarint(block)
		var d snappyDecoder
		head, used, _ := d.decode(make([]byte, 0, len(data)+snappySlack), block[at:], len(data)/2)
		twin := lane{append(make([]byte, 0, cap(head)), head...), block, at + used, len(data)}
		for _, quick := range []func(*lane){(*lane).decodeQuickly, (*lane).decodePortably, func(l *lane) { decodePair(l, &twin) }} {
			l := lane{head, block, at + used, len(data)}
			if quick(&l); d.literal == 0 && (!bytes.HasPrefix(data, l.dst) || !bytes.HasPrefix(data, twin.dst)) {
				t.Fatalf("round %d: a quick loop gave other bytes", round)
			}
		}
	}
}

func TestDamagedSnappyStaysInItsBuffers(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for round := range 500 {
		data := compressible(random, 2000)
		block := s2.EncodeSnappy(nil, data)
		block[2+random.IntN(len(block)-2)] = byte(random.Uint32())
		got, err := decodeInParts(random, block)
		if want, wantErr := s2.Decode(nil, block); err == nil && wantErr == nil && !bytes.Equal(got, want) || len(got) > len(data)+snappySlack {
			t.Fatalf("round %d: got %d bytes that differ from the library's %d", round, len(got), len(want))
		}
	}
}

package canon

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/table"
)

// Rows is one side's batch in the pairing's forms. It reduces a column when the column is first needed.
type Rows struct {
	// Keys holds the two halves of a 128-bit hash of each row's identity, after HashKeys. Equal keys hash alike;
	// without a key, the halves are no more than prints.
	Keys [2][]uint64
	// Prints holds a 64-bit fingerprint of each row, after HashRows. Rows with one key hash and one print are twins,
	// though twins that are spelt differently may not have one print.
	Prints []uint64

	pairing *Pairing
	side    int
	batch   *table.Batch
	forms   []Form
	reduced []bool
	secrets [2]secrets
	words   [2][]uint64
	encoded []byte
}

// secrets are a run's random constants for one 64-bit hash. No input can be chosen to collide without them.
type secrets struct {
	seed, word, state, null uint64
	text                    [5]uint64
	padded                  [shortSize]byte // scratch
}

// NewRows returns an empty Rows. Both sides of a run must use one seed.
func (p *Pairing) NewRows(side int, seed uint64) *Rows {
	r := &Rows{pairing: p, side: side, forms: make([]Form, len(p.Columns)), reduced: make([]bool, len(p.Columns))}
	random := rand.NewPCG(seed, seed)
	for lane := range r.secrets {
		s := &r.secrets[lane]
		s.seed, s.word, s.state, s.null = random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()
		for i := range s.text {
			s.text[i] = random.Uint64()
		}
	}
	return r
}

// Load makes a batch the current one. It must hold the columns that are asked for, at their places in the pairing.
func (r *Rows) Load(b *table.Batch) {
	r.batch = b
	clear(r.reduced)
}

// Form returns a column of the current batch.
func (r *Rows) Form(column int) *Form {
	if !r.reduced[column] {
		r.pairing.Columns[column].Reduce(&r.forms[column], r.side, &r.batch.Columns[column])
		r.reduced[column] = true
	}
	return &r.forms[column]
}

// HashKeys fills Keys.
func (r *Rows) HashKeys() {
	for n, column := range r.pairing.Identity {
		words := r.wordsOf(column, 2)
		for lane := range r.Keys {
			r.Keys[lane] = table.Sized(r.Keys[lane], r.batch.Rows)
			if n == 0 {
				r.secrets[lane].start(r.Keys[lane], words[lane])
			} else {
				r.secrets[lane].absorb(r.Keys[lane], words[lane])
			}
		}
	}
}

// Home returns a hash of a row's identity that all its twins share, however they are spelt, after HashKeys.
func (r *Rows) Home(row int) uint64 {
	if len(r.pairing.Key) > 0 {
		return r.Keys[0][row]
	}
	r.encoded = r.pairing.AppendRow(r.encoded[:0], r.pairing.Identity, r.side, r.batch, row)
	return xxh3.HashSeed(r.encoded, r.secrets[0].seed)
}

// HashRows fills Prints, after HashKeys.
func (r *Rows) HashRows() {
	r.Prints = append(r.Prints[:0], r.Keys[1]...)
	for column, c := range r.pairing.Columns {
		if !c.Key && len(r.pairing.Key) > 0 {
			r.secrets[0].absorb(r.Prints, r.wordsOf(column, 1)[0])
		}
	}
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

// start hashes one word for each row. It mixes twice, so that every bit of a lone word's hash is usable.
func (s *secrets) start(hashes, words []uint64) {
	word, seed, state := s.word, s.seed, s.state
	for i, w := range words[:len(hashes)] {
		hashes[i] = mix(mix(w^word, seed)^word, state)
	}
}

func (s *secrets) absorb(hashes, words []uint64) {
	word, state := s.word, s.state
	for i, w := range words[:len(hashes)] {
		hashes[i] = mix(w^word, hashes[i]^state)
	}
}

// short is the most bytes that hashSpans hashes itself, padded with zeros.
type short = [4]uint64

const shortSize = 32

// shortMasks keeps the first so many bytes of a short.
var shortMasks = func() (masks [shortSize + 1]short) {
	for length := range masks {
		copy(table.Raw(masks[length][:]), bytes.Repeat([]byte{0xff}, length))
	}
	return masks
}()

// hashSpans takes one path for all short values, as a library's branches on their lengths cost more than the hashing.
func (s *secrets) hashSpans(hashes []uint64, v *table.Vector) {
	data, k := v.Data[:cap(v.Data)], &s.text
	for i, w := range v.Words[:len(hashes)] {
		start, length := int(w>>32), uint64(uint32(w))
		var b *[shortSize]byte
		switch {
		case length > shortSize:
			hashes[i] = xxh3.HashSeed(v.Bytes(i), s.seed)
			continue
		case start+shortSize <= len(data):
			b = (*[shortSize]byte)(data[start : start+shortSize])
		default:
			b = &s.padded
			copy(b[:], v.Bytes(i))
		}
		m, le := &shortMasks[length], binary.LittleEndian
		hashes[i] = length*k[4] + mix(le.Uint64(b[:])&m[0]^k[0], le.Uint64(b[8:])&m[1]^k[1]) +
			mix(le.Uint64(b[16:])&m[2]^k[2], le.Uint64(b[24:])&m[3]^k[3])
	}
}

// wordsOf returns one or two words for each value of a column: its own word, or else a hash of it.
func (r *Rows) wordsOf(column, lanes int) [2][]uint64 {
	c, f := r.pairing.Columns[column], r.Form(column)
	if c.form.inWord && len(f.Nulls) == 0 {
		return [2][]uint64{f.Words, f.Words}
	}
	for lane := range lanes {
		words, s := table.Sized(r.words[lane], len(f.Words)), &r.secrets[lane]
		r.words[lane] = words
		if c.form.inWord {
			copy(words, f.Words)
		} else {
			s.hashSpans(words, &f.Vector)
		}
		for i, null := range f.Nulls {
			words[i] ^= -bit(null) & s.null
		}
		for i := 0; c.form.inWord && c.form.shape != shapeRaw && i < len(words); i++ {
			if f.misfit(i) {
				r.encoded = c.Append(r.encoded[:0], r.side, f.source, i)
				words[i] = xxh3.HashSeed(r.encoded, s.seed)
			}
		}
	}
	return r.words
}

package canon

import (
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
type secrets struct{ seed, word, state, null uint64 }

// NewRows returns an empty Rows. Both sides of a run must use one seed.
func (p *Pairing) NewRows(side int, seed uint64) *Rows {
	r := &Rows{pairing: p, side: side, forms: make([]Form, len(p.Columns)), reduced: make([]bool, len(p.Columns))}
	random := rand.NewPCG(seed, seed)
	for lane := range r.secrets {
		r.secrets[lane] = secrets{random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()}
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
func (s secrets) start(hashes, words []uint64) {
	for i, w := range words[:len(hashes)] {
		hashes[i] = mix(mix(w^s.word, s.seed)^s.word, s.state)
	}
}

func (s secrets) absorb(hashes, words []uint64) {
	for i, w := range words[:len(hashes)] {
		hashes[i] = mix(w^s.word, hashes[i]^s.state)
	}
}

// wordsOf returns one or two words for each value of a column: its own word, or else a hash of it.
func (r *Rows) wordsOf(column, lanes int) [2][]uint64 {
	c, f := r.pairing.Columns[column], r.Form(column)
	if c.form.inWord && len(f.Nulls) == 0 {
		return [2][]uint64{f.Words, f.Words}
	}
	for lane := range lanes {
		words, s := table.Sized(r.words[lane], len(f.Words)), r.secrets[lane]
		r.words[lane] = words
		if c.form.inWord {
			copy(words, f.Words)
		} else {
			for i := range words {
				words[i] = xxh3.HashSeed(f.Bytes(i), s.seed)
			}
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

package diff

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/table"
)

// Age says how a differing key stands to an earlier run's.
type Age int

// The ages. A fixed key differed only in the earlier run, and an open one in both.
const (
	New Age = iota
	Fixed
	Open
)

// ErrOtherKey says that two runs do not identify rows in the same way.
var ErrOtherKey = errors.New("the runs have different keys")

// Since calls use for each key that differs in these results or in earlier ones, in key order. Spell gives the key's
// values, until use returns.
func (r *Results) Since(earlier *Results, use func(age Age, spell func() []string)) error {
	if !slices.EqualFunc(r.Pairing.Identity, earlier.Pairing.Identity, func(now, then int) bool {
		a, b := r.Pairing.Columns[now], earlier.Pairing.Columns[then]
		return canon.Fold(a.Name) == canon.Fold(b.Name) && a.ComparedAs() == b.ComparedAs()
	}) {
		return ErrOtherKey
	}
	var failures [2]error
	nextNow, stopNow := iter.Pull2(r.distinct(&failures[0]))
	defer stopNow()
	nextThen, stopThen := iter.Pull2(earlier.distinct(&failures[1]))
	defer stopThen()
	now, spellNow, hasNow := nextNow()
	then, spellThen, hasThen := nextThen()
	for hasNow || hasThen {
		switch order := bytes.Compare(now, then); {
		case !hasThen || hasNow && order < 0:
			use(New, spellNow)
			now, spellNow, hasNow = nextNow()
		case !hasNow || order > 0:
			use(Fixed, spellThen)
			then, spellThen, hasThen = nextThen()
		default:
			use(Open, spellNow)
			now, spellNow, hasNow = nextNow()
			then, spellThen, hasThen = nextThen()
		}
	}
	return cmp.Or(failures[0], failures[1])
}

// Keys calls use as Since would, were there no earlier differences.
func (r *Results) Keys(use func(spell func() []string)) (err error) {
	for _, spell := range r.distinct(&err) {
		use(spell)
	}
	return err
}

// distinct yields each differing key once.
func (r *Results) distinct(failure *error) iter.Seq2[[]byte, func() []string] {
	return func(yield func([]byte, func() []string) bool) {
		var last []byte
		var at Differences
		var atRow int
		spell := func() (values []string) {
			side := canon.Right
			if at.Change(atRow).Has(canon.Left) {
				side = canon.Left
			}
			for _, c := range r.Pairing.Identity {
				values = append(values, string(table.AppendText(nil, r.Pairing.Columns[c].Types[side], at.Value(side, c), atRow)))
			}
			return values
		}
		err := r.InOrder(min(r.work.Memory/8, 16<<20), func(d Differences, row int) error {
			key := d.keys().Bytes(row)
			if last != nil && bytes.Equal(key, last) {
				return nil
			} else if last, at, atRow = key, d, row; !yield(key, spell) {
				return errStop
			}
			return nil
		})
		if !errors.Is(err, errStop) {
			*failure = err
		}
	}
}

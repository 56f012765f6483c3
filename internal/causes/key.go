package causes

import (
	"encoding/binary"
	"regexp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/table"
)

var keyName = regexp.MustCompile(`(?i)(^|[^a-z])(id|key|uuid|guid|ref|code|no|nr|number|sku)$|(?-i:[a-z]I[dD]$)`)

// candidateKeys lists single columns, those with a key's name first, then pairs and a triple of the first columns.
func (s *study) candidateKeys() (keys [][]int) {
	const singles, paired = 32, 5
	var named, rest []int
	for c, column := range s.Pairing.Columns {
		switch kind := column.Types[canon.Left].Kind; {
		case kind == table.Float32, kind == table.Float64, kind == table.Bool:
		case keyName.MatchString(column.Name):
			named = append(named, c)
		default:
			rest = append(rest, c)
		}
	}
	columns := append(named, rest...)
	for _, c := range columns[:min(singles, len(columns))] {
		keys = append(keys, []int{c})
	}
	columns = columns[:min(paired, len(columns))]
	for i, second := range columns {
		for _, first := range columns[:i] {
			keys = append(keys, []int{min(first, second), max(first, second)})
		}
	}
	if len(columns) > 3 {
		keys = append(keys, slices.Sorted(slices.Values(columns[:3])))
	}
	return slices.DeleteFunc(keys, func(key []int) bool { return len(key) == len(s.Pairing.Columns) })
}

// keyHashes holds, for each candidate and side, the hashes that are least. Rows that share a key share a hash, so such a
// sample keeps the proportions of copies and of partners.
type keyHashes struct {
	sampled [][2][]uint64
	spoilt  []bool
	columns []uint64
	text    []byte
}

// suggestKey returns columns that no two removed rows share, nor two added ones, and that pair the most of them.
func (s *study) suggestKey() ([]string, error) {
	const sample = 2048
	keys, threshold := s.candidateKeys(), s.threshold(sample)
	all, err := eachUnmatched(s, func() *keyHashes {
		return &keyHashes{sampled: make([][2][]uint64, len(keys)), spoilt: make([]bool, len(keys)), columns: make([]uint64, len(s.Pairing.Columns))}
	}, func(h *keyHashes, r *row, side int) {
		for k, key := range keys {
			if len(key) == 1 {
				x := r.value(side, key[0])
				h.text = appendLoose(h.text[:0], x, reading{}, s)
				h.columns[key[0]], h.spoilt[k] = xxh3.Hash(h.text), h.spoilt[k] || x.absent()
			}
			hash := h.columns[key[0]]
			for _, c := range key[1:] {
				hash = xxh3.HashSeed(binary.LittleEndian.AppendUint64(h.text[:0], hash), h.columns[c])
			}
			if h.spoilt[k] = h.spoilt[k] || len(h.sampled[k][side]) > 4*sample; hash <= threshold && !h.spoilt[k] {
				h.sampled[k][side] = append(h.sampled[k][side], hash)
			}
		}
	})
	var best []string
	bestScore := 0.0
	for k, key := range keys {
		var hashes [2][]uint64
		unique := true
		for _, h := range all {
			unique = unique && !h.spoilt[k]
			hashes = [2][]uint64{append(hashes[0], h.sampled[k][0]...), append(hashes[1], h.sampled[k][1]...)}
		}
		met, rows := shared(hashes[0], hashes[1]), max(len(hashes[0]), len(hashes[1]))
		// A column of few values may have none in the sample.
		unique = unique && int64(rows) >= min(sample/2, max(s.summary.Removed, s.summary.Added)) &&
			len(slices.Compact(hashes[0]))+len(slices.Compact(hashes[1])) == len(hashes[0])+len(hashes[1])
		// A later candidate must do clearly better, and one that pairs nothing must at least have a key's name.
		score := 0.01 + float64(met)/float64(max(1, rows))
		if unique && score > 1.25*bestScore && (met > 0 || len(key) == 1 && keyName.MatchString(s.Name(canon.Left, key[0]))) {
			best, bestScore = nil, score
			for _, c := range key {
				best = append(best, s.Name(canon.Left, c))
			}
		}
	}
	return best, err
}

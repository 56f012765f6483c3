package diff

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/tieout/tieout/internal/sink/parquet"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/internal/testserver"
)

// A row of the model holds a rank for each column. Each sort of column turns ranks into values, in the same order and
// in several spellings, so the model knows what is equal without any help from the engine. Rank 0 is NULL.
type row []int

// sortOfColumn is one way to turn ranks into values.
type sortOfColumn struct {
	sql   string
	types []table.Type
	// word gives the value in one of types that is held in a word.
	word func(t table.Type, rank int) uint64
	// text gives its text; a loose spelling is one that only a number or a time can be told by.
	text func(rank int, loose bool) string
}

var sortsOfColumn = []sortOfColumn{
	{
		sql:   "bigint",
		types: []table.Type{{Kind: table.Int}, {Kind: table.Decimal, Scale: 3}, {Kind: table.BigDecimal, Scale: 2}, {Kind: table.Float64}},
		word: func(t table.Type, rank int) uint64 {
			if t.Kind == table.Float64 {
				return math.Float64bits(float64(rank - 5))
			}
			return uint64(int64(rank-5) * table.Pow10[t.Scale])
		},
		text: func(rank int, loose bool) string { return fmt.Sprint(rank-5) + map[bool]string{true: ".0"}[loose] },
	},
	{
		sql:   "numeric",
		types: []table.Type{{Kind: table.Decimal, Scale: 2}, {Kind: table.BigDecimal, Scale: 6}, {Kind: table.Float64}, {Kind: table.Float32}},
		word: func(t table.Type, rank int) uint64 {
			if t.Kind == table.Float64 || t.Kind == table.Float32 {
				return math.Float64bits(float64(rank) / 4)
			}
			return uint64(int64(rank) * 25 * table.Pow10[t.Scale-2])
		},
		text: func(rank int, loose bool) string {
			return fmt.Sprintf("%.2f", float64(rank)/4) + map[bool]string{true: "00"}[loose]
		},
	},
	{
		sql:   "timestamptz",
		types: []table.Type{{Kind: table.Timestamp, Scale: 3}, {Kind: table.Timestamp, Scale: 9, Zoned: true}},
		word:  func(t table.Type, rank int) uint64 { return uint64(int64(rank-3) * 1500 * table.Pow10[t.Scale-3]) },
		text: func(rank int, loose bool) string {
			at := time.UnixMilli(int64(rank-3) * 1500)
			if loose {
				return at.In(time.FixedZone("", 7200)).Format("2006-01-02 15:04:05.000-07")
			}
			return at.UTC().Format(time.RFC3339Nano)
		},
	},
	{
		sql:   "text",
		types: []table.Type{{Kind: table.Text}},
		text: func(rank int, _ bool) string {
			// Some values look like rows of the file, to mislead a guess at where one starts.
			lines := strings.Repeat("\n1"+strings.Repeat(",1", rank/4%5), 30)
			return fmt.Sprintf("a long shared prefix %06d", rank) + []string{"", `, "é"`, lines, " "}[rank%4]
		},
	},
}

// model is a pair of tables, and a key for them.
type model struct {
	sorts []sortOfColumn
	// The key is the first so many columns. The last column is never NULL, so that no row is blank.
	keyColumns int
	sides      [2][]row
}

func randomModel(random *rand.Rand, mostRows int) model {
	m := model{keyColumns: random.IntN(3)}
	for range m.keyColumns + 1 + random.IntN(3) {
		m.sorts = append(m.sorts, sortsOfColumn[random.IntN(len(sortsOfColumn))])
	}
	rows, values := random.IntN(1+mostRows>>random.IntN(4)), []int{2, 5, 1000}[random.IntN(3)]
	keys := []int{0, 3, 1 + rows, 100 * (1 + rows)}[random.IntN(4)] // 0 makes them rise
	sorted := random.IntN(3) == 0
	if sorted {
		m.keyColumns, m.sorts, keys = 1, append(sortsOfColumn[:1:1], m.sorts...), 0
	}
	newRow := func(serial int) row {
		r := make(row, len(m.sorts))
		for c := range r {
			r[c] = random.IntN(values)
		}
		if r[0] = serial; keys > 0 {
			r[0] = random.IntN(keys)
		}
		r[len(r)-1]++
		return r
	}
	rate, repeats := []float64{0, 0.003, 0.05, 0.2, 0.6}[random.IntN(5)], random.IntN(2) == 0
	for i := range rows {
		r := newRow(2*i + 6)
		m.sides[0] = append(m.sides[0], r)
		switch edit := random.IntN(6); {
		case random.Float64() >= rate:
			m.sides[1] = append(m.sides[1], r)
		case edit < 2:
			changed := slices.Clone(r)
			changed[len(r)-1-random.IntN(len(r)-m.keyColumns)] += 1 + random.IntN(2)
			m.sides[1] = append(m.sides[1], changed)
		case edit == 2:
			m.sides[1] = append(m.sides[1], r, newRow(2*i+7))
		case edit == 3 && repeats:
			m.sides[1] = append(m.sides[1], r, m.sides[0][random.IntN(i+1)])
		}
	}
	right := m.sides[1]
	switch order := random.IntN(4); {
	case sorted:
	case order == 0:
		random.Shuffle(len(right), func(i, j int) { right[i], right[j] = right[j], right[i] })
	case order == 1:
		at := random.IntN(len(right) + 1)
		m.sides[1] = slices.Concat(right[at:], right[:at])
	case order == 2:
		slices.Reverse(right[len(right)/2:])
	}
	if random.IntN(2) == 0 {
		m.sides[0], m.sides[1] = m.sides[1], m.sides[0]
	}
	return m
}

// answer is what a diff finds. Differences are sorted lines of ranks.
type answer struct {
	Rows, Duplicates [2]int64
	Equal            int64
	Columns          []int64
	Differences      []string
}

func differenceLine(left, right row, changed []int) string { return fmt.Sprint(left, right, changed) }

// naive is the definition of a diff, with maps and loops.
func (m model) naive() answer {
	a := answer{Columns: make([]int64, len(m.sorts))}
	groups := map[string]*[2][]row{}
	for side, rows := range m.sides {
		a.Rows[side] = int64(len(rows))
		for _, r := range rows {
			key := fmt.Sprint(r)
			if m.keyColumns > 0 {
				key = fmt.Sprint(r[:m.keyColumns])
			}
			if groups[key] == nil {
				groups[key] = &[2][]row{}
			}
			if groups[key][side] = append(groups[key][side], r); len(groups[key][side]) == 2 && m.keyColumns > 0 {
				a.Duplicates[side]++
			}
		}
	}
	for _, group := range groups {
		var lefts []row
		rights := group[1]
		for _, l := range group[0] {
			if twin := slices.IndexFunc(rights, func(r row) bool { return slices.Equal(l, r) }); twin >= 0 {
				rights = slices.Delete(rights, twin, twin+1)
				a.Equal++
			} else {
				lefts = append(lefts, l)
			}
		}
		slices.SortFunc(lefts, slices.Compare)
		slices.SortFunc(rights, slices.Compare)
		n := max(len(lefts), len(rights))
		lefts, rights = append(lefts, make([]row, n-len(lefts))...), append(rights, make([]row, n-len(rights))...)
		for i := range n {
			var changed []int
			for c := range min(len(lefts[i]), len(rights[i])) {
				if lefts[i][c] != rights[i][c] {
					changed = append(changed, c)
					a.Columns[c]++
				}
			}
			a.Differences = append(a.Differences, differenceLine(lefts[i], rights[i], changed))
		}
	}
	slices.Sort(a.Differences)
	return a
}

// placed is a side, written somewhere.
type placed struct {
	location string
	// ranks maps the text that each column's values read back as to their ranks.
	ranks []map[string]int
}

func (m model) names() (names []string) {
	for c := range m.sorts {
		names = append(names, fmt.Sprint("c", c))
	}
	return names
}

// place writes a side in a format, as one file or several.
func (m model) place(t *testing.T, random *rand.Rand, side int, format string) placed {
	p := placed{location: t.TempDir()}
	var columns []table.Column
	for c, name := range m.names() {
		p.ranks = append(p.ranks, map[string]int{"": 0})
		columns = append(columns, table.Column{Name: name, Type: m.sorts[c].types[random.IntN(len(m.sorts[c].types))]})
	}
	if format == "postgres" {
		p.location = m.loadTable(t, random, p, m.sides[side])
		return p
	}
	rest := m.sides[side]
	for part := 0; part == 0 || len(rest) > 0; part++ {
		rows := rest[:min(len(rest), random.IntN(3*len(m.sides[side])+2))]
		rest = rest[len(rows):]
		var data []byte
		if format == "parquet" {
			data = m.parquet(t, random, p, columns, rows)
		} else {
			data = m.csv(t, random, p, rows, format == "csv.gz")
		}
		must(t, os.WriteFile(filepath.Join(p.location, fmt.Sprintf("part-%d.%s", part, format)), data, 0o600))
	}
	return p
}

func (m model) csv(t *testing.T, random *rand.Rand, p placed, rows []row, compress bool) []byte {
	text := []byte(strings.Join(m.names(), ",") + "\n")
	looseness := random.IntN(3)
	for _, r := range rows {
		for c, rank := range r {
			if rank > 0 {
				cell := m.sorts[c].text(rank, c >= m.keyColumns && random.IntN(2) < looseness)
				if p.ranks[c][cell] = rank; strings.ContainsAny(cell, ",\n") {
					cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
				}
				text = append(text, cell...)
			}
			text = append(text, ',')
		}
		text[len(text)-1] = '\n'
	}
	if !compress {
		return text
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(text)
	must(t, err)
	must(t, w.Close())
	return packed.Bytes()
}

func (m model) parquet(t *testing.T, random *rand.Rand, p placed, columns []table.Column, rows []row) []byte {
	var file bytes.Buffer
	w, err := parquet.NewWriter(&file, columns)
	must(t, err)
	for group := range slices.Chunk(rows, 1+len(rows)/(1+random.IntN(12))) {
		batch := table.Batch{Rows: len(group), Columns: make([]table.Vector, len(columns))}
		for i, r := range group {
			for c, rank := range r {
				switch v, typ := &batch.Columns[c], columns[c].Type; {
				case rank == 0:
					v.AppendNull()
				case typ.Kind == table.Text:
					v.AppendBytes([]byte(m.sorts[c].text(rank, false)))
				case typ.Kind == table.BigDecimal:
					v.AppendBytes(binary.BigEndian.AppendUint64(nil, m.sorts[c].word(typ, rank)))
				default:
					v.AppendWord(m.sorts[c].word(typ, rank))
				}
				p.ranks[c][string(table.AppendText(nil, columns[c].Type, &batch.Columns[c], i))] = rank
			}
		}
		must(t, w.WriteGroup([]table.Batch{batch}))
	}
	must(t, w.Close())
	return file.Bytes()
}

func (m model) loadTable(t *testing.T, random *rand.Rand, p placed, rows []row) string {
	var columns, tuples []string
	for c, name := range m.names() {
		columns = append(columns, name+" "+m.sorts[c].sql)
	}
	sql := "create table t (" + strings.Join(columns, ", ") + ");"
	for _, r := range rows {
		cells := slices.Repeat([]string{"null"}, len(r))
		for c, rank := range r {
			if rank > 0 {
				p.ranks[c][m.sorts[c].text(rank, false)], cells[c] = rank, "'"+m.sorts[c].text(rank, false)+"'"
			}
		}
		tuples = append(tuples, "("+strings.Join(cells, ", ")+")")
	}
	if len(rows) > 0 {
		sql += "insert into t values " + strings.Join(tuples, ", ") + ";"
	}
	if random.IntN(2) == 0 {
		sql += "create index on t (c0); analyze t;"
	}
	url := testserver.Postgres(t)
	testserver.SQL(t, url, sql)
	return url + "#t"
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

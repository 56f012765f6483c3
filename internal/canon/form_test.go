package canon

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/table"
)

// awkward returns, for each of many types, values that other types hold too or only just fail to.
func awkward() (columns [][]cell) {
	add := func(cells []cell) { columns = append(columns, append(cells, null(cells[0]))) }
	each := func(make func(int64) cell, words ...int64) (cells []cell) {
		for _, n := range words {
			cells = append(cells, make(n))
		}
		return cells
	}
	words := []int64{0, 1, 2, -1, 10, 100, 1500, -500, 86400e3, 86400e6, 86400e9, 1<<53 + 1, 1e18, 9223372036854775, 9223372036854776,
		1711852200e3, 1711852200e6, math.MaxInt64, -math.MaxInt64, math.MinInt64}
	for _, t := range []table.Type{
		{Kind: table.Int}, {Kind: table.Uint}, {Kind: table.Decimal, Scale: 2}, {Kind: table.Decimal, Scale: 18},
		{Kind: table.Timestamp, Scale: 3}, {Kind: table.Timestamp, Scale: 6, Zoned: true}, {Kind: table.Timestamp, Scale: 9},
	} {
		add(each(func(n int64) cell { return cell{Type: t, word: uint64(n)} }, words...))
	}
	add([]cell{word(table.Bool, 0, 0), word(table.Bool, 1, 0)})
	add(each(func(n int64) cell { return word(table.Date, n, 0) }, 0, 1, -1, 1000, 106751, 106752, math.MaxInt32-1, table.Infinity, -table.Infinity))
	for _, scale := range []int{3, 9} {
		add(each(func(n int64) cell { return word(table.Clock, n, scale) }, 0, 1, 1500, 1e6, 86400e3))
	}
	var singles, doubles []cell
	for _, f := range []float64{0, math.Copysign(0, -1), 1, 2, -1, 0.1, 0.01, float64(float32(0.1)), 1 << 53, 1e18, 1 << 63, 5e-324, math.MaxFloat64,
		math.Inf(1), math.Inf(-1), math.NaN(), math.Float64frombits(0xfff8000000000000)} {
		singles, doubles = append(singles, f32(float32(f))), append(doubles, f64(f))
	}
	add(singles)
	add(doubles)
	for _, scale := range []int{0, 2, 20} {
		add([]cell{bigDecimal("0", scale, 1), bigDecimal("1", scale, 1), bigDecimal("1", scale, 16), bigDecimal("-100", scale, 9), bigDecimal("100000000000000000000", scale, 16),
			bigDecimal("-9223372036854775808", scale, 16), bigDecimal("9223372036854775808", scale, 9), bigDecimal("18446744073709551615", scale, 16)})
	}
	add([]cell{int96(0, 0), int96(0, 1), int96(0, 1000), int96(1, 0), int96(0, 86400e9), int96(-1, 86399.5e9), int96(2932896, 0)})
	add([]cell{held(table.UUID, uuidBytes), held(table.UUID, "1234567890123456")})
	numbers := "0|0.00|1|1.0|2|-1|0.1|0.01|0.10000000000000001|9007199254740993|-9223372036854775808|18446744073709551615|NaN|Infinity"
	texts := numbers + `|X| x|ß|SS|É|é|	|1.50|1.5|| |1 |-0|01|1.|.1|1e0|0.100000001|t|x|\x|\x31|[1]|[1.0]|{1}|00:00:01.5|1970-01-01|1970-01-01T00:00:00.001Z|1969-12-31 23:59:59.5|` +
		"2024-03-31 02:30:00|1677-09-21 00:12:43.145224192|2262-04-11 23:47:16.854775807|1970-01-01 00:00:00.0000000001|" + uuidText + "|" + uuidBytes
	for _, like := range []cell{num(""), csv(""), held(table.Untyped, ""), text(""), held(table.Char, ""), held(table.Binary, ""), doc(""), array(table.Int, ""),
		spelt(table.Numeric, ""), spelt(table.Timestamp, ""), spelt(table.Bool, "")} {
		var cells []cell
		for s := range strings.SplitSeq(map[bool]string{true: numbers, false: texts}[like.Kind == table.Numeric], "|") {
			cells = append(cells, cell{Type: like.Type, bytes: s})
		}
		add(cells)
	}
	return columns
}

func TestFormsAgreeWithEncodings(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	columns := awkward()
	for _, left := range columns {
		for _, right := range columns {
			rarer := []options{{zone: "Europe/Berlin"}, {as: "text"}, {as: "number"}, {as: "time"}}[random.IntN(4)]
			if lax := random.IntN(8); lax < 4 && mustPair(t, left[0].Type, right[0].Type, rarer).Columns[0].hasText() {
				rarer.caseless, rarer.trim = lax&1 == 0, lax > 0
				if lax == 2 {
					rarer.as = "text"
				}
			}
			for _, o := range []options{{}, rarer} {
				for _, o.key = range []bool{false, true} {
					checkForms(t, random, [2][]cell{slices.Clone(left), slices.Clone(right)}, o)
				}
			}
		}
	}
}

func checkForms(t *testing.T, random *rand.Rand, cells [2][]cell, o options) {
	p := mustPair(t, cells[Left][0].Type, cells[Right][0].Type, o)
	c := p.Columns[0]
	var rows [2]*Rows
	var encoded [2][]string
	for side, own := range cells {
		own = own[:len(own)-random.IntN(2)] // with the NULL, or without
		random.Shuffle(len(own), func(i, j int) { own[i], own[j] = own[j], own[i] })
		batch := &table.Batch{Rows: len(own), Columns: []table.Vector{*vector(own...), {Words: make([]uint64, len(own))}}}
		rows[side] = p.NewRows(side, 7)
		rows[side].Load(batch)
		rows[side].HashKeys()
		rows[side].HashRows()
		for i := range own {
			encoded[side] = append(encoded[side], string(c.Append(nil, side, &batch.Columns[0], i)))
		}
	}
	l, r := rows[Left], rows[Right]
	// The diagonals put every left value against every right one.
	for shift := 1 - len(encoded[Left]); shift < len(encoded[Right]); shift++ {
		run := Run{Left: max(0, -shift), Right: max(0, shift)}
		run.Rows = min(len(encoded[Left])-run.Left, len(encoded[Right])-run.Right)
		unequal := c.Unequal(nil, l.Form(0), r.Form(0), []Run{run})
		for n := range run.Rows {
			i, j, fault := run.Left+n, run.Right+n, ""
			equal := encoded[Left][i] == encoded[Right][j]
			switch {
			case slices.Contains(unequal, int32(i)) == equal:
				fault = "Unequal"
			case o.key && (equal != (l.Keys[0][i] == r.Keys[0][j]) || equal != (l.Keys[1][i] == r.Keys[1][j])):
				fault = "the key's hash"
			case !equal && l.Prints[i] == r.Prints[j]:
				fault = "the print"
			case o.key && !l.Form(0).Null(i) && !r.Form(0).Null(j) && equal != bytes.Equal(l.AppendRank(nil, i), r.AppendRank(nil, j)):
				fault = "the rank"
			}
			if fault != "" {
				t.Fatalf("%+v and %+v with %+v: equal is %v, but %s disagrees", cells[Left][i], cells[Right][j], o, equal, fault)
			}
		}
	}
}

func TestRisingAgreesWithRanks(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	columns, rose := awkward(), 0
	for range 5000 {
		first, second := columns[random.IntN(len(columns))], columns[random.IntN(len(columns))]
		p := mustPair(t, first[0].Type, second[0].Type, options{key: true})
		p.Key = []int{0, 1}
		pick := func() cell { return first[random.IntN(len(first))] }
		batch := &table.Batch{Rows: 2, Columns: []table.Vector{*vector(pick(), pick()), *vector(integer(random.Int64N(3)-1), integer(0))}}
		rows := p.NewRows(Left, 1)
		rows.Load(batch)
		want := !slices.Contains(rows.Form(0).Nulls, true) && bytes.Compare(rows.AppendRank(nil, 0), rows.AppendRank(nil, 1)) < 0
		twins := bytes.Equal(p.AppendRow(nil, p.Key, Left, batch, 0), p.AppendRow(nil, p.Key, Left, batch, 1))
		if got := rows.Rising(); got != want || got && twins {
			t.Fatalf("%+v as %+v: Rising is %v", batch, p.Columns[0].Types, got)
		}
		rose += int(bit(want))
	}
	if rose < 500 {
		t.Errorf("only %d batches rose", rose)
	}
}

func TestKeylessTwinsShareAHome(t *testing.T) {
	p := mustPair(t, csv("").Type, csv("").Type, options{})
	p.Key, p.Identity = nil, []int{0}
	rows := p.NewRows(Left, 1)
	rows.Load(&table.Batch{Rows: 3, Columns: []table.Vector{*vector(csv("1.0"), csv("1"), csv("2"))}})
	if rows.HashKeys(); rows.Home(0) != rows.Home(1) || rows.Home(1) == rows.Home(2) {
		t.Errorf("1.0, 1 and 2 have the homes %x, %x and %x", rows.Home(0), rows.Home(1), rows.Home(2))
	}
}

func TestAssemblyAgreesWithPortable(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 5000 {
		var a, b table.Vector
		b.Data = make([]byte, random.IntN(3))
		for range random.IntN(40) {
			value := bytes.Repeat([]byte{byte(random.Uint32())}, random.IntN(1+random.IntN(100)))
			a.AppendBytes(value)
			if change := random.IntN(40); change == 0 {
				value = append(value, 0)
			} else if change == 1 && len(value) > 0 {
				value[random.IntN(len(value))]++
			}
			b.AppendBytes(value)
		}
		a.Data = slices.Clip(a.Data)
		if got, want := sameSpans(a.Words, b.Words, a.Data, b.Data), sameSpansPortable(a.Words, b.Words, a.Data, b.Data); got != want {
			t.Fatalf("%d spans are the same, want %d", got, want)
		}
		if got, want := SameWords(a.Words, b.Words), sameWordsPortable(a.Words, b.Words); got != want {
			t.Fatalf("%d words are the same, want %d", got, want)
		}
	}
}

package table

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSpellings(t *testing.T) {
	for _, c := range []struct {
		Type
		word        int64
		bytes, json string
	}{
		{Type{Kind: Decimal, Scale: 3}, -5, "", "-0.005"},
		{Type{Kind: Uint}, -1, "", "18446744073709551615"},
		{Type{Kind: Float64}, int64(math.Float64bits(1e21)), "", "1e+21"},
		{Type{Kind: Float64}, int64(math.Float64bits(math.NaN())), "", `"NaN"`},
		{Type{Kind: BigDecimal, Scale: 1}, 0, "\xff\x00\x00\x00\x00\x00\x00\x00\x00", "-1844674407370955161.6"},
		{Type{Kind: Timestamp, Scale: 3, Zoned: true}, -1, "", `"1969-12-31T23:59:59.999Z"`},
		{Type{Kind: Date}, -Infinity, "", `"-infinity"`},
		{Type{Kind: Clock, Scale: 3}, 86400e3, "", `"24:00:00"`},
		{Type{Kind: Text}, 0, "a\xff", `"\\x61ff"`},
		{Type{Kind: JSON}, 0, "{\"a\":\n1.10}", `{"a":1.10}`},
		{Type{Kind: JSON}, 0, "{", `"{"`},
	} {
		v := Vector{Words: []uint64{uint64(c.word) | uint64(len(c.bytes))}, Data: []byte(c.bytes)}
		if got := string(AppendJSON([]byte("x"), c.Type, &v, 0)); got != "x"+c.json {
			t.Errorf("%+v is spelt %s, want %s", c.Type, got[1:], c.json)
		}
	}
}

func TestValuesSurviveGatheringAndEncoding(t *testing.T) {
	random, types := rand.New(rand.NewPCG(1, 1)), []Type{{Kind: Int}, {Kind: Text}}
	spell := func(b *Batch, row int) string {
		return string(AppendJSON(AppendJSON(nil, types[0], &b.Columns[0], row), types[1], &b.Columns[1], row))
	}
	for range 300 {
		var all, decoded Batch
		var want, got []string
		for range 4 {
			src, nulls := Batch{Rows: random.IntN(9), Columns: make([]Vector, 2)}, random.IntN(2)
			for range src.Rows {
				if src.Columns[0].AppendWord(random.Uint64()); random.IntN(3) < nulls {
					src.Columns[1].AppendNull()
				} else {
					src.Columns[1].AppendBytes([]byte(strings.Repeat(string('a'+random.Int32N(26)), random.IntN(50))))
				}
			}
			rows := Indexes(nil, src.Rows)
			if random.IntN(2) == 0 {
				all.Append(types, &src)
			} else {
				for i := range rows {
					rows[i] = random.Int32N(int32(src.Rows)+1) + Absent
				}
				all.Gather(types, &src, rows)
			}
			for _, row := range rows {
				if want = append(want, "nullnull"); row != Absent {
					want[len(want)-1] = spell(&src, int(row))
				}
			}
		}
		encoded := all.AppendEncoded(nil)
		if _, err := decoded.Decode(encoded[:random.IntN(len(encoded))]); err == nil {
			t.Fatal("a batch that was cut short decoded")
		}
		if rest, err := decoded.Decode(encoded); err != nil || len(rest) > 0 {
			t.Fatalf("decoding left %d bytes, with the error %v", len(rest), err)
		}
		for row := range decoded.Rows {
			got = append(got, spell(&decoded, row))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

package canon

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

func TestSmallNumbersAgreeWithTheDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	c := newColumn(table.Column{Type: table.Type{Kind: table.Untyped}}, table.Column{Type: table.Type{Kind: table.Float64}}, false, schema.Compare{}, time.UTC)
	long := 0
	for range 300_000 {
		f := (random.Float64() - 0.3) * math.Pow(10, float64(random.IntN(22)-4))
		if random.IntN(8) == 0 {
			f = math.Nextafter(math.Ldexp(1, random.IntN(60)-8), float64(random.IntN(2))*1e30)
		}
		text := strconv.AppendFloat(nil, f, 'f', []int{-1, -1, random.IntN(20)}[random.IntN(3)], 64)
		switch random.IntN(6) {
		case 0:
			text[len(text)-1] = byte('0' + random.IntN(10))
		case 1:
			text[random.IntN(len(text))] = "0.-e/:\xb1 "[random.IntN(8)]
		}
		text = append(text, "123.45678"[:random.IntN(10)]...)[:len(text)]

		n, places, ok := ParseSmall(text)
		if !ok {
			continue
		}
		var want, got value
		got.setScaled(n, places, new([]byte))
		if !want.parseNumber(text, plain, new([]byte)) || !got.sameNumber(&want) {
			t.Fatalf("%q is read as %d with %d places", text, n, places)
		}
		quick, ok := smallFloat(n, places)
		c.parseExportedNumber(&want, Left, text)
		if slow, fits := want.float(); ok && (!fits || math.Float64bits(quick) != math.Float64bits(slow)) {
			t.Fatalf("%s is taken for %v, but is %v (%v)", text, quick, slow, fits)
		} else if ok && len(want.bytes) > keptByFloat64 {
			long++
		}
	}
	if long < 50_000 {
		t.Errorf("only %d long numbers took the short cut", long)
	}
}

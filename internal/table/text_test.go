package table

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestDecimalsAreSpeltExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	numbers := []int64{0, math.MinInt64, math.MaxInt64}
	for _, power := range Pow10 {
		numbers = append(numbers, power, power-1, -power)
	}
	for range 2000 {
		numbers = append(numbers, int64(random.Uint64())>>random.IntN(64))
	}
	for _, n := range numbers {
		for scale, power := range Pow10 {
			if got, want := AppendDecimal([]byte("x"), n, scale), "x"+big.NewRat(n, power).FloatString(scale); string(got) != want {
				t.Fatalf("%d at scale %d is %s, want %s", n, scale, got, want)
			}
		}
	}
}

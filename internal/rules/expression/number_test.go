package expression

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/apd/v3"
)

func randomNumber(random *rand.Rand) string {
	digits := []string{"0", "1", "2", "3", "5", "8", "100", "1024", "119", "9223372036854775807", "9223372036854775808", "999999999999999999", "4611686018427387904", ""}[random.IntN(14)]
	for n := random.IntN(2) * random.IntN(24); n > 0 || digits == ""; n-- {
		digits += string(rune('0' + random.IntN(10)))
	}
	if places := random.IntN(2) * random.IntN(22); places > 0 {
		digits = strings.Repeat("0", max(0, places+1-len(digits))) + digits
		digits = digits[:len(digits)-places] + "." + digits[len(digits)-places:]
	}
	return "-"[:random.IntN(2)] + digits
}

func ratio(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

func floor(r *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(r.Num(), r.Denom())) }

// quotient is the one that the manual promises.
func quotient(x, y *big.Rat) *big.Rat {
	q := new(big.Rat).Quo(x, y)
	if _, ends := q.FloatPrec(); ends {
		return q
	}
	whole, fraction, _ := strings.Cut(new(big.Rat).Abs(q).FloatString(200), ".")
	if whole == "0" {
		return ratio(q.FloatString(18 + len(fraction) - len(strings.TrimLeft(fraction, "0"))))
	}
	return ratio(q.FloatString(max(18-len(whole), 6)))
}

func TestArithmeticAgreesWithFractions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		left, right := randomNumber(random), randomNumber(random)
		a, b, x, y := ParseNumber([]byte(left)), ParseNumber([]byte(right)), ratio(left), ratio(right)
		check := func(operator string, got Value, want *big.Rat) {
			if text := string(AppendNumber(nil, got)); got.Failed() || ratio(text).Cmp(want) != 0 {
				t.Fatalf("%s %s %s is %s, want %s", left, operator, right, text, want.FloatString(60))
			}
		}
		check("+", Add(a, b), new(big.Rat).Add(x, y))
		check("-", subtract(a, b), new(big.Rat).Sub(x, y))
		check("*", multiply(a, b), new(big.Rat).Mul(x, y))
		check("against", small(int64(compareNumbers(a, b)), 0), big.NewRat(int64(x.Cmp(y)), 1))
		check("rounded, not", round(a, 2, apd.RoundHalfUp), ratio(x.FloatString(2)))
		check("floored, not", round(a, 0, apd.RoundFloor), floor(x))
		check("ceiled, not", negate(round(a, 0, apd.RoundCeiling)), floor(new(big.Rat).Neg(x)))
		if y.Sign() != 0 {
			check("/", divide(a, b), quotient(x, y))
			q := new(big.Rat).Quo(x, y)
			q.SetInt(new(big.Int).Quo(q.Num(), q.Denom()))
			check("%", remainder(a, b), q.Sub(x, q.Mul(q, y)))
		} else if !divide(a, b).Failed() || !remainder(a, b).Failed() {
			t.Fatalf("%s divides by %s", left, right)
		}
	}
}

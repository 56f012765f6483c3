package causes

import (
	"fmt"
	"math"
	"strconv"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// onNumbers makes a test of a side's number and the other's.
func onNumbers(side int, test func(own, other decimal) bool) func(*pair) bool {
	return func(p *pair) bool {
		own, ok := p.sides[side].number()
		other, otherOK := p.sides[1-side].number()
		return ok && otherOK && test(own, other)
	}
}

func guessNumber(p *pair, offer func(guess)) {
	left, ok := p.sides[canon.Left].number()
	right, rightOK := p.sides[canon.Right].number()
	if !ok || !rightOK {
		return
	}
	tolerance := func(gap string) remedy {
		if as := p.Pairing.Columns[p.column].ComparedAs(); as != "number" && as != "auto" {
			return append(p.compare("as", "number"), p.compare("tolerance", gap)...)
		}
		return p.compare("tolerance", gap)
	}
	numbers := [2]decimal{left, right}
	offer(guess{kind: "lost_precision", text: "the values agree in their first 15 digits: a double, or a spreadsheet?",
		remedy: tolerance("0.000000000001%"), holds: onNumbers(canon.Left, sameDouble)})
	for side, own := range numbers {
		other, the := numbers[1-side], "the "+schema.Sides[side]
		for _, how := range []struct {
			verb string
			gap  decimal
		}{{"rounded", decimal{n: 5, places: 1}}, {"cut", decimal{n: 1}}} {
			for places := min(other.trimmed().places-1, 12); places >= max(0, own.trimmed().places); places-- {
				offer(guess{kind: "rounding", text: fmt.Sprintf("%s is %s to %s", the, how.verb, toPlaces(places)), witness: other.String(),
					remedy: tolerance(decimal{n: how.gap.n, places: how.gap.places + places}.String()),
					holds:  onNumbers(side, func(own, other decimal) bool { return rounds(other, own, places, how.verb == "cut") })})
			}
		}
		offer(guess{kind: "lost_precision", text: the + " keeps about 7 digits: a 32-bit float?", witness: other.String(),
			remedy: tolerance("0.00002%"), holds: onNumbers(side, isFloat32Of)})
		if own.places < 0 { // as in 1.23457E+11
			offer(guess{kind: "lost_precision", text: the + " keeps 6 digits and an exponent: saved by a spreadsheet?", remedy: tolerance("0.0005%"),
				holds: onNumbers(side, func(own, other decimal) bool {
					return own.places < 0 && max(own.n, -own.n) < 1e6 && near(own.float(), other.float(), 5e-6)
				})})
		}
		guessFactor(p, side, own, other, offer)
	}
}

func toPlaces(places int) string {
	switch places {
	case 0:
		return "whole numbers"
	case 1:
		return "1 decimal place"
	}
	return fmt.Sprint(places, " decimal places")
}

func near(a, b, share float64) bool { return math.Abs(a-b) <= share*max(math.Abs(a), math.Abs(b)) }

// sameDouble tells lost digits from long identifiers that happen to be neighbours: one side must be a double's
// spelling, or have no more than the 15 digits that a spreadsheet keeps.
func sameDouble(a, b decimal) bool {
	if a, b = a.trimmed(), b.trimmed(); a == b && !a.long || !near(a.float(), b.float(), 6e-15) {
		return false
	} else if a.places > 0 || b.places > 0 {
		return true
	}
	lossy := func(own, other decimal) bool {
		digits := own.n
		for digits%10 == 0 && digits != 0 {
			digits /= 10
		}
		return max(digits, -digits) < 1e15 && digits != own.n || own.places < 0 && !own.long ||
			own.places == 0 && other.places == 0 && int64(float64(other.n)) == own.n
	}
	return lossy(a, b) || lossy(b, a)
}

// isFloat32Of reports whether a number is the other as a float32, in its shortest spelling or widened.
func isFloat32Of(own, other decimal) bool {
	narrow := float32(other.float())
	if float32(own.float()) != narrow {
		return false
	}
	var text [32]byte
	shortest, _ := parseDecimal(strconv.AppendFloat(text[:0], float64(narrow), 'f', -1, 32))
	return shortest.trimmed() == own.trimmed() || near(own.float(), float64(narrow), 1e-15)
}

// rounds reports whether a fine number is rounded, or cut, to a coarse one at so many places.
func rounds(fine, coarse decimal, places int, cut bool) bool {
	fine, coarse = fine.trimmed(), coarse.trimmed()
	if coarse.places > places || fine.places <= places {
		return false
	} else if fine.places-coarse.places >= len(table.Pow10) {
		return coarse.n == 0 && fine.places-places >= len(table.Pow10)
	}
	scaled, fits := canon.Multiply(coarse.n, table.Pow10[fine.places-coarse.places])
	gap, unit := max(scaled-fine.n, fine.n-scaled), table.Pow10[fine.places-places]
	if !fits || scaled != 0 && (scaled < 0) != (fine.n < 0) {
		return false
	} else if cut {
		return gap < unit && max(scaled, -scaled) < max(fine.n, -fine.n)
	}
	return gap <= unit/2
}

// guessFactor offers the short factors that turn a side's number into the other's, exactly or after rounding.
func guessFactor(p *pair, side int, own, other decimal, offer func(guess)) {
	ratio := other.float() / own.float()
	if own.n == 0 || other.n == 0 || math.IsNaN(ratio) || math.Abs(math.Log10(math.Abs(ratio))) > 15 {
		return
	}
	shortened := func(f float64, digits int) (float64, string) {
		f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'e', digits-1, 64), 64)
		return f, strconv.FormatFloat(f, 'f', -1, 64)
	}
	// A constant gap is no factor, so gaps are the witnesses.
	_, gap := shortened(other.float()-own.float(), 6)
	is := fmt.Sprintf("the %s is the %s ", schema.Sides[1-side], schema.Sides[side])
	if factor, text := shortened(ratio, 7); factor > 1 || factor < -1 || factor == -1 && side == canon.Left {
		offer(guess{kind: "factor", text: is + "times " + text, witness: gap, remedy: p.derive(side, "%s * %s", text),
			holds: onNumbers(side, func(own, other decimal) bool { return near(own.float()*factor, other.float(), 1e-15) })})
	}
	places, unit := other.places, math.Pow10(-other.places)
	if places < 0 || places > 9 || math.Abs(other.float()-own.float()) < 100*unit { // Small gaps fit too many factors.
		return
	}
	for digits := 1; digits <= 5; digits++ {
		for _, way := range []struct {
			word, sign string
			power      float64
		}{{"times", "*", 1}, {"divided by", "/", -1}} {
			factor, text := shortened(math.Pow(ratio, way.power), digits)
			factor = math.Pow(factor, way.power)
			offer(guess{kind: "factor", text: fmt.Sprintf("%s%s %s, rounded to %s", is, way.word, text, toPlaces(places)), witness: gap,
				remedy: p.derive(side, "round(%s %s %s, %d)", way.sign, text, places),
				holds: onNumbers(side, func(own, other decimal) bool {
					return other.trimmed().places <= places && math.Abs(own.float()*factor-other.float()) <= 0.500001*unit
				})})
		}
	}
}

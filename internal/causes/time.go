package causes

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/schema"
)

// onTimes makes a test of a side's time and the other's.
func onTimes(side int, test func(own, other time.Time) bool) func(*pair) bool {
	return func(p *pair) bool {
		own, ok := p.sides[side].time(p.zone)
		other, otherOK := p.sides[1-side].time(p.zone)
		return ok && otherOK && test(own, other)
	}
}

// summerZones stand for the zones whose clocks change, which no constant shift explains.
var summerZones = sync.OnceValue(func() (zones []*time.Location) {
	for name := range strings.FieldsSeq(`Europe/London Europe/Berlin Europe/Athens America/New_York America/Chicago America/Denver
		America/Los_Angeles America/Halifax America/Santiago Australia/Sydney Australia/Adelaide Pacific/Auckland`) {
		if zone, err := time.LoadLocation(name); err == nil {
			zones = append(zones, zone)
		}
	}
	return zones
})

const day = 24 * time.Hour

func guessTime(p *pair, offer func(guess)) {
	left, ok := p.sides[canon.Left].time(p.zone)
	right, rightOK := p.sides[canon.Right].time(p.zone)
	if !ok || !rightOK || left.Equal(right) || right.Sub(left).Abs() > 200*365*day {
		return
	}
	var asTime remedy
	if as := p.Pairing.Columns[p.column].ComparedAs(); as != "time" && as != "auto" {
		asTime = p.compare("as", "time")
	}
	for side, other := range [2]time.Time{right, left} {
		for _, unit := range []struct {
			size      time.Duration
			name, gap string
		}{{time.Microsecond, "microseconds", "1us"}, {time.Millisecond, "milliseconds", "1ms"}, {time.Second, "seconds", "1s"}, {time.Minute, "minutes", "1m"}} {
			offer(guess{kind: "lost_precision", text: fmt.Sprintf("the %s keeps only whole %s", schema.Sides[side], unit.name), witness: other.Sub(other.Truncate(time.Minute)).String(),
				remedy: append(p.compare("tolerance", unit.gap), asTime...),
				holds: onTimes(side, func(own, other time.Time) bool {
					return own.Equal(other.Truncate(unit.size)) || own.Equal(other.Round(unit.size))
				})})
		}
		offer(guess{kind: "lost_precision", text: "the " + schema.Sides[side] + " keeps only the date", witness: other.String(),
			remedy: append(p.derive(1-side, `truncate(date(%s), "day")`), asTime...),
			holds: onTimes(side, func(own, other time.Time) bool {
				year, month, date := other.In(p.zone).Date()
				return own.Equal(time.Date(year, month, date, 0, 0, 0, 0, p.zone))
			})})
	}
	guessShift(p, left, right.Sub(left), asTime, offer)
}

func guessShift(p *pair, left time.Time, shift time.Duration, asTime remedy, offer func(guess)) {
	length, way := strings.Replace(strings.Replace(shift.Abs().String(), "m0s", "m", 1), "h0m", "h", 1), "later"
	early := canon.Left
	if shift < 0 {
		way, early = "earlier", canon.Right
	}
	g := guess{kind: "time_shift", text: fmt.Sprintf("the right is %s %s", length, way), witness: left.String(),
		remedy: append(p.derive(early, "date(%s) + duration(%q)", length), asTime...),
		holds:  onTimes(canon.Left, func(left, right time.Time) bool { return right.Sub(left) == shift })}
	if shift%(15*time.Minute) != 0 || shift.Abs() > 14*time.Hour {
		offer(g)
		return
	}
	// Where just one side reads a wall clock, the job's zone moves it alone.
	zoned := func(side int) bool {
		a, _ := p.sides[side].time(time.UTC)
		b, _ := p.sides[side].time(time.FixedZone("", 60))
		return a.Equal(b)
	}
	settable := func(side int) bool { return p.zone == time.UTC && !zoned(side) && zoned(1-side) }
	timezone := func(name string) remedy { return append(remedy{{path: []string{"timezone"}, value: name}}, asTime...) }
	for side, ahead := range [2]time.Duration{-shift, shift} {
		if settable(side) && ahead%time.Hour == 0 && ahead >= -12*time.Hour {
			g.remedy = timezone(fmt.Sprintf("Etc/GMT%+d", -int(ahead.Hours()))) // These names have their signs reversed.
		}
	}
	g.text += ": a time zone?"
	offer(g)
	for side := range p.sides {
		for _, zone := range summerZones() {
			const layout = "yyyy-mm-dd hh:mm:ss.fffffffff"
			g.text = fmt.Sprintf("the %s is local time, with summer time, as in %s", schema.Sides[side], zone)
			g.remedy = append(p.derive(side, "date(format(%s, %q), %[2]q, %q)", layout, zone), asTime...)
			if settable(side) {
				g.remedy = timezone(zone.String())
			}
			g.holds = onTimes(side, func(own, other time.Time) bool {
				return own.Sub(other) == time.Duration(canon.Offset(other.Unix(), zone))*time.Second
			})
			if p.zone == time.UTC {
				offer(g)
			}
		}
	}
}

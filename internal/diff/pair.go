package diff

import (
	"cmp"
	"math"
	"slices"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/source"
)

// pairSplits cuts one side, which leads, and then cuts the other where it seems to hold the same rows.
func (w *work) pairSplits(shards int) error {
	var seekers [2]source.Seeker
	for side, s := range w.Sources {
		seekers[side], _ = s.(source.Seeker)
	}
	lead := canon.Left
	if seekers[canon.Left] != nil && (seekers[canon.Right] == nil || w.plan.Layouts[canon.Right].Rows > 2*w.plan.Layouts[canon.Left].Rows) {
		lead = canon.Right
	}
	follow := 1 - lead
	var cuts [2][]source.Position
	var err error
	request := source.Cuts{Splits: shards, Key: w.columns(lead, w.pairing.Key)}
	if cuts[lead], err = w.Sources[lead].Cut(w.ctx, w.plan.Layouts[lead], request); err != nil {
		return onSide(lead, err)
	}
	if seekers[follow] != nil {
		cuts[lead], cuts[follow], err = w.follow(follow, seekers[follow], cuts[lead])
	} else {
		request = source.Cuts{Splits: len(cuts[lead]) + 1, Key: w.columns(follow, w.pairing.Key), Like: w.plan.Layouts[lead].Bare(), LikeCuts: cuts[lead]}
		cuts[follow], err = w.Sources[follow].Cut(w.ctx, w.plan.Layouts[follow], request)
	}
	if err != nil {
		return onSide(follow, err)
	}
	w.plan.Shards = make([][2]source.Split, 1+min(len(cuts[lead]), len(cuts[follow])))
	for side, layout := range w.plan.Layouts {
		edges := slices.Concat([]source.Position{{}}, cuts[side], []source.Position{layout.End()})
		edge := func(i int) source.Position { return edges[i*(len(edges)-1)/len(w.plan.Shards)] }
		for i := range w.plan.Shards {
			w.plan.Shards[i][side] = source.Split{From: edge(i), To: edge(i + 1)}
		}
	}
	return nil
}

// anchor is a cut of the leading side, and how far along the other side its rows are.
type anchor struct {
	cut       source.Position
	lead, own float64
	found     bool
}

// The shares of a side that are searched for an anchor, on either hand of where it is expected.
const narrowSearch, wideSearch = 0.002, 0.025

// follow returns the lead's cuts that a side can follow, and its own.
func (w *work) follow(side int, seeker source.Seeker, leadCuts []source.Position) (kept, own []source.Position, err error) {
	layout, leadLine := w.plan.Layouts[side], w.plan.Layouts[1-side].Line()
	anchors := make([]anchor, len(leadCuts))
	for i, cut := range leadCuts {
		anchors[i] = anchor{cut: cut, lead: leadLine.Fraction(cut), own: leadLine.Fraction(cut)}
	}
	search := func(anchors []anchor, reach float64) bool {
		_, _ = eachOf(len(anchors), min(requests, cmp.Or(w.Readers, requests)), func(i int) (bool, error) {
			if !anchors[i].found {
				w.findAnchor(side, seeker, &anchors[i], reach)
			}
			return true, nil
		})
		return slices.ContainsFunc(anchors, func(a anchor) bool { return a.found })
	}
	if len(anchors) > 0 && (search(anchors, narrowSearch) || search(anchors[len(anchors)/2:][:1], wideSearch)) {
		interpolate(anchors)
		search(anchors, min(wideSearch, 0.25/float64(len(anchors))))
	} else {
		w.plan.Shuffled = len(anchors) > 0 && w.pinned()
	}

	line := layout.Line()
	near, err := each(len(anchors), func(i int) (source.Position, error) {
		return seeker.Near(w.ctx, layout, line.At(anchors[i].own))
	})
	for i, a := range anchors {
		// A file that cannot be cut would leave the lead's rows with nothing to face.
		const trifle = 10_000
		if miss := math.Abs(line.Fraction(near[i]) - a.own); miss*float64(len(anchors)+1) > 0.25 && miss*float64(layout.Rows) > trifle {
			continue
		}
		kept, own = append(kept, a.cut), append(own, near[i])
	}
	slices.SortFunc(own, source.Position.Compare)
	return kept, own, err
}

// interpolate expects each anchor that was not found between the nearest that were.
func interpolate(anchors []anchor) {
	before := anchor{}
	for i := range anchors {
		after := anchor{lead: 1, own: 1}
		if next := slices.IndexFunc(anchors[i:], func(a anchor) bool { return a.found }); next == 0 {
			before = anchors[i]
			continue
		} else if next > 0 {
			after = anchors[i+next]
		}
		if after.lead > before.lead {
			anchors[i].own = before.own + (after.own-before.own)*(anchors[i].lead-before.lead)/(after.lead-before.lead)
		}
	}
}

// findAnchor looks for the keys that follow the lead's cut, in the same order. It is only a hint, so it passes over
// errors, which the shards will meet again.
func (w *work) findAnchor(side int, seeker source.Seeker, a *anchor, reach float64) {
	const proof, leastRows = 4, 4096
	w, err := (&Run{Job: w.Job, Sources: w.Sources, Memory: w.Memory / requests}).with(w.ctx, w.plan)
	if err != nil {
		return
	}
	wanted := map[uint64]int{}
	_ = w.visit(1-side, source.Split{From: a.cut, To: w.plan.Layouts[1-side].End()}, w.pairing.Identity, func(s *scan) error {
		if s.batch.Rows == 0 {
			return nil
		}
		s.rows.HashKeys()
		for row, key := range s.rows.Keys[0][:min(s.batch.Rows, 1024)] {
			wanted[key] = row + 1
		}
		return errStop
	})

	layout := w.plan.Layouts[side]
	line := layout.Line()
	reach = max(reach, leastRows/float64(layout.Rows+1))
	from, err := seeker.Near(w.ctx, layout, line.At(a.own-reach))
	if err != nil || a.own-line.Fraction(from) > 2*reach {
		return
	}
	start := line.Fraction(from)
	to, err := seeker.Near(w.ctx, layout, line.At(a.own+reach))
	if err != nil {
		return
	}
	_ = w.visit(side, source.Split{From: from, To: to}, w.pairing.Identity, func(s *scan) error {
		at, _ := s.Position()
		end, streak, last := line.Fraction(at), 0, 0
		s.rows.HashKeys()
		for row, key := range s.rows.Keys[0] {
			place := wanted[key]
			if streak++; place != last+1 || place == 1 {
				streak = 0
			}
			if last = place; place > 0 && streak+1 >= min(proof, len(wanted)) {
				a.own, a.found = start+(end-start)*(float64(row-place)+1.5)/float64(s.batch.Rows), true
				return errStop
			}
		}
		if start = end; end > a.own+reach {
			return errStop
		}
		return nil
	})
}

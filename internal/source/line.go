package source

import "sort"

// Line lays a layout's parts end to end, to measure positions against the whole.
type Line []int64

// Line returns the start of each part, then the end of the last.
func (l *Layout) Line() Line {
	line := make(Line, len(l.Parts)+1)
	for part, extent := range l.Parts {
		line[part+1] = line[part] + extent
	}
	return line
}

// Length is the sum of the parts' extents.
func (l Line) Length() int64 { return l[len(l)-1] }

// Fraction returns how much of the line lies before a position.
func (l Line) Fraction(p Position) float64 {
	if p.Part >= len(l)-1 || l.Length() == 0 {
		return 1
	}
	return float64(min(l[p.Part]+p.Offset, l[p.Part+1])) / float64(l.Length())
}

// At returns the point that has a fraction of the line before it. A split cannot always start there.
func (l Line) At(fraction float64) Position {
	offset := int64(max(0, fraction) * float64(l.Length()))
	if offset == 0 {
		return Position{}
	}
	part := sort.Search(len(l)-1, func(part int) bool { return l[part+1] > offset })
	if part == len(l)-1 {
		return Position{Part: part}
	}
	return Position{Part: part, Offset: offset - l[part]}
}

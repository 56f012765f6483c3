package lines

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// matcher matches whole lines of valid UTF-8 as package regexp does, many times faster, for expressions that repeat
// nothing but single characters. It backtracks, so it gives up on a line that takes more than linear work.
type matcher struct {
	steps  []step
	line   []byte
	groups []int
	// budget is the work that is left. It is negative once the matcher has given up.
	budget int
}

type stepKind uint8

const (
	literal   stepKind = iota // match text
	run                       // match from least to most bytes of a set
	mark                      // note the offset in groups[n]
	markMaybe                 // the same, for a group that may take no part
	either                    // try the next step, else step n
	jump                      // go on at step n
	atStart
	atEnd
	accept
)

// What a set says of a byte.
const (
	out uint8 = iota
	in
	unsure
)

type step struct {
	kind stepKind
	// final says that a run can never give anything back to what follows it.
	lazy, final    bool
	n, least, most int
	text           string
	set            *[256]uint8
	// stop is the one byte that is not in the set, or -1.
	stop int
}

const mostSteps, unbounded = 2000, maxLine * 8

func newMatcher(tree *syntax.Regexp) *matcher {
	m := &matcher{groups: make([]int, 2*tree.MaxCap()+2)}
	if !m.compile(tree, mark) {
		return nil
	}
	m.steps = append(m.steps, step{kind: accept})
	for i := range m.steps {
		if s := &m.steps[i]; s.kind == run {
			s.final = s.least == s.most || !mayStart(m.steps[i+1:], s.set)
		}
	}
	return m
}

// mayStart reports whether some steps may match text that starts with a byte of a set.
func mayStart(steps []step, set *[256]uint8) bool {
	switch s := steps[0]; s.kind {
	case mark, markMaybe:
		return mayStart(steps[1:], set)
	case literal:
		return set[s.text[0]] != out
	case run:
		for c := range set {
			if set[c] != out && s.set[c] != out {
				return true
			}
		}
		return s.least == 0 && mayStart(steps[1:], set)
	default:
		return s.kind != accept && s.kind != atEnd
	}
}

// compile adds an expression's steps, if it can.
func (m *matcher) compile(e *syntax.Regexp, marks stepKind) bool {
	add := func(s step) bool {
		m.steps = append(m.steps, s)
		return len(m.steps) < mostSteps
	}
	switch e.Op {
	case syntax.OpEmptyMatch:
		return true
	case syntax.OpBeginText:
		return add(step{kind: atStart})
	case syntax.OpEndText:
		return add(step{kind: atEnd})
	case syntax.OpLiteral:
		text := string(e.Rune)
		return e.Flags&syntax.FoldCase == 0 && !slices.Contains([]rune(text), utf8.RuneError) && add(step{kind: literal, text: text})
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return add(newRun(rangesOf(e), 1, 1, false))
	case syntax.OpCapture:
		return add(step{kind: marks, n: 2 * e.Cap}) && m.compile(e.Sub[0], marks) && add(step{kind: marks, n: 2*e.Cap + 1})
	case syntax.OpConcat:
		return !slices.ContainsFunc(e.Sub, func(sub *syntax.Regexp) bool { return !m.compile(sub, marks) })
	case syntax.OpAlternate:
		return m.choose(e.Sub)
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		limits := map[syntax.Op][2]int{syntax.OpStar: {0, -1}, syntax.OpPlus: {1, -1}, syntax.OpQuest: {0, 1}, syntax.OpRepeat: {e.Min, e.Max}}[e.Op]
		lazy, choices := e.Flags&syntax.NonGreedy != 0, []*syntax.Regexp{e.Sub[0], {Op: syntax.OpEmptyMatch}}
		if ranges := rangesOf(e.Sub[0]); ranges != nil {
			return add(newRun(ranges, limits[0], limits[1], lazy))
		} else if lazy {
			slices.Reverse(choices)
		}
		return e.Op == syntax.OpQuest && m.choose(choices) || e.Op == syntax.OpRepeat && e.Max > 0 && m.compile(e.Simplify(), marks)
	default:
		return false
	}
}

func (m *matcher) choose(choices []*syntax.Regexp) bool {
	if len(choices) == 1 {
		return m.compile(choices[0], markMaybe)
	}
	fork := len(m.steps)
	m.steps = append(m.steps, step{kind: either})
	ok := m.compile(choices[0], markMaybe)
	m.steps = append(m.steps, step{kind: jump})
	second := len(m.steps)
	ok = ok && m.choose(choices[1:])
	m.steps[fork].n, m.steps[second-1].n = second, len(m.steps)
	return ok
}

// rangesOf returns the first and last of each range of characters that an expression for one character matches, or nil.
func rangesOf(e *syntax.Regexp) []rune {
	switch {
	case e.Op == syntax.OpCharClass:
		return e.Rune
	case e.Op == syntax.OpAnyChar:
		return []rune{0, unicode.MaxRune}
	case e.Op == syntax.OpAnyCharNotNL:
		return []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}
	case e.Op == syntax.OpLiteral && len(e.Rune) == 1 && e.Flags&syntax.FoldCase == 0:
		return []rune{e.Rune[0], e.Rune[0]}
	}
	return nil
}

// newRun makes a step that counts bytes. These stand for characters outside ASCII only where all match, uncounted.
func newRun(ranges []rune, least, most int, lazy bool) step {
	s := step{kind: run, least: least, most: most, lazy: lazy, set: new([256]uint8)}
	if most < 0 {
		s.most = unbounded
	}
	wide := out
	for ; len(ranges) > 0; ranges = ranges[2:] {
		for c := ranges[0]; c <= min(ranges[1], unicode.MaxASCII); c++ {
			s.set[c] = in
		}
		if ranges[0] <= utf8.RuneSelf && ranges[1] == unicode.MaxRune && least <= 1 && most < 0 {
			wide = in
		} else if ranges[1] >= utf8.RuneSelf {
			wide = unsure
		}
	}
	for c := utf8.RuneSelf; c < len(s.set); c++ {
		s.set[c] = wide
	}
	if s.stop = -1; bytes.Count(s.set[:], []byte{in}) == len(s.set)-1 {
		s.stop = bytes.IndexByte(s.set[:], out)
	}
	return s
}

// match returns the start and end of each group after the first pair, or nil if the line does not match.
func (m *matcher) match(line []byte) (groups []int, sure bool) {
	for i := range m.groups {
		m.groups[i] = -1
	}
	if m.line, m.budget = line, 64*len(line)+256; m.from(0, 0) {
		groups = m.groups
	}
	return groups, m.budget >= 0
}

// from reports whether the steps from one on match the line from an offset on. It also returns true to give up.
func (m *matcher) from(next, at int) bool {
	if m.budget--; m.budget < 0 {
		return true
	}
	for line := m.line; ; {
		s := &m.steps[next]
		next++
		switch s.kind {
		case literal:
			if at+len(s.text) > len(line) || line[at] != s.text[0] || len(s.text) > 1 && string(line[at:at+len(s.text)]) != s.text {
				return false
			}
			at += len(s.text)
		case run:
			start, rest, set := at, line[:min(len(line), at+s.most)], s.set
			if s.stop >= 0 {
				at += int(min(uint(bytes.IndexByte(rest[at:], byte(s.stop))), uint(len(rest)-at)))
			}
			for at < len(rest) && set[rest[at]] == in {
				at++
			}
			if m.budget -= at - start; at < len(rest) && set[rest[at]] == unsure {
				m.budget = -1
				return true
			} else if at-start < s.least {
				return false
			} else if !s.final {
				return m.fromAny(next, start+s.least, at, s.lazy)
			}
		case mark:
			m.groups[s.n] = at
		case markMaybe:
			was := m.groups[s.n]
			if m.groups[s.n] = at; m.from(next, at) {
				return true
			}
			m.groups[s.n] = was
			return false
		case either:
			if m.from(next, at) {
				return true
			}
			next = s.n
		case jump:
			next = s.n
		case atStart, atEnd:
			if s.kind == atStart && at != 0 || s.kind == atEnd && at != len(line) {
				return false
			}
		case accept:
			return at == len(line)
		}
	}
}

// fromAny tries each offset from first to last at which a run could end, the last first unless the run is lazy.
func (m *matcher) fromAny(next, first, last int, lazy bool) bool {
	follows := next
	for m.steps[follows].kind == mark || m.steps[follows].kind == markMaybe {
		follows++
	}
	at, move, line, text := last, -1, m.line, m.steps[follows].text
	if lazy {
		at, move = first, 1
	}
	for ; at >= first && at <= last; at += move {
		if at < len(line) && (text != "" && line[at] != text[0] || !utf8.RuneStart(line[at])) {
			continue
		} else if m.from(next, at) {
			return true
		}
	}
	return false
}

package lines

import (
	"regexp"
	"regexp/syntax"

	"github.com/tieout/tieout/internal/fault"
)

// pattern cuts lines by a regular expression. It must match a whole line, or the rest could hide a difference.
type pattern struct {
	whole *regexp.Regexp
	// quick is nil if the expression is beyond it.
	quick *matcher
	// groups holds the number of each named group.
	groups []int
	bounds []int
}

func newPattern(expression string) (_ cutter, names []string, _ error) {
	p := &pattern{}
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err == nil {
		p.whole, err = regexp.Compile(`^(?:` + expression + `)$`)
	}
	if err != nil {
		return nil, nil, fault.Inputf("the pattern is not usable (%v); write it in RE2 syntax", err)
	}
	for group, name := range p.whole.SubexpNames() {
		if name != "" {
			p.groups, names = append(p.groups, group), append(names, name)
		}
	}
	if len(names) == 0 {
		return nil, nil, fault.Inputf(`the pattern has no named group, and so no column; write each as in (?P<id>\d+)`)
	}
	p.quick, p.bounds = newMatcher(tree), make([]int, 2*len(names))
	return p, names, nil
}

func (p *pattern) cut(line []byte) (bounds []int, why string) {
	var found []int
	sure := false
	if p.quick != nil {
		found, sure = p.quick.match(line)
	}
	if !sure {
		found = p.whole.FindSubmatchIndex(line)
	}
	if found == nil {
		return nil, "does not match the pattern from its start to its end"
	}
	for i, group := range p.groups {
		p.bounds[2*i], p.bounds[2*i+1] = max(found[2*group], 0), max(found[2*group+1], 0)
	}
	return p.bounds, ""
}

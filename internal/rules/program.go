package rules

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/rules/expression"
	"github.com/tieout/tieout/internal/table"
)

// program is a shape's expressions, compiled for one goroutine.
type program struct {
	*shape
	machine *expression.Machine
	// needed lists the source's columns that are read. Vectors has a place for each of them all.
	needed  []int
	vectors []table.Vector
	// terms holds the derived columns by their indexes in all. It is nil for one that is being compiled.
	terms map[int]*expression.Term
}

func (s *shape) program() *program {
	return &program{
		shape: s, machine: &expression.Machine{Zone: s.zone, Lookups: s.spec.Lookups},
		vectors: make([]table.Vector, len(s.renamed)), terms: map[int]*expression.Term{},
	}
}

// need returns the vector that will hold one of the source's columns.
func (p *program) need(from int) *table.Vector {
	if !slices.Contains(p.needed, from) {
		p.needed = append(p.needed, from)
	}
	return &p.vectors[from]
}

// term returns one of all the columns. The field is the rule that reads it.
func (p *program) term(at int, field string) (expression.Term, error) {
	c := p.all[at]
	if c.derived == nil {
		return p.machine.Column(field, c.Column, p.need(c.from)), nil
	} else if term, begun := p.terms[at]; term != nil {
		return *term, nil
	} else if begun {
		return expression.Term{}, fmt.Errorf("the column %q is derived from this one, so this one cannot use it; rename the source's column to tell them apart", c.Name)
	}
	p.terms[at] = nil
	term, err := p.machine.Compile(c.derived, p.scope(c.derived.Field, at))
	term = p.machine.Once(c.Name, term)
	p.terms[at] = &term
	return term, err
}

func (p *program) scope(field string, within int) expression.Scope {
	return func(name string) (expression.Term, error) {
		c, at, err := p.resolve(name, within)
		if err != nil {
			return expression.Term{}, err
		} else if at == within {
			return p.machine.Column(field, c.Column, p.need(c.from)), nil
		}
		return p.term(at, field)
	}
}

// condition returns where, whose Eval is nil if there is none.
func (p *program) condition() (expression.Term, error) {
	if p.where == nil {
		return expression.Term{}, nil
	}
	return p.machine.Condition(p.where, p.scope(p.where.Field, -1))
}

func (p *program) fieldOf(c column) string {
	if c.derived != nil {
		return c.derived.Field
	}
	return p.spec.Path + ".sum"
}

// output returns a computed column that is kept.
func (p *program) output(c column) (expression.Term, error) {
	term, err := p.term(slices.IndexFunc(p.all, func(other column) bool { return other.Name == c.Name }), p.fieldOf(c))
	if err != nil || !c.summed {
		return term, err
	}
	return p.machine.Number(p.spec.Path+".sum", term)
}

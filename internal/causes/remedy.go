package causes

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/schema"
)

// remedy is what to add to a job, so that it accepts some differences.
type remedy []setting

type setting struct {
	path []string
	// value is YAML. The flag is empty where only a job file can say it.
	value, flag string
}

// describe gives a cause its remedy. That of one table among many is an override, which no flag can give.
func (s *study) describe(cause schema.Cause, r remedy) schema.Cause {
	var flags []string
	r = slices.Clone(r)
	for i, one := range r {
		forAllTables := len(one.path) < 3 && one.path[len(one.path)-1] != "where"
		if s.table != "" && !forAllTables {
			r[i].path, r[i].flag = append([]string{"overrides", s.table}, one.path...), ""
		}
		flags = append(flags, r[i].flag)
	}
	if !slices.Contains(flags, "") {
		cause.Option = strings.Join(flags, " ")
	}
	cause.Rule = r.yaml(0, "\n")
	cause.Ambiguous = cause.Kind == numberSpelling || cause.Kind == dateSpelling || cause.Ambiguous
	return cause
}

// yaml joins the settings from some depth of their paths on.
func (r remedy) yaml(depth int, separator string) string {
	var fields []string
	for len(r) > 0 {
		first := r[0]
		differs := func(s setting) bool { return s.path[depth] != first.path[depth] }
		if depth+1 < len(first.path) {
			first.value = "{" + slices.DeleteFunc(slices.Clone(r), differs).yaml(depth+1, ", ") + "}"
		}
		fields = append(fields, scalar(first.path[depth])+": "+first.value)
		r = slices.DeleteFunc(slices.Clone(r), func(s setting) bool { return !differs(s) })
	}
	return strings.Join(fields, separator)
}

var (
	bareYAML   = regexp.MustCompile(`^\pL[\pL\pN_/+-]*$`)
	bareShell  = regexp.MustCompile(`^[\pL\pN_@%+=:,./-]+$`)
	identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
	// reserved words mean something to YAML or in an expression.
	reserved = regexp.MustCompile(`(?i)^(true|false|null|nil|yes|no|on|off|y|n|and|or|not|in|let|if|else|matches|contains|startsWith|endsWith)$`)
)

func scalar(text string) string {
	switch quoted := strconv.Quote(text); {
	case bareYAML.MatchString(text) && !reserved.MatchString(text):
		return text
	case strings.ContainsAny(text, `"\`) && strconv.CanBackquote(text):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	default:
		return quoted
	}
}

// ShellWord quotes text as one word of a command line.
func ShellWord(text string) string {
	if bareShell.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func flag(name, value string) string { return "--" + name + " " + ShellWord(value) }

func (s *study) side(side int) schema.Side { return [2]schema.Side{s.job.Left, s.job.Right}[side] }

// compare sets one of the column's options.
func (p *pair) compare(option, value string) remedy {
	name := p.Name(canon.Left, p.column)
	s := setting{path: []string{"compare", name, option}, value: value}
	if (option == "tolerance" || option == "as") && !strings.ContainsAny(name, ",\"\n") { // The flags take lists, as CSV.
		s.flag = flag(option, name+"="+value)
	}
	return remedy{s}
}

func sideOption(side int, option, value string) remedy {
	return remedy{{[]string{schema.Sides[side], option}, scalar(value), flag(schema.Sides[side]+"-"+option, value)}}
}

// sourceName is a column's name before the side's rules rename it.
func (s *study) sourceName(side, column int) string {
	name := s.Name(side, column)
	for old, renamed := range s.side(side).Rename {
		if renamed == name {
			return old
		}
	}
	return name
}

// spelt says how a side spells a column.
func (s *study) spelt(side, column int, option schema.Column) remedy {
	var fields []string
	for _, field := range [][2]string{{"type", option.Type}, {"format", option.Format}, {"thousands", option.Thousands}, {"decimal", option.Decimal}} {
		if field[1] != "" {
			fields = append(fields, field[0]+": "+scalar(field[1]))
		}
	}
	name, value := s.sourceName(side, column), "{"+strings.Join(fields, ", ")+"}"
	return remedy{{[]string{schema.Sides[side], "columns", name}, value, flag(schema.Sides[side]+"-columns", scalar(name)+": "+value)}}
}

// term is a side's column in an expression.
func (s *study) term(side, column int) string {
	name := s.Name(side, column)
	if identifier.MatchString(name) && !reserved.MatchString(name) {
		return name
	}
	return "$env[" + strconv.Quote(name) + "]"
}

// derive replaces a side's column by an expression, whose first verb stands for the column.
func (p *pair) derive(side int, format string, args ...any) remedy {
	name, term := p.Name(side, p.column), p.term(side, p.column)
	if derived := p.side(side).Derive[name]; derived != "" {
		term = "(" + derived + ")"
	}
	return remedy{{path: []string{schema.Sides[side], "derive", name}, value: scalar(fmt.Sprintf(format, append([]any{term}, args...)...))}}
}

package relational

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/schema"
)

// Syntax is how a database divides SQL into words, quotes and comments.
type Syntax struct {
	// Strings and Names hold the characters that open a quoted value and a quoted name.
	Strings, Names string
	// Backslash says that one escapes the next character of a value.
	Backslash bool
	// Postgres adds $1, $$…$$, E'…' and nested comments. MySQL adds #, and needs a space after --.
	Postgres, MySQL bool
}

// Query is a user's SELECT, with a parameter in place of each {{name}}.
type Query struct {
	// From is the query as an item of a FROM clause.
	From   string  `json:"from"`
	Values []Value `json:"values,omitempty"`
}

// Value is what a parameter is bound to.
type Value struct {
	Text string `json:"text"`
	// Number says that it was written without quotes, and is a plain number.
	Number bool `json:"number,omitempty"`
}

// Select returns the query by itself.
func (q Query) Select() string { return q.From[1 : len(q.From)-len(closing)] }

// closing starts on a new line, as the query may end in a comment.
const closing = "\n) as q"

// Explain returns a statement that reads from the query, then its values.
func (q Query) Explain(sql string) string {
	for i, value := range q.Values {
		sql += fmt.Sprintf("\n-- parameter %d is %q", i+1, value.Text)
	}
	return sql
}

var (
	plainNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?$`)
	placeholder = regexp.MustCompile(`^` + schema.Placeholder.String())
	word        = regexp.MustCompile(`^[\w[:^ascii:]][\w$[:^ascii:]]*`)
	dollarQuote = regexp.MustCompile(`^\$(?:[A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$`)
	selects     = regexp.MustCompile(`^(?i:select|with|values|table|\()$`)
	// typedValue is a word that can stand before a quoted value, but not before a parameter.
	typedValue = regexp.MustCompile(`(?i)(?:^|[^\w$.])(date|time|timestamp|timestamptz|interval)\s*$`)
)

// Bind checks that a text is one SELECT that stays within the brackets put around it, and binds its parameters.
// A quoted value that holds a {{name}} becomes one parameter as a whole.
func Bind(text string, params map[string]string, syntax Syntax) (Query, error) {
	b := binder{Syntax: syntax, params: params}
	for rest := strings.TrimPrefix(text, "\ufeff"); rest != ""; {
		n, err := b.take(rest)
		if err != nil {
			return Query{}, fault.Inputf("query, line %d: %w", 1+strings.Count(text[:len(text)-len(rest)], "\n"), err)
		}
		rest = rest[n:]
	}
	switch {
	case !b.begun:
		return Query{}, fault.Inputf("the query is empty; write a SELECT")
	case b.depth > 0:
		return Query{}, fault.Inputf("the query has a ( that is never closed; close it")
	case strings.Contains(text, "\x00"):
		return Query{}, fault.Inputf("the query holds a NUL character; save it as UTF-8")
	}
	return Query{From: "(" + strings.TrimSpace(string(b.sql)) + closing, Values: b.values}, nil
}

type binder struct {
	Syntax
	params map[string]string

	sql          []byte
	values       []Value
	depth        int
	begun, ended bool
}

// take deals with the token that a text starts with, and returns its length.
func (b *binder) take(text string) (n int, err error) {
	if n, err = b.gap(text); n > 0 || err != nil {
		b.sql = append(b.sql, text[:n]...)
		return n, err
	}
	token := text[:max(1, len(word.FindString(text)))]
	switch {
	case token == ";":
		b.ended = true
		return 1, nil
	case b.ended:
		return 0, errors.New("a second statement starts here; write one SELECT")
	case !b.begun && !selects.MatchString(token):
		return 0, errors.New("this is not a SELECT, and a source is only ever read; write one SELECT")
	case b.MySQL && strings.EqualFold(token, "into"):
		return 0, errors.New("INTO would write, and a source is only ever read; remove it")
	case strings.Contains(b.Strings+b.Names, token[:1]):
		return b.quoted(text, 0, b.Backslash)
	case b.Postgres && strings.EqualFold(token, "e") && strings.HasPrefix(text[1:], "'"):
		return b.quoted(text, 1, true)
	case b.Postgres && token == "$":
		return b.dollars(text)
	case token == "{" && placeholder.MatchString(text):
		token = placeholder.FindString(text)
		return len(token), b.bind(token, true)
	case token == "(":
		b.depth++
	case token == ")":
		if b.depth--; b.depth < 0 {
			return 0, errors.New("a ) closes nothing; remove it")
		}
	}
	b.sql, b.begun = append(b.sql, token...), true
	return len(token), nil
}

// gap returns the length of the space or comment that a text starts with.
func (b *binder) gap(text string) (int, error) {
	switch {
	case text[0] <= ' ':
		return 1, nil
	case strings.HasPrefix(text, "--") && (!b.MySQL || len(text) == 2 || text[2] <= ' ' || text[2] == 0x7f), b.MySQL && text[0] == '#':
		for n := range len(text) {
			if text[n] == '\n' || text[n] == '\r' && b.Postgres {
				return n, nil
			}
		}
		return len(text), nil
	case b.MySQL && (strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!")):
		return 0, errors.New("the server would run the comment that starts with /*!; write its SQL plainly")
	case !strings.HasPrefix(text, "/*"):
		return 0, nil
	}
	for n, depth := 2, 1; n < len(text); n++ {
		if b.Postgres && strings.HasPrefix(text[n:], "/*") {
			n, depth = n+1, depth+1
		} else if strings.HasPrefix(text[n:], "*/") {
			if n, depth = n+1, depth-1; depth == 0 {
				return n + 1, nil
			}
		} else if b.MySQL && text[2] == '+' && strings.Contains("'\"`", text[n:n+1]) {
			// MySQL, unlike MariaDB, would look past a */ within these quotes.
			return 0, errors.New("an optimizer hint holds quotes; write it without them")
		}
	}
	return 0, errors.New("a comment is never closed; close it with */")
}

var errOpenQuote = errors.New("a quote is never closed; close it")

// quoted takes the value or name whose quote opens at text[start].
func (b *binder) quoted(text string, start int, backslash bool) (int, error) {
	quote := text[start : start+1]
	value := strings.Contains(b.Strings, quote)
	if quote == "[" {
		quote = "]"
	}
	for n := start + 1; n < len(text); n++ {
		if text[n] == '\\' && backslash && value || quote != "]" && strings.HasPrefix(text[n:], quote+quote) {
			n++
			continue
		} else if text[n] != quote[0] {
			continue
		}
		switch inside := text[start+1 : n]; {
		case !schema.Placeholder.MatchString(inside):
			b.sql = append(b.sql, text[:n+1]...)
			return n + 1, nil
		case !value:
			return 0, errors.New("a parameter is a value, and cannot be part of a name; put it in 'single quotes' or in none")
		case backslash && strings.Contains(inside, `\`):
			return 0, errors.New("a quoted value holds both a parameter and a backslash; write them apart, and join them with concat")
		default:
			return n + 1, b.bind(strings.ReplaceAll(inside, quote+quote, quote), false)
		}
	}
	return 0, errOpenQuote
}

func (b *binder) dollars(text string) (int, error) {
	quote := dollarQuote.FindString(text)
	if quote == "" {
		return 0, ErrOwnParameter
	}
	inside, _, closed := strings.Cut(text[len(quote):], quote)
	n := len(inside) + 2*len(quote)
	if !closed {
		return 0, errOpenQuote
	} else if schema.Placeholder.MatchString(inside) {
		return n, b.bind(inside, false)
	}
	b.sql = append(b.sql, text[:n]...)
	return n, nil
}

// ErrOwnParameter says that a query has a parameter in its database's own spelling.
var ErrOwnParameter = fault.Inputf("the query has a parameter such as ? or $1; write it as {{name}}")

// bind adds a parameter for a text that holds placeholders.
func (b *binder) bind(text string, bare bool) (err error) {
	text = schema.Placeholder.ReplaceAllStringFunc(text, func(found string) string {
		value, missing := schema.Param(b.params, schema.Placeholder.FindStringSubmatch(found)[1])
		if missing != nil {
			err = missing
		}
		return value
	})
	b.values = append(b.values, Value{Text: text, Number: bare && plainNumber.MatchString(text)})
	marker := "?"
	if b.Postgres {
		marker = "$" + strconv.Itoa(len(b.values))
	}
	tail := max(0, len(b.sql)-64)
	if at := typedValue.FindSubmatchIndex(b.sql[tail:]); at != nil && (b.Postgres || b.MySQL) {
		switch name := string(b.sql[tail:][at[2]:at[3]]); {
		case strings.ContainsAny(string(b.sql[tail:][at[3]:]), "\r\n"): // The word may end a comment.
		case b.Postgres:
			b.sql, marker = b.sql[:tail+at[2]], "cast("+marker+" as "+name+")"
		case !strings.EqualFold(name, "interval"):
			b.sql, marker = b.sql[:tail+at[2]], name+"(?)"
		}
	}
	b.sql = append(b.sql, " "+marker+" "...)
	return err
}

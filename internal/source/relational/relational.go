// Package relational holds what the sources that speak SQL share: a user's query and its parameters, key ranges,
// conditions, and the connection to a server.
package relational

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// CheckOptions refuses what cannot apply to a database, whose location has the given #fragment.
func CheckOptions(spec source.Spec, fragment string) error {
	if spec.Query != "" && fragment != "" {
		return fault.Inputf("%s names a table, and query is set too; remove one of them", spec.At.Name)
	}
	// An item of a list inherits the options that are meant for the files beside it.
	if spec.Path != "" && spec.Path != schema.Sides[0] && spec.Path != schema.Sides[1] {
		return nil
	}
	if spec.Format != "" && (spec.Format != "sqlite" || strings.Contains(spec.At.URL, "://")) {
		return fault.Inputf("format is set, but does not apply to %s, which is a database; remove it", spec.At.Name)
	}
	return source.CheckOptions(spec.Side, spec.At.Name, "a database")
}

// ParseURL splits a server's location. Its error quotes none of it, as a malformed URL hides its password anywhere.
func ParseURL(location source.Location, product string) (address *url.URL, fragment string, err error) {
	before, fragment, _ := strings.Cut(location.URL, "#")
	address, err = url.Parse(before)
	if err != nil || address.User == nil && (strings.Contains(address.Path, "@") || address.Path == "" && strings.Contains(fragment, "@")) {
		scheme, _, _ := strings.Cut(before, "://")
		return nil, "", fault.Inputf("the %s URL is malformed; write it as %s://user:password@host:port/database#table, with any of # / ? %% in the password percent-encoded", product, scheme)
	}
	if unescaped, err := url.PathUnescape(fragment); err == nil {
		fragment = unescaped
	}
	return address, fragment, nil
}

// Name is one step of a table's qualified name.
type Name struct {
	Text   string
	Quoted bool
}

const nameStep = `("(?:[^"]|"")+"|` + "`(?:[^`]|``)+`" + `|[^".]+)`

var tableName = regexp.MustCompile(`^(?:` + nameStep + `\.)?` + nameStep + `$`)

// ParseName splits the fragment table or schema.table of a location.
func ParseName(location source.Location, fragment string) (steps []Name, err error) {
	match := tableName.FindStringSubmatch(fragment)
	if match == nil {
		return nil, fault.Inputf(`%s does not name a table; write #table or #schema.table, with "quotes" around a name that holds . or "`, location.Name)
	}
	for _, step := range match[1:] {
		if last := len(step) - 1; last > 0 && step[0] == step[last] && strings.Contains("\"`", step[:1]) {
			steps = append(steps, Name{strings.ReplaceAll(step[1:last], step[:1]+step[:1], step[:1]), true})
		} else if step != "" {
			steps = append(steps, Name{Text: step})
		}
	}
	return steps, nil
}

// Pick returns the table of the given name, or else the only one that differs from it just in case.
func Pick(tables []string, name, database string) (string, error) {
	var like []string
	for _, have := range tables {
		if have == name {
			return have, nil
		} else if strings.EqualFold(have, name) {
			like = append(like, have)
		}
	}
	if len(like) == 1 {
		return like[0], nil
	}
	return "", fault.Inputf("%s has no table or view %s; %s", database, OneLine(name), Offer(tables))
}

// Offer words a choice among tables.
func Offer(tables []string) string {
	const most = 30
	switch {
	case len(tables) == 0:
		return "it has none that can be read"
	case len(tables) > most:
		return fmt.Sprintf("name one of %s and %d more", OneLine(strings.Join(tables[:most], ", ")), len(tables)-most)
	}
	return "name one of " + OneLine(strings.Join(tables, ", "))
}

// CheckColumns refuses a query's result if two of its columns have one name.
func CheckColumns(columns []table.Column) error {
	seen := map[string]bool{}
	for _, column := range columns {
		if seen[column.Name] {
			return fault.Inputf("the query has two columns named %q; give one another name with AS", column.Name)
		}
		seen[column.Name] = true
	}
	return nil
}

// OneLine joins a text's lines.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Settled reports whether the error that a method is about to return needs no more words.
func Settled(ctx context.Context, result *error) bool {
	if *result == nil || fault.IsInput(*result) || fault.IsTransient(*result) {
		return true
	} else if ctx.Err() != nil {
		*result = ctx.Err()
		return true
	}
	return false
}

// Failure words and classes an error. Its cause is kept as text only, since a broken connection's io.EOF must never
// pass for the end of the data.
func Failure(verb string, location source.Location, cause, advice string, transient bool) error {
	line := fmt.Sprintf("cannot %s %s: %s; %s", verb, location.Name, cause, advice)
	if transient {
		return fault.Transient(errors.New(line))
	}
	return fault.Inputf("%s", line)
}

// Cause returns the heart of a network's error. Of several attempts to connect it takes the last.
func Cause(err error) string {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the connection was closed"
	}
	text := err.Error()
	if at := strings.LastIndex(text, ": "); at >= 0 {
		text = text[at+2:]
	}
	return OneLine(text)
}

// Withheld stands for a server's message about a row.
func Withheld(code string) string {
	return "a row caused " + code + ", whose message is withheld as it may quote a value"
}

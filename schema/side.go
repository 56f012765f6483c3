package schema

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Side is one of the two datasets. It is written as a bare location, as a block, or as a list of either.
type Side struct {
	// Location is a file, directory, glob, S3 prefix, database, URL or @connection. A #fragment picks a part of it.
	Location string `json:"location,omitempty"`
	// Sources lists the datasets that are read as one table, in place of a location. They inherit the options for reading.
	Sources []Side `json:"sources,omitempty"`
	// Origin names a column to add, which says which of the sources each row came from.
	Origin string `json:"origin,omitempty"`

	// Format is csv, parquet, json, jsonl, xml, xlsx or sqlite. The default follows the file's extension, else its first bytes.
	Format string `json:"format,omitempty"`
	// Delimiter separates the fields of a text file. The default is whichever of , ; | and tab the file uses.
	Delimiter string `json:"delimiter,omitempty"`
	// Encoding is a text file's character set, such as windows-1252. The default is UTF-8, or UTF-16 after its mark.
	Encoding string `json:"encoding,omitempty"`
	// HeaderRow is the line of a text file, or the row of a sheet, that names the columns, counted from 1.
	HeaderRow int `json:"header_row,omitempty"`
	// SkipFooter is how many rows at the end of a text file or a sheet are not data. Empty rows do not count.
	SkipFooter int `json:"skip_footer,omitempty"`
	// Null is how a text file or a sheet spells NULL. Unless it is set, NULL and the empty text count as one.
	Null *string `json:"null,omitempty"`
	// Pattern is a regular expression that each line must match. Its named groups are the columns.
	Pattern string `json:"pattern,omitempty"`
	// Widths lists the columns of fixed-width text, each as name:characters, or as bare characters under a header.
	Widths []string `json:"widths,omitempty"`
	// Query is a SELECT to read in place of a table. A {{name}} in it is a bound parameter.
	Query string `json:"query,omitempty"`
	// QueryFile is a file that holds the query. The command reads it; a workflow's input cannot name one.
	QueryFile string `json:"query_file,omitempty"`
	// HTTP says how to read an API.
	HTTP *HTTP `json:"http,omitempty"`

	Rules
}

// Formats lists the values of Side.Format.
var Formats = []string{"csv", "parquet", "json", "jsonl", "xml", "xlsx", "sqlite"}

// Leaves yields each dataset of a job that has a location, with its path in the job, such as left[2]. Changing one
// does not change another copy of the job.
func (j *Job) Leaves() iter.Seq2[string, *Side] {
	return func(yield func(string, *Side) bool) {
		_ = j.Left.leaves(Sides[0], yield) && j.Right.leaves(Sides[1], yield)
	}
}

func (s *Side) leaves(path string, yield func(string, *Side) bool) bool {
	s.Sources = slices.Clone(s.Sources)
	for i := range s.Sources {
		if !s.Sources[i].leaves(ItemPath(path, i), yield) {
			return false
		}
	}
	return len(s.Sources) > 0 || yield(path, s)
}

// Item returns one of a side's Sources. It takes from the side each option for reading that it does not set itself.
func (s *Side) Item(index int) Side {
	item := s.Sources[index]
	item.Format, item.Delimiter, item.Encoding = cmp.Or(item.Format, s.Format), cmp.Or(item.Delimiter, s.Delimiter), cmp.Or(item.Encoding, s.Encoding)
	item.HeaderRow, item.SkipFooter, item.Null = cmp.Or(item.HeaderRow, s.HeaderRow), cmp.Or(item.SkipFooter, s.SkipFooter), cmp.Or(item.Null, s.Null)
	item.Query, item.HTTP = cmp.Or(item.Query, s.Query), cmp.Or(item.HTTP, s.HTTP)
	if item.Pattern == "" && len(item.Widths) == 0 {
		item.Pattern, item.Widths = s.Pattern, s.Widths
	}
	return item
}

// ItemPath is the path in the job of an item of a side's Sources. Items are counted from 1.
func ItemPath(path string, index int) string { return fmt.Sprintf("%s[%d]", path, index+1) }

// Label is a side's location, or the first of them, for people.
func (s Side) Label() string {
	switch len(s.Sources) {
	case 0:
		return s.Location
	case 1:
		return s.Sources[0].Label()
	}
	return fmt.Sprintf("%s and %d more", s.Sources[0].Label(), len(s.Sources)-1)
}

func (s *Side) validate(name string) error {
	for i := range s.Sources {
		if err := s.Sources[i].validate(ItemPath(name, i)); err != nil {
			return err
		}
	}
	switch {
	case s.Location == "" && len(s.Sources) == 0:
		return fmt.Errorf("%s has no location; name a file, a directory, a table or a @connection", name)
	case s.Location != "" && len(s.Sources) > 0:
		return fmt.Errorf("%s has both a location and sources; move the location into the list", name)
	case HasPassword(s.Location) || s.HTTP.HasSecret():
		return fmt.Errorf("%s: the location holds a password or a token, which Temporal's history would keep; "+
			"put it in the worker's connections file and write @name", name)
	case s.Format != "" && !slices.Contains(Formats, s.Format):
		return fmt.Errorf("%s.format is %q, but must be one of %s", name, s.Format, strings.Join(Formats, ", "))
	case s.HeaderRow < 0:
		return fmt.Errorf("%s.header_row is %d, but must be 1 or more", name, s.HeaderRow)
	case s.SkipFooter < 0:
		return fmt.Errorf("%s.skip_footer is %d, but must be 0 or more", name, s.SkipFooter)
	case s.Pattern != "" && len(s.Widths) > 0:
		return fmt.Errorf("%s has both a pattern and widths; choose one", name)
	case s.QueryFile != "":
		return fmt.Errorf("%s.query_file can be read only by the tieout command; put the file's text in query", name)
	}
	if err := s.HTTP.validate(name + ".http"); err != nil {
		return err
	}
	return s.Rules.validate(name)
}

// ParseColumns reads the value of a side's columns, as a flag gives it.
func ParseColumns(text string) (map[string]Column, error) {
	return parse[map[string]Column]([]byte(text), "columns")
}

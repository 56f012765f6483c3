package json

import (
	"fmt"

	"github.com/tieout/tieout/internal/source/document"
	"github.com/tieout/tieout/internal/table"
)

// sorts is a set of JSON's sorts of value.
type sorts uint8

const (
	nulls sorts = 1 << iota
	booleans
	numbers
	texts
	nested
)

// Column is a field, and the sorts of value that it was seen with.
type Column struct {
	Name  string `json:"name"`
	Sorts sorts  `json:"sorts"`
}

// kind keeps each value's meaning: a column of more than one sort holds JSON.
func (c Column) kind() table.Kind {
	switch c.Sorts &^ nulls {
	case 0:
		return 0
	case booleans:
		return table.Bool
	case numbers:
		return table.Numeric
	case texts:
		return table.Text
	}
	return table.JSON
}

// Columns gathers fields in the order that they are first seen.
type Columns struct {
	List   []Column
	places map[string]int
}

var errTooWide = fmt.Errorf("has more than %d different fields; if its names are data, add .* to the #path to read their values as rows", document.MaxColumns)

// Add adds fields, or sorts to those that it has. Its error goes on from the name of a dataset.
func (c *Columns) Add(columns ...Column) error {
	for _, column := range columns {
		if at, known := c.places[column.Name]; known {
			c.List[at].Sorts |= column.Sorts
			continue
		} else if len(c.List) == document.MaxColumns {
			return errTooWide
		} else if c.places == nil {
			c.places = map[string]int{}
		}
		c.places[column.Name], c.List = len(c.List), append(c.List, column)
	}
	return nil
}

// learn adds what was new in a parser's last record.
func (c *Columns) learn(p *parser) error {
	for _, n := range p.novelties {
		n.field.sorts |= n.sort
		if err := c.Add(Column{n.field.name, n.sort}); err != nil {
			return err
		}
	}
	return nil
}

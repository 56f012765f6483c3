package rules

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
)

// reject is a row that a rule cannot handle. Its place is worked out only if it is wanted.
type reject struct {
	source.Reject
	place func() (string, error)
}

// reject gives a row's text as a JSON object of the source's values that were read.
func (r *reader) reject(in *source.Batch, row int, reason string) reject {
	var text []byte
	for i, from := range r.needed {
		text = append(table.AppendQuoted(append(text, ','), []byte(r.own[from].Name)), ':')
		text = table.AppendJSON(text, r.own[from].Type, &in.Columns[i], row)
	}
	one := reject{Reject: source.Reject{Reason: reason, Text: "{" + string(text[1:]) + "}"}}
	if number := r.places.rows + int64(row); in.Place == nil {
		one.place = func() (string, error) { return r.places.place(number) }
	} else {
		one.place = in.Place(row)
	}
	return one
}

// describe adds the rules' rejects to the source's.
func describe(malformed func() ([]source.Reject, error), rejects []reject) func() ([]source.Reject, error) {
	return func() (all []source.Reject, err error) {
		if malformed != nil {
			all, err = malformed()
		}
		for i := 0; i < len(rejects) && err == nil; i++ {
			one := rejects[i].Reject
			one.Place, err = rejects[i].place()
			all = append(all, one)
		}
		return all, err
	}
}

// places says where the rows of one read are, for a source that does not: by their number, if they have an order.
type places struct {
	ctx    context.Context
	source *ruled
	layout *source.Layout
	read   source.Read
	// rows counts those that have been read.
	rows int64
}

// rowNumbers holds the number of rows before some positions, so that all the reads of a source count it about once.
type rowNumbers struct {
	mu     sync.Mutex
	before map[source.Position]int64
}

func (p *places) place(row int64) (string, error) {
	spec := &p.source.spec
	name := cmp.Or(spec.At.Name, spec.Label())
	if !p.layout.Pinned {
		return "a row of " + name, nil
	}
	before, err := p.rowsBefore()
	place := fmt.Sprintf("%s data row %d", name, before+row+1)
	if len(p.source.Only()) > 0 {
		place += " of those read"
	}
	return place, err
}

func (p *places) rowsBefore() (int64, error) {
	known, read := &p.source.rows, p.read
	known.mu.Lock()
	defer known.mu.Unlock()
	read.Split, read.Columns = source.Split{To: read.Split.From}, read.Columns[:1]
	for at := range known.before {
		if at.Compare(read.Split.From) > 0 && at.Compare(read.Split.To) <= 0 {
			read.Split.From = at
		}
	}
	rows := known.before[read.Split.From]
	if read.Split.From == read.Split.To {
		return rows, nil
	}
	reader, err := p.source.inner.Read(p.ctx, p.layout, read)
	if err != nil {
		return 0, err
	}
	for err == nil {
		var batch *source.Batch
		if batch, err = reader.Next(); err == nil {
			rows += int64(batch.Rows)
		}
	}
	end, _ := reader.Position()
	if closing := reader.Close(); err != io.EOF || closing != nil { //nolint:errorlint // a wrapped io.EOF is a failed read
		return 0, cmp.Or(closing, err)
	} else if end != read.Split.To {
		return 0, fault.Inputf("a split of the data does not start at a row")
	} else if known.before == nil {
		known.before = map[source.Position]int64{}
	}
	known.before[end] = rows
	return rows, nil
}

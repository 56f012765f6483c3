package json

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/source/document"
	"github.com/tieout/tieout/internal/source/text"
)

// Page is a document in memory, taken apart.
type Page struct {
	// Lines holds the records as JSON Lines, and Ends the index after each.
	Lines   []byte
	Ends    []int
	Columns []Column
	// Envelope is the document with null in place of each run of records.
	Envelope []byte
	// Lone says that the only record is the whole document.
	Lone bool
}

// NoRowsError says that a document is well formed, but that its path is wrong or missing. It goes on from its name.
type NoRowsError struct {
	error
	// Candidates lists the paths that could be meant.
	Candidates []string
}

// ParsePage takes apart a document in UTF-8, whose rows are at a path that is spelt as given. Its errors go on from
// the document's name, and with a NoRowsError the page has its Envelope.
func ParsePage(data []byte, path Path, spelt string) (*Page, error) {
	data = bytes.TrimPrefix(data, []byte(text.Mark))
	if !utf8.Valid(data) {
		return nil, errors.New("is not UTF-8 text")
	}
	w := newWalker(&document.Window{Data: padded(data), Ended: true}, false, path)
	page := &Page{Lines: make([]byte, 0, len(data)+1)}
	var columns Columns
	for after := 0; ; after = w.window.At {
		if _, err := w.next(); isEnd(err) {
			page.Envelope, page.Columns = append(page.Envelope, data[after:]...), columns.List
			break
		} else if err != nil {
			return nil, err
		} else if w.flaw == "" {
			if err := columns.learn(&w.parser); err != nil {
				return nil, err
			}
		}
		if gap := data[after:w.start]; after == 0 || len(bytes.Trim(gap, ", \t\r\n")) > 0 {
			page.Envelope = append(append(page.Envelope, gap...), "null"...)
		}
		page.add(data[w.start:w.window.At])
		page.Lone = len(page.Ends) == 1 && len(w.stack) == 0
	}
	if page.Lone {
		page.Envelope = data
	}
	if w.matched && (!page.Lone || spelt != "") {
		return page, nil
	}
	paths := candidates(bytes.NewReader(data))
	switch {
	case len(path) > 0:
		return page, &NoRowsError{errors.New("has nothing at " + spelt + "; " + advise(paths)), paths}
	case !w.matched:
		return nil, errors.New("is empty")
	case len(paths) > 0:
		return page, &NoRowsError{errWraps(paths), paths}
	}
	return page, nil
}

// add puts a record on one line. A line end in JSON is only ever space.
func (p *Page) add(record []byte) {
	from := len(p.Lines)
	p.Lines = append(p.Lines, record...)
	for rest := p.Lines[from:]; ; {
		end := bytes.IndexByte(rest, '\n')
		if end < 0 {
			break
		}
		rest[end], rest = ' ', rest[end+1:]
	}
	p.Lines = append(p.Lines, '\n')
	p.Ends = append(p.Ends, len(p.Lines))
}

package json

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/source/document"
	"github.com/tieout/tieout/internal/table"
)

// field is a name that records have.
type field struct {
	// after is what last followed this field's value.
	after lead
	// record is the number of the last record that had the field.
	record int
	sorts  sorts
	// raw says that the column holds JSON, and so a string's quotes and escapes.
	raw bool
	// words and nulls are a batch's, or nil where the field is not being read.
	words []uint64
	nulls []bool
	name  string
}

// lead is the text from the end of one value to the start of the next, such as `,"name":`. Records are mostly alike,
// so the one that was seen last is compared first.
type lead struct {
	words, masks [2]uint64
	text         []byte
	// colon is the index in text of the colon.
	colon int
	field *field
}

func (l *lead) set(data []byte, from, to int, f *field) {
	l.text, l.field = append(l.text[:0], data[from:to]...), f
	l.colon = bytes.LastIndexByte(l.text, ':')
	for i := range l.words {
		l.masks[i] = 1<<(8*min(max(to-from-8*i, 0), 8)) - 1
		l.words[i] = load(data, from+8*i) & l.masks[i]
	}
}

// starts reports whether the first 16 bytes of the lead are at an index.
func (l *lead) starts(data []byte, i int) bool {
	at := (*[16]byte)(data[i:])
	return (binary.LittleEndian.Uint64(at[:8])&l.masks[0]^l.words[0])|(binary.LittleEndian.Uint64(at[8:])&l.masks[1]^l.words[1]) == 0
}

// novelty is a field's first value of some sort.
type novelty struct {
	field *field
	sort  sorts
}

// parser cuts records into fields.
type parser struct {
	scanner
	first   lead
	fields  map[string]*field
	records int
	// row is the place in the batch of the next record.
	row int

	// These describe the last record.
	novelties []novelty
	escaped   []*field
	// flaw says why it is no row, though it may be well formed.
	flaw string

	spelt []byte
}

// record scans a value of any sort as a record. It changes no text, so it can be tried again on more.
func (p *parser) record(i int) int {
	p.records++
	p.novelties, p.escaped, p.flaw, p.tooDeep = p.novelties[:0], p.escaped[:0], "", false
	data, row, start := p.data, p.row, i
	if data[i] != '{' {
		p.flaw = "has a record that is not a JSON object"
		return p.value(i, 0)
	}
	for l := &p.first; ; {
		n := len(l.text)
		if n > 0 && l.starts(data, i) && (n <= 16 || i+n <= p.end && string(data[i+16:i+n]) == string(l.text[16:])) && data[i+n] > ' ' {
			i += n
		} else if data[i] == '}' {
			return i + 1
		} else if next, ended := p.member(l, i, i == start); next < 0 || ended {
			return next
		} else {
			i = next
		}
		f, from := l.field, i
		var sort sorts
		var word uint64
		switch c := data[i]; {
		case c == '"':
			if i = plain(data, i+1) + 1; data[i-1] != '"' {
				if i = p.stringRest(i - 1); f.words != nil && !f.raw {
					p.escaped = append(p.escaped, f)
				}
			}
			sort, word = texts, table.Span(from+1, i-from-2)
		case c < 'Z':
			// Whole numbers are the commonest.
			if i = digits(data, i); c-'1' >= 9 || data[i] != ',' {
				i = p.number(from)
			}
			sort, word = numbers, table.Span(from, i-from)
		case c == 'n':
			sort, i = nulls, p.word(i, "null")
		case c == 't':
			sort, word, i = booleans, 1, p.word(i, "true")
		case c == 'f':
			sort, i = booleans, p.word(i, "false")
		default:
			sort, i = nested, p.value(i, 1)
		}
		if i < 0 {
			return i
		}
		if f.sorts&sort == 0 {
			p.novelties = append(p.novelties, novelty{f, sort})
		}
		if f.record == p.records {
			p.flaw = "has a record that names one field twice"
		}
		if f.words != nil && sort != nulls {
			if f.raw {
				word = table.Span(from, i-from)
			}
			f.words[row], f.nulls[row] = word, false
		}
		f.record, l = p.records, &f.after
	}
}

// member scans up to the next member's value and remembers the way, or else to the end of the record.
func (p *parser) member(l *lead, from int, first bool) (next int, ended bool) {
	i := p.space(from)
	if first {
		i = p.space(i + 1)
	}
	switch {
	case p.data[i] == '}':
		return i + 1, true
	case first:
	case p.data[i] == ',':
		i = p.space(i + 1)
	default:
		return ^i, false
	}
	p.escapes = false
	next, end := p.name(i)
	if next < 0 {
		return next, false
	}
	name := p.data[i+1 : end-1]
	if p.escapes {
		p.spelt = unescape(p.spelt[:0], name)
		name = p.spelt
	}
	f := p.fields[string(name)]
	switch {
	case f != nil:
	// The names of malformed records are kept too, so there is room for more than can be columns.
	case len(p.fields) > 4*document.MaxColumns:
		f = &field{name: string(name)}
	default:
		f = &field{name: string(name)}
		p.fields[f.name] = f
	}
	if l.set(p.data, from, next, f); p.escapes && !utf8.Valid(name) {
		p.flaw, l.text = "has a field whose name is not Unicode text", l.text[:0]
	}
	return next, false
}

// unescapeRow finishes the last record's strings, in place.
func (p *parser) unescapeRow() {
	for _, f := range p.escaped {
		word := f.words[p.row]
		inside := p.data[word>>32:][:uint32(word)]
		f.words[p.row] -= uint64(len(inside) - len(unescape(inside[:0], inside)))
	}
}

// malformed says what is wrong with text that could not be scanned.
func (p *parser) malformed(at int) string {
	switch {
	case p.tooDeep:
		return fmt.Sprintf("nests values more than %d deep", document.MaxDepth)
	case at >= p.end:
		return "ends in the middle of a JSON value"
	}
	return "is not valid JSON"
}

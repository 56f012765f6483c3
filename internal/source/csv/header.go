package csv

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/text"
)

const delimiters = ",;\t|"

type header struct {
	names   []string
	rowSize float64
}

// parseRecords returns the first rows that are not blank, but for any that may be among the footer rows.
func parseRecords(data []byte, delimiter, newline byte, footer int) []text.Record {
	var x index
	x.build(data, delimiter, newline)
	var records []text.Record
	afterBlank := false
	for row := 0; row+1 < len(x.rows) && len(records)-footer < text.MaxRecords; row++ {
		start, end := x.starts[x.rows[row]], x.starts[x.rows[row+1]]
		r := text.Record{End: int(end), AfterBlank: afterBlank}
		r.Malformed = slices.ContainsFunc(x.trailing, func(at uint32) bool { return at >= start && at < end })
		for field := x.rows[row]; field < x.rows[row+1]; field++ {
			cell, quoted := x.field(data, field)
			if quoted {
				cell = bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
			}
			r.Add(string(cell))
		}
		if afterBlank = r.Filled == 0; !afterBlank {
			records = append(records, r)
		}
	}
	return records[:max(min(1, len(records)), len(records)-footer)]
}

// findHeader settles a file's delimiter, line end and header from the start of its text. It returns nil if it needs
// more of it. An empty file has a header of no names.
func (f Format) findHeader(file text.File, d *dialect, data []byte, ended bool) (*header, error) {
	d.CR = newlineIsCR(data, ended)
	file.Coding = d.Coding
	size := len(data)
	if ended {
		data = append(data, d.Newline())
	}
	rest, candidates := bytes.TrimPrefix(data, []byte(text.Mark)), delimiters
	if strings.Contains(path.Base(file.Name), ".tsv") {
		candidates = "\t,;|"
	}
	line, after, _ := bytes.Cut(rest, []byte{d.Newline()})
	named, declared := bytes.CutPrefix(bytes.Trim(line, "\r\""), []byte("sep="))
	if declared = declared && len(named) == 1; declared {
		candidates = string(named)
	}
	if declared && f.Options.HeaderRow == 0 {
		rest = after
	}
	for range f.Options.HeaderRow - 1 {
		if _, rest, _ = bytes.Cut(rest, []byte{d.Newline()}); len(rest) == 0 && ended {
			return nil, fault.Inputf("%s has no line %d; correct header_row", file.Name, f.Options.HeaderRow)
		}
	}
	if given := f.Options.Delimiter; given == `\t` || strings.EqualFold(given, "tab") {
		candidates = "\t"
	} else if len(given) > 1 || strings.ContainsAny(given, "\"\r\n") {
		return nil, fault.Inputf("the delimiter %q is not usable; give one ASCII character, or tab", given)
	} else if given != "" {
		candidates = given
	}
	if len(rest) == 0 && !ended {
		return nil, nil
	}

	records := f.chooseDelimiter(d, rest, candidates)
	if len(records) < 3 && !ended && size < maxRow || len(records) == 0 && !ended {
		return nil, nil
	} else if !ended && size < doubtfulSample && len(records) < text.MaxTitles && neatness(records) < 2 {
		// Another delimiter may do better, once the sample holds some of its long rows.
		return nil, nil
	} else if len(records) == 0 {
		// What is left is blank, or a quote that is never closed; the reader says which.
		d.Start = int64(len(data) - len(rest))
		return &header{rowSize: float64(size + 1)}, nil
	}
	first := records[0]
	d.Start = int64(min(size, len(data)-len(rest)+first.End))
	if err := file.Check(data[:d.Start], 0); err != nil {
		return nil, err
	} else if slices.ContainsFunc(first.Cells, func(cell string) bool { return strings.Contains(cell, "\x00") }) {
		return nil, file.ErrEncoding(0)
	} else if first.Malformed {
		return nil, fault.Inputf("%s has text after a closing quote in its header; fix it, or name the delimiter with the delimiter option", file.Name)
	}
	// A column without a name counts only if it has values. Rows may end with a delimiter that the header lacks.
	d.Columns, d.Fields = first.Used, len(first.Cells)
	for _, r := range records[1:] {
		d.Columns = max(d.Columns, min(r.Used, len(first.Cells)))
	}
	if len(records) > 1 && !slices.ContainsFunc(records[1:], func(r text.Record) bool { return len(r.Cells) <= d.Fields || r.Used > d.Fields }) {
		d.Fields = len(records[1].Cells)
	}
	return &header{names: first.Cells[:d.Columns], rowSize: float64(records[len(records)-1].End-first.End+1) / float64(max(1, len(records)-1))}, nil
}

// newlineIsCR reports whether the first line end outside quotes is a bare carriage return.
func newlineIsCR(data []byte, ended bool) bool {
	quoted := false
	for i, c := range data {
		if quoted = quoted != (c == '"'); !quoted && (c == '\r' || c == '\n') {
			rest := bytes.TrimLeft(data[i:], "\r")
			return c == '\r' && (len(rest) == 0 && ended || len(rest) > 0 && rest[0] != '\n')
		}
	}
	return false
}

// chooseDelimiter picks the candidate that gives the neatest table, then the earliest header, then the widest, and returns
// the records from that header on. Where none makes a table, the first row is the header.
func (f Format) chooseDelimiter(d *dialect, data []byte, candidates string) (best []text.Record) {
	bestScore := []int{-1}
	for _, delimiter := range []byte(candidates) {
		records := parseRecords(data, delimiter, d.Newline(), f.Options.SkipFooter)
		score := []int{0, 0, 0, 0}
		if len(records) > 0 {
			at := text.HeaderAt(records, delimiter, f.Options.HeaderRow == 0)
			records = records[max(at, 0):]
			score = []int{int(bit(at >= 0)) * neatness(records), int(bit(at >= 0)) * (1 + text.MaxTitles - at), int(bit(!records[0].Malformed)), len(records[0].Cells)}
		}
		if slices.Compare(score, bestScore) > 0 {
			best, bestScore, d.Delimiter = records, score, delimiter
		}
	}
	return best
}

// neatness is 2 if every row fits the header, 1 if the first does, and else 0. A title with a comma in it can pass for
// the header of rows with decimal commas, but then the true header is a row that does not fit.
func neatness(records []text.Record) int {
	header := records[0]
	switch slices.IndexFunc(records[1:], func(r text.Record) bool { return len(r.Cells) < header.Used || r.Used > len(header.Cells) }) {
	case -1:
		return 2
	case 0:
		return 0
	}
	return 1
}

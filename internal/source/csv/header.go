package csv

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/text"
)

const (
	delimiters = ",;\t|"
	// maxRecords is how many rows are looked at to find the header, and maxTitles how many may come before it.
	maxRecords, maxTitles = 200, 20
)

type header struct {
	names   []string
	rowSize float64
}

// record is a row that is not blank, near the start of a file.
type record struct {
	cells []string
	// used counts the cells up to the last that is not empty, and filled those that are not empty.
	used, filled int
	end          int
	malformed    bool
	afterBlank   bool
}

func parseRecords(data []byte, delimiter, newline byte) []record {
	var x index
	x.build(data, delimiter, newline)
	var records []record
	afterBlank := false
	for row := 0; row+1 < len(x.rows) && len(records) < maxRecords; row++ {
		start, end := x.starts[x.rows[row]], x.starts[x.rows[row+1]]
		r := record{end: int(end), afterBlank: afterBlank}
		r.malformed = slices.ContainsFunc(x.trailing, func(at uint32) bool { return at >= start && at < end })
		for field := x.rows[row]; field < x.rows[row+1]; field++ {
			cell, quoted := x.field(data, field)
			if quoted {
				cell = bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
			}
			if r.cells = append(r.cells, string(cell)); len(bytes.TrimSpace(cell)) > 0 {
				r.used, r.filled = len(r.cells), r.filled+1
			}
		}
		if afterBlank = r.filled == 0; !afterBlank {
			records = append(records, r)
		}
	}
	return records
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
	} else if len(records) == 0 {
		// What is left is blank, or a quote that is never closed; the reader says which.
		d.Start = int64(len(data) - len(rest))
		return &header{rowSize: float64(size + 1)}, nil
	}
	first := records[0]
	d.Start = int64(min(size, len(data)-len(rest)+first.end))
	if err := file.Check(data[:d.Start], 0); err != nil {
		return nil, err
	} else if slices.ContainsFunc(first.cells, func(cell string) bool { return strings.Contains(cell, "\x00") }) {
		return nil, file.ErrEncoding(0)
	} else if first.malformed {
		return nil, fault.Inputf("%s has text after a closing quote in its header; fix it, or name the delimiter with the delimiter option", file.Name)
	}
	// A column without a name counts only if it has values. Rows may end with a delimiter that the header lacks.
	d.Columns, d.Fields = first.used, len(first.cells)
	for _, r := range records[1:] {
		d.Columns = max(d.Columns, min(r.used, len(first.cells)))
	}
	if len(records) > 1 && !slices.ContainsFunc(records[1:], func(r record) bool { return len(r.cells) <= d.Fields || r.used > d.Fields }) {
		d.Fields = len(records[1].cells)
	}
	return &header{names: first.cells[:d.Columns], rowSize: float64(records[len(records)-1].end-first.end+1) / float64(max(1, len(records)-1))}, nil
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

// chooseDelimiter picks the candidate that gives the earliest header, then the widest, and returns the records from
// that header on. Where none makes a table, the first row is the header.
func (f Format) chooseDelimiter(d *dialect, data []byte, candidates string) (best []record) {
	bestScore := []int{-1}
	for _, delimiter := range []byte(candidates) {
		records := parseRecords(data, delimiter, d.Newline())
		score := []int{0, 0, 0}
		if len(records) > 0 {
			at := headerAt(records, delimiter, f.Options.HeaderRow == 0)
			records = records[max(at, 0):]
			score = []int{int(bit(at >= 0)) * (1 + maxTitles - at), int(bit(!records[0].malformed)), len(records[0].cells)}
		}
		if slices.Compare(score, bestScore) > 0 {
			best, bestScore, d.Delimiter = records, score, delimiter
		}
	}
	return best
}

// headerAt returns the first record that heads a table of several columns, or -1. Rows above it are dropped unread,
// so it passes over only what plainly is a title.
func headerAt(records []record, delimiter byte, titled bool) int {
	for at, r := range records[:min(len(records), maxTitles)] {
		fitting, width := 0, r.used
		for _, row := range records[at+1:] {
			if len(row.cells) >= r.used && row.used <= len(r.cells) {
				fitting, width = fitting+1, max(width, row.used)
			}
		}
		heads := r.filled >= 2 && 2*r.filled > width && 2*fitting >= len(records)-at-1
		// A short line above a gap is a title, if a header as wide follows.
		if heads && titled && at+1 < len(records) && records[at+1].afterBlank && r.used < width && namesColumns(records[at+1]) {
			continue
		}
		if heads && (at == 0 || namesColumns(r) && areTitles(records[:at], r, delimiter, fitting, len(records)-at-1)) {
			return at
		} else if heads || !titled {
			break
		}
	}
	return -1
}

// namesColumns reports whether a record's cells are distinct, and are neither empty nor numbers.
func namesColumns(r record) bool {
	for i, cell := range r.cells[:r.used] {
		if _, err := strconv.ParseFloat(strings.TrimSpace(cell), 64); err == nil || slices.Contains(r.cells[:i], cell) {
			return false
		}
	}
	return r.filled == r.used && !r.malformed
}

// titleWords matches what a title often has and a column's name seldom does: three words, a colon or a year.
var titleWords = regexp.MustCompile(`\S+ \S+ \S|:|[12][0-9]{3}`)

// areTitles tells titles from a header that leaves columns unnamed, and from the header and first values of one column,
// some of whose later values hold the delimiter. Of the rows below the header, so many are fitting.
func areTitles(titles []record, header record, delimiter byte, fitting, rows int) bool {
	padded := true
	for _, title := range titles {
		if title.used >= header.used || 2*title.filled > header.filled && !header.afterBlank {
			return false
		}
		padded = padded && len(title.cells) == len(header.cells)
	}
	// Bare commas are malformed in a file of one column. The other delimiters are not, and so need more proof.
	tabular := fitting > 0 && (delimiter == ',' || fitting == rows)
	lone := len(titles) == 1 && (delimiter == ',' || titleWords.MatchString(titles[0].cells[0]))
	return padded || tabular && (header.afterBlank || lone || header.filled > 2 && delimiter == ',')
}

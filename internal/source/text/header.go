package text

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxRecords is how many rows are looked at to find the header, and MaxTitles how many may come before it.
const MaxRecords, MaxTitles = 200, 20

// Record is a row that is not blank, near the start of a file or a sheet.
type Record struct {
	Cells []string
	// Used counts the cells up to the last that is not empty, and Filled those that are not empty.
	Used, Filled int
	// End is the offset after the row.
	End        int
	Malformed  bool
	AfterBlank bool
}

// Add appends a cell.
func (r *Record) Add(cell string) {
	if r.Cells = append(r.Cells, cell); strings.TrimSpace(cell) != "" {
		r.Used, r.Filled = len(r.Cells), r.Filled+1
	}
}

// HeaderAt returns the first record that heads a table of several columns, or -1. Rows above it are dropped unread,
// so it passes over only what plainly is a title.
func HeaderAt(records []Record, delimiter byte, titled bool) int {
	for at, r := range records[:min(len(records), MaxTitles)] {
		fitting, width := 0, r.Used
		for _, row := range records[at+1:] {
			if len(row.Cells) >= r.Used && row.Used <= len(r.Cells) {
				fitting, width = fitting+1, max(width, row.Used)
			}
		}
		heads := r.Filled >= 2 && 2*r.Filled > width && 2*fitting >= len(records)-at-1
		// A short line above a gap is a title, if a header as wide follows.
		if heads && titled && at+1 < len(records) && records[at+1].AfterBlank && r.Used < width && namesColumns(records[at+1]) {
			continue
		}
		if heads && (at == 0 || namesColumns(r) && areTitles(records[:at], r, records[at+1:], delimiter, fitting)) {
			return at
		} else if heads || !titled {
			break
		}
	}
	return -1
}

// namesColumns reports whether a record's cells are distinct, and are neither empty nor numbers.
func namesColumns(r Record) bool {
	for i, cell := range r.Cells[:r.Used] {
		if _, err := strconv.ParseFloat(strings.TrimSpace(cell), 64); err == nil || slices.Contains(r.Cells[:i], cell) {
			return false
		}
	}
	return r.Filled == r.Used && !r.Malformed
}

// titleWords matches what a title often has and a column's name seldom does: three words, a colon or a year.
var titleWords = regexp.MustCompile(`\S+ \S+ \S|:|[12][0-9]{3}`)

// areTitles tells titles from a header that leaves columns unnamed, and from the header and first values of one column,
// some of whose later values hold the delimiter. Of the rows below the header, so many are fitting.
func areTitles(titles []Record, header Record, below []Record, delimiter byte, fitting int) bool {
	padded := true
	for _, title := range titles {
		if title.Used >= header.Used || 2*title.Filled > header.Filled && !header.AfterBlank {
			return false
		}
		padded = padded && len(title.Cells) == len(header.Cells)
	}
	lonely := 0
	for _, row := range below {
		if row.Filled == 1 {
			lonely++
		}
	}
	// Short words above two columns may as well be a header that names the first, and its values. So may any, above
	// one value with a note beside it.
	if padded && 2*lonely > len(below) {
		return false
	} else if padded && header.Filled == 2 && !header.AfterBlank {
		return titleWords.MatchString(titles[0].Cells[0]) || standsOut(header, below)
	}
	// Bare commas are malformed in a file of one column. The other delimiters are not, and so need more proof.
	tabular := fitting > 0 && (delimiter == ',' || fitting == len(below))
	lone := len(titles) == 1 && (delimiter == ',' || titleWords.MatchString(titles[0].Cells[0]))
	return padded || tabular && (header.AfterBlank || lone || header.Filled > 2 && delimiter == ',')
}

// standsOut reports whether a record differs from the rows below it as a header does: some cell of it has no digit,
// above values that all have one.
func standsOut(r Record, below []Record) bool {
	hasDigit := func(cell string) bool { return strings.ContainsAny(cell, "0123456789") }
	for i, name := range r.Cells {
		with, without := 0, 0
		for _, row := range below {
			if i < row.Used && hasDigit(row.Cells[i]) {
				with++
			} else if i < row.Used && row.Cells[i] != "" {
				without++
			}
		}
		if with > 0 && without == 0 && !hasDigit(name) {
			return true
		}
	}
	return false
}

package sqlite

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"sort"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/internal/table"
)

// tree is where a rowid table is stored, in a UTF-8 file whose log is empty. Reading its pages, as
// https://sqlite.org/fileformat.html lays them out, is several times as fast as asking the library for each value.
type tree struct {
	Root     uint32 `json:"root"`
	PageSize int    `json:"page_size"`
	// Usable is the size of a page without the bytes that are reserved at its end.
	Usable int `json:"usable"`
	// Alias is the column that stands for the rowid, or -1.
	Alias int `json:"alias"`
	// Real says of each column that it stores whole reals as integers.
	Real []bool `json:"real"`
}

var (
	errMalformed = sqliteError{sqlite3.SQLITE_CORRUPT, "a page is malformed"}
	// errOtherShape is a row from before its table was altered, which only the library can complete.
	errOtherShape = errors.New("a row has other columns than its table")
)

const (
	interiorPage, leafPage     = 5, 13
	interiorHeader, leafHeader = 12, 8
	deepest                    = 20
	readAhead                  = 256 << 10
)

// pages is a cursor over the rows of a tree whose rowids lie from one to another, both included.
type pages struct {
	*tree
	file     files.Handle
	size     int64
	from, to int64

	// path leads from the root to the current leaf.
	path []node
	// window holds the file from the offset start.
	window []byte
	start  int64

	started bool
	rowid   int64
	// local is the part of the row that is in the leaf, and goes on to the leaf's end. The row has length bytes in all.
	local  []byte
	length int
}

// node is a page, and the next of its cells to visit. An interior page has one more child than it has cells.
type node struct {
	page                []byte
	header, cells, next int
}

// read returns a page, which lasts until the next is read. Pages that follow each other are read many at a time.
func (p *pages) read(number uint32) ([]byte, error) {
	at, end := (int64(number)-1)*int64(p.PageSize), p.start+int64(len(p.window))
	if number < 2 || at+int64(p.PageSize) > p.size {
		return nil, errMalformed
	}
	if at < p.start || at+int64(p.PageSize) > end {
		size := int64(p.PageSize)
		if at >= end && at < end+4*size {
			size = min(readAhead, 2*int64(len(p.window))+size, p.size-at)
		}
		p.start, p.window = at, table.Sized(p.window, int(size))
		if err := p.file.Fill(p.window, at); err != nil {
			return nil, err
		}
	}
	return p.window[at-p.start:][:p.Usable], nil
}

// enter adds a page to the path, at its first cell that can hold a wanted row.
func (p *pages) enter(number uint32) error {
	page, err := p.read(number)
	if err != nil {
		return err
	}
	depth := len(p.path)
	p.path = slices.Grow(p.path, 1)[:depth+1]
	n := &p.path[depth]
	*n = node{page: append(n.page[:0], page...), header: leafHeader, cells: int(binary.BigEndian.Uint16(page[3:]))}
	if page[0] == interiorPage {
		n.header = interiorHeader
	}
	if page[0] != interiorPage && page[0] != leafPage || n.header+2*n.cells > len(page) || depth == deepest || depth > 0 && n.cells == 0 {
		return errMalformed
	}
	if !p.started {
		n.next = sort.Search(n.cells, func(i int) bool {
			_, rowid, _ := n.cell(i)
			return rowid >= p.from
		})
	}
	return nil
}

// cell returns a child's page and the highest rowid in it, or a row's length, rowid and start. It returns no rest
// if the cell is not within the page.
func (n *node) cell(i int) (first uint64, rowid int64, rest []byte) {
	at := int(binary.BigEndian.Uint16(n.page[n.header+2*i:]))
	if at < n.header+2*n.cells || at+4 > len(n.page) {
		return 0, 0, nil
	}
	if n.header == interiorHeader {
		first, rest = uint64(binary.BigEndian.Uint32(n.page[at:])), n.page[at+4:]
	} else {
		first, rest = varint(n.page[at:])
	}
	key, rest := varint(rest)
	return first, int64(key), rest
}

// varint reads seven bits of each byte, the highest first, but all eight of the ninth. It returns no rest if cut short.
func varint(b []byte) (n uint64, rest []byte) {
	for i, c := range b {
		if i == 8 {
			return n<<8 | uint64(c), b[9:]
		} else if n = n<<7 | uint64(c&0x7f); c < 0x80 {
			return n, b[i+1:]
		}
	}
	return 0, nil
}

func (p *pages) step() (bool, error) {
	if p.path == nil {
		if err := p.enter(p.Root); err != nil {
			return false, err
		}
	}
	for len(p.path) > 0 {
		n := &p.path[len(p.path)-1]
		child := uint64(binary.BigEndian.Uint32(n.page[leafHeader:]))
		switch n.next++; {
		case n.next <= n.cells && n.header == leafHeader:
			length, rowid, rest := n.cell(n.next - 1)
			if rest == nil || length > uint64(min(p.size, math.MaxInt32)) || rowid < p.from || p.started && rowid <= p.rowid {
				return false, errMalformed
			}
			p.started, p.rowid, p.local, p.length = true, rowid, rest, int(length)
			return rowid <= p.to, nil
		case n.next <= n.cells:
			child, _, _ = n.cell(n.next - 1)
		case n.next > n.cells+1 || n.header == leafHeader:
			p.path = p.path[:len(p.path)-1]
			continue
		}
		// A key that is too low would lead the start of a range past some rows.
		if p.started && n.next > 1 {
			if _, highest, _ := n.cell(n.next - 2); highest < p.rowid {
				return false, errMalformed
			}
		}
		if err := p.enter(uint32(child)); err != nil {
			return false, err
		}
	}
	return false, nil
}

// appendRecord appends the current row. What its leaf has no room for is in a chain of pages.
func (p *pages) appendRecord(data []byte) ([]byte, error) {
	most := p.Usable - 35
	if p.length <= min(most, len(p.local)) {
		return append(data, p.local[:p.length]...), nil
	}
	least := (p.Usable-12)*32/255 - 23
	local := least + (p.length-least)%(p.Usable-4)
	if local > most {
		local = least
	}
	if p.length <= most || local+4 > len(p.local) {
		return nil, errMalformed
	}
	data = append(data, p.local[:local]...)
	for left, link := p.length-local, p.local[local:]; left > 0; left -= p.Usable - 4 {
		page, err := p.read(binary.BigEndian.Uint32(link))
		if err != nil {
			return nil, err
		}
		data, link = append(data, page[4:min(4+left, len(page))]...), page
	}
	return data, nil
}

// serialSizes holds the size of a value of each serial type that is neither text nor a blob. 10 and 11 are not used.
var serialSizes = [12]int{0, 1, 2, 3, 4, 6, 8, 8, 0, 0, math.MaxInt32, math.MaxInt32}

// load gives every column of the table. A record is a header, with its own length and a serial type for each value,
// and then the values.
func (p *pages) load(cells []cell, data []byte) ([]byte, error) {
	start := len(data)
	data, err := p.appendRecord(data)
	if err != nil {
		return nil, err
	}
	end := len(data)
	// Each number is loaded as eight bytes.
	data = append(data, 0, 0, 0, 0, 0, 0, 0, 0)
	length, header := varint(data[start:end])
	used := end - start - len(header)
	if length < uint64(used) || length > uint64(end-start) {
		return nil, errMalformed
	}
	header, at := header[:int(length)-used], start+int(length)
	for i := range cells {
		var serial uint64
		if len(header) > 0 && header[0] < 0x80 {
			serial, header = uint64(header[0]), header[1:]
		} else if len(header) == 0 && at == end {
			return nil, errOtherShape
		} else if serial, header = varint(header); header == nil {
			return nil, errMalformed
		}
		size := (serial - 12) / 2
		if serial < 12 {
			size = uint64(serialSizes[serial])
		}
		if size > uint64(end-at) {
			return nil, errMalformed
		}
		switch word := binary.BigEndian.Uint64(data[at:]); {
		case serial >= 12:
			cells[i] = cell{table.Span(at, int(size)), classBlob >> (serial & 1)}
		case serial == 7 && !math.IsNaN(math.Float64frombits(word)):
			cells[i] = cell{word, classReal}
		case serial == 0 || serial == 7:
			cells[i] = cell{0, classNull}
		default:
			n := int64(word) >> (64 - 8*size)
			if size == 0 {
				n = int64(serial - 8)
			}
			if cells[i] = (cell{uint64(n), classInteger}); p.Real[i] {
				cells[i] = cell{math.Float64bits(float64(n)), classReal}
			}
		}
		at += int(size)
	}
	if len(header) > 0 {
		return nil, errOtherShape
	} else if at != end {
		return nil, errMalformed
	}
	if p.Alias >= 0 {
		cells[p.Alias] = cell{uint64(p.rowid), classInteger}
	}
	return data[:end], nil
}

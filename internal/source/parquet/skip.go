package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/table"
)

// skipper reads a range without the row groups that fail a condition. Statistics can be wrong, so they only say which
// groups to suspect: one is passed over once the values of the condition's column, and only those, have been read.
type skipper struct {
	file   fileset.File
	footer *footer
	// within starts at the next row.
	within  fileset.Range
	filters []filter
	// run reads up to the next suspect group.
	run   *reader
	empty source.Batch
}

type filter struct {
	*fileset.Test
	column int
}

func (p Format) filters(f *footer) (filters []filter) {
	for _, condition := range p.Only {
		column := slices.IndexFunc(f.columns, func(n *node) bool { return n.name == condition.Column })
		if column < 0 {
			continue
		} else if test := fileset.NewTest(condition, f.columns[column].columnType(), p.Timezone); test != nil {
			filters = append(filters, filter{test, column})
		}
	}
	return filters
}

// suspect returns a filter that a row group's statistics say it fails, or nil.
func (s *skipper) suspect(group int) *filter {
	for i, f := range s.filters {
		n := s.footer.columns[f.column]
		stats := &s.footer.RowGroups[group].Columns[n.first].MetaData.Statistics
		bounds := [][]byte{stats.MinValue, stats.MaxValue}
		if stats.MaxValue == nil {
			bounds = [][]byte{stats.Min, stats.Max}
		}
		var v table.Vector
		for _, bound := range bounds {
			switch {
			case bounds[1] == nil:
			case !n.logical.Kind.InWord():
				v.AppendBytes(bound)
			case n.physical == format.Int32 && len(bound) == 4:
				v.AppendWord(uint64(int32(binary.LittleEndian.Uint32(bound))))
			case n.physical == format.Int64 && len(bound) == 8:
				v.AppendWord(binary.LittleEndian.Uint64(bound))
			default:
				small, _ := table.SmallBig(bound)
				v.AppendWord(uint64(small))
			}
		}
		if len(v.Words) == 2 && f.FailsBetween(&v, 0, 1) {
			return &s.filters[i]
		}
	}
	return nil
}

// fails reports whether every row from the next up to another fails a filter.
func (s *skipper) fails(f *filter, end int64) (bool, error) {
	r := newReader(s.file, s.footer, fileset.Range{From: s.within.From, To: end, Columns: []int{f.column}, Memory: s.within.Memory})
	defer r.Close()
	for {
		batch, err := r.Next()
		if errors.Is(err, io.EOF) {
			return true, nil
		} else if err != nil {
			return false, err
		}
		v := &batch.Columns[0]
		least, most := extremes(v, s.footer.columns[f.column].logical.Kind.InWord())
		if !f.FailsNull() && slices.Contains(v.Nulls, true) || least >= 0 && !f.FailsBetween(v, least, most) {
			return false, nil
		}
	}
}

// extremes returns the rows of the least and the greatest of some signed words or texts, or -1 if all are NULL.
func extremes(v *table.Vector, inWord bool) (least, most int) {
	least, most = -1, -1
	for i, w := range v.Words {
		switch {
		case v.Null(i):
		case least < 0:
			least, most = i, i
		case w == v.Words[least] || w == v.Words[most]:
		case inWord && int64(w) > int64(v.Words[most]), !inWord && bytes.Compare(v.Bytes(i), v.Bytes(most)) > 0:
			most = i
		case inWord && int64(w) < int64(v.Words[least]), !inWord && bytes.Compare(v.Bytes(i), v.Bytes(least)) < 0:
			least = i
		}
	}
	return least, most
}

// Next implements fileset.Reader. Each group that is passed over gives a batch of no rows, as progress.
func (s *skipper) Next() (*source.Batch, error) {
	starts, end := s.footer.starts, min(s.within.To, s.footer.starts[len(s.footer.RowGroups)])
	for {
		if s.run != nil {
			batch, err := s.run.Next()
			if s.within.From = s.run.Offset(); !errors.Is(err, io.EOF) {
				return batch, err
			}
			s.Close()
		}
		if s.within.From >= end {
			return nil, io.EOF
		}
		group := s.footer.groupOf(s.within.From)
		if f := s.suspect(group); f != nil {
			if fails, err := s.fails(f, min(end, starts[group+1])); err != nil {
				return nil, err
			} else if fails {
				s.within.From, s.empty.Columns = min(end, starts[group+1]), make([]table.Vector, len(s.within.Columns))
				return &s.empty, nil
			}
		}
		for group++; starts[group] < end && s.suspect(group) == nil; {
			group++
		}
		run := s.within
		run.To = min(end, starts[group])
		s.run = newReader(s.file, s.footer, run)
	}
}

// Offset implements fileset.Reader.
func (s *skipper) Offset() int64 { return s.within.From }

// Close implements fileset.Reader.
func (s *skipper) Close() {
	if s.run != nil {
		s.run.Close()
	}
	s.run = nil
}

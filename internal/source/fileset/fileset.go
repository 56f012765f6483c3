// Package fileset reads a file, a directory or a glob as one table, given the formats that read single files.
// Each file is a part, and name=value directories are columns.
package fileset

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/internal/table"
)

// File is an open file.
type File struct {
	files.File
	files.Handle
}

// Info is what a format finds out about a file without reading its rows.
type Info struct {
	// Columns are in the file's order. A column of kind 0 holds only NULLs, and is never asked for.
	Columns []table.Column `json:"-"`
	// Evolves says that the format's writers add columns over time, so that a column that the file lacks is NULL.
	Evolves bool `json:"-"`
	// Inferred says that the types come from the values, and that the format can give any column as untyped text
	// instead. It is asked to where files disagree.
	Inferred bool `json:"-"`
	// Rows may be an estimate.
	Rows int64 `json:"-"`
	// Grain is as in source.Layout.
	Grain int64 `json:"-"`
	// Extent is the offset of the file's end, in the format's own unit.
	Extent int64 `json:"extent"`
	// Whole says that the file is one split. Its offsets still serve as cursors, and may pass Extent.
	Whole bool `json:"whole,omitempty"`
	// Edges lists the offsets at which it is cheapest to start reading.
	Edges []int64 `json:"edges,omitempty"`
	// Detail is the format's own.
	Detail json.RawMessage `json:"detail,omitempty"`
}

// Range says what to read of a file.
type Range struct {
	// From is 0, or an offset that Near or a reader gave. To is ToEnd, or such an offset.
	From, To int64
	// Columns lists indexes of the file's columns.
	Columns []int
	// Types holds the type that each of them has in the layout.
	Types  []table.Type
	Memory int64
}

// ToEnd is the offset after every row of any file.
const ToEnd = 1<<63 - 1

// Format reads single files.
type Format interface {
	Inspect(file File) (Info, error)
	// Near returns an offset at or soon after the given one at which a row starts, or probably does.
	Near(file File, info Info, offset int64) (int64, error)
	Read(file File, info Info, r Range) (Reader, error)
}

// Reader streams a Range as a source.Reader does a split.
type Reader interface {
	Next() (*source.Batch, error)
	// Offset returns the offset after the last batch.
	Offset() int64
	Close()
}

// Source is a set of files.
type Source struct {
	Location source.Location
	// Only and Timezone are as in source.Spec.
	Only     []source.Condition
	Timezone string
	// Detect names a file's format, as a key of Formats.
	Detect  func(File) (string, error)
	Formats map[string]Format

	mu      sync.Mutex
	decoded map[*source.Layout]*listing
}

// listing is a layout's detail.
type listing struct {
	Files []listed `json:"files"`
	// Shapes holds, for each distinct list of columns, the file's index of each of the layout's columns, or -1.
	Shapes [][]int `json:"shapes"`
}

type listed struct {
	File   files.File `json:"file"`
	Format string     `json:"format"`
	Info   Info       `json:"info"`
	Shape  int        `json:"shape,omitempty"`
}

// inspectors is how many files are inspected at once, which hides the latency of S3.
const inspectors = 32

// Describe implements source.Source.
func (s *Source) Describe(ctx context.Context) (*source.Layout, error) {
	found, err := files.List(ctx, s.Location)
	if err != nil {
		return nil, err
	}
	list := &listing{Files: make([]listed, len(found))}
	failures := make([]error, len(found))
	var group errgroup.Group
	group.SetLimit(inspectors)
	for i, file := range found {
		group.Go(func() error {
			entry := &list.Files[i]
			entry.File = file
			failures[i] = s.with(ctx, file, func(file File) (err error) {
				if entry.Format, err = s.Detect(file); err == nil {
					entry.Info, err = s.Formats[entry.Format].Inspect(file)
				}
				return err
			})
			return nil
		})
	}
	_ = group.Wait()
	leftOut, err := list.sift(newSieve(s.Only, s.Timezone), failures)
	if err != nil {
		return nil, err
	}

	layout := &source.Layout{Pinned: true}
	if layout.Columns, err = list.unite(); err != nil {
		return nil, err
	}
	list.Files = slices.DeleteFunc(list.Files, func(entry listed) bool { return leftOut[entry.File.Path] })
	for _, entry := range list.Files {
		layout.Rows, layout.Grain = layout.Rows+entry.Info.Rows, max(layout.Grain, entry.Info.Grain)
		layout.Parts = append(layout.Parts, entry.Info.Extent)
	}
	layout.Detail, err = json.Marshal(list)
	layout.Version = fmt.Sprintf("%x", xxh3.Hash128(layout.Detail).Bytes())
	return layout, err
}

func (s *Source) with(ctx context.Context, file files.File, use func(File) error) error {
	handle, err := files.Open(ctx, s.Location, file)
	if err != nil {
		return err
	}
	err = use(File{file, handle})
	return cmp.Or(handle.Close(), err)
}

// unite returns the columns of all the files, then those of their directories, and fills in the shapes.
func (l *listing) unite() ([]table.Column, error) {
	var columns []table.Column
	var origins []string
	places := map[string]int{}
	add := func(column table.Column, origin string) int {
		at, known := places[column.Name]
		if !known {
			at, places[column.Name] = len(columns), len(columns)
			columns, origins = append(columns, column), append(origins, origin)
		} else if columns[at].Type.Kind == 0 {
			columns[at], origins[at] = column, origin
		}
		return at
	}
	l.agreeOnTypes()
	for _, entry := range l.Files {
		seen := map[int]bool{}
		for _, column := range entry.Info.Columns {
			at := add(column, entry.File.Name)
			if seen[at] {
				return nil, fault.Inputf("%s has two columns named %q; rename one", entry.File.Name, column.Name)
			} else if column.Type.Kind != 0 && column.Type != columns[at].Type {
				return nil, fault.Inputf("column %q has one type in %s and another in %s; compare them apart, or pick one sort of file with a glob",
					column.Name, origins[at], entry.File.Name)
			}
			seen[at] = true
		}
	}
	inFiles := len(columns)
	if inFiles == 0 && !slices.ContainsFunc(l.Files, func(entry listed) bool { return !entry.Info.Evolves || entry.Info.Rows > 0 }) {
		l.Files = nil
		return nil, nil
	} else if inFiles == 0 {
		return nil, fault.Inputf("%s is empty: it has no header or columns; check that it was written whole", l.Files[0].File.Name)
	}
	for _, entry := range l.Files {
		for _, hive := range entry.File.Hive {
			add(table.Column{Name: hive.Name}, "")
		}
	}
	for at := range columns {
		if columns[at].Type.Kind == 0 {
			columns[at].Type.Kind = table.Untyped
		}
	}
	for i := range l.Files {
		entry, shape := &l.Files[i], slices.Repeat([]int{-1}, len(columns))
		for own, column := range entry.Info.Columns {
			if column.Type.Kind != 0 {
				shape[places[column.Name]] = own
			}
		}
		if at := slices.Index(shape[:inFiles], -1); at >= 0 && !entry.Info.Evolves && len(entry.Info.Columns) > 0 {
			return nil, fault.Inputf("%s lacks column %q, which %s has; give the files one header, or pick some with a glob",
				entry.File.Name, columns[at].Name, origins[at])
		}
		for _, hive := range entry.File.Hive {
			if at := places[hive.Name]; shape[at] < 0 && at < inFiles && columns[at].Type.Kind != table.Untyped && columns[at].Type.Kind != table.Text {
				return nil, fault.Inputf("column %q is a directory of %s but a typed column of %s; compare them apart", hive.Name, entry.File.Name, origins[at])
			}
		}
		if entry.Shape = slices.IndexFunc(l.Shapes, func(known []int) bool { return slices.Equal(known, shape) }); entry.Shape < 0 {
			entry.Shape, l.Shapes = len(l.Shapes), append(l.Shapes, shape)
		}
	}
	return columns, nil
}

// agreeOnTypes makes an inferred column untyped if any file has it untyped, and a tagged one JSON if its files disagree.
func (l *listing) agreeOnTypes() {
	untyped, tagged, seems := map[string]bool{}, map[string]table.Kind{}, map[string]table.Kind{}
	for _, entry := range l.Files {
		for _, column := range entry.Info.Columns {
			untyped[column.Name] = untyped[column.Name] || column.Type.Kind == table.Untyped
			seems[column.Name] = max(seems[column.Name], column.Type.Seems)
			if known := cmp.Or(tagged[column.Name], column.Type.Kind); column.Type.Tagged && known != column.Type.Kind {
				tagged[column.Name] = table.JSON
			} else if column.Type.Tagged {
				tagged[column.Name] = known
			}
		}
	}
	for _, entry := range l.Files {
		for i, column := range entry.Info.Columns {
			if column.Type.Kind == table.Untyped || entry.Info.Inferred && untyped[column.Name] {
				entry.Info.Columns[i].Type.Kind, entry.Info.Columns[i].Type.Seems = table.Untyped, seems[column.Name]
			} else if column.Type.Tagged {
				entry.Info.Columns[i].Type.Kind = tagged[column.Name]
			}
		}
	}
}

// listing decodes a layout's detail, once.
func (s *Source) listing(layout *source.Layout) (*listing, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if list := s.decoded[layout]; list != nil {
		return list, nil
	}
	list := &listing{}
	if err := json.Unmarshal(layout.Detail, list); err != nil {
		return nil, fmt.Errorf("the plan's list of files is damaged (%w); start a new run", err)
	}
	s.decoded = map[*source.Layout]*listing{layout: list}
	return list, nil
}

// Cut implements source.Source. It moves each cut to the start of a file, or to an edge within one, if that is close.
func (s *Source) Cut(ctx context.Context, layout *source.Layout, cuts source.Cuts) ([]source.Position, error) {
	list, err := s.listing(layout)
	if err != nil {
		return nil, err
	}
	line := layout.Line()
	positions := make([]source.Position, cuts.Splits-1)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(inspectors)
	for i := range positions {
		at := line.At(float64(i+1) / float64(cuts.Splits))
		if at.Part < len(list.Files) {
			info, reach, wanted := list.Files[at.Part].Info, line.Length()/int64(cuts.Splits)/4, at.Offset
			for _, edge := range append([]int64{0, info.Extent}, info.Edges...) {
				if gap := max(edge-wanted, wanted-edge); gap <= reach {
					at.Offset, reach = edge, gap
				}
			}
		}
		group.Go(func() (err error) {
			positions[i], err = s.Near(ctx, layout, at)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	slices.SortFunc(positions, source.Position.Compare)
	return slices.DeleteFunc(slices.Compact(positions), func(p source.Position) bool {
		return p == source.Position{} || p == layout.End()
	}), nil
}

// Near implements source.Seeker.
func (s *Source) Near(ctx context.Context, layout *source.Layout, at source.Position) (source.Position, error) {
	list, err := s.listing(layout)
	if err != nil || at.Part >= len(list.Files) || at.Offset == 0 {
		return at, err
	}
	entry := list.Files[at.Part]
	switch {
	case entry.Info.Whole && at.Offset < entry.Info.Extent/2:
		at.Offset = 0
	case entry.Info.Whole:
		at.Offset = entry.Info.Extent
	case at.Offset < entry.Info.Extent:
		err = s.with(ctx, entry.File, func(file File) (err error) {
			at.Offset, err = s.Formats[entry.Format].Near(file, entry.Info, at.Offset)
			return err
		})
	}
	if at.Offset >= entry.Info.Extent {
		at = source.Position{Part: at.Part + 1}
	}
	return at, err
}

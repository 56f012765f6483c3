package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational"
	"github.com/tieout/tieout/internal/table"
)

// keyRanges divides a table by one column. The bounds are sorted by the very operator that the ranges use, which is
// the index's, so no search path or collation can make ranges overlap.
type keyRanges struct {
	relational.Ranges
	Column  string `json:"column"`
	Type    string `json:"type"`
	Collate string `json:"collate,omitempty"`
	Less    string `json:"less"`
	AtLeast string `json:"at_least"`
}

// keyRanges returns ranges, as yet without bounds, if an index serves the key's leading column.
func (r *relation) keyRanges(key []int) *keyRanges {
	// A composite value can both be NULL and lie in a range.
	if len(key) == 0 || r.inherited() || !r.heap() || r.columns[key[0]].kind() == table.JSON {
		return nil
	}
	for _, index := range r.indexes {
		if c := r.columns[key[0]]; index.Columns[0] == key[0] {
			return &keyRanges{
				Ranges: relational.Ranges{Name: c.Name, OnKey: true},
				Column: c.quoted(), Type: c.Type, Collate: index.Collate, Less: index.Less, AtLeast: index.AtLeast,
			}
		}
	}
	return nil
}

// typed gives an expression the index's type and collation.
func (k *keyRanges) typed(expression string) string {
	return "(" + expression + "::" + k.Type + k.Collate + ")"
}

func (k *keyRanges) tests(part int) []string {
	if part > len(k.Bounds) {
		return []string{k.Column + " is null"}
	}
	return k.Tests(part, k.typed(k.Column)+" "+k.AtLeast, k.typed(k.Column)+" "+k.Less, func(bound string) string { return k.typed(literal(bound)) })
}

// visits estimates how many of so many ranges have rows in a block: about 1 where rows are stored in key order,
// and up to all of them under a random key.
func (s *session) visits(ctx context.Context, r *relation, k *keyRanges, parts int) (visits float64, err error) {
	from, _ := r.sample(max(200, 2*parts))
	err = s.conn.QueryRow(ctx, fmt.Sprintf(`
		select count(distinct (leaf, block, part))::float8 / greatest(1, count(distinct (leaf, block))) from (
			select tableoid as leaf, (ctid::text::point)[0] as block, ntile($1) over (order by %s using %s) as part from %s) sample`,
		k.typed(k.Column), k.Less, from), parts).Scan(&visits)
	return visits, err
}

// chooseBounds sets the bounds for about so many parts. Where it can take the other side's, it returns that side's cuts too.
func (s *session) chooseBounds(ctx context.Context, r *relation, k *keyRanges, rows int64, cuts source.Cuts, parts int) ([]source.Position, error) {
	theirs, err := s.borrowBounds(ctx, k, cuts.Like)
	if err != nil {
		return nil, err
	}
	// Parts that match cancel best, so our own bounds are added only where theirs are far too few.
	var ours []string
	if theirs == nil || parts > 2*(len(theirs)+1) {
		if ours, err = s.sampleBounds(ctx, r, k, rows, parts); err != nil {
			return nil, err
		}
	}
	places, err := s.setBounds(ctx, k, slices.Concat(theirs, ours))
	if err != nil || theirs == nil {
		return nil, err
	}

	var at []source.Position
	for _, cut := range cuts.LikeCuts {
		part := len(k.Bounds) + 1
		if cut.Part <= len(theirs) {
			part = places[cut.Part-1] + 1
		}
		at = append(at, source.Position{Part: part})
	}
	slices.SortFunc(at, source.Position.Compare)
	return slices.Compact(at), nil
}

// borrowBounds returns the other side's bounds, if it has any and they all cast to our type.
func (s *session) borrowBounds(ctx context.Context, k *keyRanges, like *source.Layout) ([]string, error) {
	theirs := k.Theirs(like)
	if theirs == nil {
		return nil, nil
	}
	if err := s.exec(ctx, "savepoint borrow"); err != nil {
		return nil, err
	}
	_, err := s.setBounds(ctx, k, theirs)
	if sqlState(err) != "" {
		return nil, s.exec(ctx, "rollback to borrow")
	}
	return theirs, err
}

// sampleBounds returns quantiles of the column. The rows of a block tend to be neighbours, so it takes many blocks and
// few rows of each.
func (s *session) sampleBounds(ctx context.Context, r *relation, k *keyRanges, rows int64, parts int) ([]string, error) {
	blocks := max(2000, 50*parts)
	from, share := r.sample(blocks)
	return collect(ctx, s, pgx.RowTo[string], fmt.Sprintf(`
		select pg_catalog.concat(value) from (
			select value, row_number() over (order by value using %s) - 1 as i, count(*) over () as n
			from (select %s as value from %s where %s is not null and random() < $1) sample) ranked
		where i > 0 and i * $2 / n > (i - 1) * $2 / n`, k.Less, k.typed(k.Column), from, k.Column),
		float64(5*blocks)/max(1, share*float64(rows)), parts)
}

// setBounds has the server sort the values and drop repeats. It returns the place in Bounds of each.
// Bounds are spelt anew, so that a text such as "today" cannot mean one thing now and another when it is read.
func (s *session) setBounds(ctx context.Context, k *keyRanges, values []string) ([]int, error) {
	type bound struct {
		Text         string
		Given, Place int
	}
	bounds, err := collect(ctx, s, pgx.RowToStructByPos[bound], fmt.Sprintf(`
		select pg_catalog.concat(value), i - 1, dense_rank() over (order by value using %s) - 1
		from (select %s as value, i from unnest($1::text[]) with ordinality as given (spelt, i)) typed order by 3`,
		k.Less, k.typed("spelt")), values)
	k.Bounds = nil
	places := make([]int, len(values))
	for _, b := range bounds {
		if places[b.Given] = b.Place; b.Place == len(k.Bounds) {
			k.Bounds = append(k.Bounds, b.Text)
		}
	}
	return places, err
}

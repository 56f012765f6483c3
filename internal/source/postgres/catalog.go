package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational"
	"github.com/tieout/tieout/internal/table"
)

// relation is a table or view as the catalog has it. Names of objects are SQL, ready quoted.
type relation struct {
	name string
	kind string
	// granted says that this user can select from the whole relation, not just from some columns.
	granted bool
	columns []column
	indexes []index
	leaves  []leaf
	// values are those of a query's parameters.
	values []relational.Value
}

// column is a column, with domains replaced by their base types.
type column struct {
	Name    string
	NotNull bool
	Type    string
	// Class and ItemClass are as classOf gives them. Only an array has an ItemClass.
	Class, ItemClass string
}

// index is a valid btree index over all rows.
type index struct {
	// Columns holds indexes of the relation's columns, and -1 for an expression.
	Columns         []int
	Primary, Unique bool
	// Less, AtLeast and Collate give the order of the leading column.
	Less, AtLeast, Collate string
}

// leaf is one of the relations that hold the rows: the relation itself, its partitions or its heirs.
type leaf struct {
	Name   string
	Blocks int64
	// Heap says that the leaf is stored in the usual way, so that it can be sampled.
	Heap bool
	// Direct says that this user can read the leaf, and its ctid, without going through its parent.
	Direct bool
}

// classOf is SQL that sorts the pg_type row t by how its values travel: by the name of its send function.
const classOf = `case when t.typelem <> 0 and t.typlen = -1 then 'array' when t.typtype = 'c' then 'composite'
	else coalesce((select proname::text from pg_proc where oid = t.typsend), '') end`

// baseOf is SQL for the pg_type row t that lies under any domains of a type. The limits keep the planner to the index,
// where it would read all of pg_type for each column.
func baseOf(oid string) string {
	return `(with recursive chain (id) as (select ` + oid + ` union all
			select under from chain, lateral (select typbasetype as under from pg_type where oid = id and typtype = 'd' limit 1) d)
		select format('%I.%I', (select nspname from pg_namespace where oid = t.typnamespace), typname) as name, t.typelem, ` + classOf + ` as class
		from chain, lateral (select typname, typnamespace, typelem, typlen, typtype, typsend from pg_type where oid = id and typtype <> 'd' limit 1) t)`
}

var columnsSQL = `
	select attname::text,
		attnotnull and not exists (select from pg_constraint where conrelid = attrelid and contype = 'n' and conkey = array[attnum] and not convalidated),
		base.name, base.class, coalesce(item.class, '')
	from pg_attribute a
	cross join lateral ` + baseOf("a.atttypid") + ` base
	left join lateral ` + baseOf("base.typelem") + ` item on base.class = 'array'
	where attrelid = $1::text::regclass and attnum > 0 and not attisdropped order by attnum`

// operatorOf is SQL for a btree strategy's operator in the pg_opclass row c.
func operatorOf(strategy string) string {
	return `(select format('operator(%I.%s)', nspname, oprname)
		from pg_amop join pg_operator o on o.oid = amopopr join pg_namespace n on n.oid = oprnamespace
		where amopfamily = c.opcfamily and amoplefttype = c.opcintype and amoprighttype = c.opcintype and amopstrategy = ` + strategy + `)`
}

var indexesSQL = `
	select array(
			select (select count(*) - 1 from pg_attribute where attrelid = indrelid and attnum between 1 and indkey[k] and not attisdropped)
			from generate_series(0, indnkeyatts - 1) k order by k),
		indisprimary, indisunique, ` + operatorOf("1") + `, ` + operatorOf("4") + `,
		coalesce((select format(' collate %I.%I', nspname, collname)
			from pg_collation l join pg_namespace n on n.oid = collnamespace where l.oid = indcollation[0]), '')
	from pg_index join pg_opclass c on c.oid = indclass[0] join pg_am m on m.oid = opcmethod
	where indrelid = $1::text::regclass and indisvalid and indpred is null and amname = 'btree'
	order by indisprimary desc, opcdefault desc, indexrelid`

// leavesSQL leaves out what a query of the parent leaves out: partitions on their way out, and other sessions' heirs.
const leavesSQL = `
	with recursive tree (id) as (
		select $1::text::regclass::oid
		union select inhrelid from tree join pg_inherits i on inhparent = id where to_jsonb(i) ->> 'inhdetachpending' is distinct from 'true')
	select format('%I.%I', nspname, relname), coalesce(pg_relation_size(id), 0) / current_setting('block_size')::int,
		coalesce(amname = 'heap', false),
		has_schema_privilege(n.oid, 'usage') and has_table_privilege(id, 'select') and not row_security_active(id)
	from tree join pg_class c on c.oid = id join pg_namespace n on n.oid = relnamespace left join pg_am m on m.oid = relam
	where relkind <> 'p' and relpersistence <> 't' order by length(relname), relname, nspname`

func (s *session) inspect(ctx context.Context, d *detail) (r *relation, err error) {
	if d.Query != nil {
		return s.inspectQuery(ctx, *d.Query)
	}
	name := d.Table
	// This fails now where a read would fail later, and locks even what LOCK TABLE cannot.
	if err := s.exec(ctx, "select from "+name+" limit 0"); err != nil {
		return nil, err
	}
	r = &relation{name: name}
	err = s.conn.QueryRow(ctx, `
		select relkind::text, has_table_privilege(oid, 'select')
		from pg_class where oid = $1::text::regclass`, name).Scan(&r.kind, &r.granted)
	if err != nil {
		return nil, err
	}
	if r.columns, err = collect(ctx, s, pgx.RowToStructByPos[column], columnsSQL, name); err != nil {
		return nil, err
	}
	if r.indexes, err = collect(ctx, s, pgx.RowToStructByPos[index], indexesSQL, name); err != nil {
		return nil, err
	}
	r.leaves, err = collect(ctx, s, pgx.RowToStructByPos[leaf], leavesSQL, name)
	return r, err
}

// reinspect is inspect for a table that must still be as it was planned. Its bytes would else be misread.
func (s *session) reinspect(ctx context.Context, layout *source.Layout, d *detail) (*relation, error) {
	r, err := s.inspect(ctx, d)
	if err == nil && r.version() != layout.Version {
		return nil, fault.Inputf("the columns, keys or partitions of %s have changed since the run began; start a new run", s.db.spec.At.Name)
	}
	return r, err
}

func (r *relation) version() string {
	hash := sha256.New()
	primary, unique := r.keys()
	_, _ = fmt.Fprintf(hash, "%q %s %v %v", r.name, r.kind, primary, unique)
	for _, c := range r.columns {
		_, _ = fmt.Fprintf(hash, " %q %q", c.Name, c.Type)
	}
	for _, v := range r.values {
		_, _ = fmt.Fprintf(hash, " %q", v.Text)
	}
	for _, l := range r.leaves {
		_, _ = fmt.Fprintf(hash, " %q", l.Name)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// inherited reports whether the relation has heirs, which its indexes do not cover.
func (r *relation) inherited() bool { return r.kind != "p" && len(r.leaves) > 1 }

func (r *relation) keys() (primary []int, unique [][]int) {
	for _, index := range r.indexes {
		if index.Primary {
			primary = index.Columns
		}
		// Distinct arrays can have the same JSON.
		doubtful := func(c int) bool { return c < 0 || !r.columns[c].NotNull || r.columns[c].kind() == table.JSON }
		if index.Unique && !r.inherited() && !slices.ContainsFunc(index.Columns, doubtful) {
			unique = append(unique, index.Columns)
		}
	}
	slices.SortFunc(unique, slices.Compare)
	return primary, slices.CompactFunc(unique, slices.Equal)
}

func (r *relation) blocks() (total int64) {
	for _, l := range r.leaves {
		total += l.Blocks
	}
	return total
}

func (r *relation) heap() bool {
	return !slices.ContainsFunc(r.leaves, func(l leaf) bool { return !l.Heap })
}

// sample returns a FROM item for about so many of the relation's blocks, and the share of all blocks that they are.
func (r *relation) sample(blocks int) (from string, share float64) {
	share = min(1, float64(blocks)/float64(max(1, r.blocks())))
	return fmt.Sprintf("%s tablesample pg_catalog.system (%g)", r.name, 100*share), share
}

// estimate counts the rows of a sample, as statistics can be stale or missing. What has no blocks is left to the planner.
func (s *session) estimate(ctx context.Context, r *relation) (int64, error) {
	// Of one table among many, all that matters is whether it is small.
	const smallBlocks, usualRows = 500, 60
	if s.keeper != nil && r.heap() && r.blocks() <= smallBlocks {
		return r.blocks() * usualRows, nil
	} else if r.heap() {
		from, share := r.sample(1000)
		var rows int64
		err := s.conn.QueryRow(ctx, "select count(*) from "+from).Scan(&rows)
		return int64(float64(rows) / share), err
	}
	var plans [1]struct {
		Plan struct {
			Rows float64 `json:"Plan Rows"`
		}
	}
	result := s.conn.PgConn().ExecParams(ctx, "explain (format json) select from "+r.name, parameters(r.values), nil, nil, nil).Read()
	if result.Err != nil || len(result.Rows) == 0 {
		return 0, result.Err
	}
	err := json.Unmarshal(result.Rows[0][0], &plans)
	return int64(min(plans[0].Plan.Rows, 1e12)), err
}

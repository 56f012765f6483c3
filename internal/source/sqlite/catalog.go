package sqlite

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational"
	"github.com/tieout/tieout/internal/table"
)

var syntax = relational.Syntax{Strings: "'", Names: "\"`["}

// tables lists the file's tables and views, without SQLite's own.
func (c *conn) tables() ([]string, error) {
	rows, err := c.collect(`select name from pragma_table_list where schema = 'main' and type <> 'shadow' and name not like 'sqlite\_%' escape '\' order by 1`)
	return slices.Concat(rows...), err
}

// find returns the name of the location's table. A lone one need not be named.
func (c *conn) find() (string, error) {
	tables, err := c.tables()
	name := c.db.spec.At.Part
	switch {
	case err != nil:
		return "", err
	case name == "" && len(tables) == 1:
		return tables[0], nil
	case name == "":
		return "", fault.Inputf("%s needs a #table after it; %s", c.db.spec.At.Name, relational.Offer(tables))
	}
	if steps, _ := relational.ParseName(c.db.spec.At, name); !slices.Contains(tables, name) && (len(steps) == 1 || len(steps) == 2 && steps[0].Text == "main") {
		name = steps[len(steps)-1].Text
	}
	return relational.Pick(tables, name, c.detail.File.Name)
}

// inspect fills in the columns, the keys and the number of rows.
func (c *conn) inspect(layout *source.Layout, d *detail) (err error) {
	var name string
	var listed [][]string
	if c.db.spec.Query != "" {
		err = c.bindQuery(d)
	} else if name, err = c.find(); err == nil {
		d.From = quote(name)
		listed, err = c.collect("select wr from pragma_table_list(?) where type = 'table'", relational.Value{Text: name})
	}
	if err != nil {
		return err
	}
	encoding, _, err := c.ask("pragma encoding")
	if err != nil {
		return err
	}
	count, err := c.start("select * from "+d.From, d.Values...)
	if err != nil {
		return err
	}
	layout.Columns = make([]table.Column, count)
	profiles, stored := make([]profile, count), len(listed) > 0
	for i := range profiles {
		layout.Columns[i].Name, profiles[i].declared = c.heading(i)
	}
	if stored && listed[0][0] == "0" && encoding == "UTF-8" && d.Log == "" {
		if d.Tree, err = c.findTree(name, profiles); err != nil {
			return err
		}
	}
	if layout.Rows, err = c.survey(d, profiles); err != nil {
		return err
	}
	for i, p := range profiles {
		t := &layout.Columns[i].Type
		if t.Kind = p.kind(stored); t.Kind == table.Untyped {
			t.Spells = p.spells()
		}
		d.Operands = append(d.Operands, p.operand(layout.Columns[i].Name, t.Kind, stored, encoding == "UTF-8"))
	}
	if !stored {
		return nil
	}
	if c.db.spec.Preview {
		count, _, err := c.ask("select count(*) from " + d.From)
		if layout.Rows, _ = strconv.ParseInt(count, 10, 64); err != nil {
			return err
		}
	}
	return c.inspectKeys(layout, d, name, listed[0][0] == "1", profiles)
}

// findTree returns a rowid table's tree, unless some column is generated, and so may not be stored.
func (c *conn) findTree(name string, profiles []profile) (*tree, error) {
	rows, err := c.collect(`select rootpage, (select coalesce(max(cid), -1) from pragma_table_xinfo(?1) where pk)
		from sqlite_schema where type = 'table' and name = ?1 and not exists (select 1 from pragma_table_xinfo(?1) where hidden)`, relational.Value{Text: name})
	if err != nil || len(rows) != 1 {
		return nil, err
	}
	root, _ := strconv.ParseUint(rows[0][0], 10, 32)
	// The largest size, 65536, is written as 1.
	t := &tree{Root: uint32(root), PageSize: int(binary.LittleEndian.Uint16(c.head[16:])) << 8}
	t.Usable = t.PageSize - int(c.head[20])
	t.Alias, _ = strconv.Atoi(rows[0][1])
	for _, p := range profiles {
		t.Real = append(t.Real, p.real())
	}
	// A primary key that stands for the rowid has no index.
	if rows, err = c.collect("select 1 from pragma_index_list(?) where origin = 'pk'", relational.Value{Text: name}); len(rows) > 0 {
		t.Alias = -1
	}
	return t, err
}

// survey fills in the profiles from the tree, and else from the library. A preview needs only the first batches of a read.
func (c *conn) survey(d *detail, profiles []profile) (int64, error) {
	most := int64(math.MaxInt64)
	if c.db.spec.Preview {
		most = 10_000
	}
	if d.Tree != nil {
		if rows, err := survey(c.pages(d.Tree), profiles, most); err != errOtherShape {
			return rows, err
		}
		d.Tree = nil
	}
	if _, err := c.start("select * from "+d.From, d.Values...); err != nil {
		return 0, err
	}
	return survey(c, profiles, most)
}

func (c *conn) bindQuery(d *detail) (err error) {
	if d.Query, err = relational.Bind(c.db.spec.Query, c.db.spec.Params, syntax); err != nil {
		return err
	}
	// Within brackets, SQLite would rename a column that has another's name in any case. This statement is never run.
	count, err := c.start(d.Select(), d.Values...)
	columns := make([]table.Column, count)
	for i := range columns {
		name, _ := c.heading(i)
		columns[i].Name = strings.ToLower(name)
	}
	return cmp.Or(err, relational.CheckColumns(columns))
}

// inspectKeys finds a table's keys, and the order of its rows. Clustered says that it is WITHOUT ROWID.
func (c *conn) inspectKeys(layout *source.Layout, d *detail, name string, clustered bool, profiles []profile) error {
	place := func(name string) int {
		return slices.IndexFunc(layout.Columns, func(column table.Column) bool { return strings.EqualFold(column.Name, name) })
	}
	exact := func(name string) int {
		return slices.IndexFunc(layout.Columns, func(column table.Column) bool { return column.Name == name })
	}
	primary, err := c.collect("select name from pragma_table_xinfo(?) where pk > 0 order by pk", relational.Value{Text: name})
	if err != nil {
		return err
	}
	for _, row := range primary {
		layout.PrimaryKey = append(layout.PrimaryKey, exact(row[0]))
	}
	terms, err := c.collect(`select l.name, l.origin, x.name, x.coll, x."desc", x.cid from pragma_index_list(?) l, pragma_index_xinfo(l.name) x
		where l."unique" and not l.partial and x.key order by l.seq, x.seqno`, relational.Value{Text: name})
	if err != nil {
		return err
	}
	var order []string
	var unique []int
	aliased := len(primary) == 1
	for i, term := range terms {
		column := -1
		if !strings.HasPrefix(term[5], "-") {
			column = exact(term[2])
		}
		if unique = append(unique, column); i+1 == len(terms) || terms[i+1][0] != term[0] {
			// In a column of one class, values that differ are read as different.
			doubtful := func(c int) bool {
				return c < 0 || !slices.Contains([]class{classInteger, classText, classBlob}, profiles[c].classes)
			}
			if !slices.ContainsFunc(unique, doubtful) {
				layout.Unique = append(layout.Unique, unique)
			}
			unique = nil
		}
		// A primary key that stands for the rowid has no index.
		if aliased = aliased && term[1] != "pk"; term[1] != "pk" || !clustered {
			continue
		}
		first := leader{Column: column, Name: term[2], Collate: " collate " + quote(term[3]), Kind: layout.Columns[column].Type.Kind}
		if order == nil && profiles[column].ranged(first.Kind) {
			d.Leader = &first
		}
		order = append(order, first.term()+map[string]string{"1": " desc"}[term[4]])
	}
	aliases := []string{"rowid", "_rowid_", "oid"}
	if free := slices.IndexFunc(aliases, func(alias string) bool { return place(alias) < 0 }); aliased {
		d.Leader = &leader{Column: layout.PrimaryKey[0], Name: primary[0][0], Kind: table.Int}
		layout.Unique = append(layout.Unique, layout.PrimaryKey)
	} else if !clustered && free >= 0 {
		d.Leader = &leader{Column: -1, Name: aliases[free], Kind: table.Int}
	}
	if d.Order = strings.Join(order, ", "); order == nil && d.Leader != nil {
		d.Order = d.Leader.term()
	}
	return nil
}

// ranged reports whether a table's column compares with constants of a kind as they do with each other.
func (p *profile) ranged(kind table.Kind) bool {
	return kind == table.Int || kind == table.Binary || kind == table.Text && p.classes == classText && !p.numeric()
}

package mysql

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational"
	"github.com/tieout/tieout/internal/table"
)

const primary = "PRIMARY"

// index is a B-tree that starts with the whole of a column.
type index struct {
	Name   string `json:"name"`
	Column int    `json:"column"`
}

func text(values ...string) (bound []relational.Value) {
	for _, value := range values {
		bound = append(bound, relational.Value{Text: value})
	}
	return bound
}

// named returns a result's rows by the names of its columns in lower case, as servers differ in which they have.
func (s *session) named(sql string, values ...relational.Value) ([]map[string]string, error) {
	r, err := s.query(sql, values...)
	rows := make([]map[string]string, len(r.rows))
	for i, row := range r.rows {
		rows[i] = map[string]string{}
		for c, cell := range row {
			rows[i][strings.ToLower(r.columns[c].name)] = cell
		}
	}
	return rows, err
}

// tables lists the tables and views of a database that the user can see.
func (s *session) tables(database string) ([]string, error) {
	rows, err := s.collect("select table_name from information_schema.tables where table_schema = ? order by 1", text(database)...)
	return slices.Concat(rows...), err
}

// find returns the database and the table that the location names.
func (s *session) find() (database, name string, err error) {
	at := s.db.spec.At
	address, fragment, _ := relational.ParseURL(at, "MySQL")
	if fragment == "" {
		return "", "", fault.Inputf("%s names no table; add #table or #database.table", at.Name)
	}
	steps, err := relational.ParseName(at, fragment)
	if err != nil {
		return "", "", err
	}
	if database = strings.Trim(address.Path, "/"); len(steps) == 2 {
		database = steps[0].Text
	} else if database == "" {
		return "", "", fault.Inputf("%s names no database; add /database before the #", at.Name)
	}
	tables, err := s.tables(database)
	if err == nil {
		name, err = relational.Pick(tables, steps[len(steps)-1].Text, "the database "+relational.OneLine(database))
	}
	return database, name, err
}

func (s *session) inspectTable(layout *source.Layout, d *detail) error {
	database, name, err := s.find()
	if err != nil {
		return err
	}
	d.From = quote(database) + "." + quote(name)
	const of = " where table_schema = ? and table_name = ?"
	// This lists invisible columns, which * leaves out.
	declared, err := s.named(`select concat(column_name) as name, convert(data_type using utf8mb4) as type, collation_name, is_nullable
		from information_schema.columns`+of+" order by ordinal_position", text(database, name)...)
	if err != nil {
		return err
	}
	var selected []string
	for _, column := range declared {
		selected = append(selected, quote(column["name"]))
	}
	if selected == nil {
		// A view that is broken has no columns, and reading it says why.
		selected = []string{"*"}
	}
	empty, err := s.query("select " + strings.Join(selected, ", ") + " from " + d.From + " limit 0")
	if err != nil {
		return err
	} else if len(empty.columns) != len(declared) {
		return fault.Transient(fmt.Errorf("%s is being altered; try again", s.db.spec.At.Name))
	}
	definition, err := s.definition(database, name)
	if err != nil {
		return err
	}
	for c, column := range declared {
		if strings.Contains(definition, " CHECK (json_valid("+selected[c]+"))") {
			column["type"] = "json"
		}
		empty.columns[c].name = column["name"]
		model, f := newField(empty.columns[c], column["type"], column["collation_name"])
		layout.Columns, d.Fields = append(layout.Columns, model), append(d.Fields, f)
	}
	return s.inspectIndexes(layout, d, declared, engine.MatchString(definition))
}

// engine matches the definition of a table whose engine enforces its keys, as one that stands for other tables does not.
var engine = regexp.MustCompile(`\n\) ENGINE=(InnoDB|MyISAM|Aria|MEMORY|ROCKSDB) `)

// definition returns the statement that would create a table, which alone shows every user what MariaDB has made of JSON.
// It is empty for a view, and where the user may not see it.
func (s *session) definition(database, name string) (string, error) {
	rows, err := s.named("show create table " + quote(database) + "." + quote(name))
	if _, transient := advise(err); err != nil && transient {
		return "", err
	} else if len(rows) == 0 {
		return "", nil
	}
	return rows[0]["create table"], nil
}

// inspectIndexes finds the keys and the indexes that ranges can use. Enforced says that the table keeps its keys unique.
func (s *session) inspectIndexes(layout *source.Layout, d *detail, declared []map[string]string, enforced bool) error {
	rows, err := s.named("show index from " + d.From)
	var names []string
	columns, unique := map[string][]int{}, map[string]bool{}
	for _, row := range rows {
		name := row["key_name"]
		c := slices.IndexFunc(layout.Columns, func(column table.Column) bool { return column.Name == row["column_name"] })
		if columns[name] == nil {
			names, unique[name] = append(names, name), enforced && row["non_unique"] == "0"
			whole := row["index_type"] == "BTREE" && row["sub_part"] == "" && row["visible"] != "NO" && row["ignored"] != "YES"
			if whole && c >= 0 && d.Fields[c].Ranged {
				d.Indexes = append(d.Indexes, index{name, c})
			}
		}
		columns[name] = append(columns[name], c)
		// Two values of an ENUM, or two characters of some character sets, can be read as the same text.
		unique[name] = unique[name] && c >= 0 && declared[c]["is_nullable"] == "NO" && (d.Fields[c].Ranged || d.Fields[c].Wire != table.Text)
	}
	if !slices.Contains(columns[primary], -1) {
		layout.PrimaryKey = columns[primary]
	}
	for _, name := range names {
		if unique[name] {
			layout.Unique = append(layout.Unique, columns[name])
		}
	}
	return err
}

// syntaxModes are the parts of a server's sql_mode that say what a query means.
var syntaxModes = []string{"ANSI_QUOTES", "HIGH_NOT_PRECEDENCE", "IGNORE_SPACE", "NO_BACKSLASH_ESCAPES", "NO_UNSIGNED_SUBTRACTION", "PIPES_AS_CONCAT", "REAL_AS_FLOAT"}

func (s *session) inspectQuery(layout *source.Layout, d *detail) (err error) {
	modes := slices.DeleteFunc(strings.Split(s.serverMode, ","), func(mode string) bool { return !slices.Contains(syntaxModes, mode) })
	syntax := relational.Syntax{Strings: `'"`, Names: "`", Backslash: !slices.Contains(modes, "NO_BACKSLASH_ESCAPES"), MySQL: true}
	if slices.Contains(modes, "ANSI_QUOTES") {
		syntax.Strings, syntax.Names = "'", "`\""
	}
	d.Mode = strings.Join(modes, ",")
	if d.Query, err = relational.Bind(s.db.spec.Query, s.db.spec.Params, syntax); err != nil {
		return err
	}
	if err := s.exec("set sql_mode = '" + d.Mode + "'"); err != nil {
		return err
	}
	empty, err := s.query("select * from "+d.From+" limit 0", d.Values...)
	for _, column := range empty.columns {
		model, f := newField(column, "", "")
		layout.Columns, d.Fields = append(layout.Columns, model), append(d.Fields, f)
	}
	return err
}

func version(layout *source.Layout, d *detail) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%#v %#v %#v %v %v", d.Query, d.Fields, layout.Columns, layout.PrimaryKey, layout.Unique)))
}

// survey loosens each column that holds a value which its type cannot, such as a zero date. A column has one type for
// the whole run, and nothing but the rows can tell. A query may be costly, so there all that are in doubt are loosened.
func (s *session) survey(layout *source.Layout, d *detail) (err error) {
	var doubtful []int
	var names, found []string
	for c, f := range d.Fields {
		if f.odd != "" && s.db.spec.Query != "" {
			d.Fields[c].loosen(&layout.Columns[c].Type)
		} else if f.odd != "" {
			doubtful, names, found = append(doubtful, c), append(names, f.Select), append(found, "max("+f.odd+")")
		}
	}
	if layout.Rows, err = s.estimate(d); err != nil || doubtful == nil {
		return err
	}
	from := d.From + relational.Where(d.Only)
	if s.db.spec.Preview {
		// This covers the first batches of a read.
		from = "(select " + strings.Join(names, ", ") + " from " + from + " limit 10000) as q"
	}
	rows, err := s.collect("select count(*), " + strings.Join(found, ", ") + " from " + from)
	if err != nil || len(rows) != 1 {
		return cmp.Or(err, errProtocol)
	}
	if !s.db.spec.Preview && d.Only == nil {
		layout.Rows, _ = strconv.ParseInt(rows[0][0], 10, 64)
	}
	for i, c := range doubtful {
		if t := &layout.Columns[c].Type; rows[0][1+i] == "1" && t.Kind == table.Bool {
			t.Kind = table.Int
		} else if rows[0][1+i] == "1" {
			d.Fields[c].loosen(t)
		}
	}
	d.Indexes = slices.DeleteFunc(d.Indexes, func(x index) bool { return !d.Fields[x.Column].Ranged })
	return nil
}

// estimate asks the optimiser, whose figure is fresher than the catalog's. A user may be able to read a view, but not
// to have it explained.
func (s *session) estimate(d *detail) (rows int64, err error) {
	steps, err := s.named("explain format = traditional select * from "+d.From, d.Values...)
	if _, transient := advise(err); err != nil && transient {
		return 0, err
	}
	for _, step := range steps {
		n, _ := strconv.ParseInt(step["rows"], 10, 64)
		rows = max(rows, min(n, 1e12))
	}
	return rows, nil
}

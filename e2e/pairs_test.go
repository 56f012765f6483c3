package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/connections"
	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/sides"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/testserver"
	"github.com/tieout/tieout/schema"
)

const null = `\N`

// The columns of the awkward table.
const (
	colKey = iota
	colBig
	colExact
	colFloat
	colFlag
	colDay
	colAt
	colWords
	colLines
	colLong
	colVoid
)

var awkwardNames = []string{"k", "big", "exact", "ratio", "flag", "day", "at", "words", "broken", "essay", "void"}

// awkward returns the table. In the edited one, each column but the key has the least change that it can take.
func awkward(edited bool) [][]string {
	essay := strings.Repeat("長い text ", 3000) + "end"
	rows := [][]string{
		{"007", "9007199254740993", "1234567890123456.78", "0.30000000000000004", "true", "2024-02-29", "1969-12-31 23:59:59.001", `"é" 'q' \ <a>&amp; ,;|`, "a\nb\r\nc\t", essay, null},
		{"7", "-9223372036854775808", "-0.01", "1e+300", "false", "1900-03-01", "2024-03-31 02:30:00", "0012", " padded ", "NULL", ""},
		{"é😀", "9223372036854775807", "19.90", "-2.5", "true", "9999-12-31", "2038-01-19 03:14:08.25", "=1+1", "\"\n", "1.0", "x"},
		{"É😀", null, null, null, null, null, null, null, null, null, null},
	}
	if edited {
		rows[0][colBig], rows[0][colExact], rows[0][colFloat], rows[0][colLong] = "9007199254740992", "1234567890123456.79", "0.3", essay+"."
		rows[0][colAt], rows[0][colLines], rows[0][colVoid] = "1969-12-31 23:59:59.002", "a\nb\nc\t", ""
		rows[1][colFlag], rows[1][colDay], rows[1][colWords] = "true", "1900-03-02", "12"
	}
	return rows
}

// A form is one way to keep the table.
type form struct {
	name string
	// save returns the side that reads the rows back.
	save func(t *testing.T, name string, rows [][]string) schema.Side
	// oneVoid says that it cannot tell NULL from empty text, and oneLine that it cannot hold line ends.
	oneVoid, oneLine bool
}

func TestEveryPairOfSources(t *testing.T) {
	pg, my := testserver.Postgres(t), testserver.MySQL(t)
	enter(t)
	forms := []form{
		{name: "csv", save: saveDelimited("", ",", "\n", ""), oneVoid: true},
		{name: "semicolons", save: saveDelimited("\ufeffsep=;\r\n", ";", "\r\n", null)},
		{name: "utf16", save: saveUTF16, oneVoid: true},
		{name: "pattern", save: savePattern, oneLine: true},
		{name: "widths", save: saveWidths, oneVoid: true, oneLine: true},
		{name: "parquet", save: saveParquet},
		{name: "xlsx", save: saveWorkbook, oneVoid: true},
		{name: "json", save: func(t *testing.T, name string, rows [][]string) schema.Side {
			return saved(t, name+".json", `{"rows": [`+strings.Join(jsonRows(rows), ",\n")+"]}", "#$.rows")
		}},
		{name: "jsonl", save: func(t *testing.T, name string, rows [][]string) schema.Side {
			return saved(t, name+".jsonl", strings.Join(jsonRows(rows), "\n"), "")
		}},
		{name: "xml", save: saveXML, oneVoid: true},
		{name: "api", save: serve},
		{name: "postgres", save: func(t *testing.T, name string, rows [][]string) schema.Side {
			testserver.SQL(t, pg, sqlTable(name, rows, "text", "decimal(18, 2)", "timestamp"))
			return schema.Side{Location: pg + "#" + name}
		}},
		{name: "mariadb", save: func(t *testing.T, name string, rows [][]string) schema.Side {
			testserver.MySQLStatements(t, my, "set sql_mode = 'STRICT_ALL_TABLES,NO_BACKSLASH_ESCAPES';"+
				sqlTable(name, rows, "varchar(9) collate utf8mb4_bin", "decimal(18, 2)", "datetime(6)"))
			return schema.Side{Location: my + "#" + name}
		}},
		{name: "lite", save: func(t *testing.T, name string, rows [][]string) schema.Side {
			inSQLite(t, name+".db", sqlTable(name, rows, "text", "text", "datetime"))
			return schema.Side{Location: name + ".db"}
		}},
	}
	var whole, edited []schema.Side
	for _, f := range forms {
		whole, edited = append(whole, f.save(t, f.name, awkward(false))), append(edited, f.save(t, f.name+"_edited", awkward(true)))
	}
	for i, f := range forms {
		// The rules keep the same rows of each, whatever is pushed down.
		for where, want := range map[string]int64{
			`at < "2024-03-31T02:30:00Z"`: 1, `day <= "2024-02-29"`: 2, `big >= 9007199254740993 and flag`: 2, `exact != 19.9`: 3, `k in ["7", "É😀"]`: 2,
		} {
			if f.name == "json" || f.name == "jsonl" || f.name == "api" {
				where = strings.Replace(where, "at <", "date(at) <", 1)
			}
			side := whole[i]
			side.Where = where
			if s := inProcess(t, schema.Job{Left: side, Right: whole[i], Key: []string{"k"}}); s.Equal != want || s.Left.Rows != want {
				t.Errorf("%s where %s gave %+v", f.name, where, s)
			}
		}
	}
	for l, left := range forms {
		for r, right := range forms {
			job := schema.Job{Left: whole[l], Right: whole[r], Key: []string{"k"}}
			if left.oneLine || right.oneLine {
				job.Ignore = []string{awkwardNames[colLines]}
			}
			if s := inProcess(t, job); s.Status != schema.Equal || s.Equal != 4 {
				t.Errorf("%s against %s gave %+v", left.name, right.name, s)
			}
			job.Right = edited[r]
			s := inProcess(t, job)
			if s.Status != schema.Different || s.Equal != 2 || s.Changed != 2 {
				t.Errorf("%s against the edited %s gave %+v", left.name, right.name, s)
			}
			for c, name := range awkwardNames {
				unseen := c == colKey || c == colVoid && (left.oneVoid || right.oneVoid) || slices.Contains(job.Ignore, name)
				if got := s.Columns[name].Changed; got > 1 || (got == 0) != unseen {
					t.Errorf("%s against the edited %s has %d changes in %s", left.name, right.name, got, name)
				}
			}
		}
	}
}

func TestRulesOverASourceWithoutColumns(t *testing.T) {
	enter(t)
	write(t, "none.json", "[]")
	write(t, "one.csv", "id,amount\n1,2\n")
	inSQLite(t, "one.db", "create table t (id, amount); insert into t values (1, 2)")
	for _, rules := range []string{"where: id > 0", "columns: {amount: {type: number}}", "group_by: [id], sum: [amount], count: n, select: [id, amount]"} {
		for left, rows := range map[string]int64{"%s": 0, "[%s]": 0, "[%s, one.csv]": 1, "[one.db, %s]": 1} {
			job, err := schema.ParseJob(fmt.Appendf(nil, "right: one.csv\nkey: [id]\nleft: "+left, "{location: none.json, "+rules+"}"))
			must(t, err)
			if s := inProcess(t, job); s.Equal != rows || s.Added != 1-rows {
				t.Errorf("%s with %s gave %+v", left, rules, s)
			}
		}
	}
}

func TestJSONStringsFacingCSVAreNotNumbers(t *testing.T) {
	enter(t)
	left, right := saved(t, "a.json", `[{"k": 1, "v": "1.0"}, {"k": 2, "v": "infinity"}]`, ""), saved(t, "b.csv", "k,v\n1,1.00\n2,Infinity\n", "")
	if s := inProcess(t, schema.Job{Left: left, Right: right, Key: []string{"k"}}); s.Changed != 2 {
		t.Errorf("got %+v", s)
	}
}

// inProcess runs a job without Temporal, which is many times quicker than a command.
func inProcess(t *testing.T, job schema.Job) schema.Summary {
	t.Helper()
	access, err := connections.Load("")
	must(t, err)
	access.Dir, err = os.Getwd()
	must(t, err)
	run := &diff.Run{Store: store.InMemory(64 << 20), Job: job, Memory: 64 << 20}
	run.Sources, err = sides.Open(access, job, run.Store, run.Memory)
	must(t, err)
	summary, err := run.Whole(t.Context(), 0)
	if err != nil {
		t.Fatalf("%s against %s: %v", job.Left.Label(), job.Right.Label(), err)
	}
	return summary
}

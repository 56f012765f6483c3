package sourcetest

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

// Columns names the columns of a Row, in order.
var Columns = []string{"id", "name", "score"}

// Row is what a source under test is loaded with. Only Score can be NULL.
type Row struct {
	ID    int64  `parquet:"id"`
	Name  string `parquet:"name"`
	Score *int64 `parquet:"score,optional"`
}

// Text returns the row's cells, with NULL as empty text.
func (r Row) Text() []string {
	cells := []string{strconv.FormatInt(r.ID, 10), r.Name, ""}
	if r.Score != nil {
		cells[2] = strconv.FormatInt(*r.Score, 10)
	}
	return cells
}

// awkward holds what readers trip on, such as text that looks like the start of a row.
var awkward = []string{
	"", " ", "NULL", `\N`, `"`, `say "hi", twice`, "a,b;c|d\te", "two\nlines", "crlf\r\ninside", "\n\n",
	"\n7,looks like a row,8\n9,\"and this,10\n", "'; --", `back\slash`, "é日本語😀", " padded ",
}

// sample returns n rows, always the same. Their IDs are distinct, and not in order.
func sample(n int) []Row {
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([]Row, n)
	for i, id := range random.Perm(n) {
		row := Row{ID: int64(3*id - n), Name: "name " + strconv.Itoa(random.IntN(n))}
		switch {
		case i%2500 == 2000:
			row.Name = strings.Repeat("a long value\n", 25_000)
		case random.IntN(4) == 0:
			row.Name = awkward[random.IntN(len(awkward))]
		}
		if random.IntN(5) > 0 {
			row.Score = new(random.Int64N(200) - 100)
		}
		rows[i] = row
	}
	return rows
}

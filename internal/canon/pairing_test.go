package canon

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// sideOf has a column for each name. Those that end in * are the primary key.
func sideOf(names string) (side Side) {
	for i, name := range strings.Split(names, ",") {
		name, primary := strings.CutSuffix(name, "*")
		if side.Columns = append(side.Columns, table.Column{Name: name, Type: integer(0).Type}); primary {
			side.PrimaryKey = append(side.PrimaryKey, i)
		}
	}
	return side
}

func TestPair(t *testing.T) {
	for _, c := range []struct {
		left, right string
		job         schema.Job
		want        string
	}{
		{"AlbumId,unit price", "Unit-Price,album_id", schema.Job{}, "[[0 1] [1 0]] key [] extra [[] []]"},
		{"a,A", "A,a", schema.Job{}, "[[0 1] [1 0]] key []"},
		{"a,A", "a", schema.Job{}, "[[0 0]] key [] extra [[A] []]"},
		{"a,b,c", "a,d", schema.Job{Ignore: []string{"B"}}, "[[0 0]] key [] extra [[c] [d]]"},
		{"a,b*", "a,b", schema.Job{}, "key [1]"},
		{"a,b", "b*,a", schema.Job{}, "key [1]"},
		{"a*,b*", "b*,a*", schema.Job{}, "key [0 1]"},
		{"a*,b", "a,b", schema.Job{Ignore: []string{"a"}}, "[[1 1]] key []"},
		{"a*,x_y", "a,XY*", schema.Job{Key: []string{"XY", "x_y"}}, "key [1]"},
		{"a*,b", "a,b*", schema.Job{}, "primary keys disagree"},
		{"a_b,AB", "ab", schema.Job{}, `could be "a_b" or "AB"`},
		{"ab", "a_b,AB", schema.Job{}, `could be "a_b" or "AB"`},
		{"a,a", "a", schema.Job{}, "two columns are named"},
		{"a", "b", schema.Job{}, "no column to compare"},
		{"a,b", "a", schema.Job{Key: []string{"b"}}, `right: the key column "b" is missing`},
		{"a", "a", schema.Job{Ignore: []string{"z"}}, "on neither side"},
		{"a,b", "a,b", schema.Job{Key: []string{"a"}, Ignore: []string{"a"}}, "also ignored"},
		{"a", "a", schema.Job{Compare: map[string]schema.Compare{"a": {Tolerance: "1"}}}, "needs a key"},
	} {
		p, err := Pair([2]Side{sideOf(c.left), sideOf(c.right)}, c.job)
		got := fmt.Sprint(err)
		if err == nil {
			var indexes [][2]int
			for _, column := range p.Columns {
				indexes = append(indexes, column.Index)
			}
			got = fmt.Sprint(indexes, " key ", p.Key, " extra ", p.Extra)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s and %s give %s, want %s", c.left, c.right, got, c.want)
		}
	}
}

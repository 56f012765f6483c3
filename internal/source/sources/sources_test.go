package sources_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset/filetest"
	"github.com/tieout/tieout/internal/source/sources"
)

func written[T any](t *testing.T, rows ...T) string {
	var out bytes.Buffer
	filetest.Must(t, parquet.Write(&out, rows))
	return out.String()
}

func TestDirectories(t *testing.T) {
	type files = map[string]string
	a, ab := written(t, struct{ A int64 }{1}), written(t, struct{ B, A int64 }{3, 2})
	for _, c := range []struct {
		files
		want string
	}{
		{files{"d=1/x.csv": "a\n1\n", "d=a%2Fb/x.csv": "a\n2\n", "x.csv": "a\n3\n"}, "[a d] [[1 1] [2 a/b] [3 <null>]]"},
		{files{"d=__HIVE_DEFAULT_PARTITION__/x.parquet": a}, "[A d] [[1 <null>]]"},
		{files{"A=9/x.parquet": a}, "[A] [[1]]"},
		{files{"1.csv": "a,b\n1,2\n", "2.csv": "b;a\n4;3"}, "[a b] [[1 2] [3 4]]"},
		{files{"1.csv": "", "2.csv": "a,b\n", "3.csv": "a,b\n1,2\n", "4.csv": "\n"}, "[a b] [[1 2]]"},
		{files{"1.parquet": a, "2": ab, "3.parquet": written[struct{ C string }](t)}, "[A B C] [[1 <null> <null>] [2 3 <null>]]"},
		{files{"part-0": "a\n1\n", "_SUCCESS": ""}, "[a] [[1]]"},
		{files{"1.csv": ""}, "1.csv is empty"},
		{files{"1.parquet": a, "2.parquet": ""}, "2.parquet is damaged"},
		{files{"1.csv": "a,b\n", "2.csv": "a\n"}, `2.csv lacks column "b"`},
		{files{"1.csv": "a,a\n"}, `two columns named "a"`},
		{files{"1.parquet": a, "2.parquet": written(t, struct{ A string }{})}, `column "A" has one type in`},
		{files{"B=1/x.parquet": a, "y.parquet": ab}, `column "B" is a directory of`},
		{files{"1.avro": "Obj"}, "which cannot be read"},
	} {
		s, err := sources.Open(source.Spec{At: source.Location{URL: filetest.Write(t, c.files), Name: "dir"}})
		filetest.Must(t, err)
		table, err := filetest.Read(t, s)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(table.Names(), table.Rows)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestUnknownScheme(t *testing.T) {
	_, err := sources.Open(source.Spec{At: source.Location{URL: "gopher://a"}})
	filetest.Fails(t, err, "gopher:// locations cannot be read")
}

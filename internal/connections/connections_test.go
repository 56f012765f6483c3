package connections

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/schema"
)

func load(t *testing.T) (access *Access, dir string) {
	t.Helper()
	dir = t.TempDir()
	t.Setenv("SHOP_PASSWORD", "p@ss/w#rd")
	file := filepath.Join(dir, "connections.yaml")
	if err := os.WriteFile(file, []byte(`
shop: postgres://app:${SHOP_PASSWORD}@db/shop
orders: postgres://app@db/one#orders
lake: {location: s3://lake/raw/, writable: true}
files: data
`), 0o600); err != nil {
		t.Fatal(err)
	}
	access, err := Load(file)
	if err != nil {
		t.Fatal(err)
	}
	return access, dir
}

func left(location string) schema.Job { return schema.Job{Left: schema.Side{Location: location}} }

const shop = "postgres://app:p%40ss%2Fw%23rd@db/shop"

func TestAWorkerReadsInsideItsConnections(t *testing.T) {
	access, dir := load(t)
	for written, want := range map[string]source.Location{
		"@shop#public.orders":         {URL: shop + "#public.orders"},
		"postgres://app@db/shop#t":    {URL: shop + "#t"},
		"@orders":                     {URL: "postgres://app@db/one#orders"},
		"@lake/orders/":               {URL: "s3://lake/raw/orders/", Root: "s3://lake/raw/"},
		"s3://lake/raw/*.parquet":     {URL: "s3://lake/raw/*.parquet", Root: "s3://lake/raw/"},
		"@files/a.csv":                {URL: dir + "/data/a.csv", Root: dir + "/data"},
		dir + "/data/sub/../part.csv": {URL: dir + "/data/sub/../part.csv", Root: dir + "/data"},
	} {
		want.Name = written
		if got, err := access.Side(left(written), 0); got.At != want || err != nil {
			t.Errorf("%s: got %+v, %v, want %+v", written, got, err, want)
		}
	}
}

func TestAWorkerRefusesTheRest(t *testing.T) {
	access, dir := load(t)
	for written, want := range map[string]string{
		dir + "/connections.yaml":             "outside",
		dir + "/data2/a.csv":                  "outside",
		"data/a.csv":                          "outside",
		"-":                                   "outside",
		"@files/../connections.yaml":          "outside",
		"@lake/../private/":                   "outside",
		"s3://lake/raw2/":                     "outside",
		"postgres://app@db/shop2#t":           "outside",
		"postgres://app@db/shop?host=other#t": "outside",
		"postgres://app@db/one#users":         "outside",
		"@orders#users":                       "names its table already",
		"@shop/other#t":                       "is a database",
		"@shop?host=other#t":                  "is a database",
		"@other#t":                            "it has files, lake, orders, shop",
	} {
		_, err := access.Side(left(written), 0)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "left: ") {
			t.Errorf("%s: got %v, want %s", written, err, want)
		}
	}
	for out, want := range map[string]string{"@files/d.csv": "read-only", dir + "/d.csv": "outside", "@lake/d.csv": ""} {
		if _, err := access.Out(schema.Job{}, out); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("out %s: got %v, want %q", out, err, want)
		}
	}
}

func TestAnUnsetVariableIsAnError(t *testing.T) {
	access, _ := load(t)
	if err := os.Unsetenv("SHOP_PASSWORD"); err != nil {
		t.Fatal(err)
	}
	if err := access.Check(); err == nil || !strings.Contains(err.Error(), "SHOP_PASSWORD") {
		t.Errorf("got %v", err)
	}
}

func TestTypedPasswordsStayWithTheirSides(t *testing.T) {
	access := &Access{Dir: t.TempDir()}
	job := schema.Job{Left: schema.Side{Location: "postgres://u:one@h/db#t"}, Right: schema.Side{Location: "postgres://u:two@h/db#t"}}
	access.TakeSecrets(&job)
	for side, password := range []string{"one", "two"} {
		want := source.Location{URL: "postgres://u:" + password + "@h/db#t", Name: "postgres://u@h/db#t"}
		if got, err := access.Side(job, side); got.At != want || err != nil || access.Identity(job, side) != want.Name {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
	}
}

func TestOutIsNeverAnInput(t *testing.T) {
	access := &Access{Dir: t.TempDir()}
	if err := os.Mkdir(filepath.Join(access.Dir, "data"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("data", filepath.Join(access.Dir, "link")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		input, out string
		refused    bool
	}{
		{"a.csv", "./a.csv", true},
		{"data/a.csv", "link/a.csv", true},
		{"data/", "link/d.csv", true},
		{"data/*.csv", "data/d.csv", true},
		{"s3://b/p/", "s3://b/p/d.csv", true},
		{"a.csv", "nowhere/d.csv", true},
		{"data/*.parquet", "data/d.csv", false},
		{"data", "data.csv", false},
	} {
		job := left(c.input)
		job.Right.Location = "b.csv"
		if _, err := access.Out(job, c.out); (err != nil) != c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

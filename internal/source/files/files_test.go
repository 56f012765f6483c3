package files_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/bucket"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/internal/testserver"
)

// place is a directory or an S3 prefix, which the user is in.
type place string

// everywhere runs a test on a disk and on S3. The directory's own name must be neither a glob nor a column.
func everywhere(t *testing.T, test func(*testing.T, place)) {
	t.Run("disk", func(t *testing.T) { test(t, place(filepath.Join(t.TempDir(), "cwd=[1]"))) })
	t.Run("s3", func(t *testing.T) { test(t, place(testserver.S3(t))) })
}

func (p place) at(name string) source.Location {
	return source.Location{URL: string(p) + "/" + name, Name: name}
}

func (p place) put(t *testing.T, name string, data []byte) {
	t.Helper()
	if !bucket.IsURL(string(p)) {
		must(t, os.MkdirAll(filepath.Dir(p.at(name).URL), 0o755))
	}
	must(t, files.Publish(t.Context(), p.at(name), writing(data)))
}

func (p place) open(t *testing.T, name string) files.Handle {
	t.Helper()
	listed, err := files.List(t.Context(), p.at(name))
	must(t, err)
	handle, err := files.Open(t.Context(), p.at(name), listed[0])
	must(t, err)
	return handle
}

func TestList(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		for _, name := range []string{
			"t/part-10.csv", "t/part-2.csv", "t/_SUCCESS", "t/.part-2.csv.crc", "t/._part-2.csv", "t/_temporary/0/part-3.csv",
			"t/_day=1/x.txt", "t/sub/deep/y.csv", "t2/z.csv", "t2/_old.csv", "a[1].csv", "a1.csv", "b[1]/c d+%41.csv", "only/_SUCCESS",
		} {
			p.put(t, name, []byte(name))
		}
		p.put(t, "t2/empty.csv", nil)
		tree := []string{"t/_day=1/x.txt", "t/part-2.csv", "t/part-10.csv", "t/sub/deep/y.csv"}
		for name, want := range map[string][]string{
			"t":              tree,
			"t/":             tree,
			"t/*":            tree,
			"t/**":           tree,
			"t/*.csv":        {"t/part-2.csv", "t/part-10.csv"},
			"t/**/*.csv":     tree[1:],
			"t/s*":           {"t/sub/deep/y.csv"},
			"t/part-{2,7}.*": {"t/part-2.csv"},
			"t/_SUCCESS":     {"t/_SUCCESS"},
			"t/_temporary":   {"t/_temporary/0/part-3.csv"},
			"t2/*.csv":       {"t2/_old.csv", "t2/empty.csv", "t2/z.csv"},
			"t2/empty.csv":   {"t2/empty.csv"},
			"t?/z.csv":       {"t2/z.csv"},
			"a[1].csv":       {"a[1].csv"},
			"a[12].csv":      {"a1.csv"},
			"b[1]":           {"b[1]/c d+%41.csv"},
		} {
			lists(t, p.at(name), want...)
		}
		for name, want := range map[string]string{
			"missing.csv": "cannot read missing.csv: no such", "t/part": "no such", "t/*.parquet": "no file matches t/*.parquet",
			"only": "holds no files", "t/{sub/deep,none}": "valid glob",
		} {
			_, err := files.List(t.Context(), p.at(name))
			refused(t, err, want)
		}
	})
}

func TestHive(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		const name = "day=2024-01-01 10%3A00/plain/a%3Db=100%/c=/d=__HIVE_DEFAULT_PARTITION__/e=f.csv"
		p.put(t, name, []byte("x"))
		want := []files.Hive{{Name: "day", Value: "2024-01-01 10:00"}, {Name: "a=b", Value: "100%"}, {Name: "c"}, {Name: "d", Null: true}}
		for _, location := range []string{name, "day=2024-01-01 10%3A00/", "day=*/**/*.csv"} {
			listed, err := files.List(t.Context(), p.at(location))
			must(t, err)
			if !reflect.DeepEqual(listed[0].Hive, want) {
				t.Errorf("%s has the columns %v, want %v", location, listed[0].Hive, want)
			}
		}
	})
}

func TestRead(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		data := noise(20<<20 + 5)
		size := int64(len(data))
		p.put(t, "big", data)
		handle := p.open(t, "big")

		part := make([]byte, 1000)
		must(t, handle.Fill(part, size-1000))
		if !bytes.HasSuffix(data, part) {
			t.Error("Fill gave the wrong bytes")
		}
		refused(t, handle.Fill(part, size-999), "big is damaged")
		refused(t, handle.Fill(part, -1), "big is damaged")

		for _, span := range [][2]int64{{0, size}, {3, 10}, {size - 5<<20, 0}, {size - 1, size + 9}, {size, size}} {
			stream := handle.Stream(span[0], span[1])
			got, err := io.ReadAll(stream)
			must(t, errors.Join(err, stream.Close()))
			if !bytes.Equal(got, data[span[0]:]) {
				t.Errorf("Stream%v gave the wrong bytes", span)
			}
		}
		stream := handle.Stream(0, size)
		_, err := stream.Read(part)
		must(t, errors.Join(err, stream.Close(), handle.Close()))
	})
}

func TestChangedFileIsRefused(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		p.put(t, "a", []byte("before"))
		listed, err := files.List(t.Context(), p.at("a"))
		must(t, err)
		p.put(t, "a", []byte("and after"))
		handle, err := files.Open(t.Context(), p.at("a"), listed[0])
		if err == nil {
			_, err = io.ReadAll(handle.Stream(0, 6))
		}
		refused(t, err, "a has changed")
	})
}

func TestFailedPublishLeavesTheOldFile(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		p.put(t, "out/a", []byte("old"))
		broken := errors.New("broken")
		err := files.Publish(t.Context(), p.at("out/a"), func(w io.Writer) error {
			return errors.Join(writing(noise(9<<20))(w), broken)
		})
		if !errors.Is(err, broken) {
			t.Errorf("got the error %v, want the writer's", err)
		}
		lists(t, p.at("out"), "out/a")
		handle := p.open(t, "out/a")
		if got, err := io.ReadAll(handle.Stream(0, 3)); string(got) != "old" || err != nil {
			t.Errorf("the file holds %.10q (%v)", got, err)
		}
		must(t, handle.Close())
	})
}

func TestRootConfines(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		p.put(t, "in/a", []byte("a"))
		p.put(t, "in2/secret", []byte("b"))
		rooted := func(name string) source.Location {
			location := p.at(name)
			location.Root = p.at("in").URL
			return location
		}
		lists(t, rooted("in/"), "in/a")
		must(t, files.Publish(t.Context(), rooted("in/new"), writing(nil)))

		secret, err := files.List(t.Context(), p.at("in2"))
		must(t, err)
		_, err = files.Open(t.Context(), rooted("in"), secret[0])
		refused(t, err, "outside its connection")
		for _, name := range []string{"in2/secret", "in/../in2/secret", "in2/missing", "in*/secret"} {
			_, err := files.List(t.Context(), rooted(name))
			refused(t, err, "outside its connection")
			refused(t, files.Publish(t.Context(), rooted(name), writing(nil)), "outside its connection")
		}
	})
}

func BenchmarkList(b *testing.B) {
	dir := b.TempDir()
	for i := range 2000 {
		must(b, os.WriteFile(filepath.Join(dir, fmt.Sprintf("part-%d.parquet", i)), nil, 0o600))
	}
	for b.Loop() {
		_, err := files.List(b.Context(), source.Location{URL: dir + "/*.parquet"})
		must(b, err)
	}
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func lists(t *testing.T, location source.Location, want ...string) {
	t.Helper()
	listed, err := files.List(t.Context(), location)
	var got []string
	for _, file := range listed {
		got = append(got, file.Name)
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%s lists %q (%v), want %q", location.Name, got, err, want)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want an input error with %q", err, want)
	}
}

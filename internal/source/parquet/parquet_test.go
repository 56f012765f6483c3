package parquet

import (
	"bytes"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/tieout/tieout/internal/canon"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/fileset/filetest"
	"github.com/tieout/tieout/internal/source/sourcetest"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

var codecs = []compress.Codec{&library.Uncompressed, &library.Snappy, &library.Gzip, &library.Zstd, &library.Brotli, &library.Lz4Raw}

func written[T any](t *testing.T, rows []T, options ...library.WriterOption) []byte {
	var out bytes.Buffer
	filetest.Must(t, library.Write(&out, rows, options...))
	return out.Bytes()
}

// inMemory is a file that may pass for a remote one.
type inMemory struct {
	files.Handle
	data   []byte
	remote bool
}

func (m inMemory) Remote() bool { return m.remote }

func (m inMemory) Fill(p []byte, offset int64) error {
	_, err := bytes.NewReader(m.data).ReadAt(p, offset)
	if err != nil {
		return fmt.Errorf("reading %d bytes at %d: %v", len(p), offset, err)
	}
	return nil
}

func (m inMemory) read(from, to int64) (*filetest.Table, error) {
	file := fileset.File{File: files.File{Name: "a.parquet", Size: int64(len(m.data))}, Handle: m}
	info, err := Format{}.Inspect(file)
	if err != nil {
		return nil, err
	}
	got, within := &filetest.Table{}, fileset.Range{From: from, To: to, Memory: 256 << 10}
	for c, column := range info.Columns {
		if column.Type.Kind != 0 {
			got.Columns, within.Columns = append(got.Columns, column), append(within.Columns, c)
		}
	}
	reader, err := Format{}.Read(file, info, within)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return got, got.Drain(reader.Next)
}

// readsAs reads a file whole, then remotely in ranges that start and end within pages.
func readsAs(t *testing.T, data []byte, want [][]string) {
	t.Helper()
	n := int64(len(want))
	for i, rows := range [][2]int64{{0, fileset.ToEnd}, {0, n / 3}, {n / 3, n - n/7}, {n - n/7, fileset.ToEnd}} {
		got, err := inMemory{data: data, remote: i > 0}.read(rows[0], rows[1])
		filetest.Must(t, err)
		filetest.Same(t, got.Rows, want[rows[0]:min(rows[1], n)])
	}
}

func TestConformance(t *testing.T) {
	for _, count := range []int{1, 3} {
		sourcetest.Run(t, func(t *testing.T, rows []sourcetest.Row) source.Source {
			contents := map[string]string{}
			for i := range count {
				part := rows[len(rows)*i/count : len(rows)*(i+1)/count]
				contents[fmt.Sprint(i, ".parquet")] = string(written(t, part, library.MaxRowsPerRowGroup(1700), library.Compression(codecs[i+1])))
			}
			return filetest.Source(filetest.Write(t, contents), Format{})
		})
	}
}

type item struct {
	N    int32    `parquet:"n"`
	Tags []string `parquet:"tags,list"`
}

type encoded struct {
	Plain  *int64  `parquet:"plain,optional"`
	Delta  int32   `parquet:"delta,delta"`
	Word   string  `parquet:"word,dict"`
	Prefix string  `parquet:"prefix,delta"`
	Length string  `parquet:"length"`
	Split  float64 `parquet:"split,split"`
	Flag   bool    `parquet:"flag"`
	Items  []item  `parquet:"items,list"`
}

func encodedRows(n int) (rows []encoded, text [][]string) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range n {
		row := encoded{Delta: random.Int32() - 1<<30, Word: fmt.Sprint("w", random.IntN(50)), Prefix: fmt.Sprint("prefix", i),
			Length: strings.Repeat("x", random.IntN(9)), Split: float64(i) / 4, Flag: random.IntN(2) == 0}
		plain, items := filetest.Null, []string{}
		if random.IntN(3) > 0 {
			row.Plain = new(random.Int64())
			plain = fmt.Sprint(*row.Plain)
		}
		for j := range random.IntN(3) {
			tags := []string{"a", "b"}[:random.IntN(3)]
			row.Items = append(row.Items, item{int32(j), tags})
			items = append(items, fmt.Sprintf(`{"n":%d,"tags":%s}`, j, strings.ReplaceAll(fmt.Sprintf("%q", tags), " ", ",")))
		}
		rows = append(rows, row)
		text = append(text, []string{plain, fmt.Sprint(row.Delta), row.Word, row.Prefix, row.Length, fmt.Sprint(row.Split), fmt.Sprint(row.Flag), "[" + strings.Join(items, ",") + "]"})
	}
	return rows, text
}

func TestCodecsVersionsAndEncodings(t *testing.T) {
	rows, want := encodedRows(3000)
	for _, codec := range codecs {
		for _, version := range []int{1, 2} {
			t.Run(fmt.Sprint(codec, version), func(t *testing.T) {
				readsAs(t, written(t, rows, library.Compression(codec), library.DataPageVersion(version), library.PageBufferSize(2000), library.MaxRowsPerRowGroup(1300)), want)
			})
		}
	}
}

type long struct {
	Text string `parquet:"text,plain"`
}

// The values come again from so far back that Snappy's copies reach past the window.
func TestLargePages(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	rows, want := make([]long, 2500), make([][]string, 2500)
	for i := range rows {
		noise := make([]byte, 1000)
		_, _ = random.Read(noise)
		if rows[i].Text = hex.EncodeToString(noise); i >= 400 && i%2 == 0 {
			rows[i] = rows[i-299]
		}
		want[i] = []string{rows[i].Text}
	}
	for _, codec := range codecs[:4] {
		readsAs(t, written(t, rows, library.Compression(codec), library.PageBufferSize(16<<20)), want)
	}
}

func TestDamage(t *testing.T) {
	rows, want := encodedRows(150)
	random := rand.New(rand.NewPCG(2, 2))
	for i, codec := range append(codecs, &library.Uncompressed) {
		whole := written(t, rows, library.Compression(codec), library.DataPageVersion(1+i/3%2), library.PageBufferSize(500))
		for range 400 {
			data, at := bytes.Clone(whole), random.IntN(len(whole))
			copy(data[at:], [][]byte{{data[at] ^ 1<<random.IntN(8)}, {0xff, 0xff, 0xff, 0x7f}, {0xfe, 0xff, 0xff, 0xff, 0x07}}[random.IntN(3)])
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			got, err := inMemory{data: data}.read(0, fileset.ToEnd)
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 256<<20 {
				t.Errorf("%v, byte %d: %d MiB were allocated, and the error is %v", codec, at, (after.TotalAlloc-before.TotalAlloc)>>20, err)
			}
			if err != nil {
				filetest.Fails(t, err, "a.parquet ")
			} else if len(got.Rows) != len(want) {
				t.Errorf("%v, byte %d: read %d rows of %d", codec, at, len(got.Rows), len(want))
			}
		}
	}
}

// A shortened value leaves the rest of its page unread, and a later split passes over that page.
func TestChecksumOfAPageThatEndsASplit(t *testing.T) {
	rows := []long{{"first" + strings.Repeat("x", 1<<20)}, {"second"}}
	var out bytes.Buffer
	w := library.NewGenericWriter[long](&out, library.PageBufferSize(100))
	for i := range rows {
		_, err := w.Write(rows[i : i+1])
		filetest.Must(t, err)
	}
	filetest.Must(t, w.Close())
	data := bytes.ReplaceAll(out.Bytes(), []byte("\x05\x00\x10\x00first"), []byte("\x05\x00\x00\x00first"))
	_, err := inMemory{data: data}.read(0, 1)
	filetest.Fails(t, err, `a.parquet is damaged in row group 1, column "text": a page fails its checksum`)
}

// readsAsDuckDBDoes compares by meaning, as the two spell some values differently.
func readsAsDuckDBDoes(t *testing.T, path, like string) {
	data, err := os.ReadFile(path)
	filetest.Must(t, err)
	got, err := inMemory{data: data}.read(0, fileset.ToEnd)
	filetest.Must(t, err)
	readsAs(t, data, got.Rows)
	var sides [2]canon.Side
	var cells []string
	job := schema.Job{Compare: map[string]schema.Compare{}}
	for c, column := range got.Columns {
		cell, kind := fmt.Sprintf("#%d::VARCHAR", c+1), table.Text
		switch column.Type.Kind {
		case table.JSON:
			cell, kind = fmt.Sprintf("to_json(#%d)::VARCHAR", c+1), table.JSON
		case table.Text:
			cell = fmt.Sprintf("if(typeof(#%d) = 'INTERVAL', replace(%s, 'month', 'mon'), %[2]s)", c+1, cell)
		case table.Binary:
			cell = fmt.Sprintf(`'\x' || lower(hex(#%d))`, c+1)
		case table.Float32, table.Float64, table.Decimal:
			job.Compare[column.Name] = schema.Compare{As: "number"}
		case table.Timestamp, table.Instant:
			job.Compare[column.Name] = schema.Compare{As: "time"}
		default:
		}
		cells, sides[0].Columns = append(cells, cell), append(sides[0].Columns, table.Column{Name: column.Name, Type: table.Type{Kind: kind}})
	}
	sides[1] = sides[0]
	pairing, err := canon.Pair(sides, job)
	filetest.Must(t, err)
	var want [][]string
	for line := range strings.Lines(filetest.DuckDB(t, "", fmt.Sprintf("SELECT to_json([coalesce(x, '%s') FOR x IN [%s]]) FROM '%s'", filetest.Null, strings.Join(cells, ","), like))) {
		var row []string
		filetest.Must(t, json.Unmarshal([]byte(line), &row))
		for c := 0; c < len(row) && len(want) < len(got.Rows); c++ {
			var v table.Vector
			v.AppendBytes([]byte(got.Rows[len(want)][c]))
			if v.AppendBytes([]byte(row[c])); pairing.Columns[c].Equal(&v, 0, &v, 1) {
				row[c] = got.Rows[len(want)][c]
			}
		}
		want = append(want, row)
	}
	filetest.Same(t, got.Rows, want)
}

func TestFilesFromDuckDB(t *testing.T) {
	const query = `SELECT (i - 100)::INT i32, hash(i) u64, (hash(i) % 4294967296)::UINTEGER u32, nullif(i % 3, 0) = 1 flag, (i / 7)::FLOAT f32, i / 7 f64,
		(i / -8)::DECIMAL(9, 3) d9, -hash(i)::DECIMAL(38, 5) d38, if(i = 5, DATE 'infinity', DATE '1969-01-01' + i::INT) AS day, make_timestamp(i * -1234567) ts,
		make_timestamp(i * 1000)::TIMESTAMP_MS ms, TIME '00:00:00' + to_microseconds(i * 1001) clock, md5(i::TEXT)::UUID id, unhex(md5(i::TEXT)) bytes,
		nullif('w' || i % 9, 'w3') word, repeat('é', i % 40) || i AS text, to_months(i::INT % 12) + to_hours(i % 30) span,
		if(i % 5 = 0, NULL, [[1, NULL], NULL, range(i % 3)]) AS list, {'a': nullif(i % 2, 0), 'b': MAP {i: ['x']}} AS nest FROM range(2500) t(i)`
	for i, codec := range []string{"uncompressed", "snappy", "gzip", "zstd", "brotli", "lz4_raw"} {
		t.Run(codec, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "a.parquet")
			filetest.DuckDB(t, "", fmt.Sprintf("COPY (%s) TO '%s' (COMPRESSION %s, PARQUET_VERSION V%d, ROW_GROUP_SIZE 2048)", query, path, codec, 1+i%2))
			readsAsDuckDBDoes(t, path, path)
		})
	}
}

func TestCorpus(t *testing.T) {
	for _, path := range filetest.Corpus(t, "parquet/*.parquet") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			answer, err := os.ReadFile(strings.TrimSuffix(path, ".parquet") + "_expect.csv")
			if err != nil {
				// DuckDB lacks Hadoop's LZ4, but the corpus has the same rows in the raw one.
				readsAsDuckDBDoes(t, path, strings.Replace(path, "hadoop_lz4", "lz4_raw", 1))
				return
			}
			want, err := csv.NewReader(bytes.NewReader(answer)).ReadAll()
			filetest.Must(t, err)
			for _, row := range want {
				for c := range row {
					if row[c] == "" {
						row[c] = filetest.Null
					}
				}
			}
			data, err := os.ReadFile(path)
			filetest.Must(t, err)
			readsAs(t, data, want[1:])
		})
	}
}

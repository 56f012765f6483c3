package csv

import (
	"bytes"
	stdcsv "encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset/filetest"
	"github.com/tieout/tieout/internal/source/sourcetest"
	"github.com/tieout/tieout/schema"
)

func compress(t *testing.T, extension, text string) string {
	var out bytes.Buffer
	switch extension {
	case ".gz":
		w := gzip.NewWriter(&out)
		_, _ = w.Write([]byte(text))
		filetest.Must(t, w.Close())
	case ".zst":
		out.Write(zstd.EncodeTo(nil, []byte(text)))
	default:
		return text
	}
	return out.String()
}

func read(t *testing.T, text string, options schema.Side) (*filetest.Table, error) {
	return filetest.Read(t, filetest.Source(filetest.Write(t, map[string]string{"a.csv": text}), Format{options}))
}

func TestConformance(t *testing.T) {
	for name, extensions := range map[string][]string{
		"plain": {""}, "gzip": {".gz"}, "zstd": {".zst"}, "several": {"", ".gz", "", ".zst", ""}, "footers": {"", ".gz"},
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Run(t, func(t *testing.T, rows []sourcetest.Row) source.Source {
				contents, options := map[string]string{}, schema.Side{}
				for i, extension := range extensions {
					records := [][]string{sourcetest.Columns}
					for _, row := range rows[len(rows)*i/len(extensions) : len(rows)*(i+1)/len(extensions)] {
						records = append(records, row.Text())
					}
					if strings.HasSuffix(name, "footers") {
						// The footer is long enough for splits to start inside it.
						options.SkipFooter = 3
						records = append(records, []string{"total"}, []string{"1", strings.Repeat("2,3,4\n", 5*len(rows)), "5"}, []string{"6", "7", "8"})
					}
					var text strings.Builder
					filetest.Must(t, stdcsv.NewWriter(&text).WriteAll(records))
					contents[fmt.Sprint(i, ".csv", extension)] = compress(t, extension, text.String())
				}
				return filetest.Source(filetest.Write(t, contents), Format{options})
			})
		})
	}
}

// The text is written from known cells, in every way that they may be written, among blank and malformed lines.
func TestRandomText(t *testing.T) {
	pieces := []string{"a", "bcd", `"`, ",", ";", "\n", "\r\n", "\r", " ", "é", strings.Repeat("x", 61)}
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 1))
		delimiter, newline, columns := []string{",", ";"}[seed%2], []string{"\n", "\r\n", "\r"}[seed%3], 2+random.IntN(3)
		text := []byte(strings.Join([]string{"a", "b", "c", "d"}[:columns], delimiter))
		var want filetest.Table
		for range random.IntN(12000) {
			text = append(text, newline...)
			row, written := make([]string, columns), make([]string, columns)
			for c := range row {
				for range random.IntN(4) {
					row[c] += pieces[random.IntN(len(pieces))]
				}
				if random.IntN(20000) == 0 {
					row[c] = strings.Repeat("\"long\"\n", 30000)
				}
				if written[c] = row[c]; strings.ContainsAny(row[c], delimiter+"\r\n") || strings.HasPrefix(row[c], `"`) || random.IntN(4) == 0 {
					written[c] = `"` + strings.ReplaceAll(row[c], `"`, `""`) + `"`
				}
			}
			switch fault := random.IntN(200); {
			case fault == 0:
				written[0], want.Rejected = `"a""b"c`, want.Rejected+1
			case fault == 1:
				written, want.Rejected = append(written, `"a""b"`), want.Rejected+1
			case strings.Join(row, "") == "":
				want.Blank++
			default:
				want.Rows = append(want.Rows, row)
			}
			text = append(text, strings.Join(written, delimiter)...)
		}
		options := schema.Side{SkipFooter: int(seed / 12 * 2)}
		for range options.SkipFooter {
			text, want.Blank = append(text, newline+newline+`"the`+newline+`""end"""x`...), want.Blank+1
		}
		got, err := read(t, string(text)+newline[:len(newline)*random.IntN(2)], options)
		filetest.Must(t, err)
		filetest.Same(t, got.Rows, want.Rows)
		if got.Blank != want.Blank || got.Rejected != want.Rejected {
			t.Fatalf("seed %d: %d blank and %d rejected, want %d and %d", seed, got.Blank, got.Rejected, want.Blank, want.Rejected)
		}
	}
}

func TestAssemblyAgreesWithPortable(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		blocks, alphabet := random.IntN(6), ",\n\"\xffaaaaaaaaaaaa"[:1+random.IntN(16)]
		text := make([]byte, blocks*blockSize)
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		got, want, fields := make([]masks, blocks), make([]masks, blocks), 1+bytes.Count(text, []byte(","))+bytes.Count(text, []byte("\n"))
		classify(got, text, ',', '\n')
		if classifyPortably(want, text, ',', '\n'); !slices.Equal(got, want) {
			t.Fatalf("%q has the masks %x, want %x", text, got, want)
		}
		for b := range got {
			got[b].delimiter |= got[b].newline
		}
		var starts, rows [2][]uint32
		for i, f := range []func(_, _ []uint32, _ []masks) int{flatten, flattenPortably} {
			starts[i], rows[i] = make([]uint32, fields+blockSize), make([]uint32, fields+blockSize)
			rows[i] = rows[i][:f(starts[i], rows[i], got)]
		}
		if !slices.Equal(starts[0][:fields], starts[1][:fields]) || !slices.Equal(rows[0], rows[1]) {
			t.Fatalf("%q has the starts %v and rows %v", text, starts, rows)
		}
	}
}

func TestHeaders(t *testing.T) {
	for _, c := range []struct {
		text, want string
		options    schema.Side
	}{
		{text: "\xef\xbb\xbfa;b\r\n1,5;2\r\n", want: "[a b] [[1,5 2]]"},
		{text: "\xff\xfea\x00\t\x00b\x00\n\x001\x00\t\x00\xe9\x00", want: "[a b] [[1 é]]"},
		{text: "sep=|\na|b,c\n1|2\n", want: "[a b,c] [[1 2]]"},
		{text: "a,b,\n1,2,\n", want: "[a b] [[1 2]]"},
		{text: "a,b\n1,2,\n", want: "[a b] [[1 2]]"},
		{text: "Report\n\na,b\n1,2\n", want: "[a b] [[1 2]]"},
		{text: "Report\nMay\n\na;b\n1;2\n", want: "[a b] [[1 2]]"},
		{text: "Sales, May 2024\n\na;b\n1;19,90\n2;5,50\n", want: "[a b] [[1 19,90] [2 5,50]]"},
		{text: "Sales, May\nSmith, J.\n\na\tb\n1\tx, y\n2\tz, w\n", want: "[a b] [[1 x, y] [2 z, w]]"},
		{text: "Report,,\na,b,c\n1,2,3\n", want: "[a b c] [[1 2 3]]"},
		{text: "a,b\n\nx,y\nz,w\n", want: "[a b] [[x y] [z w]]"},
		{text: ",value\nx,p\ny,q\n", want: "[column1 value] [[x p] [y q]]"},
		{text: ",,value\nx,p,r\ny,q,s\n", want: "[column1 column2 value] [[x p r] [y q s]]"},
		{text: "id,\nx,p\ny,q\n", want: "[id column2] [[x p] [y q]]"},
		{text: "id,\nx,\ny,note\n", want: "[id column2] [[x ] [y note]]"},
		{text: "Date of birth,\nx,\n\ny,note\n1,\n", want: "[Date of birth column2] [[x ] [y note] [1 ]]"},
		{text: "Report,\nid,name\n1,p\n", want: "[id name] [[1 p]]"},
		{text: "Sales for May,\nid,name\nx,p\n", want: "[id name] [[x p]]"},
		{text: "a;b\n1;2\nend, of, it\nall, of, it\nyes, of, it\n", want: "[a b] [[1 2]]", options: schema.Side{SkipFooter: 3}},
		{text: "a,b,\n1,2,\n,,total\n,,\n", want: "[a b] [[1 2]]", options: schema.Side{SkipFooter: 1}},
		{text: "a,b\ntotal,0", want: "[a b] []", options: schema.Side{SkipFooter: 2}},
		{text: "tags\nred\n\na;b\n", want: "[tags] [[red] [a;b]]"},
		{text: "tags\na|b\nc|d\ne\n", want: "[tags] [[a|b] [c|d] [e]]"},
		{text: "tags\nred\nblue\na;b\nc;d\n", want: "[tags] [[red] [blue] [a;b] [c;d]]"},
		{text: "tags\na;b\nc;d\n", want: "[tags] [[a;b] [c;d]]", options: schema.Side{Delimiter: ","}},
		{text: "x,y\na,b\n1,2\n", want: "[a b] [[1 2]]", options: schema.Side{HeaderRow: 2}},
		{text: "a\n\xe9\n", want: "[a] [[é]]", options: schema.Side{Encoding: "windows-1252"}},
		{text: "a,b,c\nNA,\"NA\",\n", want: "[a b c] [[<null> NA ]]", options: schema.Side{Null: new("NA")}},
	} {
		got, err := read(t, c.text, c.options)
		if err != nil {
			t.Errorf("%q: %v", c.text, err)
		} else if text := fmt.Sprint(got.Names(), got.Rows); text != c.want || got.Why != nil {
			t.Errorf("%q reads as %s (%v), want %s", c.text, text, got.Why, c.want)
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	good := "a,b\n" + strings.Repeat("1,\"two\nlines\"\n", 15000)
	for bad, says := range map[string]string{
		"1,2,3\n": "has 3 fields, but the header has 2", "1\n": "has 1 field,", "1,\"2\"x\n": "has text after a closing quote",
		"1,\"2\n": "opens a quote that is never closed", "1,\xe9\n": "is not UTF-8",
	} {
		for _, extension := range []string{"", ".gz"} {
			got, err := read(t, compress(t, extension, good+bad+"3,4\n"), schema.Side{})
			if err == nil {
				err = got.Why
			}
			filetest.Fails(t, err, "a.csv line 30002 "+says)
		}
	}
}

func TestTruncatedCompression(t *testing.T) {
	for _, extension := range []string{".gz", ".zst"} {
		whole := compress(t, extension, "a,b\n"+strings.Repeat("1,2\n3,4\n", 6000))
		for size := range len(whole) {
			dir := filetest.Write(t, map[string]string{"a.csv" + extension: whole[:size], "b.csv" + extension: whole})
			if _, err := filetest.Read(t, filetest.Source(dir, Format{})); err == nil {
				t.Errorf("%d of the %d bytes of a %s file read without an error", size, len(whole), extension)
			}
		}
	}
}

func TestCorpus(t *testing.T) {
	for _, path := range filetest.Corpus(t, "csv/*.csv") {
		text, err := os.ReadFile(path)
		filetest.Must(t, err)
		// A checkout can strip the carriage returns that the answer still has.
		if strings.HasSuffix(path, "_crlf.csv") && !bytes.Contains(text, []byte("\r")) {
			text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
		}
		got, err := read(t, string(text), schema.Side{})
		filetest.Must(t, err)
		answer, err := os.ReadFile(strings.TrimSuffix(path, "csv") + "json")
		filetest.Must(t, err)
		var objects []map[string]string
		filetest.Must(t, json.Unmarshal(answer, &objects))
		want := make([][]string, len(objects))
		for i, object := range objects {
			for _, name := range got.Names() {
				want[i] = append(want[i], object[name])
			}
			if len(object) != len(got.Columns) {
				t.Fatalf("%s has the columns %q, want those of %q", path, got.Names(), object)
			}
		}
		filetest.Same(t, got.Rows, want)
	}
}

// Rejects are asked for as soon as they come in one shard, and only after every file has been closed in another.
func TestRejectsArePlaced(t *testing.T) {
	const groups, linesEach = 100, 51
	lines := "a,b\n" + strings.Repeat(strings.Repeat("1,\""+strings.Repeat("x", 2000)+"\n\"\n", 25)+"bad\n", groups)
	s := filetest.Source(filetest.Write(t, map[string]string{"0.csv": lines, "1.csv.gz": compress(t, ".gz", lines)}), Format{})
	layout, err := s.Describe(t.Context())
	filetest.Must(t, err)
	cut, err := s.Near(t.Context(), layout, source.Position{Offset: int64(len(lines)) * 9 / 10})
	filetest.Must(t, err)
	var places []string
	for _, split := range []source.Split{{From: cut, To: layout.End()}, {To: cut}} {
		reader, err := s.Read(t.Context(), layout, source.Read{Split: split})
		filetest.Must(t, err)
		var waiting []func() ([]source.Reject, error)
		for err == nil {
			var batch *source.Batch
			if batch, err = reader.Next(); err == nil && batch.Rejects != nil {
				waiting = append(waiting, batch.Rejects)
			}
			for ; len(waiting) > 0 && (err != nil || split.To == cut); waiting = waiting[1:] {
				rejects, err := waiting[0]()
				filetest.Must(t, err)
				for _, reject := range rejects {
					places = append(places, path.Base(reject.Place)+" "+reject.Text)
				}
			}
		}
		filetest.Must(t, reader.Close())
	}
	for i := range 2 * groups {
		if want := fmt.Sprint([]string{"0.csv", "1.csv.gz"}[i%2], " line ", 1+(i/2+1)*linesEach, " bad"); !slices.Contains(places, want) {
			t.Fatalf("%q is not among the %d rejects", want, len(places))
		}
	}
}

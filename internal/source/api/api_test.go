package api

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset/filetest"
	"github.com/tieout/tieout/internal/source/sourcetest"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/schema"
)

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

// open returns the source of a location, which keeps its download in a directory.
func open(t *testing.T, location string, options schema.HTTP, dir string) *api {
	t.Helper()
	spec := source.Spec{Side: schema.Side{HTTP: &options}, Scratch: store.Dir(cmp.Or(dir, t.TempDir()))}
	spec.At.Name, _ = schema.SplitPassword(location)
	spec.At.URL, spec.At.Part, _ = strings.Cut(location, "#")
	opened, err := Open(spec)
	filetest.Must(t, err)
	s := opened.(*api)
	s.patience.backoff = time.Millisecond
	return s
}

// ids spells the records from one id up to another, of n in all.
func ids(from, to, n int) string {
	var records []string
	for id := from; id < min(to, n); id++ {
		records = append(records, fmt.Sprintf("{\n \"id\": %d\n}", id))
	}
	return "[" + strings.Join(records, ",") + "]"
}

func number(r *http.Request, name string) int {
	n, _ := strconv.Atoi(r.FormValue(name))
	return n
}

// byPage serves n rows, 10 a page.
func byPage(n int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		from := 10 * (number(r, "page") - 1)
		fmt.Fprintf(w, `{"total": %d, "data": %s, "error": null}`, n, ids(from, from+10, n))
	}
}

// readsAll fails a test unless a source holds each id below n once, in order.
func readsAll(t *testing.T, s source.Source, n int) {
	t.Helper()
	got, err := filetest.Read(t, s)
	filetest.Must(t, err)
	want := make([][]string, n)
	for id := range want {
		want[id] = []string{strconv.Itoa(id)}
	}
	filetest.Same(t, got.Rows, want)
}

var (
	pages      = schema.HTTP{Paginate: "page"}
	pagesTotal = schema.HTTP{Paginate: "page", Total: "$.total"}
)

func TestConformance(t *testing.T) {
	sourcetest.Run(t, func(t *testing.T, rows []sourcetest.Row) source.Source {
		// An API without rows has no columns to check, but a bare header has.
		if len(rows) == 0 {
			return open(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprintln(w, strings.Join(sourcetest.Columns, ","))
			}), schema.HTTP{}, "")
		}
		return open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			records, from := []map[string]any{}, min(number(r, "offset"), len(rows))
			for _, row := range rows[from:min(from+number(r, "limit"), len(rows))] {
				records = append(records, map[string]any{"id": row.ID, "name": row.Name, "score": row.Score})
			}
			_ = json.NewEncoder(w).Encode(records)
		}), schema.HTTP{Paginate: "offset", Size: 500}, "")
	})
}

func TestPaging(t *testing.T) {
	type server func(w http.ResponseWriter, r *http.Request, n int)
	data := func(w http.ResponseWriter, from, to, n int, more string) {
		fmt.Fprintf(w, `{"data": %s, "meta": {"total": "%d"%s}}`, ids(from, to, n), n, more)
	}
	// chain serves 10 rows from ?at, and has place spell where the next are.
	chain := func(name string, place func(w http.ResponseWriter, next int) string) server {
		return func(w http.ResponseWriter, r *http.Request, n int) {
			from, more := number(r, name), `, "next_cursor": null`
			if from+10 < n {
				more = place(w, from+10)
			}
			data(w, from, from+10, n, more)
		}
	}
	for name, c := range map[string]struct {
		options schema.HTTP
		serve   server
	}{
		"pages from 0": {schema.HTTP{Paginate: "page", PageParam: "p", FirstPage: new(0), Size: 10}, func(w http.ResponseWriter, r *http.Request, n int) {
			data(w, number(r, "p")*number(r, "per_page"), (number(r, "p")+1)*number(r, "per_page"), n, "")
		}},
		"capped pages": {schema.HTTP{Paginate: "page", SizeParam: "n", Size: 50}, func(w http.ResponseWriter, r *http.Request, n int) {
			size := min(number(r, "n"), 7)
			data(w, (number(r, "page")-1)*size, number(r, "page")*size, n, "")
		}},
		"capped pages that skip": {schema.HTTP{Paginate: "page", Size: 50}, func(w http.ResponseWriter, r *http.Request, n int) {
			from := (number(r, "page") - 1) * number(r, "per_page")
			data(w, from, from+min(number(r, "per_page"), 7), n, "")
		}},
		"404 after the last page": {pages, func(w http.ResponseWriter, r *http.Request, n int) {
			if from := (number(r, "page") - 1) * 10; from >= n && from > 0 {
				http.NotFound(w, r)
			} else {
				data(w, from, from+10, n, fmt.Sprintf(`, "has_more": %v`, from+10 < n))
			}
		}},
		"uneven offsets": {schema.HTTP{Paginate: "offset", Size: 50}, func(w http.ResponseWriter, r *http.Request, n int) {
			from := number(r, "offset")
			data(w, from, from+1+(from*from+6)%13, n, "")
		}},
		"cursors": {schema.HTTP{Paginate: "cursor"}, chain("cursor", func(_ http.ResponseWriter, next int) string {
			return fmt.Sprintf(`, "next_cursor": "%d"`, next)
		})},
		"named cursors": {schema.HTTP{Paginate: "cursor", PageParam: "at", Next: "meta.go"}, chain("at", func(_ http.ResponseWriter, next int) string {
			return fmt.Sprintf(`, "go": %d`, next)
		})},
		"links in the body": {schema.HTTP{Paginate: "link"}, chain("at", func(_ http.ResponseWriter, next int) string {
			return fmt.Sprintf(`, "next": "?at=%d"`, next)
		})},
		"links in the header": {schema.HTTP{Paginate: "link"}, chain("at", func(w http.ResponseWriter, next int) string {
			w.Header().Set("Link", fmt.Sprintf(`</x?at=0>; rel="prev"; title="a, b", </x?f=a,b&at=%d>; rel="last next"`, next))
			return ""
		})},
	} {
		for _, total := range []string{"", "$.meta.total"} {
			for _, n := range []int{0, 3, 10, 70, 123} {
				t.Run(fmt.Sprint(name, total, n), func(t *testing.T) {
					options := c.options
					options.Total = total
					readsAll(t, open(t, serve(t, func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, n) })+"#$.data", options, ""), n)
				})
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	always := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
	}
	// then serves 35 rows by page, but has a handler answer for page 3.
	then := func(third http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if number(r, "page") == 3 {
				third(w, r)
			} else {
				byPage(35)(w, r)
			}
		}
	}
	stating := func(total, first int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			from := 10 * (number(r, "page") - first)
			fmt.Fprintf(w, `{"total": %d, "data": %s}`, total, ids(from, from+10, 35))
		}
	}
	for _, c := range []struct {
		options schema.HTTP
		serve   http.HandlerFunc
		says    string
	}{
		{pages, always(`{"data": [{"id": 1}]}`), "page 2 has the same rows as an earlier page"},
		{schema.HTTP{Paginate: "offset", Total: "n"}, always(`{"data": [{"id": 1}], "n": 3}`), "loop"},
		{schema.HTTP{Paginate: "cursor"}, always(`{"data": [], "next": "a"}`), "loop"},
		{schema.HTTP{Paginate: "cursor"}, always(`{"data": [{"id": 1}], "go": "a"}`), "http.next"},
		{schema.HTTP{Paginate: "cursor", Next: "nxt"}, always(`{"data": [{"id": 1}], "next": "a"}`), "nothing at nxt"},
		{schema.HTTP{Paginate: "link"}, always(`{"data": [{"id": 1}], "has_more": true}`), "http.next"},
		{schema.HTTP{Paginate: "link"}, always(`{"data": [{"id": 1}], "next_cursor": "a"}`), "set http.paginate to cursor"},
		{schema.HTTP{Paginate: "link"}, always(`{"data": [], "next": "file:///x"}`), "no http://"},
		{schema.HTTP{}, always(`{"data": [{"id": 1}], "links": {"next": "/2"}}`), "set http.paginate"},
		{schema.HTTP{}, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Link", "<?p=2>; rel=next") }, "set http.paginate"},
		{schema.HTTP{Total: "n"}, always(`{"data": [{"id": 1}], "n": 2}`), "set http.paginate"},
		{schema.HTTP{}, always("<!DOCTYPE html><html>"), "web page"},
		{pages, always(`{"items": [{"id": 1}]}`), "nothing at $.data; try #$.items"},
		{pagesTotal, always(`{"data": []}`), "no count at $.total"},
		{pagesTotal, stating(35, 0), "rows to 25, but the stated total is 35; if its pages count from 0"},
		{pagesTotal, stating(20, 1), "rows to 30, but the stated total is 20"},
		{pagesTotal, stating(25, 1), "rows to 30, but the stated total is 25"},
		{pagesTotal, then(byPage(36)), "page 3 gives a total of 36"},
		{pages, then(always(`{"message": "busy"}`)), "page 3 got a reply that has nothing at $.data"},
		{pages, then(always(`{"data": null}`)), "of 7 attempts"},
		{pages, then(always(`{"data": [], "errors": ["busy"]}`)), "holds an error"},
		{pages, then(always(`{"data": [], "code": 503, "msg": "busy"}`)), "holds an error"},
		{pages, then(always(`{"data": [], "errcode": 40001}`)), "holds an error"},
		{pages, then(always(``)), "of 7 attempts"},
		{pages, then(http.NotFound), "page 3 was answered with 404"},
		{pages, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }, "check the credentials"},
		{pages, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) }, "redirected more than"},
		{pages, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", time.Now().Add(2*time.Hour).UTC().Format(http.TimeFormat))
			w.WriteHeader(http.StatusTooManyRequests)
		}, "429 Too Many Requests for too long"},
	} {
		_, err := open(t, serve(t, c.serve)+"#$.data", c.options, "").Describe(t.Context())
		filetest.Fails(t, err, c.says)
	}
	_, err := open(t, serve(t, byPage(5)), pages, "").Describe(t.Context())
	filetest.Fails(t, err, "end its location with #$.data")
	_, err = Open(source.Spec{At: source.Location{URL: "http://a"}, Side: schema.Side{HTTP: &schema.HTTP{Headers: map[string]string{"host": "b"}}}})
	filetest.Fails(t, err, "cannot set Host")
}

func TestFaultsThatPass(t *testing.T) {
	faults := []http.HandlerFunc{
		func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		},
		func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"error": "busy"}`) },
		func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"total": 25, "data": [{"id": 99}`) },
		func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, `{"total": 25, "data": []}`)
		},
		func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		},
	}
	var tries [5]atomic.Int32
	s := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if try := int(tries[number(r, "page")].Add(1)); try <= len(faults) {
			faults[try-1](w, r)
		} else {
			byPage(25)(w, r)
		}
	})+"#$.data", pagesTotal, "")
	s.patience.stall = 500 * time.Millisecond
	readsAll(t, s, 25)
}

func TestPagesLoadAtOnce(t *testing.T) {
	const concurrency = 5
	var under atomic.Int32
	var once sync.Once
	all := make(chan struct{})
	readsAll(t, open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if number(r, "page") > 1 {
			if now := under.Add(1); now == concurrency {
				once.Do(func() { close(all) })
			} else if now > concurrency {
				t.Errorf("%d requests are under way", now)
			}
			<-all
			under.Add(-1)
		}
		byPage(305)(w, r)
	})+"#$.data", schema.HTTP{Paginate: "page", Total: "total", Concurrency: concurrency}, ""), 305)
}

func TestWaits(t *testing.T) {
	var calls atomic.Int32
	began := time.Now()
	readsAll(t, open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) > 1 {
			byPage(45)(w, r)
			return
		}
		w.Header().Set("Retry-After", "0.2")
		w.WriteHeader(http.StatusTooManyRequests)
	})+"#$.data", schema.HTTP{Paginate: "page", Total: "total", Rate: 20}, ""), 45)
	if took := time.Since(began); took < 400*time.Millisecond {
		t.Errorf("a wait of 0.2 s and five requests at 20 a second took %v", took)
	}
}

func TestResuming(t *testing.T) {
	var down atomic.Bool
	var first atomic.Int32
	down.Store(true)
	location, dir := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if number(r, "page") <= 20 {
			first.Add(1)
		} else if down.Load() {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		byPage(995)(w, r)
	})+"#$.data", t.TempDir()
	_, err := open(t, location, pagesTotal, dir).Describe(t.Context())
	filetest.Fails(t, err, "page 21 was answered with 500")
	down.Store(false)

	var versions [3]string
	var group sync.WaitGroup
	for i := range versions {
		group.Go(func() {
			if layout, err := open(t, location, pagesTotal, dir).Describe(t.Context()); err != nil {
				t.Error(err)
			} else {
				versions[i] = layout.Version
			}
		})
	}
	group.Wait()
	down.Store(true)
	if readsAll(t, open(t, location, pagesTotal, dir), 995); first.Load() != 20 || versions[0] != versions[1] || versions[0] != versions[2] {
		t.Errorf("20 pages were fetched %d times, and attempts that raced have the versions %q", first.Load(), versions)
	}
}

func TestPreview(t *testing.T) {
	var calls atomic.Int32
	location, dir := serve(t, func(w http.ResponseWriter, r *http.Request) { calls.Add(1); byPage(95)(w, r) })+"#$.data", t.TempDir()
	s := open(t, location, pagesTotal, dir)
	s.spec.Preview = true
	if readsAll(t, s, 10); calls.Load() != 1 {
		t.Errorf("a preview made %d requests", calls.Load())
	}
	readsAll(t, open(t, location, pagesTotal, dir), 95)
}

func TestLateFields(t *testing.T) {
	got, err := filetest.Read(t, open(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, []string{`[{"a": 1, "n": null}]`, `[{"a": "x", "b": true}, 5]`, `[]`}[min(number(r, "page"), 3)-1])
	}), pages, ""))
	filetest.Must(t, err)
	filetest.Same(t, got.Rows, [][]string{{"1", filetest.Null, filetest.Null}, {`"x"`, filetest.Null, "true"}})
	filetest.Fails(t, got.Why, "not a JSON object")
}

func TestFiles(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	fmt.Fprint(w, ids(0, 2, 2))
	filetest.Must(t, w.Close())
	dir := filetest.Write(t, map[string]string{
		"a.csv": "id\n0\n1\n", "csv": "id\n0\n1\n", "a.jsonl": "{\"id\":0}\n{\"id\":1}\n", "a.json.gz": zipped.String(),
		"xml": "<r><o id='0'/><o id='1'/></r>", "large.json": `{"pad": "` + strings.Repeat("x", 2*chunkSize) + `", "data": ` + ids(0, 2, 2) + "}",
	})
	location := serve(t, http.FileServer(http.Dir(dir)).ServeHTTP)
	for _, name := range []string{"a.csv", "csv", "a.jsonl", "a.json.gz", "xml#//o", "large.json#$.data"} {
		t.Run(name, func(t *testing.T) { readsAll(t, open(t, location+"/"+name, schema.HTTP{}, ""), 2) })
	}
	filetest.DuckDB(t, dir, "copy (select range as id from range(5000)) to 'a.parquet'")
	filetest.Must(t, os.Rename(filepath.Join(dir, "a.parquet"), filepath.Join(dir, "parquet")))
	readsAll(t, open(t, location+"/parquet", schema.HTTP{}, ""), 5000)
}

package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// TestAPIResumes kills a run while it waits for a page, and resumes it from the pages that it has.
func TestAPIResumes(t *testing.T) {
	enter(t)
	const rows, size, stuckAt = 1000, 100, 6
	var stuck atomic.Bool
	var early atomic.Int32
	stuck.Store(true)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		switch {
		case r.Header.Get("Authorization") != "Bearer hush-hush":
			w.WriteHeader(http.StatusUnauthorized)
			return
		case page < stuckAt:
			early.Add(1)
		case stuck.Load():
			<-r.Context().Done()
			return
		}
		var records []string
		for id := (page - 1) * size; id < min(page*size, rows); id++ {
			records = append(records, fmt.Sprintf(`{"id": %d, "amount": "%d.50"}`, id, id))
		}
		fmt.Fprintf(w, `{"total": %d, "data": [%s]}`, rows, strings.Join(records, ","))
	}))
	t.Cleanup(server.Close)

	var books strings.Builder
	for id := range rows {
		fmt.Fprintf(&books, "%d,%d.50\n", id, max(id, 1))
	}
	write(t, "books.csv", "id,amount\n"+books.String())
	write(t, "job.yaml", fmt.Sprintf(`
left:
  location: %s/orders#$.data
  http: {paginate: page, total: $.total, auth: {bearer: "${SHOP_TOKEN}"}}
right: books.csv
key: [id]
`, server.URL))
	t.Setenv("SHOP_TOKEN", "hush-hush")

	stored := func(text string) (found bool) {
		_ = filepath.WalkDir("state", func(path string, entry fs.DirEntry, err error) error {
			found = found || err == nil && strings.HasSuffix(path, ".json") && !entry.IsDir() && strings.Contains(read(t, path), text)
			return nil
		})
		return found
	}
	first := start(t, "tieout diff -f job.yaml --run-id pages")
	until(t, "the pages to be stored", func() bool { return stored(fmt.Sprintf(`"pages":%d`, stuckAt-1)) })
	must(t, first.cmd.Process.Kill())
	_ = first.cmd.Wait()
	if stored("hush-hush") {
		t.Error("the store holds the token")
	}

	stuck.Store(false)
	summary := start(t, "tieout resume pages --json").exits(1).summary()
	if summary.Equal != rows-1 || summary.Changed != 1 || early.Load() != stuckAt-1 {
		t.Errorf("%d pages were fetched %d times, and the summary is %+v", stuckAt-1, early.Load(), summary)
	}
}

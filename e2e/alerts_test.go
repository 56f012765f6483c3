package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/testserver"
	"github.com/tieout/tieout/schema"
)

func TestAlertsSetTheExitStatusAndNotTheVerdict(t *testing.T) {
	s := newSite(t)
	s.writeOrders(1000) // Four rows differ.
	s.write("data/bad.csv", s.read("data/a.csv")+"1,2,3,4\n")
	for _, c := range []struct {
		arguments string
		exit      int
		status    schema.Status
		said      string
	}{
		{bothFiles + " --fail-if 'different > 0.4%'", 0, schema.Different, ""},
		{bothFiles + " --fail-if 'different > 0.3%'", 1, schema.Different, "alert: different > 0.3%, as it is 4 of 1000 rows"},
		{"@data/a.csv @data/a.csv --min-rows 1000", 0, schema.Equal, ""},
		{"@data/a.csv @data/a.csv --min-rows 1001", 1, schema.Equal, "alert: left has 1000 rows, and min_rows is 1001"},
		{"@data/a.csv @data/bad.csv --max-rejects 1 --fail-if 'different > 50%'", 3, schema.Incomplete, "incomplete"},
	} {
		p := s.start("tieout diff %s --json", c.arguments).exits(c.exit)
		if got := p.summary(); got.Status != c.status || got.Passed != (c.exit == 0) {
			t.Errorf("%s: got %+v", c.arguments, got)
		}
		contains(t, p.said(), c.said)
	}
	s.start("tieout diff %s --fail-if 'diferent > 1'", bothFiles).exits(2).says(`fail_if is .* must be like`)
}

// hooks is a server of webhooks. That at /flaky fails twice before it takes a post, and that at /gone always.
type hooks struct {
	mutex sync.Mutex
	posts map[string][]string
	keys  map[string]bool
}

const hookSecret = "planted-hook-secret"

// addHooks gives the site the connections plain, flaky and gone, on top of more.
func (s *site) addHooks(more string) *hooks {
	h := &hooks{posts: map[string][]string{}, keys: map[string]bool{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		name := strings.TrimPrefix(r.URL.Path, "/"+hookSecret+"/")
		h.mutex.Lock()
		defer h.mutex.Unlock()
		h.posts[name], h.keys[r.Header.Get("Idempotency-Key")] = append(h.posts[name], string(body)), true
		if name == "gone" {
			http.NotFound(w, r)
		} else if name == "flaky" && len(h.posts[name]) <= 2 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	s.t.Cleanup(server.Close)
	for _, name := range []string{"plain", "flaky", "gone"} {
		more += fmt.Sprintf("%s: {location: '%s/%s/%[1]s', writable: true}\n", name, server.URL, hookSecret)
	}
	s.write("connections.yaml", siteConnections+more)
	return h
}

// take returns the posts to a webhook since the last call.
func (h *hooks) take(name string) []string {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	defer delete(h.posts, name)
	return h.posts[name]
}

func TestWebhooks(t *testing.T) {
	s := newSite(t).withCluster(false)
	s.writeOrders(20_000)
	h := s.addHooks("readonly: http://127.0.0.1/\n")
	s.worker()
	told := func(status string) (outcome schema.Outcome) {
		t.Helper()
		posts := h.take("plain")
		if len(posts) != 1 || json.Unmarshal([]byte(posts[0]), &outcome) != nil || outcome.Status != status {
			t.Fatalf("got %q, want one post of %s", posts, status)
		}
		return outcome
	}

	s.write("job.yaml", `{name: <!channel>, left: "@data/a.csv", right: "@data/b.parquet", key: [id],
  notify: ["@plain", {location: "@flaky", format: slack}, "@gone"]}`)
	s.start("tieout diff -f job.yaml --run-id r").exits(1).says(`notify: @gone answered 404`)
	checkOrders(t, *told("different").Summary, 20_000)
	var slack struct{ Text string }
	if posts := h.take("flaky"); len(posts) != 3 || len(h.take("gone")) != 1 || len(h.keys) != 1 {
		t.Fatalf("got %q, under the keys %v", posts, h.keys)
	} else {
		must(t, json.Unmarshal([]byte(posts[2]), &slack))
	}
	contains(t, slack.Text, "❌ &lt;!channel&gt;: different.", "40 changed", "Run r")

	s.write("job.yaml", `{left: "@data/a.csv", right: "@data/a.csv", notify: [{location: "@plain", on: alert}]}`)
	if s.do("tieout diff -f job.yaml"); len(h.take("plain")) > 0 {
		t.Error("a run that passed was told")
	}
	s.start("tieout diff -f job.yaml --min-rows 20001").exits(1)
	contains(t, told("equal").Text, "Alert: left has 20000 rows")

	for _, where := range []string{"", "env -u TEMPORAL_ADDRESS"} {
		s.start("%s tieout diff @data/a.csv @data/none.csv --notify @plain", where).exits(2)
		contains(t, told("failed").Error, "none.csv")
	}

	s.do("tieout diff %s --run-id slow --rows-per-second 1000 --notify @plain --detach; tieout cancel slow", bothFiles)
	told("cancelled")

	s.start("tieout diff %s --notify @readonly", bothFiles).exits(2).says(`notify: .*writable: true`)
	s.start("tieout diff %s --notify http://127.0.0.1/%s", bothFiles, hookSecret).exits(2).says(`notify takes a @connection`)
}

func TestPlantedSecretsAndRowsStayOutOfHistory(t *testing.T) {
	const token, wrong, row = "planted-api-token", "planted-wrong-password", "private note"
	s, shop := newSite(t).withCluster(false), testserver.Postgres(t)
	_, password := parseURL(t, shop)
	testserver.SQL(t, shop, ordersSQL(5000)+"; create view broken as select id, amount, note::int::text as note from orders")
	s.writeOrders(5000)
	s.write("data/bad.csv", s.read("data/a.csv")+"private note 1,private note 2,private note 3,private note 4\n")
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/orders" || r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, `[{"id": 1, "amount": 7, "note": "private note 1"}]`)
	}))
	defer api.Close()
	s.set("API_TOKEN", token)
	s.addHooks(fmt.Sprintf("shop: %s\nlocked: %s\napi: {location: '%s/?api_key=%s', auth: {bearer: '${API_TOKEN}'}}\n",
		shop, strings.Replace(shop, password, wrong, 1), api.URL, token))
	w := s.worker()

	var said, histories strings.Builder
	record := func(run string) {
		for _, h := range s.histories(run, "") {
			data, err := proto.Marshal(h)
			must(t, err)
			histories.Write(data)
		}
	}
	for i, c := range []struct {
		left string
		exit int
	}{
		{"@shop#orders --shards 3", 1}, {"@locked#orders", 2}, {"@shop#broken", 2}, {"@api/orders", 1}, {"@api/denied", 2},
		{"@data/bad.csv", 2}, {"@data/bad.csv --max-rejects 1", 3},
	} {
		p := s.start("tieout diff %s @data/b.parquet --key id --run-id r%d --notify @plain,@gone --json", c.left, i).exits(c.exit)
		said.WriteString(p.said() + p.stdout.String())
		record(fmt.Sprint("r", i))
	}
	s.failAShard("failed")
	record("failed")
	if metric("tieout_shards_failed_total", w) == 0 {
		t.Error("no failed shard was counted")
	}
	for _, command := range []string{"diff", "diff --detach", "schedule add s --cron @daily"} {
		for _, typed := range []string{shop + "#orders", api.URL + "/orders?token=" + token} {
			said.WriteString(s.start("tieout %s '%s' @data/b.parquet", command, typed).exits(2).said())
		}
	}
	said.WriteString(s.start("env -u TEMPORAL_ADDRESS tieout diff '%s#orders' data/b.parquet", shop).exits(1).said())
	said.WriteString(s.do("tieout runs --json; temporal workflow list --output json") + w.said())

	stored := contents(t, store.Dir(s.path("state")))
	contains(t, histories.String(), "@locked#orders", "@api/denied", "bad.csv line", "answered 404", "is damaged")
	contains(t, stored, "@shop#orders")
	for place, text := range map[string]string{"history": histories.String(), "the store": stored, "logs and messages": said.String()} {
		for _, planted := range []string{password, wrong, token, hookSecret, row} {
			if at := strings.Index(text, planted); at >= 0 && (planted != row || place != "the store") {
				t.Errorf("%s holds %q", place, text[max(0, at-200):at+len(planted)])
			}
		}
	}
}

// failAShard makes a run of the site's orders whose second shard finds its checkpoint damaged.
func (s *site) failAShard(run string) {
	s.t.Helper()
	s.do("tieout diff @data/a.csv @data/a.csv --run-id %s --shards 3 --concurrency 1 --rows-per-second 10 --detach", run)
	until(s.t, "the plan", func() bool { return s.progress(run).Tasks > 0 })
	checkpoint := "state/runs/" + run + "/scratch/cancel/1/0.json"
	s.write(checkpoint, "private note 1")
	s.do("tieout tune %s --concurrency 2", run)
	until(s.t, "the shard to fail", func() bool { return s.progress(run).Failed > 0 })
	must(s.t, os.Remove(s.path(checkpoint)))
	s.do("tieout tune %s --rows-per-second 0", run)
	if summary := s.watch(run); summary.Status != schema.Incomplete || summary.Shards.Failed != 1 {
		s.t.Errorf("got %+v", summary)
	}
}

package e2e

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"html"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tieout/tieout/schema"
)

const adminToken = "planted-admin-token"

// serve starts a server, and points the site at it.
func (s *site) serve(flags string) *daemon {
	s.t.Helper()
	d := serving(s.start("exec tieout serve --listen 127.0.0.1:0 %s >> printed", flags))
	_, address, _ := strings.Cut(d.url, "://")
	s.set("TEMPORAL_ADDRESS", address)
	return d
}

func TestServeAnswersOnlyToItsToken(t *testing.T) {
	s := newSite(t)
	s.writeOrders(20_000)
	d := s.serve("")
	token := regexp.MustCompile(`TIEOUT_ADMIN_TOKEN=(\w+)`).FindStringSubmatch(s.read("printed"))[1]
	basic := func(password string) string {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+password))
	}
	expect := func(want int, method, path string, headers ...string) {
		t.Helper()
		if got, body := fetch(t, http.DefaultClient, method, d.url+path, headers...); got != want {
			t.Errorf("%s %s with %q: got %d, want %d: %.200s", method, path, headers, got, want, body)
		}
	}
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		expect(http.StatusOK, http.MethodGet, path)
	}
	for _, path := range []string{"/", "/namespaces/default/workflows", "/api/v1/namespaces/default/workflows", "/api/v1/settings", "/render?content=x"} {
		for _, wrong := range []string{"", "Bearer ", "Bearer wrong", basic(""), basic("wrong")} {
			expect(http.StatusUnauthorized, http.MethodGet, path, "Authorization", wrong)
		}
		expect(http.StatusOK, http.MethodGet, path, "Authorization", basic(token))
		expect(http.StatusOK, http.MethodGet, path, "Authorization", "Bearer "+token)
	}
	expect(http.StatusForbidden, http.MethodPost, "/api/v1/namespaces/default/workflows/r/terminate", "Authorization", basic(token), "Sec-Fetch-Site", "cross-site")
	const title = "@lake/dt={{day}}/*_a_*.csv#b [c](https://d.example) <e> ~~f~~ `g` | $h$ & --i"
	_, page := fetch(t, http.DefaultClient, http.MethodGet, d.url+"/render?content="+url.QueryEscape(schema.NotMarkdown(title)), "Authorization", basic(token))
	if !strings.Contains(html.UnescapeString(page), title) {
		t.Errorf("the UI shows a title as %s", page[max(0, len(page)-500):])
	}
	if open := listeners(t, d.cmd.Process.Pid); len(open) != 1 {
		t.Errorf("it listens on %v", open)
	}
	for _, command := range []string{"tieout runs", "TIEOUT_ADMIN_TOKEN=wrong tieout runs", "tieout worker"} {
		s.start("%s", command).exits(2).says(`the server at .* needs its token`)
	}
	contains(t, s.start("temporal workflow list").exits(1).said(), "needs its token")
	s.start("tieout serve --listen 127.0.0.1:0").exits(2).says(`.*another .tieout serve. is using it`)

	s.set("TIEOUT_ADMIN_TOKEN", token)
	outside := s.worker()
	s.do(`temporal workflow start --api-key %s --tls=false --type Diff --task-queue tieout --workflow-id r --input '%s'`, token,
		`{"left": "@data/a.csv", "right": "@data/b.parquet", "key": ["id"], "shards": 8, "rows_per_second": 10000}`)
	checkOrders(t, s.watch("r"), 20_000)
	for _, worker := range []*daemon{d, outside} {
		if metric("tieout_shards_done_total", worker) == 0 || strings.Contains(worker.said(), token) {
			t.Errorf("a worker did nothing, or logged the token: %s", worker.said())
		}
	}

	d.signal(syscall.SIGTERM)
	d.exits(0)
	if status, _ := fetch(t, http.DefaultClient, http.MethodGet, outside.url+"/readyz"); status != http.StatusServiceUnavailable {
		t.Errorf("a worker without Temporal is ready: %d", status)
	}
	s.set("TIEOUT_ADMIN_TOKEN", "")
	s.serve("")
	contains(t, s.do("TIEOUT_ADMIN_TOKEN=%s tieout runs --state elsewhere", token), "done")
	if strings.Count(s.read("printed"), "TIEOUT_ADMIN_TOKEN=") != 1 {
		t.Errorf("the token was not shown just once: %s", s.read("printed"))
	}
}

func TestServeSurvivesKills(t *testing.T) {
	const rows = 100_000
	s, random := newSite(t), rand.New(rand.NewPCG(*seed, 1))
	s.writeOrders(rows)
	s.set("TIEOUT_ADMIN_TOKEN", adminToken)
	kill := func(p *process) {
		must(t, p.cmd.Process.Kill())
		p.exits(-1)
	}
	// firstStart returns a server that has just begun to make its database.
	firstStart := func() *process {
		must(t, os.RemoveAll(s.path("state")))
		p := s.start("exec tieout serve --listen 127.0.0.1:0")
		until(t, "the lock", func() bool { _, err := os.Stat(s.path("state/serve/lock")); return err == nil })
		return p
	}
	p, began := firstStart(), time.Now()
	serving(p)
	whole := time.Since(began)
	kill(p)
	const kills = 5
	for i := range kills {
		p := firstStart()
		time.Sleep(time.Duration(float64(whole) * (float64(i) + random.Float64()) / kills))
		kill(p)
		d := s.serve("")
		s.start("tieout diff %s", bothFiles).exits(1)
		kill(d.process)
	}

	d := s.serve("")
	s.do("tieout schedule add s @data/a.csv @data/a.csv --cron '@every 3s'")
	s.do("tieout diff %s --run-id r --shards 2 --concurrency 1 --rows-per-second 5000 --detach", bothFiles)
	until(t, "a checkpoint", func() bool { _, err := os.Stat(s.path("state/runs/r/scratch/cancel/0/0.json")); return err == nil })
	for range 2 {
		time.Sleep(time.Duration(random.IntN(1000)) * time.Millisecond)
		kill(d.process)
		d = s.serve("")
	}
	before := len(s.finished("s-", 0))
	s.do("tieout tune r --rows-per-second 0")
	summary := s.watch("r")
	if checkOrders(t, summary, rows); summary.Shards.Resumed == 0 {
		t.Errorf("shards: %+v", summary.Shards)
	}
	s.finished("s-", before+2)
}

func TestTLSAndAnAPIKeyThroughTemporalsSettings(t *testing.T) {
	s := newSite(t)
	s.writeOrders(1000)
	certified := httptest.NewTLSServer(nil) // Its certificate is for loopback.
	defer certified.Close()
	key, err := x509.MarshalPKCS8PrivateKey(certified.TLS.Certificates[0].PrivateKey)
	must(t, err)
	s.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	s.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw})))
	s.start("tieout serve --tls-cert cert.pem --listen 127.0.0.1:0").exits(2).says(`cannot load the certificate`)
	s.set("TIEOUT_ADMIN_TOKEN", adminToken)
	d := s.serve("--tls-cert cert.pem --tls-key key.pem")
	s.set("TIEOUT_ADMIN_TOKEN", "")
	if status, _ := fetch(t, certified.Client(), http.MethodGet, d.url+"/", "Authorization", "Bearer "+adminToken); status != http.StatusOK {
		t.Errorf("the UI answered %d", status)
	}

	s.write("temporal.toml", "[profile.cloud]\naddress = '"+strings.TrimPrefix(d.url, "https://")+"'\napi_key = '"+adminToken+"'\n"+
		"[profile.cloud.tls]\nserver_ca_cert_path = 'cert.pem'\n")
	s.start("env -u TEMPORAL_ADDRESS TEMPORAL_CONFIG_FILE=temporal.toml TEMPORAL_PROFILE=cloud tieout diff %s --run-id r", bothFiles).exits(1)
	s.set("TEMPORAL_API_KEY", adminToken)
	s.start("tieout worker").exits(2).says(`cannot reach Temporal .*certificate`)
	s.set("TEMPORAL_TLS_SERVER_CA_CERT_PATH", "cert.pem")
	s.start("TEMPORAL_API_KEY=wrong tieout worker").exits(2).says(`the server at .* needs its token`)
	s.start("TEMPORAL_NAMESPACE=none tieout worker").exits(2).says(`cannot start the worker: .*TEMPORAL_NAMESPACE`)
	outside := s.worker()
	checkOrders(t, s.start("tieout diff %s --shards 4 --rows-per-second 1000 --json", bothFiles).exits(1).summary(), 1000)
	if metric("temporal_request_total", outside) == 0 || strings.Contains(outside.said(), adminToken) {
		t.Errorf("the worker made no request, or logged its key: %s", outside.said())
	}
}

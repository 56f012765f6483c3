package webhook

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/schema"
)

func TestAFailureIsClassedAndShowsNoPartOfTheURL(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer b" || r.Header.Get("X-Team") != "data" {
			t.Errorf("got the headers %v", r.Header)
		}
		status, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/secret/"))
		w.Header().Set("Location", "/secret/200")
		w.WriteHeader(status)
	})
	open, untrusted, closed := httptest.NewServer(handler), httptest.NewTLSServer(handler), httptest.NewServer(handler)
	defer open.Close()
	defer untrusted.Close()
	closed.Close()
	for _, c := range []struct {
		url, want string
		transient bool
	}{
		{open.URL + "/secret/302", "answered 302", false},
		{open.URL + "/secret/403", "answered 403", false},
		{open.URL + "/secret/429", "answered 429", true},
		{open.URL + "/secret/502", "answered 502", true},
		{open.URL + "/secret/%zz", "not a valid URL", false},
		{untrusted.URL + "/secret/200", "certificate", true},
		{closed.URL + "/secret/200", "refused", true},
	} {
		to := schema.Connection{Location: c.url, Auth: &schema.Auth{Bearer: "b"}, Headers: map[string]string{"X-Team": "data"}}
		err := Post(t.Context(), schema.Notify{Location: "@hook"}, to, schema.Outcome{}, "key")
		if err == nil || !strings.Contains(err.Error(), c.want) || fault.IsTransient(err) != c.transient ||
			strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "127.0.0.1") {
			t.Errorf("%s: got %v", c.url, err)
		}
	}
}

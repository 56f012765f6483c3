package api

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tieout/tieout/internal/source/fileset/filetest"
	"github.com/tieout/tieout/schema"
)

func TestCredentials(t *testing.T) {
	for _, c := range []struct {
		user   string
		auth   *schema.Auth
		header string
	}{
		{"", &schema.Auth{Bearer: "t0ken\n"}, "Bearer t0ken"},
		{"", &schema.Auth{Username: "ann", Password: "p@ss"}, "Basic YW5uOnBAc3M="},
		{"ann:p@ss@", nil, "Basic YW5uOnBAc3M="},
	} {
		location := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != c.header {
				w.WriteHeader(http.StatusUnauthorized)
			}
			fmt.Fprint(w, ids(0, 2, 2))
		})
		readsAll(t, open(t, strings.Replace(location, "://", "://"+c.user, 1), schema.HTTP{Auth: c.auth}, ""), 2)
	}
}

func TestTokensAreRenewed(t *testing.T) {
	var issued, uses, most atomic.Int32
	most.Store(20)
	tokens := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id != "app" || secret != "s3cret" || r.FormValue("grant_type") != "client_credentials" || r.FormValue("scope") != "a b" {
			http.Error(w, "no client has the secret "+secret+r.FormValue("client_secret"), http.StatusUnauthorized)
			return
		}
		uses.Store(0)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "t%d", "token_type": "bearer"}`, issued.Add(1))
	})
	location := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer t", issued.Load()) || uses.Add(1) > most.Load() {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		byPage(495)(w, r)
	}) + "#$.data"
	options := pagesTotal
	options.Auth = &schema.Auth{TokenURL: tokens, ClientID: "app", ClientSecret: "s3cret", Scopes: []string{"a", "b"}}
	if readsAll(t, open(t, location, options, ""), 495); issued.Load() != 3 {
		t.Errorf("50 pages at 20 a token took %d tokens", issued.Load())
	}
	most.Store(2) // That is fewer than are under way at once.
	readsAll(t, open(t, location, options, ""), 495)
	options.Auth.ClientSecret = "wr0ng"
	_, err := open(t, location, options, "").Describe(t.Context())
	if filetest.Fails(t, err, "check token_url"); strings.Contains(err.Error(), "wr0ng") {
		t.Errorf("the error quotes the secret: %v", err)
	}
}

func TestSecretsStayHome(t *testing.T) {
	var home string
	away := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if sent := fmt.Sprint(r.URL, r.Header); strings.Contains(sent, "SECRET") {
			t.Errorf("another origin was sent %s", sent)
		}
		from := number(r, "at")
		fmt.Fprintf(w, `{"data": %s, "next": "%s/?at=%d"}`, ids(from, from+1, 5), home, from+1)
	})
	var secret atomic.Value
	secret.Store("SECRET/1")
	home = serve(t, func(w http.ResponseWriter, r *http.Request) {
		want := secret.Load().(string)
		if r.FormValue("api_key") != "q"+want || r.Header.Get("X-Api-Key") != "h"+want || r.Header.Get("Authorization") != "Bearer b"+want {
			t.Errorf("the location's origin was sent %v and %v", r.URL, r.Header)
		}
		switch at := number(r, "at"); {
		case at == 0:
			fmt.Fprintf(w, `{"data": %s, "next": "%s/?at=1&%s"}`, ids(0, 1, 5), away, r.URL.RawQuery)
		case at == 2:
			http.Redirect(w, r, away+"/?"+r.URL.RawQuery, http.StatusTemporaryRedirect)
		case at == 3:
			fmt.Fprintf(w, `{"data": %s, "next": "?at=4&state=%s"}`, ids(3, 4, 5), url.QueryEscape("b"+want))
		case want == "SECRET/1" || r.FormValue("state") != "b"+want:
			http.Error(w, r.URL.String(), http.StatusInternalServerError)
		default:
			fmt.Fprintf(w, `{"data": %s, "next": null}`, ids(4, 5, 5))
		}
	})
	dir := t.TempDir()
	source := func(secret string) *api {
		return open(t, home+"/?api_key=q"+url.QueryEscape(secret)+"#$.data",
			schema.HTTP{Paginate: "link", Headers: map[string]string{"X-Api-Key": "h" + secret}, Auth: &schema.Auth{Bearer: "b" + secret}}, dir)
	}
	_, err := source("SECRET/1").Describe(t.Context())
	filetest.Fails(t, err, "page 5 was answered with 500")
	kept := err.Error()

	secret.Store("SECRET/2")
	readsAll(t, source("SECRET/2"), 5)
	layout, err := source("SECRET/2").Describe(t.Context())
	filetest.Must(t, err)
	filetest.Must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		kept += string(data)
		return err
	}))
	if kept += string(layout.Detail); strings.Contains(kept, "SECRET") {
		t.Errorf("a secret is kept in %s", kept)
	}
}

func TestRootConfines(t *testing.T) {
	away := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request left the origin") })
	home := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1/link":
			w.Header().Set("Link", "<"+r.FormValue("to")+">; rel=next")
			fmt.Fprint(w, ids(0, 1, 1))
		case "/v1/redirect":
			http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
		default:
			t.Errorf("a request left the root for %s", r.URL)
		}
	})
	for _, by := range []string{"link", "redirect"} {
		for _, to := range []string{away + "/v1/x", "../admin", "/v1/%2e%2e/admin"} {
			s := open(t, home+"/v1/"+by+"?to="+url.QueryEscape(to), schema.HTTP{Paginate: "link"}, "")
			s.spec.At.Root = home + "/v1/"
			_, err := s.Describe(t.Context())
			filetest.Fails(t, err, "outside its connection")
		}
	}
}

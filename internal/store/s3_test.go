package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/testserver"
)

func TestCreateSurvivesAFirstAttemptThatFails(t *testing.T) {
	for name, first := range map[string]func(http.ResponseWriter, *http.Request, http.Handler){
		"its answer is lost": func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
			server.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		},
		"it meets a race": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(http.StatusConflict)
		},
	} {
		t.Run(name, func(t *testing.T) {
			url := testserver.S3(t)
			var failed atomic.Bool
			testserver.InterceptS3(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if strings.HasSuffix(r.URL.Path, "/record") && !failed.Swap(true) {
					first(w, r, server)
					return
				}
				server.ServeHTTP(w, r)
			})
			s := open(t, url)
			must(t, s.Create(t.Context(), "record", []byte("mine")))
			holds(t, s, "record", []byte("mine"))
		})
	}
}

func TestServerThatIgnoresIfNoneMatchIsRefused(t *testing.T) {
	url := testserver.S3(t)
	testserver.InterceptS3(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusOK)
	})
	refused(t, open(t, url).Create(t.Context(), "record", nil), "ignores If-None-Match")
}

func TestBodiesThatBreak(t *testing.T) {
	url, data := testserver.S3(t), noise(1<<20)
	must(t, open(t, url).Create(t.Context(), "chunk", data))
	var breaks atomic.Int32
	testserver.InterceptS3(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if breaks.Add(-1) < 0 {
			server.ServeHTTP(w, r)
			return
		}
		whole := httptest.NewRecorder()
		server.ServeHTTP(whole, r)
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Next(whole.Body.Len() / 2))
	})
	s := open(t, url)

	breaks.Store(2)
	holds(t, s, "chunk", data)
	breaks.Store(2)
	part := make([]byte, len(data)-7)
	must(t, s.ReadAt(t.Context(), "chunk", part, 7))
	if !bytes.Equal(part, data[7:]) {
		t.Error("ReadAt pieced together the wrong bytes")
	}

	breaks.Store(100)
	_, err := s.Get(t.Context(), "chunk")
	for _, err := range []error{err, s.ReadAt(t.Context(), "chunk", part, 7)} {
		if !fault.IsTransient(err) || errors.Is(err, io.EOF) {
			t.Errorf("a body that always breaks gave %v", err)
		}
	}
}

func TestListingHasManyPages(t *testing.T) {
	s := open(t, testserver.S3(t))
	var want []string
	for i := range 1003 {
		want = append(want, fmt.Sprintf("%04d", i))
		must(t, s.Create(t.Context(), "many/"+want[i], nil))
	}
	lists(t, s, "many", want...)
	must(t, s.Remove(t.Context(), "many"))
	lists(t, s, "many")
}

func TestS3Mistakes(t *testing.T) {
	url := testserver.S3(t)
	_, err := open(t, "s3://no-such-bucket/x").List(t.Context(), "")
	refused(t, err, "there is no bucket no-such-bucket")

	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	refused(t, open(t, url).Create(t.Context(), "a", nil), "check the AWS credentials")

	t.Setenv("AWS_ACCESS_KEY_ID", "")
	refused(t, open(t, url).Create(t.Context(), "a", nil), "set AWS_ACCESS_KEY_ID")
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if !fault.IsInput(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got the error %v, want an input error of one line with %q", err, want)
	}
}

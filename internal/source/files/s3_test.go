package files_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/tieout/tieout/internal/bucket"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/internal/testserver"
)

func TestFolderMarkersAreSkipped(t *testing.T) {
	p := place(testserver.S3(t))
	b, prefix, err := bucket.Open(t.Context(), string(p))
	must(t, err)
	for _, marker := range []string{"/t/", "/t/empty/", "/t/x=1_$folder$"} {
		must(t, b.Upload(t.Context(), prefix+marker, writing(nil)))
	}
	p.put(t, "t/x=1/a", []byte("a"))
	lists(t, p.at("t"), "t/x=1/a")
}

func TestStreamKeepsSeveralRequestsOnTheirWay(t *testing.T) {
	p, data := place(testserver.S3(t)), noise(8<<20)
	p.put(t, "a", data)
	var arrived atomic.Int32
	several := make(chan struct{})
	testserver.InterceptS3(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodGet {
			if arrived.Add(1) == 4 {
				close(several)
			}
			<-several
		}
		server.ServeHTTP(w, r)
	})
	got, err := io.ReadAll(p.open(t, "a").Stream(0, int64(len(data))))
	if err != nil || !bytes.Equal(got, data) {
		t.Errorf("read %d bytes (%v)", len(got), err)
	}
}

func TestFailingServerIsNotTheEnd(t *testing.T) {
	p := place(testserver.S3(t))
	p.put(t, "a", []byte("data"))
	testserver.InterceptS3(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodGet {
			panic(http.ErrAbortHandler)
		}
		server.ServeHTTP(w, r)
	})
	_, err := io.ReadAll(p.open(t, "a").Stream(0, 4))
	if !fault.IsTransient(err) || errors.Is(err, io.EOF) {
		t.Errorf("got the error %v, want a transient one", err)
	}
}

func TestFailedUploadIsAborted(t *testing.T) {
	p := place(testserver.S3(t))
	var aborted atomic.Bool
	testserver.InterceptS3(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Query().Get("partNumber") == "2" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		if r.Method == http.MethodDelete && r.URL.Query().Has("uploadId") {
			aborted.Store(true)
		}
		server.ServeHTTP(w, r)
	})
	refused(t, files.Publish(t.Context(), p.at("a"), writing(noise(8<<20+1))), "cannot write")
	if _, err := files.List(t.Context(), p.at("a")); err == nil || !aborted.Load() {
		t.Errorf("the upload was aborted: %v; listing it gave %v", aborted.Load(), err)
	}
}

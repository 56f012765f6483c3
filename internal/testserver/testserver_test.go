package testserver

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestPostgresChecksThePasswordAndLeavesNothing(t *testing.T) {
	dir, err := os.MkdirTemp("", "")
	need(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	need(t, os.Chmod(dir, 0o777))
	url, stop, err := StartPostgres(dir)
	need(t, err)
	defer stop()

	SQL(t, url, `select 'a' < 'B' collate "und-x-icu"`)
	wrong := regexp.MustCompile(`:\w+@`).ReplaceAllString(url, ":wrong@")
	if err := RunSQL(t.Context(), wrong, "select"); err == nil || !strings.Contains(err.Error(), "28P01") {
		t.Errorf("a wrong password gave %v", err)
	}

	stop()
	if RunSQL(t.Context(), url, "select") == nil {
		t.Error("the server still answers")
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

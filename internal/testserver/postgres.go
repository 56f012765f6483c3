package testserver

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

var sharedPostgres = sync.OnceValues(func() (string, error) {
	url, _, err := StartPostgres("")
	return url, err
})

// Postgres returns the URL of a fresh database, with the password of its superuser.
func Postgres(t testing.TB) string {
	t.Helper()
	url, err := sharedPostgres()
	need(t, err)
	name := "test_" + strings.ToLower(rand.Text())
	SQL(t, url, "create database "+name)
	return strings.TrimSuffix(url, "postgres") + name
}

// SQL runs statements in the database at a URL.
func SQL(t testing.TB, url, statements string) {
	t.Helper()
	if err := RunSQL(context.Background(), url, statements); err != nil {
		t.Fatal(err)
	}
}

// RunSQL is SQL for a program that is not a test.
func RunSQL(ctx context.Context, url, statements string) error {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	return conn.Exec(ctx, statements).Close()
}

// StartPostgres starts a server in a new directory below dir, or below the temporary directory if dir is empty.
// Under root the server runs as nobody, who must be able to reach and write to dir. Each setting is name=value.
func StartPostgres(dir string, settings ...string) (url string, stop func(), err error) {
	bin, err := postgresPrograms()
	if err != nil {
		return "", nil, err
	}
	ports, err := freePorts(1)
	if err != nil {
		return "", nil, err
	}
	home, err := newHome(dir, "postgres")
	if err != nil {
		return "", nil, err
	}
	password := rand.Text()
	if err := initdb(bin, home, password); err != nil {
		_ = os.RemoveAll(home)
		return "", nil, err
	}

	url = fmt.Sprintf("postgres://tieout:%s@127.0.0.1:%s/postgres", password, ports[0])
	command := []string{filepath.Join(bin, "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", ports[0], "-k", ""}
	for _, setting := range append([]string{"fsync=off", "synchronous_commit=off", "full_page_writes=off"}, settings...) {
		command = append(command, "-c", setting)
	}
	stop, err = server{
		home: home, command: command, signal: "QUIT", prepare: demote,
		ready: func(ctx context.Context) error { return RunSQL(ctx, url, "select") },
	}.start()
	return url, stop, err
}

// postgresPrograms returns the directory of the server's programs, which Debian keeps off the PATH.
func postgresPrograms() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(initdb), nil
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	return "", fmt.Errorf("initdb: %w; install PostgreSQL (Debian: apt-get install postgresql)", exec.ErrNotFound)
}

func initdb(bin, home, password string) error {
	if err := os.WriteFile(filepath.Join(home, "password"), []byte(password), 0o644); err != nil {
		return err
	}
	cmd := exec.Command(filepath.Join(bin, "initdb"), "--pgdata=data", "--username=tieout", "--pwfile=password",
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync")
	cmd.Dir = home
	if err := demote(cmd); err != nil {
		return err
	}
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, said)
	}
	return nil
}

package testserver

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"
)

var sharedMySQL = sync.OnceValues(func() (string, error) {
	if url := os.Getenv("TIEOUT_TEST_MYSQL"); url != "" {
		return url, nil
	}
	url, _, err := StartMySQL("")
	return url, err
})

// MySQL returns the URL of a fresh database, with the password of a user who may do anything. The server is MariaDB,
// unless TIEOUT_TEST_MYSQL gives a URL like StartMySQL's of a throwaway one.
func MySQL(t testing.TB) string {
	t.Helper()
	url, err := sharedMySQL()
	need(t, err)
	name := "test_" + strings.ToLower(rand.Text())
	MySQLStatements(t, url, "create database "+name+" character set utf8mb4")
	return strings.TrimSuffix(url, "mysql") + name
}

// MySQLStatements runs statements in the database at a URL.
func MySQLStatements(t testing.TB, url, statements string) {
	t.Helper()
	if err := RunMySQL(context.Background(), url, statements); err != nil {
		t.Fatal(err)
	}
}

// RunMySQL is MySQLStatements for a program that is not a test.
func RunMySQL(ctx context.Context, url, statements string) error {
	db, err := OpenMySQL(url)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	_, err = db.ExecContext(ctx, statements)
	return err
}

// OpenMySQL returns a handle on the database at a URL. It takes several statements at once, and may load local files.
func OpenMySQL(location string) (*sql.DB, error) {
	address, err := url.Parse(location)
	if err != nil {
		return nil, err
	}
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", address.Host, strings.TrimPrefix(address.Path, "/")
	config.User, config.MultiStatements, config.AllowAllFiles = address.User.Username(), true, true
	config.Passwd, _ = address.User.Password()
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// StartMySQL starts MariaDB as StartPostgres does PostgreSQL. Each setting is name=value.
func StartMySQL(dir string, settings ...string) (url string, stop func(), err error) {
	program, err := exec.LookPath("mariadbd")
	if err != nil {
		// Debian keeps it off an ordinary user's PATH.
		if program, err = exec.LookPath("/usr/sbin/mariadbd"); err != nil {
			return "", nil, fmt.Errorf("mariadbd: %w; install MariaDB (Debian: apt-get install mariadb-server)", exec.ErrNotFound)
		}
	}
	ports, err := freePorts(1)
	if err != nil {
		return "", nil, err
	}
	home, err := newHome(dir, "mariadb")
	if err != nil {
		return "", nil, err
	}
	password := rand.Text()
	options := []string{"--no-defaults", "--datadir=" + filepath.Join(home, "data"), "--tmpdir=" + home, "--skip-name-resolve",
		"--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0", "--innodb-log-file-size=16M", "--debug-no-sync"}
	if err := installMariaDB(home, password, options); err != nil {
		_ = os.RemoveAll(home)
		return "", nil, err
	}

	url = fmt.Sprintf("mysql://tieout:%s@127.0.0.1:%s/mysql", password, ports[0])
	// The socket's path is taken from the data directory, which keeps it short enough.
	options = append(options, "--bind-address=127.0.0.1", "--port="+ports[0], "--socket=socket", "--init-file="+filepath.Join(home, "init.sql"))
	for _, setting := range settings {
		options = append(options, "--"+setting)
	}
	stop, err = server{
		home: home, command: append([]string{program}, options...), signal: "KILL", prepare: demote,
		ready: func(ctx context.Context) error { return RunMySQL(ctx, url, "do 1") },
	}.start()
	return url, stop, err
}

func installMariaDB(home, password string, options []string) error {
	user := "create user if not exists tieout identified by '" + password + "';\ngrant all on *.* to tieout with grant option;\n" +
		"drop user if exists root@'127.0.0.1', root@'::1';\n"
	if err := os.WriteFile(filepath.Join(home, "init.sql"), []byte(user), 0o644); err != nil {
		return err
	}
	cmd := exec.Command("mariadb-install-db", append(options, "--skip-test-db")...)
	cmd.Dir = home
	if err := demote(cmd); err != nil {
		return err
	}
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("mariadb-install-db: %w\n%s", err, said)
	}
	return nil
}

package mysql

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational/sqltest"
	"github.com/tieout/tieout/internal/testserver"
)

// endless is a view that no test reads to its end.
const endless = numbers + "create view t as select a.i, repeat('x', 200) as filler from numbers a, numbers b, numbers c"

func startReading(t *testing.T, db *database) (source.Reader, *source.Layout) {
	t.Helper()
	layout, _ := sqltest.Plan(t, db, source.Cuts{Splits: 1})
	r, err := db.Read(t.Context(), layout, sqltest.Everything(layout))
	sqltest.Must(t, err)
	t.Cleanup(func() { sqltest.Must(t, r.Close()) })
	_, err = r.Next()
	sqltest.Must(t, err)
	return r, layout
}

func mustBreak(t *testing.T, r source.Reader) {
	t.Helper()
	var err error
	for err == nil {
		_, err = r.Next()
	}
	if _, resumable := r.Position(); !fault.IsTransient(err) || resumable {
		t.Errorf("got the error %v, want a transient one", err)
	}
}

func TestKilled(t *testing.T) {
	t.Parallel()
	url := prepare(t, endless)
	for _, what := range []string{"query", "connection"} {
		r, _ := startReading(t, open(url))
		testserver.MySQLStatements(t, url, fmt.Sprint("kill ", what, " ", r.(*reader).session.id.Load()))
		mustBreak(t, r)
	}
	// Closing must not wait for the rest.
	startReading(t, open(url))
}

// relay returns a URL through which each connection gets so many bytes, and then is cut or falls silent.
func relay(t *testing.T, location string, bytes int64, cut bool) string {
	address, err := url.Parse(location)
	sqltest.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	sqltest.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", address.Host)
			if err != nil {
				return
			}
			go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
			go func() {
				if _, _ = io.CopyN(client, server, bytes); cut {
					_ = client.Close()
				}
			}()
		}
	}()
	return strings.Replace(location, address.Host, listener.Addr().String(), 1)
}

func TestBrokenLink(t *testing.T) {
	t.Parallel()
	url := prepare(t, endless)
	for _, cut := range []bool{true, false} {
		db := open(relay(t, url, 3<<20, cut))
		db.patience = time.Second
		r, _ := startReading(t, db)
		mustBreak(t, r)
	}
	slow := query(url, "select sleep(1.5) as slept")
	slow.patience = 500 * time.Millisecond
	sqltest.Same(t, sqltest.All(t, slow), "0")
}

func TestChangedDuringRun(t *testing.T) {
	t.Parallel()
	for _, change := range []string{"update t set day = '0000-00-00'", "update t set flag = 2", "alter table t modify day datetime"} {
		url := prepare(t, "create table t (day date, flag boolean); insert into t values ('2024-01-01', 1)")
		layout, _ := sqltest.Plan(t, open(url), source.Cuts{Splits: 1})
		testserver.MySQLStatements(t, url, "set sql_mode = '';"+change)
		_, err := sqltest.Fetch(t.Context(), open(url), layout, sqltest.Everything(layout))
		sqltest.Refused(t, err, "since the run began")
	}
}

// certify writes a key, and a certificate of it for 127.0.0.1, to one file that any user can read.
func certify(t *testing.T, path string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	sqltest.Must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	sqltest.Must(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	sqltest.Must(t, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})...)
	sqltest.Must(t, os.WriteFile(path, text, 0o644))
}

// The server's defaults would cut a read short or shift its times, if a session kept them.
func TestDemandingServer(t *testing.T) {
	testserver.MySQL(t)
	dir, err := os.MkdirTemp("", "tieout-certificates-")
	sqltest.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	sqltest.Must(t, os.Chmod(dir, 0o755))
	own, other := filepath.Join(dir, "own.pem"), filepath.Join(dir, "other.pem")
	certify(t, own)
	certify(t, other)
	location, stop, err := testserver.StartMySQL("", "ssl-cert="+own, "ssl-key="+own, "max-allowed-packet=64M", "default-time-zone=+05:30")
	sqltest.Must(t, err)
	t.Cleanup(stop)
	testserver.MySQLStatements(t, location, `create table t (id int primary key, at timestamp, c char(3)); insert into t values (1, '2024-01-01 05:30', 'a'), (2, '2024-01-02 05:30', '');
		create user careful identified by 'p#w' require ssl; grant select on t to careful;
		set global sql_select_limit = 1, net_write_timeout = 1, max_statement_time = 0.2, max_join_size = 1, sql_mode = 'ORACLE,PAD_CHAR_TO_FULL_LENGTH,EMPTY_STRING_IS_NULL'`)
	want := []string{"1|2024-01-01T00:00:00Z|a", "2|2024-01-02T00:00:00Z|"}

	t.Setenv("MYSQL_PWD", "p#w")
	careful := "mysql://careful@" + location[strings.Index(location, "@")+1:]
	for _, options := range []string{"", "?ssl-mode=required", "?ssl-ca=" + own, "?ssl_mode=VERIFY_IDENTITY&ssl_ca=" + own} {
		sqltest.Same(t, sqltest.All(t, open(careful+options)), want...)
	}
	for _, options := range []string{"?ssl-mode=DISABLED", "?ssl-ca=" + other, "?ssl-mode=VERIFY_IDENTITY", "?ssl-ca=" + dir} {
		_, err := open(careful + options).Describe(t.Context())
		sqltest.Refused(t, err, "check")
	}
	socket := filepath.Join(sqltest.All(t, query(location, "select @@datadir as d"))[0], "socket")
	sqltest.Same(t, sqltest.All(t, open(location+"?socket="+socket)), want...)

	sqltest.Same(t, sqltest.All(t, query(location, `select "c" || 'b' as v, @@net_write_timeout as w, @@max_statement_time as s from t where id = 1`)), "ab|31536000|0")
	// These rows fill a packet exactly, and take three.
	for _, size := range []int{longestPacket - 6, 2*longestPacket + 9} {
		rows := sqltest.All(t, query(location, fmt.Sprintf("select concat(repeat('x', %d), id) as v from t", size-1)))
		sqltest.Same(t, rows, strings.Repeat("x", size-1)+"1", strings.Repeat("x", size-1)+"2")
	}
}

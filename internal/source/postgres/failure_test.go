package postgres

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/testserver"
)

const (
	// endless has far more rows than a test will read or a socket will hold.
	endless  = "create view v as select generate_series(1, 1000000000) as k"
	killOurs = "select pg_terminate_backend(pid, 5000) from pg_stat_activity where application_name = 'tieout' and datname = current_database()"
)

// hold starts a holder, and returns its snapshot and where its result will arrive.
func hold(ctx context.Context, t *testing.T, db *database, layout *source.Layout) (string, <-chan error) {
	t.Helper()
	published, result := make(chan string), make(chan error, 1)
	go func() {
		result <- db.Hold(ctx, layout, func(snapshot string) error {
			published <- snapshot
			return nil
		})
	}()
	select {
	case snapshot := <-published:
		return snapshot, result
	case err := <-result:
		t.Fatal(err)
		return "", nil
	}
}

func TestSnapshotHidesAWriter(t *testing.T) {
	database := prepare(t, "create table t (k int primary key, v int); insert into t select generate_series(1, 5000), 0")
	db := open(database, "t")
	for _, cuts := range []source.Cuts{byFirst, {Splits: 8}} {
		layout, _ := plan(t, db, cuts)
		want := ask(t, database, "select k || '|' || v from t")
		ctx, release := context.WithCancel(t.Context())
		snapshot, result := hold(ctx, t, db, layout)
		if err := testserver.RunSQL(ctx, database, "set lock_timeout = 1; truncate t"); sqlState(err) != "55P03" {
			t.Errorf("TRUNCATE under a holder gave %v", err)
		}

		var got []string
		read := everything(layout)
		read.Snapshot = snapshot
		for part := range layout.Parts {
			testserver.SQL(t, database, "update t set k = -k, v = v + 1; delete from t where k % 97 = v")
			testserver.SQL(t, database, "vacuum (truncate off) t")
			read.Split = source.Split{From: source.Position{Part: part}, To: source.Position{Part: part + 1}}
			rows, err := fetch(ctx, db, layout, read)
			must(t, err)
			got = append(got, rows...)
		}
		same(t, got, want)
		release()
		must(t, <-result)
	}
}

func TestLostSnapshot(t *testing.T) {
	database := prepare(t, "create table t (k int)")
	db := open(database, "t")
	layout, _ := plan(t, db, source.Cuts{})
	read := everything(layout)
	snapshot, result := hold(t.Context(), t, db, layout)
	testserver.SQL(t, database, killOurs)
	read.Snapshot = snapshot
	_, err := fetch(t.Context(), db, layout, read)
	for _, err := range []error{err, <-result} {
		if !errors.Is(err, source.ErrSnapshotLost) || !fault.IsTransient(err) {
			t.Errorf("got the error %v, want a lost snapshot", err)
		}
	}
}

// interrupted reads a batch of the view v, calls interrupt, and returns how the reading ends.
func interrupted(ctx context.Context, t *testing.T, db *database, interrupt func()) error {
	t.Helper()
	layout, _ := plan(t, db, source.Cuts{})
	reader, err := db.Read(ctx, layout, everything(layout))
	must(t, err)
	_, err = reader.Next()
	must(t, err)
	for interrupt(); err == nil; {
		_, err = reader.Next()
	}
	if _, ok := reader.Position(); ok {
		t.Error("a broken read offers a position to go on from")
	}
	must(t, reader.Close())
	return err
}

func passing(t *testing.T, err error, want string) {
	t.Helper()
	if !fault.IsTransient(err) || errors.Is(err, io.EOF) || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want a transient one with %q", err, want)
	}
}

func TestKilledBackend(t *testing.T) {
	database := prepare(t, endless)
	passing(t, interrupted(t.Context(), t, open(database, "v"), func() { testserver.SQL(t, database, killOurs) }), "cannot read @db#v")
}

// relay returns a URL for the database whose connections each pass on a megabyte, and then end as they are told to.
func relay(t *testing.T, database string, end func(net.Conn)) string {
	parsed, err := url.Parse(database)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func(address string) {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", address)
			if err != nil {
				t.Error(err)
				return
			}
			go func() {
				_, _ = io.Copy(server, client)
				_ = server.Close()
			}()
			go func() {
				_, _ = io.CopyN(client, server, 1<<20)
				end(client)
			}()
		}
	}(parsed.Host)
	parsed.Host = listener.Addr().String()
	return parsed.String()
}

func TestBrokenConnection(t *testing.T) {
	db := open(relay(t, prepare(t, endless), func(client net.Conn) { _ = client.Close() }), "v")
	passing(t, interrupted(t.Context(), t, db, func() {}), "the connection was closed")
}

func TestSilentConnection(t *testing.T) {
	db := open(relay(t, prepare(t, endless), func(net.Conn) {}), "v")
	db.patience = time.Second
	passing(t, interrupted(t.Context(), t, db, func() {}), "gone silent")
}

func TestSlowQueryIsNeitherSilenceNorTimedOut(t *testing.T) {
	db := open(prepare(t, "create view v as select 1 from pg_sleep(1.5)")+"?statement_timeout=500", "v")
	db.patience = time.Second
	layout, _ := plan(t, db, source.Cuts{})
	same(t, splits(t, db, layout, nil)[0], []string{"1"})
}

func TestCancellingEndsAWait(t *testing.T) {
	db := open(prepare(t, "create view v as select generate_series(1, 4000) as k union all select 1 from pg_sleep(3600)"), "v")
	ctx, cancel := context.WithCancel(t.Context())
	if err := interrupted(ctx, t, db, func() { go cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got the error %v", err)
	}
}

func TestErrorMidwayIsNotTheEnd(t *testing.T) {
	db := open(prepare(t, "create view v as select 1 / (9000 - generate_series(1, 9999)) as k"), "v")
	refused(t, interrupted(t.Context(), t, db, func() {}), "division by zero")
}

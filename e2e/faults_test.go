package e2e

import (
	"io"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/testserver"
)

func parseURL(t *testing.T, text string) (parsed *url.URL, password string) {
	t.Helper()
	parsed, err := url.Parse(text)
	must(t, err)
	password, _ = parsed.User.Password()
	return parsed, password
}

// contents returns all that a store holds, end to end.
func contents(t *testing.T, s store.Store) (all string) {
	t.Helper()
	names, err := s.List(t.Context(), "")
	must(t, err)
	for _, name := range names {
		// Some S3 servers give a folder as an empty object.
		if data, err := s.Get(t.Context(), name); err == nil && len(data) > 0 {
			all += name + string(data)
		} else {
			all += name + contents(t, s.Sub(name))
		}
	}
	return all
}

func TestPostgresAgainstParquetOnS3(t *testing.T) {
	shop, lake := testserver.Postgres(t), testserver.S3(t)
	_, password := parseURL(t, shop)
	enter(t)
	testserver.SQL(t, shop, ordersSQL(5000))
	upload(t, lake+"/orders/all.parquet", asParquet(t, orders(5000, true)))
	for _, state := range []string{"state", lake + "/state"} {
		p := start(t, "tieout diff '%s#orders' %s/orders/ --shards 3 --json --out out.csv --run-id r --state %s", shop, lake, state).exits(1)
		checkOrders(t, p.summary(), 5000)
		shown := start(t, "tieout show r --state %s; tieout runs --json --state %[1]s", state).exits(0)
		s, err := store.Open(t.Context(), state)
		must(t, err)
		stored := contents(t, s)
		if !strings.Contains(stored, "#orders") || strings.Contains(stored+p.stdout.String()+p.said()+shown.stdout.String(), password) {
			t.Errorf("with the store %s, the job is missing or the password is there", state)
		}
	}
}

func TestDatabaseFaults(t *testing.T) {
	shop := testserver.Postgres(t)
	_, password := parseURL(t, shop)
	enter(t)
	testserver.SQL(t, shop, ordersSQL(1000))
	for arguments, want := range map[string]string{
		"'" + shop + "#orders' '" + strings.Replace(shop, password, "wr@ng/#"+password, 1) + "#orders'": `right: .*password.*; `,
		"'" + shop + "#ordres' '" + shop + "#orders'":                                                   `left: .*ordres.*; `,
		"'" + shop + "#orders' '" + shop + "#orders' --key nope":                                        `.*nope.*; `,
		"'" + shop + "#orders' '" + strings.Replace(shop, "127.0.0.1:", "127.0.0.1:x", 1) + "#orders'":  `right: .*; `,
	} {
		p := start(t, "tieout diff %s", arguments).exits(2)
		p.says(want)
		if strings.Contains(p.said()+contents(t, store.Dir("state")), password) {
			t.Errorf("the password is in the store, or in %s", p.said())
		}
	}
}

// relay stands between tieout and a database.
type relay struct {
	// url is the database's, through the relay.
	url, password string
	// cuts is how many more connections are cut once they have carried some rows.
	cuts atomic.Int64
	// open holds every connection, and listener takes new ones.
	open     sync.Map
	listener net.Listener
}

// relayedOrders makes a table of orders behind a relay, and copy.csv. After each cut the relay calls then.
func relayedOrders(t *testing.T, then func(*relay)) *relay {
	t.Helper()
	direct := testserver.Postgres(t)
	enter(t)
	testserver.SQL(t, direct, ordersSQL(20_000))
	write(t, "copy.csv", asCSV(orders(20_000, true)))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	server, password := parseURL(t, direct)
	r := &relay{url: strings.Replace(direct, server.Host, listener.Addr().String(), 1), password: password, listener: listener}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			r.open.Store(near, nil)
			go r.carry(near, server.Host, then)
		}
	}()
	return r
}

func (r *relay) carry(near net.Conn, server string, then func(*relay)) {
	defer near.Close()
	far, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near)
	}()
	if _, err := io.CopyN(near, far, 100_000); err != nil {
		return
	}
	if r.cuts.Add(-1) >= 0 {
		then(r)
		return
	}
	_, _ = io.Copy(near, far)
}

func (r *relay) cutAll() {
	for near := range r.open.Range {
		_ = near.(net.Conn).Close()
	}
}

func TestABrokenConnection(t *testing.T) {
	r := relayedOrders(t, func(*relay) {})
	r.cuts.Store(1000)
	p := start(t, "tieout diff '%s#orders' copy.csv --shards 2 --json", r.url).exits(3)
	resume := p.says(`left: .*connection.*PGPASSWORD.*: (tieout resume .*)`)
	if strings.Contains(p.said()+p.stdout.String(), r.password) {
		t.Errorf("the password is in %s", p.said())
	}
	r.cuts.Store(2)
	checkOrders(t, start(t, "PGPASSWORD=%s %s --json", r.password, resume).exits(1).summary(), 20_000)
}

func TestALostSnapshotIsTakenAgain(t *testing.T) {
	r := relayedOrders(t, (*relay).cutAll)
	r.cuts.Store(1)
	checkOrders(t, start(t, "tieout diff '%s#orders' copy.csv --shards 4 --json", r.url).exits(1).summary(), 20_000)
}

func TestADatabaseThatDiesInMidRun(t *testing.T) {
	r := relayedOrders(t, func(r *relay) {
		_ = r.listener.Close()
		r.cutAll()
	})
	r.cuts.Store(1)
	p := start(t, "tieout diff '%s#orders' copy.csv --shards 4", r.url)
	// Either the snapshot's holder or the shards give up first.
	if status := statusOf(p.cmd.Wait()); status != 2 && status != 3 {
		t.Errorf("exited with %d", status)
	}
	p.says(`left: .*connect.*; `)
}

func TestADamagedParquetPage(t *testing.T) {
	enter(t)
	whole := asParquet(t, orders(5000, false))
	write(t, "whole.parquet", whole)
	write(t, "damaged.parquet", whole[:len(whole)/2]+strings.Repeat("\xff", 64)+whole[len(whole)/2+64:])
	start(t, "tieout diff whole.parquet damaged.parquet --key id --out out.csv").exits(2).says(`right: damaged.parquet.*; `)
	absent(t, "out.csv")
}

// A limit on the size of files stands in for a full disk: writes fail in the same way.
func TestAFullDisk(t *testing.T) {
	enter(t)
	write(t, "a.csv", asCSV(orders(20_000, false)))
	write(t, "b.csv", "id,amount,note\n")
	const limited = "ulimit -f 16; "
	start(t, limited+"tieout diff a.csv b.csv --key id --run-id r").exits(2).says(`.*disk.* full.*--state`)
	start(t, "tieout resume r").exits(1)

	start(t, limited+"tieout show r --out out.jsonl").exits(2).says(`.*out.jsonl.*disk is full.*; `)
	start(t, limited+"tieout diff - b.csv <a.csv").exits(2).says(`left: .*TMPDIR`)
	if names, _ := filepath.Glob("*"); len(names) != 3 {
		t.Errorf("the failed writes left %v", names)
	}
}

func TestARunIsUnfinishedUntilOutIsWritten(t *testing.T) {
	enter(t)
	write(t, "a.csv", asCSV(orders(1000, false)))
	write(t, "b.csv", asCSV(orders(1000, true)))
	start(t, "mkdir out.csv; tieout diff a.csv b.csv --key id --run-id r --out out.csv").exits(2).says(`.*out.csv`)
	checkOrders(t, start(t, "rmdir out.csv; tieout resume r --json").exits(1).summary(), 1000)
	if lines := strings.Count(read(t, "out.csv"), "\n"); lines != 5 {
		t.Errorf("out.csv has %d lines", lines)
	}
}

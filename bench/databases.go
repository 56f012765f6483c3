//go:build unix

package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tieout/tieout/internal/testserver"
)

var databaseContests = []contest{{"mysql", 1 / 1.3, prepareMySQL}, {"sqlite", 1, prepareSQLite}}

const orderTable = ` (id %s primary key, customer_id int, quantity int, amount decimal(12, 2), score double,
	created_at datetime, status varchar(20), country varchar(8), email varchar(80), note varchar(80))`

// loadOrders makes both sides as CSV files, has load put each in a database, and returns a match without peers.
func (b *bench) loadOrders(load func(d data, file string) (location string, err error)) (m match, err error) {
	var scans [2]string
	for i, differing := range []int{0, sparse} {
		d := data{orders, b.rows(10 * million), differing, false, "csv"}
		file, err := b.file(d)
		if err != nil {
			return m, err
		}
		location, err := load(d, file)
		if err != nil {
			return m, err
		}
		scans[i], m.arguments = scanOf(d, file), append(m.arguments, location)
	}
	oracles, check, err := b.duckDiff(scans, orders.key)
	if m.check = check; err == nil {
		_, err = oracles[0].run()
	}
	return m, err
}

func prepareMySQL(b *bench) (match, error) {
	b.close()
	server, stop, err := testserver.StartMySQL("", "innodb-buffer-pool-size=4G", "innodb-log-file-size=1G")
	if err != nil {
		return match{}, err
	}
	b.stops = append(b.stops, stop)
	var tables []string
	m, err := b.loadOrders(func(d data, file string) (string, error) {
		fmt.Fprintln(os.Stderr, "loading", d.name())
		tables = append(tables, "shop."+d.name())
		return server + "#shop." + d.name(), testserver.RunMySQL(context.Background(), server, `create database if not exists shop character set utf8mb4;
			use shop; set unique_checks = 0, foreign_key_checks = 0; create table `+d.name()+fmt.Sprintf(orderTable, "bigint")+`;
			load data local infile `+literal(file)+` into table `+d.name()+` fields terminated by ',' ignore 1 lines
			(id, customer_id, quantity, amount, score, created_at, status, country, email, @note) set note = nullif(@note, '');
			flush tables `+d.name()+` for export`)
	})
	address, _ := url.Parse(server)
	password, _ := address.User.Password()
	m.peers = []program{{name: "two mariadb dumps", commands: func() (dumps []*exec.Cmd) {
		for _, table := range tables {
			cmd := exec.Command("mariadb", "--no-defaults", "--batch", "--quick", "--host", address.Hostname(), "--port", address.Port(),
				"--user", address.User.Username(), "--execute", "select * from "+table)
			cmd.Env, dumps = append(os.Environ(), "MYSQL_PWD="+password), append(dumps, cmd)
		}
		return dumps
	}}}
	return m, err
}

func prepareSQLite(b *bench) (match, error) {
	b.close()
	m, err := b.loadOrders(func(d data, file string) (string, error) {
		path := filepath.Join(b.dir, d.name()+".sqlite")
		return path, once(path, func(to string) error {
			_, err := output(exec.Command("sqlite3", "-bail", to, "pragma journal_mode = off", "create table orders"+fmt.Sprintf(orderTable, "integer"),
				".import --csv --skip 1 "+literal(file)+" orders", "update orders set note = null where note = ''"))
			return err
		})
	})
	if m.inputs = m.arguments; err != nil {
		return m, err
	}
	// Each direction has a process, and so a core. In key order, SQLite merges the tables rather than build an index.
	except := func(this, other string) *exec.Cmd {
		return exec.Command("sqlite3", "-bail", "-readonly", this, "attach "+literal(other)+" as other",
			"select * from main.orders except select * from other.orders order by "+strings.Join(orders.key, ", "))
	}
	left, right := m.inputs[0], m.inputs[1]
	m.peers = []program{{name: "sqlite3 EXCEPT", commands: func() []*exec.Cmd { return []*exec.Cmd{except(left, right), except(right, left)} }}}
	return m, nil
}

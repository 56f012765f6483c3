package mysql

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"reflect"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"github.com/tieout/tieout/internal/source/relational"
	"github.com/tieout/tieout/internal/table"
)

// session is a connection inside a read-only transaction.
type session struct {
	wire
	db      *database
	closer  io.Closer
	unwatch func() bool
	// id is the server's number for the connection, once it is known.
	id atomic.Int64
	// serverMode is the sql_mode that the connection came with.
	serverMode string
}

// connect has the driver log in, then takes the connection over.
func (db *database) connect(ctx context.Context) (*session, error) {
	config, err := db.config()
	if err != nil {
		return nil, err
	}
	s := &session{db: db}
	var socket net.Conn
	config.DialFunc = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		if socket, err = (&net.Dialer{Timeout: db.patience}).DialContext(ctx, network, address); err != nil {
			return nil, err
		}
		return relational.NewLink(socket, db.patience, s.working), nil
	}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, loginError{err}
	}
	// The driver allocates for every value, and has no way to hand over the TLS that it has put around the socket.
	inner := reflect.ValueOf(conn).Elem().FieldByName("netConn")
	if !inner.IsValid() || inner.Type() != reflect.TypeFor[net.Conn]() {
		return nil, errors.Join(errors.New("the MySQL driver is not the one that tieout was written for"), conn.Close())
	}
	s.closer, s.Inbox = conn, relational.NewInbox(*(*net.Conn)(inner.Addr().UnsafePointer()))
	s.unwatch = context.AfterFunc(ctx, func() { _ = socket.Close() })
	return s, nil
}

// settings lifts every limit that could end a read early or hide rows, and fixes how values are spelt. The comments
// hold what only MySQL or only MariaDB has; MariaDB passes over MySQL's from 5.7 on.
const settings = `set names utf8mb4, time_zone = '+00:00', sql_select_limit = 18446744073709551615, sql_big_selects = 1,
	sql_auto_is_null = 0, net_write_timeout = 31536000, wait_timeout = 2147483, lock_wait_timeout = 60
	/*!50708 , max_execution_time = 0 */
	/*M!100300 , max_statement_time = 0, idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0 */`

// begin opens a session in an sql_mode.
func (db *database) begin(ctx context.Context, mode string) (*session, error) {
	s, err := db.connect(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := s.collect("select connection_id(), @@sql_mode limit 1")
	if err == nil && len(rows) == 1 {
		id, _ := strconv.ParseInt(rows[0][0], 10, 64)
		s.id.Store(id)
		s.serverMode = rows[0][1]
	}
	for _, sql := range []string{
		settings + ", sql_mode = '" + mode + "'",
		"set session transaction isolation level repeatable read, read only",
		"start transaction with consistent snapshot, read only",
	} {
		if err == nil {
			err = s.exec(sql)
		}
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// working asks, on another connection, whether the session's silence is that of a server at work on a slow query.
func (s *session) working() bool {
	if s.id.Load() == 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), max(s.db.patience, time.Second))
	defer cancel()
	other, err := s.db.connect(ctx)
	if err != nil {
		return crowded(err)
	}
	defer other.close()
	rows, err := other.collect("select command, state from information_schema.processlist where id = " + strconv.FormatInt(s.id.Load(), 10) + " limit 1")
	return err == nil && len(rows) == 1 && rows[0][0] != "Sleep" &&
		!strings.EqualFold(rows[0][1], "Writing to net") && !strings.EqualFold(rows[0][1], "Sending to client")
}

// close drops the connection, and with it the transaction and any rows that are still to come.
func (s *session) close() {
	s.unwatch()
	_ = s.closer.Close()
}

// result is a small result, held whole.
type result struct {
	columns []definition
	// rows holds text, which is empty for a NULL.
	rows [][]string
	null bool
}

func (s *session) query(sql string, values ...relational.Value) (r result, err error) {
	if r.columns, err = s.start(sql, values); err != nil {
		return r, err
	}
	decoders := newDecoders(r.columns, 1)
	for {
		s.Release()
		from, to, err := s.row()
		if err == errEndOfRows {
			return r, nil
		} else if err = cmp.Or(err, decodeRow(decoders, s.Buffer[:to], from, 0)); err != nil {
			return r, err
		}
		row := make([]string, len(decoders))
		for i := range decoders {
			v, t := decoders[i].vector(s.Buffer, 1), r.columns[i].model()
			row[i], r.null = string(table.AppendText(nil, t, &v, 0)), r.null || v.Null(0)
			decoders[i].reset()
		}
		r.rows = append(r.rows, row)
	}
}

func (s *session) collect(sql string, values ...relational.Value) ([][]string, error) {
	r, err := s.query(sql, values...)
	return r.rows, err
}

// ask is as in relational.Index.
func (s *session) ask(sql string) (string, bool, error) {
	r, err := s.query(sql)
	if err != nil || len(r.rows) == 0 || r.null {
		return "", false, err
	}
	return r.rows[0][0], true, nil
}

package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational"
)

// session is a connection inside a read-only transaction. All its settings are local to that, for PgBouncer's sake.
type session struct {
	db   *database
	conn *pgx.Conn
	// backend is the server's process, once it is known.
	backend atomic.Int32
	// keeper is set in a kept session. Locked then says that db's table has stayed locked since it was described.
	keeper context.Context
	locked bool
	// inbox is made by the first reader, and empty between readers.
	inbox relational.Inbox
}

// opening takes no snapshot, so that one can be imported and the table locked first. Without the lock timeout a reader
// could wait for ever behind an ALTER TABLE that waits for our own holder.
const opening = `begin isolation level %s read only;
	set local statement_timeout = 0; set local lock_timeout = '15s'`

// settings fixes how values are spelt, and turns rows that a policy would hide into an error.
// A setting that the server's version or system lacks is passed over.
const settings = `
	select pg_backend_pid(), count(set_config(name, value, true)) from (values
		('TimeZone', 'UTC'), ('DateStyle', 'ISO, YMD'), ('IntervalStyle', 'postgres'),
		('extra_float_digits', '3'), ('bytea_output', 'hex'), ('xmlbinary', 'base64'),
		('standard_conforming_strings', 'on'), ('row_security', 'off'), ('jit', 'off'), ('synchronize_seqscans', 'off'),
		('idle_in_transaction_session_timeout', '0'), ('transaction_timeout', '0'),
		('client_connection_check_interval', case when version() like '%linux%' then '1s' else '0' end)
	) as wanted (name, value) where current_setting(name, true) is not null`

// begin opens a session. It locks the table, if one is given, and imports the snapshot, if one is named.
func (db *database) begin(ctx context.Context, table *detail, snapshot string) (*session, error) {
	s := &session{db: db}
	if db.keeps(ctx, table, snapshot) {
		if kept, err := db.takeUp(ctx); kept != nil || err != nil {
			return kept, err
		}
		s.keeper = ctx
	}
	config, err := db.config()
	if err != nil {
		return nil, err
	} else if s.keeper != nil {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheStatement
	}
	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, max(db.patience, config.ConnectTimeout))
		defer cancel()
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return relational.NewLink(conn, db.patience, s.working), nil
	}
	if s.conn, err = pgx.ConnectConfig(ctx, config); err != nil {
		return nil, err
	}
	s.backend.Store(int32(s.conn.PgConn().PID()))
	if err = s.enter(ctx, table, snapshot); err == nil && s.keeper != nil {
		err = s.exec(ctx, keptSettings)
	}
	if err != nil {
		s.HangUp()
		return nil, err
	}
	return s, nil
}

func (s *session) enter(ctx context.Context, table *detail, snapshot string) error {
	sql := fmt.Sprintf(opening, "repeatable read")
	if s.keeper != nil {
		sql = fmt.Sprintf(opening, keptIsolation)
	}
	if snapshot != "" {
		sql += "; set transaction snapshot " + literal(snapshot)
	}
	err := s.exec(ctx, sql)
	if snapshot != "" && slices.Contains([]string{"22023", "42704", "55000"}, sqlState(err)) {
		return s.db.errSnapshotLost(err)
	}
	// A snapshot from before a TRUNCATE sees an empty table, so the lock comes before our own is taken.
	if err == nil && table != nil && table.Lock {
		err = s.exec(ctx, "lock table "+table.Table+" in access share mode")
	}
	if err != nil {
		return err
	}
	// Behind a pooler, the process that the connection announced is not the real one.
	var backend int32
	err = s.conn.QueryRow(ctx, settings).Scan(&backend, nil)
	s.backend.Store(backend)
	return err
}

// working asks, on another connection, whether the session's silence is that of a server at work on a slow query.
func (s *session) working() bool {
	config, err := s.db.config()
	if err != nil || s.backend.Load() == 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), max(s.db.patience, time.Second))
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return sqlState(err) == tooManyConnections
	}
	defer func() { _ = conn.Close(ctx) }()
	var working bool
	err = conn.QueryRow(ctx, "select wait_event_type is distinct from 'Client' from pg_stat_activity where pid = $1",
		pgx.QueryExecModeExec, s.backend.Load()).Scan(&working)
	return err == nil && working
}

func (s *session) close() {
	if s.keeper != nil && !s.conn.IsClosed() {
		source.Keep(s.keeper, s.db.keptAs(), s)
	} else {
		s.HangUp()
	}
}

// HangUp drops the connection, and with it a transaction that has nothing to commit.
func (s *session) HangUp() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Close(ctx)
}

func (s *session) exec(ctx context.Context, sql string) error {
	return s.conn.PgConn().Exec(ctx, sql).Close()
}

func collect[T any](ctx context.Context, s *session, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, err := s.conn.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, scan)
}

var literalEscapes = strings.NewReplacer(`'`, `''`, `\`, `\\`)

// literal quotes text for a statement that takes no parameters. The E form means the same under any server settings.
func literal(text string) string { return "E'" + literalEscapes.Replace(text) + "'" }

// sqlState returns the code of an error that the server sent, and "" for any other.
func sqlState(err error) string {
	if sent, ok := errors.AsType[*pgconn.PgError](err); ok {
		return sent.Code
	}
	return ""
}

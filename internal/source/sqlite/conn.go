package sqlite

import (
	"context"
	"math"
	"strconv"
	"sync"
	"unsafe"

	"modernc.org/libc"
	_ "modernc.org/sqlite" // It patches the library for the machine's page size.
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/internal/source/relational"
	"github.com/tieout/tieout/internal/table"
)

// conn is a read-only connection, with one statement at a time. It calls SQLite's C interface, because the driver
// allocates for every value and turns text that looks like a time into one.
type conn struct {
	ctx    context.Context
	db     *database
	detail *detail
	file   files.Handle
	// head is the start of the file's header.
	head []byte

	tls          *libc.TLS
	handle, stmt uintptr
	// unwatch returns once the context can no longer interrupt the connection.
	unwatch func()
}

type sqliteError struct {
	code    int32
	message string
}

func (e sqliteError) Error() string { return e.message }

func (c *conn) failure(code int32) error {
	if code == sqlite3.SQLITE_OK {
		return nil
	}
	return sqliteError{code, libc.GoString(sqlite3.Xsqlite3_errmsg(c.tls, c.handle))}
}

// create calls a function that takes a text, and returns a pointer through an argument.
func (c *conn) create(text string, call func(text, result uintptr) int32) (uintptr, int32) {
	const size = int(unsafe.Sizeof(uintptr(0)))
	memory := c.tls.Alloc(size + len(text) + 1)
	defer c.tls.Free(size + len(text) + 1)
	view := libc.GoBytes(memory, size+len(text)+1)
	clear(view)
	copy(view[size:], text)
	code := call(memory+uintptr(size), memory)
	return table.Cast[uintptr](view)[0], code
}

func (c *conn) connect(uri string) error {
	c.tls, c.unwatch = libc.NewTLS(), func() {}
	var code int32
	c.handle, code = c.create(uri, func(uri, handle uintptr) int32 {
		return sqlite3.Xsqlite3_open_v2(c.tls, uri, handle, sqlite3.SQLITE_OPEN_READONLY|sqlite3.SQLITE_OPEN_URI|sqlite3.SQLITE_OPEN_NOMUTEX, 0)
	})
	if code != sqlite3.SQLITE_OK {
		return c.failure(code)
	}
	var watching sync.WaitGroup
	closed := make(chan struct{})
	watching.Go(func() {
		select {
		case <-closed:
		case <-c.ctx.Done():
			tls := libc.NewTLS()
			defer tls.Close()
			sqlite3.Xsqlite3_interrupt(tls, c.handle)
		}
	})
	c.unwatch = func() {
		close(closed)
		watching.Wait()
	}
	// Without locks, the connection takes itself for the last, which would fold the log into the file and delete it.
	arguments := libc.NewVaList(int32(1), uintptr(0))
	defer libc.Xfree(c.tls, arguments)
	return c.failure(sqlite3.Xsqlite3_db_config(c.tls, c.handle, sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, arguments))
}

func (c *conn) close() {
	// The check that follows opens the file anew.
	_ = c.file.Close()
	if c.tls == nil {
		return
	}
	c.unwatch()
	sqlite3.Xsqlite3_finalize(c.tls, c.stmt)
	sqlite3.Xsqlite3_close_v2(c.tls, c.handle)
	c.tls.Close()
	c.tls = nil
}

// start prepares a statement in place of the last, and returns the number of its columns.
func (c *conn) start(sql string, values ...relational.Value) (columns int, err error) {
	sqlite3.Xsqlite3_finalize(c.tls, c.stmt)
	var code int32
	c.stmt, code = c.create(sql, func(sql, stmt uintptr) int32 { return sqlite3.Xsqlite3_prepare_v2(c.tls, c.handle, sql, -1, stmt, 0) })
	if code == sqlite3.SQLITE_OK && int(sqlite3.Xsqlite3_bind_parameter_count(c.tls, c.stmt)) != len(values) {
		return 0, relational.ErrOwnParameter
	}
	for i := 0; i < len(values) && code == sqlite3.SQLITE_OK; i++ {
		code = c.bind(int32(i+1), values[i])
	}
	if code != sqlite3.SQLITE_OK {
		return 0, c.failure(code)
	}
	// An interrupt between two statements is forgotten.
	return int(sqlite3.Xsqlite3_column_count(c.tls, c.stmt)), c.ctx.Err()
}

// bind takes a number without quotes as SQLite would, since text is greater than any number.
func (c *conn) bind(at int32, value relational.Value) int32 {
	if n, err := strconv.ParseInt(value.Text, 10, 64); value.Number && err == nil {
		return sqlite3.Xsqlite3_bind_int64(c.tls, c.stmt, at, n)
	} else if f, err := strconv.ParseFloat(value.Text, 64); value.Number && err == nil {
		return sqlite3.Xsqlite3_bind_double(c.tls, c.stmt, at, f)
	}
	const copied = ^uintptr(0) // SQLITE_TRANSIENT
	_, code := c.create(value.Text, func(text, _ uintptr) int32 {
		return sqlite3.Xsqlite3_bind_text(c.tls, c.stmt, at, text, int32(len(value.Text)), copied)
	})
	return code
}

func (c *conn) step() (bool, error) {
	switch code := sqlite3.Xsqlite3_step(c.tls, c.stmt); code {
	case sqlite3.SQLITE_ROW, sqlite3.SQLITE_DONE:
		return code == sqlite3.SQLITE_ROW, nil
	case sqlite3.SQLITE_ERROR:
		return false, sqliteError{code, relational.Withheld("an error in a function")}
	default:
		return false, c.failure(code)
	}
}

func (c *conn) load(cells []cell, data []byte) ([]byte, error) {
	for i := range cells {
		value, word := sqlite3.Xsqlite3_column_value(c.tls, c.stmt, int32(i)), uint64(0)
		class, start := class(1)<<sqlite3.Xsqlite3_value_type(c.tls, value), sqlite3.Xsqlite3_value_blob
		switch class {
		case classInteger:
			word = uint64(sqlite3.Xsqlite3_value_int64(c.tls, value))
		case classReal:
			word = math.Float64bits(sqlite3.Xsqlite3_value_double(c.tls, value))
		case classText:
			start = sqlite3.Xsqlite3_value_text
			fallthrough
		case classBlob:
			bytes := libc.GoBytes(start(c.tls, value), int(sqlite3.Xsqlite3_value_bytes(c.tls, value)))
			word, data = table.Span(len(data), len(bytes)), append(data, bytes...)
		}
		cells[i] = cell{word, class}
	}
	return data, nil
}

// collect returns a small result as text, which is empty for a NULL.
func (c *conn) collect(sql string, values ...relational.Value) (rows [][]string, err error) {
	columns, err := c.start(sql, values...)
	for more := err == nil; more; {
		if more, err = c.step(); more {
			row, cells := make([]string, columns), make([]cell, columns)
			data, _ := c.load(cells, nil)
			for i := range row {
				row[i] = string(cells[i].appendText(nil, data, false))
			}
			rows = append(rows, row)
		}
	}
	return rows, err
}

// ask is as in relational.Index. It is only asked for values that are not NULL.
func (c *conn) ask(sql string) (string, bool, error) {
	rows, err := c.collect(sql)
	if err != nil || len(rows) == 0 {
		return "", false, err
	}
	return rows[0][0], true, nil
}

// heading returns the name and the declared type of a column of the statement.
func (c *conn) heading(column int) (name, declared string) {
	return libc.GoString(sqlite3.Xsqlite3_column_name(c.tls, c.stmt, int32(column))),
		libc.GoString(sqlite3.Xsqlite3_column_decltype(c.tls, c.stmt, int32(column)))
}

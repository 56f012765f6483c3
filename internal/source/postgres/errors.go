package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
)

const tooManyConnections = "53300"

// errProtocol is a stream that no PostgreSQL server should send.
var errProtocol = errors.New("the server's COPY data is malformed")

// explain words and classes the error that a method is about to return. Its cause is kept as text only,
// since a broken connection's io.EOF must never pass for the end of the data.
func (db *database) explain(ctx context.Context, result *error) {
	err := *result
	if err == nil || fault.IsInput(err) || fault.IsTransient(err) {
		return
	}
	if ctx.Err() != nil {
		*result = ctx.Err()
		return
	}
	verb := "read"
	if errors.As(err, new(*pgconn.ConnectError)) {
		verb = "connect to"
	}
	advice, transient := advise(err)
	line := fmt.Sprintf("cannot %s %s: %s; %s", verb, db.location.Name, cause(err), advice)
	if transient {
		*result = fault.Transient(errors.New(line))
	} else {
		*result = fault.Inputf("%s", line)
	}
}

func advise(err error) (advice string, transient bool) {
	code := sqlState(err)
	class := code[:min(2, len(code))]
	dns, _ := errors.AsType[*net.DNSError](err)
	switch {
	case class == "28", code == "08P01" && errors.As(err, new(*pgconn.ConnectError)):
		return "check the user and the password, in the URL, PGPASSWORD or ~/.pgpass", false
	case code == "3D000":
		return `check the database's name, which psql lists with \l`, false
	case code == "42501" && strings.Contains(cause(err), "row-level security"):
		return "connect as a role with BYPASSRLS, as a policy could hide differences", false
	case code == "42501":
		return "grant this user SELECT on the table and USAGE on its schema", false
	case code == "55P03":
		return "let the statement that holds or awaits an exclusive lock on the table end, then try again", true
	case code == tooManyConnections:
		return "allow more connections, or run fewer shards at once", true
	case slices.Contains([]string{"08", "40", "53", "57", "58", "72"}, class), code == "25P03":
		return "check the server, then try again", true
	case code != "":
		return "check that this user can select every row of it in psql", false
	case dns != nil && dns.IsNotFound:
		return "check the host's name", false
	case errors.As(err, new(*tls.CertificateVerificationError)), cause(err) == "server refused TLS connection":
		return "check sslmode and sslrootcert", false
	}
	return "check that the server is running and can be reached, then try again", true
}

// cause returns the heart of an error, on one line. Of several attempts to connect it takes the last.
func cause(err error) string {
	if sent, ok := errors.AsType[*pgconn.PgError](err); ok {
		return oneLine(sent.Message)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the connection was closed"
	}
	text := err.Error()
	if at := strings.LastIndex(text, ": "); at >= 0 {
		text = text[at+2:]
	}
	return oneLine(text)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func (db *database) errSnapshotLost(err error) error {
	return fault.Transient(fmt.Errorf("cannot read %s: %w (%s); check the server, then try again", db.location.Name, source.ErrSnapshotLost, cause(err)))
}

package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/relational"
)

const tooManyConnections = "53300"

// errProtocol is a stream that no PostgreSQL server should send.
var errProtocol = errors.New("the server's data is malformed")

// explain words and classes the error that a method is about to return.
func (db *database) explain(ctx context.Context, result *error) {
	if relational.Settled(ctx, result) {
		return
	}
	verb := "read"
	if errors.As(*result, new(*pgconn.ConnectError)) {
		verb = "connect to"
	}
	advice, transient := advise(*result)
	if code := sqlState(*result); db.spec.Query != "" && verb == "read" && code != "" && code != "42501" && !transient {
		advice = "check that the query is one SELECT, which writes nothing and which this user can run in psql"
	}
	*result = relational.Failure(verb, db.spec.At, cause(*result), advice, transient)
}

// withhold replaces the message of an error that came while rows were being read, unless it is sure to quote none.
func withhold(sent *pgconn.PgError) *pgconn.PgError {
	const raised = "exec_stmt_raise"
	harmless := []string{"08", "21", "25", "40", "53", "55", "57", "72", "22012", "42501"}
	if sent.Routine == raised || !slices.ContainsFunc(harmless, func(start string) bool { return strings.HasPrefix(sent.Code, start) }) {
		sent.Message = relational.Withheld("the error " + sent.Code)
	}
	return sent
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

// cause returns the heart of an error, on one line.
func cause(err error) string {
	if sent, ok := errors.AsType[*pgconn.PgError](err); ok {
		return relational.OneLine(sent.Message)
	}
	return relational.Cause(err)
}

func (db *database) errSnapshotLost(err error) error {
	return fault.Transient(fmt.Errorf("cannot read %s: %w (%s); check the server, then try again", db.spec.At.Name, source.ErrSnapshotLost, cause(err)))
}

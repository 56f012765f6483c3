package mysql

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"strconv"

	driver "github.com/go-sql-driver/mysql"

	"github.com/tieout/tieout/internal/source/relational"
)

// loginError is a failure to connect.
type loginError struct{ error }

func (e loginError) Unwrap() error { return e.error }

// The servers' numbers for errors. None of these quotes a row.
var (
	crowding = []uint16{1040, 1203, 1226}
	// passing lists a lack of memory or disk, a shutdown, a broken or killed connection or query, and a wait for a lock.
	passing = []uint16{1021, 1037, 1038, 1041, 1053, 1114, 1135, 1152, 1158, 1159, 1160, 1161, 1184, 1205, 1213, 1317, 1412, 1927, 1969, 3024, 4031}
	denied  = []uint16{1044, 1142, 1143, 1227, 1356, 1370}
	// harmless lists an unknown table or column, a subquery with many rows, and a write.
	harmless = []uint16{1054, 1146, 1242, 1792}
)

const (
	wrongPassword, wrongPlugin, unknownDatabase = 1045, 1698, 1049
	duplicateColumn, needsTLS                   = 1060, 3159
)

func number(err error) uint16 {
	if sent, ok := errors.AsType[*driver.MySQLError](err); ok {
		return sent.Number
	}
	return 0
}

func crowded(err error) bool { return slices.Contains(crowding, number(err)) }

// withhold replaces the message of an error that came while rows were being read, unless it is sure to quote none.
func withhold(err error) error {
	sent, ok := errors.AsType[*driver.MySQLError](err)
	if ok && !slices.Contains(slices.Concat(crowding, passing, denied, harmless), sent.Number) {
		sent.Message = relational.Withheld("the error " + strconv.Itoa(int(sent.Number)))
	}
	return err
}

// explain words and classes the error that a method is about to return.
func (db *database) explain(ctx context.Context, result *error) {
	if relational.Settled(ctx, result) {
		return
	}
	verb, cause := "read", relational.Cause(*result)
	if errors.As(*result, new(loginError)) {
		verb = "connect to"
	}
	if sent, ok := errors.AsType[*driver.MySQLError](*result); ok {
		cause = relational.OneLine(sent.Message)
	}
	advice, transient := advise(*result)
	*result = relational.Failure(verb, db.spec.At, cause, advice, transient)
}

func advise(err error) (advice string, transient bool) {
	dns, _ := errors.AsType[*net.DNSError](err)
	switch code := number(err); {
	case code == wrongPassword, code == wrongPlugin:
		return "check the user and the password, in the URL or MYSQL_PWD", false
	case code == unknownDatabase:
		return "check the database's name, which SHOW DATABASES lists", false
	case code == duplicateColumn:
		return "give one of the query's two columns another name with AS", false
	case code == needsTLS, errors.Is(err, driver.ErrNoTLS), errors.As(err, new(*tls.CertificateVerificationError)):
		return "check ssl-mode and ssl-ca", false
	case errors.Is(err, driver.ErrCleartextPassword), errors.Is(err, driver.ErrOldPassword), errors.Is(err, driver.ErrUnknownPlugin):
		return "give the user another way to log in, or for a cleartext one set ssl-mode=VERIFY_IDENTITY", false
	case slices.Contains(denied, code):
		return "grant this user SELECT on all that is read", false
	case crowded(err):
		return "allow more connections, or run fewer shards at once", true
	case slices.Contains(passing, code):
		return "check the server, then try again", true
	case code != 0:
		return "check that this user can select every row of it in the mysql client", false
	case err == errOddValue, err == errAltered:
		return "start a new run", false
	case dns != nil && dns.IsNotFound:
		return "check the host's name", false
	}
	return "check that the server is running and can be reached, then try again", true
}

package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/relational"
)

// options are all that a URL can set, so none of the driver's own can be turned on through it.
var options = []string{"user", "password", "socket", "ssl-mode", "ssl-ca", "ssl-cert", "ssl-key"}

// config parses the location. Its errors quote none of the URL.
func (db *database) config() (*driver.Config, error) {
	address, _, err := relational.ParseURL(db.spec.At, "MySQL")
	if err != nil {
		return nil, err
	}
	given, err := url.ParseQuery(address.RawQuery)
	set := map[string]string{}
	for name := range given {
		known := strings.NewReplacer("_", "-", "sslmode", "ssl-mode").Replace(strings.ToLower(name))
		if set[known] = given.Get(name); !slices.Contains(options, known) {
			err = os.ErrInvalid
		}
	}
	if err != nil {
		return nil, fault.Inputf("the URL of %s has an option that is not known; use only %s", db.spec.At.Name, strings.Join(options, ", "))
	}

	config := driver.NewConfig()
	config.Logger, config.ConnectionAttributes = &driver.NopLogger{}, "program_name:tieout"
	password, _ := address.User.Password()
	config.User, config.Passwd = cmp.Or(address.User.Username(), set["user"], os.Getenv("USER")), cmp.Or(password, set["password"], os.Getenv("MYSQL_PWD"))
	config.DBName = strings.Trim(address.Path, "/")
	host := cmp.Or(address.Hostname(), os.Getenv("MYSQL_HOST"))
	if host == "" {
		host, set["socket"] = "localhost", cmp.Or(set["socket"], os.Getenv("MYSQL_UNIX_PORT"))
	}
	config.Net, config.Addr = "tcp", net.JoinHostPort(host, cmp.Or(address.Port(), os.Getenv("MYSQL_TCP_PORT"), "3306"))
	mode := "PREFERRED"
	if set["socket"] != "" {
		config.Net, config.Addr, mode = "unix", set["socket"], "DISABLED"
	}
	if set["ssl-ca"] != "" {
		mode = "VERIFY_CA"
	}
	return config, db.secure(config, strings.ToUpper(cmp.Or(set["ssl-mode"], mode)), host, set)
}

// secure sets up TLS, in the modes of the mysql client.
func (db *database) secure(config *driver.Config, mode, host string, set map[string]string) error {
	switch mode {
	case "DISABLED":
		return nil
	case "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY":
	default:
		return fault.Inputf("the ssl-mode of %s is not known; use DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY", db.spec.At.Name)
	}
	secure := &tls.Config{ServerName: host, InsecureSkipVerify: mode != "VERIFY_IDENTITY"}
	config.TLS, config.AllowFallbackToPlaintext = secure, mode == "PREFERRED"
	// Tokens and PAM need the password itself, which only a proven server may have.
	config.AllowCleartextPasswords = mode == "VERIFY_IDENTITY"
	if path := set["ssl-ca"]; path != "" {
		pem, _ := os.ReadFile(path)
		if secure.RootCAs = x509.NewCertPool(); !secure.RootCAs.AppendCertsFromPEM(pem) {
			return fault.Inputf("the ssl-ca of %s is not a readable file of PEM certificates; check its path", db.spec.At.Name)
		}
	}
	if set["ssl-cert"] != "" || set["ssl-key"] != "" {
		pair, err := tls.LoadX509KeyPair(set["ssl-cert"], set["ssl-key"])
		if err != nil {
			return fault.Inputf("cannot load the ssl-cert and ssl-key of %s: %s; check both paths", db.spec.At.Name, relational.Cause(err))
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	if mode == "VERIFY_CA" {
		secure.VerifyConnection = func(state tls.ConnectionState) error {
			chain := x509.VerifyOptions{Roots: secure.RootCAs, Intermediates: x509.NewCertPool()}
			for _, certificate := range state.PeerCertificates[1:] {
				chain.Intermediates.AddCert(certificate)
			}
			if _, err := state.PeerCertificates[0].Verify(chain); err != nil {
				return &tls.CertificateVerificationError{Err: err}
			}
			return nil
		}
	}
	return nil
}

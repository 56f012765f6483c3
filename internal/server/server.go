// Package server is what `tieout worker` and `tieout serve` answer on their port.
package server

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"
)

// Listener is a port that has been taken.
type Listener struct {
	net.Listener
	tls *tls.Config
}

// Listen takes a port: on loopback, unless the address names a host. The files of a certificate and its key turn TLS on.
func Listen(address, certificate, key string) (l *Listener, err error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	l = &Listener{}
	if certificate != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("cannot load the certificate: %w; check --tls-cert and --tls-key", err)
		}
		l.tls = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	if l.Listener, err = net.Listen("tcp", address); err != nil {
		return nil, fmt.Errorf("%w; choose another --listen", err)
	}
	return l, nil
}

// URL is where the listener is reached.
func (l *Listener) URL() string {
	if l.tls != nil {
		return "https://" + l.Addr().String()
	}
	return "http://" + l.Addr().String()
}

// Serve answers HTTP/1 and HTTP/2, and so gRPC, until it fails.
func (l *Listener) Serve(handler http.Handler, logger *slog.Logger) error {
	server := http.Server{
		Handler: handler, TLSConfig: l.tls, Protocols: &http.Protocols{}, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	if l.tls != nil {
		return server.ServeTLS(l, "", "")
	}
	return server.Serve(l)
}

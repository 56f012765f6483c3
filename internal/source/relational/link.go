package relational

import (
	"bufio"
	"errors"
	"net"
	"sync/atomic"
	"time"
)

const (
	// A server flushes every 8 or 16 KiB. To wake for each flush costs more than to parse it, so after a read that looks
	// like a trickle of them, more is left to gather.
	trickleFrom, trickleTo = 4 << 10, 64 << 10
	gatherTime             = 500 * time.Microsecond
)

var errSilent = errors.New("the server has gone silent")

// link is the socket, beneath TLS. It reads in large blocks, and breaks rather than hangs.
type link struct {
	net.Conn
	buffered *bufio.Reader
	trickle  bool

	patience time.Duration
	watchdog *time.Timer
	// reads counts the starts and the ends of reads, so it is odd during one.
	reads  atomic.Int64
	silent atomic.Bool
}

// NewLink wraps a socket. A read that waits longer than patience fails, unless working says that the server is.
func NewLink(conn net.Conn, patience time.Duration, working func() bool) net.Conn {
	l := &link{Conn: conn, patience: patience}
	l.buffered = bufio.NewReaderSize(readerFunc(l.receive), 2*trickleTo)
	l.watchdog = time.AfterFunc(time.Hour, func() {
		read := l.reads.Load()
		if read%2 == 0 {
			return
		}
		if working() {
			l.watchdog.Reset(patience)
		} else if l.reads.Load() == read {
			l.silent.Store(true)
			_ = conn.Close()
		}
	})
	l.watchdog.Stop()
	return l
}

func (l *link) Read(p []byte) (int, error) { return l.buffered.Read(p) }

func (l *link) receive(p []byte) (int, error) {
	if l.trickle {
		time.Sleep(gatherTime)
	}
	l.reads.Add(1)
	l.watchdog.Reset(l.patience)
	n, err := l.Conn.Read(p)
	l.reads.Add(1)
	l.watchdog.Stop()
	l.trickle = trickleFrom <= n && n < trickleTo
	if err != nil && l.silent.Load() {
		err = errSilent
	}
	return n, err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

package postgres

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	// bufferSize holds a few batches of ordinary rows. The buffer grows only for a row that is larger.
	bufferSize = 1 << 20
	// frameSize is a message's type and length.
	frameSize = 5
	// copyHeader is the signature, no flags and no extension.
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
)

var (
	errEndOfCopy  = errors.New("end of COPY")
	errBufferFull = errors.New("buffer full")
)

// stream speaks COPY on a connection that the driver has handed over. The server sends a message for each row, and
// the driver's cost for each would be most of ours. Rows stay where they were received until release is called.
type stream struct {
	conn   net.Conn
	buffer []byte
	// buffer[next:filled] has been received but not parsed.
	next, filled int
	// lent says that the caller holds rows in the buffer.
	lent bool

	rows                    int64
	header, trailer, tagged bool
}

func (s *stream) start(sql string) error {
	s.rows, s.header, s.trailer, s.tagged = 0, false, false, false
	message, err := (&pgproto3.Query{String: sql}).Encode(nil)
	if err == nil {
		_, err = s.conn.Write(message)
	}
	return err
}

// release lets the rows so far be overwritten.
func (s *stream) release() {
	s.lent = false
	if s.next > len(s.buffer)/2 {
		s.compact()
	}
}

func (s *stream) compact() {
	s.filled = copy(s.buffer, s.buffer[s.next:s.filled])
	s.next = 0
}

// row returns the place of the next row in the buffer. It returns errBufferFull if release must be called first,
// and errEndOfCopy once the server has confirmed that every row came.
func (s *stream) row() (from, to int, err error) {
	for {
		size := frameSize
		if s.filled-s.next >= frameSize {
			size = 1 + int(int32(binary.BigEndian.Uint32(s.buffer[s.next+1:])))
		}
		if size < frameSize {
			return 0, 0, errProtocol
		}
		if s.filled-s.next < size {
			if err := s.receive(size); err != nil {
				return 0, 0, err
			}
			continue
		}
		kind, from, to := s.buffer[s.next], s.next+frameSize, s.next+size
		s.next = to
		if kind != 'd' {
			if err := s.control(kind, s.buffer[from:to]); err != nil {
				return 0, 0, err
			}
			continue
		}
		if !s.header {
			if s.header = bytes.HasPrefix(s.buffer[from:to], []byte(copyHeader)); !s.header {
				return 0, 0, errProtocol
			}
			from += len(copyHeader)
		}
		if string(s.buffer[from:to]) == copyTrailer {
			s.trailer = true
		} else if from < to {
			s.rows++
			s.lent = true
			return from, to, nil
		}
	}
}

// receive reads more of a message of the given size.
func (s *stream) receive(size int) error {
	if s.next+size > len(s.buffer) {
		if s.lent {
			return errBufferFull
		}
		s.compact()
		if size > len(s.buffer) {
			s.buffer = append(s.buffer, make([]byte, size)...)
		}
	}
	n, err := s.conn.Read(s.buffer[s.filled:])
	s.filled += n
	if n > 0 {
		// The error comes again, after what may be the server's last words.
		return nil
	}
	return err
}

// control handles a message that holds no data.
func (s *stream) control(kind byte, body []byte) error {
	switch kind {
	case 'H', 'c', 'N', 'S', 'A': // The start and the end of the data, and news that may come at any time.
		return nil
	case 'E':
		var response pgproto3.ErrorResponse
		if err := response.Decode(body); err != nil {
			return err
		}
		return pgconn.ErrorResponseToPgError(&response)
	case 'C':
		s.tagged = string(body) == fmt.Sprint("COPY ", s.rows, "\x00")
		return nil
	case 'Z':
		if s.trailer && s.tagged {
			return errEndOfCopy
		}
	}
	return errProtocol
}

package postgres

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tieout/tieout/internal/source/relational"
)

const (
	// frameSize is a message's type and length.
	frameSize = 5
	// copyHeader is the signature, no flags and no extension.
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
)

var errEndOfRows = errors.New("end of the rows")

// stream reads rows on a connection that the driver has handed over. The server sends a message for each row, and
// the driver's cost for each would be most of ours.
type stream struct {
	relational.Inbox
	// verb is the word that the server counts the rows with.
	verb                    string
	rows                    int64
	header, trailer, tagged bool
}

// start runs a SELECT. One that holds a user's query goes by the extended protocol, which binds values and takes no
// second statement. Its binary rows are laid out as those of COPY are.
func (s *stream) start(sql string, query *relational.Query) (err error) {
	messages := []pgproto3.FrontendMessage{&pgproto3.Query{String: "copy (" + sql + ") to stdout (format binary)"}}
	*s = stream{Inbox: s.Inbox, verb: "COPY"}
	if query != nil {
		bind := &pgproto3.Bind{Parameters: parameters(query.Values), ResultFormatCodes: []int16{pgproto3.BinaryFormat}}
		messages = []pgproto3.FrontendMessage{&pgproto3.Parse{Query: sql}, bind, &pgproto3.Execute{}, &pgproto3.Sync{}}
		s.verb, s.header, s.trailer = "SELECT", true, true
	}
	var encoded []byte
	for _, message := range messages {
		if encoded, err = message.Encode(encoded); err != nil {
			return err
		}
	}
	_, err = s.Conn.Write(encoded)
	return err
}

// row returns the place of the next row in the buffer. It returns ErrInboxFull if Release must be called first,
// and errEndOfRows once the server has confirmed that every row came.
func (s *stream) row() (from, to int, err error) {
	for {
		size := frameSize
		if s.Filled-s.Next >= frameSize {
			size = 1 + int(int32(binary.BigEndian.Uint32(s.Buffer[s.Next+1:])))
		}
		if size < frameSize {
			return 0, 0, errProtocol
		}
		if s.Filled-s.Next < size {
			if err := s.Receive(size); err != nil {
				return 0, 0, err
			}
			continue
		}
		kind, from, to := s.Buffer[s.Next], s.Next+frameSize, s.Next+size
		s.Next = to
		if kind != 'd' && kind != 'D' {
			if err := s.control(kind, s.Buffer[from:to]); err != nil {
				return 0, 0, err
			}
			continue
		}
		if !s.header {
			if s.header = bytes.HasPrefix(s.Buffer[from:to], []byte(copyHeader)); !s.header {
				return 0, 0, errProtocol
			}
			from += len(copyHeader)
		}
		if string(s.Buffer[from:to]) == copyTrailer {
			s.trailer = true
		} else if from < to {
			s.rows++
			s.Lent = true
			return from, to, nil
		}
	}
}

// control handles a message that holds no data.
func (s *stream) control(kind byte, body []byte) error {
	switch kind {
	case '1', '2', 'H', 'c', 'N', 'S', 'A': // The start and the end of the data, and news that may come at any time.
		return nil
	case 'E':
		var response pgproto3.ErrorResponse
		if err := response.Decode(body); err != nil {
			return err
		}
		return withhold(pgconn.ErrorResponseToPgError(&response))
	case 'C':
		s.tagged = string(body) == fmt.Sprint(s.verb, " ", s.rows, "\x00")
		return nil
	case 'Z':
		if s.trailer && s.tagged {
			return errEndOfRows
		}
	}
	return errProtocol
}

package mysql

import (
	"encoding/binary"
	"errors"
	"strconv"

	driver "github.com/go-sql-driver/mysql"

	"github.com/tieout/tieout/internal/source/relational"
)

const (
	// A packet starts with three bytes of length and one of sequence. A longer message goes on in the next packet.
	headerSize, longestPacket = 4, 1<<24 - 1

	commandQuery, commandPrepare, commandExecute, commandClose = 0x03, 0x16, 0x17, 0x19
	replyOK, replyEnd, replyError                              = 0x00, 0xfe, 0xff
	// oldEndSize is the size of the marker that old servers and proxies send after definitions as well as after rows.
	oldEndSize = 5
)

var (
	errEndOfRows = errors.New("end of the rows")
	errProtocol  = errors.New("the server's data is malformed")
)

// wire runs prepared statements, whose rows are binary: floats keep every digit, and the server formats nothing.
type wire struct {
	relational.Inbox
	sequence byte
	// statement is the one whose rows are being read, and fresh says that none of them has come yet.
	statement []byte
	fresh     bool
}

func (w *wire) send(command byte, body []byte) error {
	message := append([]byte{command}, body...)
	for w.sequence = 0; ; message = message[longestPacket:] {
		n := min(len(message), longestPacket)
		packet := binary.LittleEndian.AppendUint32(nil, uint32(n)|uint32(w.sequence)<<24)
		w.sequence++
		if _, err := w.Conn.Write(append(packet, message[:n]...)); err != nil || n < longestPacket {
			return err
		}
	}
}

// message returns the place of the next message in the buffer, or the error that the server sent in its place.
func (w *wire) message() (from, to int, err error) {
	// size counts the bytes of the packets that have come whole.
	size, packets := 0, 0
	for length := longestPacket; length == longestPacket; {
		need := size + headerSize
		if w.Filled-w.Next >= need {
			need += int(binary.LittleEndian.Uint32(w.Buffer[w.Next+size:]) & longestPacket)
		}
		if w.Filled-w.Next >= need {
			length, size, packets = need-size-headerSize, need, packets+1
		} else if err := w.Receive(need); err != nil {
			return 0, 0, err
		}
	}
	sequence := w.Buffer[w.Next+headerSize-1]
	from, to = w.Next+headerSize, w.Next+size-(packets-1)*headerSize
	for i := 1; i < packets; i++ {
		start := from + i*(longestPacket+headerSize)
		copy(w.Buffer[from+i*longestPacket:], w.Buffer[start:min(start+longestPacket, w.Next+size)])
	}
	w.Next += size
	switch {
	case from == to:
		return 0, 0, errProtocol
	case w.Buffer[from] == replyError:
		return 0, 0, serverError(w.Buffer[from:to])
	case sequence != w.sequence && (w.Buffer[from] != replyEnd || to-from != oldEndSize):
		return 0, 0, errProtocol
	case sequence == w.sequence:
		w.sequence += byte(packets)
	}
	return from, to, nil
}

func serverError(message []byte) error {
	c := cursor{rest: message[1:]}
	sent := &driver.MySQLError{Number: uint16(c.fixed(2))}
	if len(c.rest) > 5 && c.rest[0] == '#' {
		copy(sent.SQLState[:], c.take(6)[1:])
	}
	sent.Message = string(c.rest)
	return sent
}

// reply returns the next message that is not a marker. It is valid until the next is read.
func (w *wire) reply() (*cursor, error) {
	for {
		w.Release()
		from, to, err := w.message()
		if err != nil || w.Buffer[from] != replyEnd {
			return &cursor{rest: w.Buffer[from:to]}, err
		} else if to-from != oldEndSize {
			return nil, errProtocol
		}
	}
}

// call sends a command, and returns the rest of a reply that says it succeeded.
func (w *wire) call(command byte, sql string) (*cursor, error) {
	if err := w.send(command, []byte(sql)); err != nil {
		return nil, err
	}
	c, err := w.reply()
	if err == nil && c.fixed(1) != replyOK {
		err = errProtocol
	}
	return c, err
}

// exec runs a statement that returns no rows.
func (w *wire) exec(sql string) error {
	_, err := w.call(commandQuery, sql)
	return err
}

// start runs a statement, and returns its columns. Its rows must be read to their end before the next is started.
func (w *wire) start(sql string, values []relational.Value) ([]definition, error) {
	c, err := w.call(commandPrepare, sql)
	if err != nil {
		return nil, err
	}
	w.statement = append(w.statement[:0], c.take(4)...)
	count, parameters := int(c.fixed(2)), int(c.fixed(2))
	columns, err := w.definitions(parameters + count)
	if err != nil {
		return nil, err
	} else if parameters != len(values) {
		return nil, relational.ErrOwnParameter
	}
	// No cursor, and one iteration.
	if err := w.send(commandExecute, appendValues(append(w.statement, 0, 1, 0, 0, 0), values)); err != nil {
		return nil, err
	}
	if c, err = w.reply(); err != nil {
		return nil, withhold(err)
	}
	w.fresh = true
	// MariaDB can say that the columns are as they were prepared.
	if count = int(c.number()); count == 0 || c.short {
		return nil, errProtocol
	} else if len(c.rest) > 0 && c.rest[0] == 0 {
		return columns[parameters:], nil
	}
	return w.definitions(count)
}

// appendValues binds text, but for a whole number without quotes, which LIMIT needs as one.
func appendValues(dst []byte, values []relational.Value) []byte {
	if len(values) == 0 {
		return dst
	}
	// No value is NULL, and their types follow.
	dst = append(append(dst, make([]byte, (len(values)+7)/8)...), 1)
	var data []byte
	for _, value := range values {
		n, err := strconv.ParseInt(value.Text, 10, 64)
		if value.Number && err == nil {
			dst, data = append(dst, typeLongLong, 0), binary.LittleEndian.AppendUint64(data, uint64(n))
			continue
		}
		code := byte(typeVarString)
		if value.Number {
			code = typeDecimal
		}
		dst, data = append(dst, code, 0), append(binary.LittleEndian.AppendUint64(append(data, 0xfe), uint64(len(value.Text))), value.Text...)
	}
	return append(dst, data...)
}

// definition is a column of a result.
type definition struct {
	name           string
	code           byte
	length         int
	charset, flags uint16
}

func (w *wire) definitions(count int) ([]definition, error) {
	columns := make([]definition, count)
	for i := range columns {
		c, err := w.reply()
		if err != nil {
			return nil, err
		}
		// The catalog, the database, the table and the column, the last two as they are called and as they are stored.
		var names [6]string
		for n := range names {
			names[n] = string(c.take(int(c.number())))
		}
		c.number()
		columns[i] = definition{name: names[4], charset: uint16(c.fixed(2)), length: int(c.fixed(4)), code: byte(c.fixed(1)), flags: uint16(c.fixed(2))}
		if c.short {
			return nil, errProtocol
		}
	}
	return columns, nil
}

// row returns the place of the next row in the buffer. It returns ErrInboxFull if Release must be called first,
// and errEndOfRows once the server has confirmed that every row came.
func (w *wire) row() (from, to int, err error) {
	for {
		if from, to, err = w.message(); err != nil {
			return 0, 0, withhold(err)
		}
		fresh := w.fresh
		switch w.fresh = false; {
		case w.Buffer[from] == replyOK:
			w.Lent = true
			return from + 1, to, nil
		case w.Buffer[from] != replyEnd:
			return 0, 0, errProtocol
		case !fresh || to-from != oldEndSize:
			if err := w.send(commandClose, w.statement); err != nil {
				return 0, 0, err
			}
			return 0, 0, errEndOfRows
		}
	}
}

// cursor parses a message. Past its end it gives zeros, and sets short.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) take(n int) (taken []byte) {
	if n < 0 || n > len(c.rest) {
		c.short = true
		return nil
	}
	taken, c.rest = c.rest[:n], c.rest[n:]
	return taken
}

func (c *cursor) fixed(size int) (n uint64) {
	for i, b := range c.take(size) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

// number reads an integer whose first byte is its value, or gives its size.
func (c *cursor) number() uint64 {
	switch first := c.fixed(1); first {
	case 0xfc:
		return c.fixed(2)
	case 0xfd:
		return c.fixed(3)
	case 0xfe:
		return c.fixed(8)
	case 0xfb, 0xff:
		c.short = true
		return 0
	default:
		return first
	}
}

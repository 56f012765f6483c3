package relational

import (
	"errors"
	"net"
)

// inboxSize holds a few batches of ordinary rows. The buffer grows only for a row that is larger.
const inboxSize = 1 << 20

// ErrInboxFull says that Release must be called before more can be received.
var ErrInboxFull = errors.New("buffer full")

// Inbox receives a server's messages. Rows stay where they were received until Release, so batches can point at them.
type Inbox struct {
	Conn   net.Conn
	Buffer []byte
	// Buffer[Next:Filled] has been received but not parsed.
	Next, Filled int
	// Lent says that the caller holds rows in the buffer.
	Lent bool
}

// NewInbox takes over reading from a connection on which nothing is pending.
func NewInbox(conn net.Conn) Inbox { return Inbox{Conn: conn, Buffer: make([]byte, inboxSize)} }

// Release lets the rows so far be overwritten.
func (in *Inbox) Release() {
	in.Lent = false
	if in.Next > len(in.Buffer)/2 {
		in.compact()
	}
}

func (in *Inbox) compact() {
	in.Filled = copy(in.Buffer, in.Buffer[in.Next:in.Filled])
	in.Next = 0
}

// Receive reads more of a message of the given size.
func (in *Inbox) Receive(size int) error {
	if in.Next+size > len(in.Buffer) {
		if in.Lent {
			return ErrInboxFull
		}
		in.compact()
		if size > len(in.Buffer) {
			in.Buffer = append(in.Buffer, make([]byte, size-len(in.Buffer)+inboxSize)...)
		}
	}
	n, err := in.Conn.Read(in.Buffer[in.Filled:])
	in.Filled += n
	if n > 0 {
		// The error comes again, after what may be the server's last words.
		return nil
	}
	return err
}

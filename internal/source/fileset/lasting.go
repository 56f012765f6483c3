package fileset

import (
	"cmp"
	"io"
	"sync/atomic"

	"github.com/tieout/tieout/internal/source/files"
)

// lasting is a handle that opens its file again if it is read after Close. A batch's rejects may be asked for once
// the reader has moved on to the next file, and a format may have to read the file to place them.
type lasting struct {
	files.Handle
	reopen func() (files.Handle, error)
	closed atomic.Bool
}

func (l *lasting) Close() error {
	l.closed.Store(true)
	return l.Handle.Close()
}

func (l *lasting) Fill(p []byte, offset int64) error {
	if !l.closed.Load() {
		return l.Handle.Fill(p, offset)
	}
	handle, err := l.reopen()
	if err != nil {
		return err
	}
	return cmp.Or(handle.Fill(p, offset), handle.Close())
}

func (l *lasting) Stream(offset, until int64) io.ReadCloser {
	if !l.closed.Load() {
		return l.Handle.Stream(offset, until)
	}
	handle, err := l.reopen()
	if err != nil {
		failed, w := io.Pipe()
		w.CloseWithError(err)
		return failed
	}
	return ownStream{handle.Stream(offset, until), handle}
}

// ownStream closes its handle with itself.
type ownStream struct {
	io.ReadCloser
	handle files.Handle
}

func (s ownStream) Close() error { return cmp.Or(s.ReadCloser.Close(), s.handle.Close()) }

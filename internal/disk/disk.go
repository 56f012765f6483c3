// Package disk writes and reads large files past the page cache, where the file system allows it.
//
// What tieout writes is synced at once and read at most once, so caching it buys little. It would push the inputs out
// of the cache, and in a virtual machine new cache pages can cost several times more than the disk does.
package disk

import (
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/tieout/tieout/internal/pool"
)

const (
	// block is what a direct transfer's offset, length and memory are multiples of. Go starts large buffers on one.
	block = 4096
	// large is the size from which going past the cache pays.
	large = 1 << 20
)

// directly tries a transfer past the cache, and reports whether the file system took it on.
func directly(file *os.File, transfer func() (int, error)) (n int, took bool, err error) {
	if !setDirect(file, true) {
		return 0, false, nil
	}
	defer setDirect(file, false)
	if n, err = transfer(); errors.Is(err, syscall.EINVAL) {
		return n, false, nil
	}
	return n, true, err
}

// Write appends p to a file.
func Write(file *os.File, p []byte) (n int, err error) {
	if len(p) >= large {
		n, _, err = directly(file, func() (int, error) { return file.Write(p[:len(p)&^(block-1)]) })
	}
	if err != nil || n == len(p) {
		return n, err
	}
	more, err := file.Write(p[n:])
	return n + more, err
}

// ReadAt fills p from a file that nothing else is using.
func ReadAt(file *os.File, p []byte, offset int64) error {
	if info, err := file.Stat(); err == nil && info.Size() >= large {
		skip := int(offset % block)
		size := (skip + len(p) + block - 1) &^ (block - 1)
		buffer := pool.Get(max(size, 64<<10))[:size]
		defer pool.Put(buffer)
		// One read, as a second at the unaligned end of the file would be refused.
		n, took, err := directly(file, func() (int, error) {
			if _, err := file.Seek(offset-int64(skip), io.SeekStart); err != nil {
				return 0, err
			}
			return file.Read(buffer)
		})
		if took && (err != nil || n >= skip+len(p)) {
			copy(p, buffer[skip:])
			return err
		}
	}
	_, err := file.ReadAt(p, offset)
	return err
}

// Buffer gathers writes of any size into ones that Write can make directly.
type Buffer struct {
	// To gets the bytes.
	To   io.Writer
	data []byte
}

func (b *Buffer) Write(p []byte) (n int, err error) {
	if b.data == nil {
		b.data = make([]byte, 0, 4*large)
	}
	for n < len(p) && err == nil {
		copied := copy(b.data[len(b.data):cap(b.data)], p[n:])
		if b.data, n = b.data[:len(b.data)+copied], n+copied; len(b.data) == cap(b.data) {
			err = b.Flush()
		}
	}
	return n, err
}

// Flush passes on what is left.
func (b *Buffer) Flush() error {
	_, err := b.To.Write(b.data)
	b.data = b.data[:0]
	return err
}

// Package document holds what the readers of JSON and XML share. Neither has a header, so both survey a whole file for
// its columns before they read its rows.
package document

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/tieout/tieout/internal/pool"
	"github.com/tieout/tieout/internal/source/text"
)

// The limits of a document.
const (
	MaxRecord  = 64 << 20
	MaxDepth   = 1000
	MaxColumns = 10_000
	// PreviewSize is how much of a file is surveyed for a preview.
	PreviewSize = 1 << 20
)

const (
	// Padding is how many bytes after a window's text may be read. The first is 0.
	Padding    = 32
	windowSize = 256 << 10
)

// ErrTooLong is in the chain of the error for a record of more than MaxRecord bytes.
var ErrTooLong = errors.New("look for a bracket, tag or quote that is never closed, or give the #path of the rows")

// Window slides over a text.
type Window struct {
	File text.File
	Text *text.Reader
	// Data[At:] is the text that has been read and not yet consumed.
	Data []byte
	At   int
	// Ended says that no text follows Data.
	Ended bool
	// Verifies says that text is checked against its encoding once it is consumed.
	Verifies bool

	base     int64
	verified int
}

// Open returns a window at an offset, or after the byte order mark. The caller expects to stop at about until.
func Open(file text.File, offset, until int64) (*Window, error) {
	reader, err := file.Open(offset, until)
	if err != nil {
		return nil, err
	}
	w := &Window{File: file, Text: reader, base: offset}
	if err := w.More(); err != nil {
		w.Close()
		return nil, err
	}
	if offset == 0 && bytes.HasPrefix(w.Data, []byte(text.Mark)) {
		w.At = len(text.Mark)
	}
	return w, nil
}

// Offset returns the text's offset of Data[at].
func (w *Window) Offset(at int) int64 { return w.base + int64(at) }

// More drops what has been consumed, and reads at least as much again as is left.
func (w *Window) More() error {
	if err := w.Verify(); err != nil {
		return err
	}
	left := copy(w.Data, w.Data[w.At:])
	w.Data, w.base, w.At, w.verified = w.Data[:left], w.Offset(w.At), 0, 0
	if left >= MaxRecord {
		return w.TooLong(w.base)
	}
	size := min(max(windowSize, 2*left), MaxRecord)
	w.Data = pool.Resize(w.Data, size+Padding)
	n, ended, err := w.Text.Fill(w.Data[left:size])
	clear(w.Data[left+n:][:Padding])
	w.Data, w.Ended = w.Data[:left+n], ended
	return err
}

// TooLong returns the error for a record that starts at an offset and passes MaxRecord.
func (w *Window) TooLong(offset int64) error {
	return fmt.Errorf("%w; %w", w.File.ErrAt(offset, fmt.Sprintf("starts a record of more than %d MiB", MaxRecord>>20)), ErrTooLong)
}

// Verify checks what has been consumed, if the window verifies.
func (w *Window) Verify() error {
	from := w.verified
	if w.verified = w.At; !w.Verifies {
		return nil
	}
	return w.File.Check(w.Data[from:w.At], w.Offset(from))
}

// Close frees the window.
func (w *Window) Close() {
	w.Text.Close()
	pool.Put(w.Data)
	w.Data = nil
}

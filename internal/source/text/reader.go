package text

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"github.com/tieout/tieout/internal/fault"
)

// Reader streams a file's text.
type Reader struct {
	file    File
	text    io.Reader
	raw     rawReader
	zstd    *zstd.Decoder
	rejects *rejects
	lines   *counter
}

// rawReader reads the file itself, and tells its errors apart from a decompressor's.
type rawReader struct {
	io.ReadCloser
	failed error
}

func (r *rawReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.failed = err
	}
	return n, err
}

// Open reads from an offset on. The caller expects to stop at about until.
func (f File) Open(offset, until int64) (*Reader, error) {
	r := &Reader{file: f}
	if !f.Whole() {
		r.raw.ReadCloser, r.text = f.Stream(offset, min(until, f.Size)), &r.raw
		return r, nil
	}
	r.raw.ReadCloser = f.Stream(0, min(until, f.Size))
	r.text = bufio.NewReaderSize(&r.raw, 256<<10)
	var err error
	switch f.Compression {
	case "gzip":
		r.text, err = gzip.NewReader(r.text)
	case "zstd":
		r.zstd, err = zstd.NewReader(r.text, zstd.WithDecoderConcurrency(2))
		r.text = r.zstd
	}
	if f.Encoding != "" && err == nil {
		charset, _ := htmlindex.Get(f.Encoding) // checked by Detect
		r.text = transform.NewReader(r.text, charset.NewDecoder())
	}
	if err == nil {
		_, err = io.CopyN(io.Discard, r.text, offset)
	}
	if err != nil {
		r.Close()
		return nil, r.explain(err)
	}
	return r, nil
}

func (r *Reader) explain(err error) error {
	if r.raw.failed != nil {
		return r.raw.failed
	}
	return fault.Inputf("%s is damaged: it cannot be decompressed (%v); replace it with a whole copy", r.file.Name, err)
}

// Read implements io.Reader. A bare io.EOF is the true end, and any other error is fit to show.
func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // only a bare io.EOF is the end
		err = r.explain(err)
	}
	return n, err
}

// Fill reads until p is full or the text ends.
func (r *Reader) Fill(p []byte) (n int, ended bool, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	if err == io.EOF { //nolint:errorlint // as in Read
		return n, true, nil
	}
	return n, false, err
}

// Close frees the reader.
func (r *Reader) Close() {
	if r.lines != nil {
		r.lines.close()
	}
	if r.zstd != nil {
		r.zstd.Close()
	}
	_ = r.raw.Close()
}

package csv

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/fileset"
)

// text is a file's contents as UTF-8. Offsets are offsets of this text.
type text struct {
	io.Reader
	file   fileset.File
	raw    io.ReadCloser
	zstd   *zstd.Decoder
	failed error // of the last read of the file itself
}

// rawReader reads a text's file, and tells its errors apart from a decompressor's.
type rawReader text

func (r *rawReader) Read(p []byte) (int, error) {
	n, err := r.raw.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.failed = err
	}
	return n, err
}

// openText reads from an offset on. The caller expects to stop at about until.
func openText(file fileset.File, d *dialect, offset, until int64) (*text, error) {
	t := &text{file: file}
	if !d.whole() {
		t.raw = file.Stream(offset, until)
		t.Reader = (*rawReader)(t)
		return t, nil
	}
	t.raw = file.Stream(0, file.Size)
	t.Reader = bufio.NewReaderSize((*rawReader)(t), 256<<10)
	var err error
	switch d.Compression {
	case "gzip":
		t.Reader, err = gzip.NewReader(t.Reader)
	case "zstd":
		t.zstd, err = zstd.NewReader(t.Reader, zstd.WithDecoderConcurrency(2))
		t.Reader = t.zstd
	}
	if d.Encoding != "" && err == nil {
		charset, _ := htmlindex.Get(d.Encoding) // checked when the file was inspected
		t.Reader = transform.NewReader(t.Reader, charset.NewDecoder())
	}
	if err == nil {
		_, err = io.CopyN(io.Discard, t.Reader, offset)
	}
	if err != nil {
		t.close()
		return nil, t.explain(err)
	}
	return t, nil
}

func (t *text) explain(err error) error {
	if t.failed != nil {
		return t.failed
	}
	return fault.Inputf("%s is damaged: it cannot be decompressed (%v); replace it with a whole copy", t.file.Name, err)
}

// fill reads until p is full or the text ends.
func (t *text) fill(p []byte) (n int, ended bool, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = t.Read(p[n:])
		n += more
	}
	if err == nil || err == io.EOF { //nolint:errorlint // only a bare io.EOF is the end
		return n, err != nil, nil
	}
	return n, false, t.explain(err)
}

func (t *text) close() {
	if t.zstd != nil {
		t.zstd.Close()
	}
	_ = t.raw.Close()
}

// sample returns up to size bytes from an offset, with room for an index's padding.
func sample(file fileset.File, d *dialect, offset int64, size int) (data []byte, ended bool, err error) {
	t, err := openText(file, d, offset, offset+int64(size))
	if err != nil {
		return nil, false, err
	}
	defer t.close()
	if !d.whole() {
		size = int(min(int64(size), file.Size-offset+1))
	}
	data = make([]byte, size, size+2*blockSize)
	n, ended, err := t.fill(data)
	return data[:n], ended, err
}

// lineAt returns the number of the line that holds an offset. It reads all that comes before.
func lineAt(file fileset.File, d *dialect, offset int64) (int, error) {
	t, err := openText(file, d, 0, offset)
	if err != nil {
		return 0, err
	}
	defer t.close()
	line, buffer := 1, make([]byte, 1<<20)
	for ended := false; offset > 0 && !ended; {
		var n int
		if n, ended, err = t.fill(buffer[:min(offset, int64(len(buffer)))]); err != nil {
			return 0, err
		}
		line, offset = line+bytes.Count(buffer[:n], []byte{d.Newline}), offset-int64(n)
	}
	return line, nil
}

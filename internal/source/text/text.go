// Package text opens a file as UTF-8, whatever its compression and character set. Offsets count the bytes of that text,
// which keeps its byte order mark.
package text

import (
	"bytes"
	"cmp"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/fileset"
)

const (
	// Mark is the byte order mark, as it starts the text of a file that has one.
	Mark = "\xef\xbb\xbf"
	// Padding is the spare capacity of a sample, for scanners that read whole blocks.
	Padding = 128
	// typicalRatio is how much text usually shrinks by when it is compressed.
	typicalRatio = 4
)

// Coding is how a file's bytes stand for text. Formats keep it in their Info.Detail.
type Coding struct {
	Compression string `json:"compression,omitempty"`
	// Encoding is empty for UTF-8.
	Encoding string `json:"encoding,omitempty"`
	// CR says that lines end with a bare carriage return. The format sets it, as only it knows which ones are data.
	CR bool `json:"cr,omitempty"`
}

// Whole reports whether the text can only be read from its start.
func (c Coding) Whole() bool { return c.Compression != "" || c.Encoding != "" }

// Newline is the last byte of a line.
func (c Coding) Newline() byte {
	if c.CR {
		return '\r'
	}
	return '\n'
}

// File is a file of text.
type File struct {
	fileset.File
	Coding
}

// Detect finds a file's compression by its first bytes. Its encoding is that of its byte order mark, else the one
// named, else UTF-8.
func Detect(file fileset.File, encoding string) (File, error) {
	f := File{File: file}
	if extension := strings.ToLower(path.Ext(file.Name)); file.Size == 0 && (extension == ".gz" || extension == ".zst") {
		return f, fault.Inputf("%s is damaged: a compressed file is never 0 bytes long; replace it with a whole copy", file.Name)
	}
	charset, err := htmlindex.Get(cmp.Or(encoding, "utf-8"))
	if err != nil {
		return f, fault.Inputf("the encoding %q is not known; use a name such as windows-1252, gbk or shift_jis", encoding)
	}
	head, _, err := f.Sample(0, 4)
	starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	if starts("\x1f\x8b") {
		f.Compression = "gzip"
	} else if starts("\x28\xb5\x2f\xfd") || starts("\x50\x2a\x4d\x18") {
		f.Compression = "zstd"
	}
	if f.Compression != "" {
		head, _, err = f.Sample(0, 4)
	}
	switch name, _ := htmlindex.Name(charset); {
	case starts("\xff\xfe"):
		f.Encoding = "utf-16le"
	case starts("\xfe\xff"):
		f.Encoding = "utf-16be"
	case !starts(Mark) && name != "utf-8":
		f.Encoding = name
	}
	return f, err
}

// Estimate returns about how many bytes of text there are.
func (f File) Estimate() int64 {
	if f.Compression != "" {
		return f.Size * typicalRatio
	}
	return f.Size
}

// Sample returns up to size bytes from an offset, and whether they are known to be the last.
func (f File) Sample(offset int64, size int) (data []byte, ended bool, err error) {
	r, err := f.Open(offset, offset+int64(size))
	if err != nil {
		return nil, false, err
	}
	defer r.Close()
	if !f.Whole() {
		size = int(min(int64(size), f.Size-offset+1))
	}
	data = make([]byte, size, size+Padding)
	n, ended, err := r.Fill(data)
	return data[:n], ended, err
}

// Check returns an error if some of the file's text, which starts at an offset and holds whole characters, was not
// valid in its encoding. Readers do not check.
func (f File) Check(data []byte, offset int64) error {
	if at := f.invalidAt(data); at >= 0 {
		return f.ErrEncoding(offset + int64(at))
	}
	return nil
}

func (c Coding) invalidAt(data []byte) int {
	if c.Encoding != "" {
		// A decoder turns what is invalid into U+FFFD.
		return bytes.IndexRune(data, utf8.RuneError)
	} else if utf8.Valid(data) {
		return -1
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size == 1 {
			return at
		}
		at += size
	}
}

// ErrEncoding says that the line at an offset is not in the file's encoding.
func (f File) ErrEncoding(offset int64) error {
	return f.ErrAt(offset, "is not "+cmp.Or(f.Encoding, "UTF-8")+" text; name the file's character set with the encoding option, such as windows-1252")
}

// ErrAt makes an input error of the form "orders.csv line 812 what", for the line at an offset.
func (f File) ErrAt(offset int64, what string) error {
	c := counter{file: f}
	defer c.close()
	place, err := c.place(offset)
	if err != nil {
		return err
	}
	return fault.Inputf("%s %s", place, what)
}

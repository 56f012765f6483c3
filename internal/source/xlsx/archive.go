package xlsx

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/fileset"
)

// A part may expand to freeSize, or to maxRatio times its size. Real sheets expand 5 to 30 times.
const freeSize, maxRatio = 64 << 20, 200

// archive is the zip file that holds a workbook's parts.
type archive struct {
	file fileset.File
	// parts goes by partKey.
	parts map[string]*zip.File
	// failed is the error of a read of the file itself, which says nothing of its contents.
	failed error
}

func partKey(name string) string {
	return path.Clean("/" + strings.ToLower(strings.ReplaceAll(name, `\`, "/")))
}

func openArchive(file fileset.File) (*archive, error) {
	a := &archive{file: file, parts: map[string]*zip.File{}}
	reader, err := zip.NewReader(a, file.Size)
	head := make([]byte, min(file.Size, 8))
	if _, failed := a.ReadAt(head, 0); failed != nil {
		return nil, failed
	} else if string(head) == "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" {
		// Excel keeps both in a compound file, which may well have a zip file inside.
		return nil, fault.Inputf("%s is password-protected, or an old .xls workbook; save it as .xlsx without a password", file.Name)
	} else if reader == nil && a.failed == nil && !bytes.HasPrefix(head, []byte("PK")) {
		return nil, fault.Inputf("%s is not an Excel workbook, which is a zip file; save it as .xlsx, or set format", file.Name)
	} else if reader == nil {
		return nil, a.damaged(fmt.Sprintf("it may be cut short (%v)", err))
	}
	for _, part := range reader.File {
		key := partKey(part.Name)
		if a.parts[key] != nil && part.UncompressedSize64 > 0 {
			return nil, a.damaged(fmt.Sprintf("it holds %q twice", key))
		}
		a.parts[key] = part
	}
	return a, nil
}

// ReadAt implements io.ReaderAt.
func (a *archive) ReadAt(p []byte, offset int64) (int, error) {
	n := int(min(int64(len(p)), a.file.Size-offset))
	if offset < 0 || n < 0 {
		return 0, io.EOF
	} else if n > 0 {
		if err := a.file.Fill(p[:n], offset); err != nil {
			a.failed = err
			return 0, err
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (a *archive) damaged(what string) error {
	if a.failed != nil {
		return a.failed
	}
	return fault.Inputf("%s is damaged: %s; replace it with a whole copy", a.file.Name, what)
}

// part streams a part's bytes, and gives io.EOF only once they are known to be whole. Package zip would too, but in
// reads too small for S3.
type part struct {
	archive *archive
	entry   *zip.File
	raw     io.ReadCloser
	text    io.Reader
	size    uint64
	sum     uint32
}

// rawPart reads a part's stored bytes.
type rawPart part

func (p *rawPart) Read(b []byte) (int, error) {
	n, err := p.raw.Read(b)
	if err != nil && !errors.Is(err, io.EOF) {
		p.archive.failed = err
	}
	return n, err
}

func (a *archive) open(key string) (*part, error) {
	entry := a.parts[key]
	if entry == nil {
		return nil, a.damaged(fmt.Sprintf("it lacks %q", key))
	}
	offset, err := entry.DataOffset()
	switch stored := int64(entry.CompressedSize64); {
	case err != nil || stored < 0 || stored > a.file.Size-offset:
		return nil, a.damaged(fmt.Sprintf("%q is not where its directory says", key))
	case entry.Flags&1 != 0:
		return nil, fault.Inputf("%s is password-protected; save it without a password", a.file.Name)
	case entry.Method != zip.Store && entry.Method != zip.Deflate:
		return nil, fault.Inputf("%s uses zip method %d, which cannot be read; open it in Excel and save it again", a.file.Name, entry.Method)
	case entry.UncompressedSize64 > max(freeSize, maxRatio*entry.CompressedSize64):
		return nil, fault.Inputf("%s may be a zip bomb: %q expands more than %d times; if it is sound, save it as CSV", a.file.Name, key, maxRatio)
	default:
		p := &part{archive: a, entry: entry, raw: a.file.Stream(offset, offset+stored)}
		if p.text = io.LimitReader((*rawPart)(p), stored); entry.Method == zip.Deflate {
			p.text = flate.NewReader(bufio.NewReaderSize(p.text, int(min(stored, 128<<10))))
		}
		return p, nil
	}
}

func (p *part) Read(b []byte) (int, error) {
	n, err := p.text.Read(b)
	p.size, p.sum = p.size+uint64(n), crc32.Update(p.sum, crc32.IEEETable, b[:n])
	ended := err == io.EOF //nolint:errorlint // only a bare io.EOF is the end
	if err != nil && !ended || p.size > p.entry.UncompressedSize64 || ended && (p.size < p.entry.UncompressedSize64 || p.sum != p.entry.CRC32) {
		return 0, p.damaged("fails its checksum")
	}
	return n, err
}

func (p *part) damaged(what string) error {
	return p.archive.damaged(fmt.Sprintf("%q %s", p.entry.Name, what))
}

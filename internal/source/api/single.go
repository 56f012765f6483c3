package api

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"mime"
	"net/http"
	"regexp"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/formats"
)

var errPaged = fault.Inputf("has more pages than this one; set http.paginate to link, cursor, page or offset")

// single fetches a location that is not paged. A JSON reply of modest size is taken as a page, and any other as a file.
func (d *download) single(ctx context.Context, j *journal) (e entry, err error) {
	err = d.client.get(ctx, d.sized(d.options.Size), attempts, func(reply *http.Response) error {
		if headerLink(reply.Header) != "" || reply.StatusCode == http.StatusPartialContent {
			return errPaged
		}
		data, err := readBody(reply, 2*chunkSize)
		if err != nil {
			return err
		}
		format := d.formatOf(reply, data)
		switch {
		case format == "json" && len(data) <= 2*chunkSize && d.spec.Encoding == "" && !encoded.Match(data):
			e, err = d.onlyPage(reply, data)
		case format == "html":
			return fault.Inputf("is a web page, and not data; check the URL and the credentials, or set format")
		case d.format(format) == nil:
			return fault.Inputf("is a %s file, which cannot be read from a URL; download it", format)
		case d.spec.At.Part != "" && !formats.HasParts(format):
			return fault.Inputf("has no parts, so #%s picks nothing; remove it, or set format", d.spec.At.Part)
		case d.total != nil:
			return fault.Inputf("is read as a file, in which http.total is not looked for; remove that")
		default:
			e, err = d.file(ctx, j, io.MultiReader(bytes.NewReader(data), reply.Body), format)
		}
		return err
	})
	return e, err
}

func (d *download) onlyPage(reply *http.Response, data []byte) (entry, error) {
	if err := source.CheckOptions(d.spec.Side, "the reply", "JSON"); err != nil {
		return entry{}, fault.Inputf("cannot be read: %w", err)
	}
	p, err := d.parsePage(reply, data, true)
	if err != nil {
		return entry{}, err
	} else if p.more || p.leadsOn() && !p.last {
		return entry{}, errPaged
	}
	d.progress = progress{Pages: 1, Rows: int64(len(p.Ends)), Total: p.total, Done: true}
	return entry{progress: d.progress, Columns: p.Columns, lines: p.Lines}, d.checkTotal()
}

// file stores a body as it is.
func (d *download) file(ctx context.Context, j *journal, body io.Reader, format string) (entry, error) {
	e := entry{progress: progress{Pages: 1, Done: true, Format: format}}
	// These formats cannot be read from their start alone.
	whole := !d.spec.Preview || format == "parquet" || format == "xlsx" || d.spec.SkipFooter > 0
	for buffer := new(bytes.Buffer); whole || len(e.Chunks) == 0; buffer.Reset() {
		if n, err := buffer.ReadFrom(io.LimitReader(body, chunkSize)); err != nil || n == 0 {
			return e, err
		}
		c, err := j.put(ctx, buffer.Bytes())
		if e.Chunks = append(e.Chunks, c); err != nil {
			return e, err
		}
	}
	return e, nil
}

var (
	// mediaWords gives the format of a media type by its last word.
	mediaWords = map[string]string{
		"json": "json", "jsonl": "jsonl", "ndjson": "jsonl", "jsonlines": "jsonl", "xml": "xml", "csv": "csv", "values": "csv",
		"parquet": "parquet", "sheet": "xlsx", "sqlite3": "sqlite",
	}
	webPage = regexp.MustCompile(`(?i)^\x{feff}?\s*<(!doctype html|html)`)
	// encoded matches the start of JSON that is compressed or in UTF-16.
	encoded = regexp.MustCompile(`^[^\s\[{\x{feff}]`)
)

// formatOf goes by the options, then by the media type, the extension and the first bytes.
func (s *api) formatOf(reply *http.Response, data []byte) string {
	media, _, _ := mime.ParseMediaType(reply.Header.Get("Content-Type"))
	stated, head := mediaWords[media[strings.LastIndexAny(media, "/+-.")+1:]], data[:min(len(data), formats.HeadSize)]
	named, _ := formats.ByName(s.base.Path)
	switch {
	case webPage.Match(head) && s.spec.Format == "":
		return "html"
	case stated == "json" && named == "jsonl":
		stated = named
	case strings.HasPrefix(s.spec.At.Part, "$") && named != "jsonl" && stated != "jsonl":
		stated = "json"
	}
	return cmp.Or(formats.Chosen(s.spec), stated, named, formats.ByHead(head))
}

// format returns the reader of what has been stored, or nil.
func (s *api) format(name string) fileset.Format {
	spec := s.spec
	if name == "" {
		spec.At.Part, name = "", "jsonl"
	}
	return formats.All(spec)[name]
}

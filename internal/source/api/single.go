package api

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"mime"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/csv"
	"github.com/tieout/tieout/internal/source/document"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/json"
	"github.com/tieout/tieout/internal/source/lines"
	"github.com/tieout/tieout/internal/source/parquet"
	"github.com/tieout/tieout/internal/source/xlsx"
	"github.com/tieout/tieout/internal/source/xml"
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
		case d.spec.At.Part != "" && !slices.Contains([]string{"json", "jsonl", "xml", "xlsx"}, format):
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
	if err := document.CheckOptions(d.spec.Side, "the reply", "JSON", false); err != nil {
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
	// extensions also serves for the last word of a media type.
	extensions = map[string]string{
		"json": "json", "jsonl": "jsonl", "ndjson": "jsonl", "jsonlines": "jsonl", "xml": "xml", "csv": "csv", "tsv": "csv", "values": "csv",
		"parquet": "parquet", "xlsx": "xlsx", "sheet": "xlsx", "sqlite": "sqlite", "sqlite3": "sqlite",
	}
	signatures = map[string]*regexp.Regexp{
		"json":    regexp.MustCompile(`^\x{feff}?\s*(\[\s*[{\]]|\{\s*["}])`),
		"xml":     regexp.MustCompile(`^\x{feff}?\s*<[?A-Za-z]`),
		"parquet": regexp.MustCompile(`^` + parquet.Magic),
		"xlsx":    regexp.MustCompile(`^PK\x03\x04`),
	}
	webPage = regexp.MustCompile(`(?i)^\x{feff}?\s*<(!doctype html|html)`)
	// encoded matches the start of JSON that is compressed or in UTF-16.
	encoded = regexp.MustCompile(`^[^\s\[{\x{feff}]`)
)

// formatOf goes by the options, then by the media type, the extension and the first bytes.
func (s *api) formatOf(reply *http.Response, data []byte) string {
	media, _, _ := mime.ParseMediaType(reply.Header.Get("Content-Type"))
	name := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(s.base.Path), ".gz"), ".zst")
	stated, named := extensions[media[strings.LastIndexAny(media, "/+-.")+1:]], extensions[strings.TrimPrefix(path.Ext(name), ".")]
	head, seeming := data[:min(len(data), 256)], "csv"
	for format, signature := range signatures {
		if signature.Match(head) {
			seeming = format
		}
	}
	switch {
	case webPage.Match(head) && s.spec.Format == "":
		return "html"
	case s.spec.Pattern != "" || len(s.spec.Widths) > 0:
		return "lines"
	case stated == "json" && named == "jsonl":
		stated = named
	case strings.HasPrefix(s.spec.At.Part, "$") && named != "jsonl" && stated != "jsonl":
		stated = "json"
	}
	return cmp.Or(s.spec.Format, stated, named, seeming)
}

// format returns the reader of what has been stored, or nil.
func (s *api) format(name string) fileset.Format {
	spec := s.spec
	if name == "" {
		spec.At.Part, name = "", "jsonl"
	}
	return map[string]fileset.Format{
		"csv": csv.Format{Options: spec.Side}, "lines": lines.New(spec), "parquet": parquet.New(spec),
		"json": json.New(spec), "jsonl": json.NewLines(spec), "xml": xml.New(spec), "xlsx": xlsx.New(spec),
	}[name]
}

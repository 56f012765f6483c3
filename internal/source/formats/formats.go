// Package formats lists the formats of files, and tells which one a file has, wherever it is kept.
package formats

import (
	"path"
	"regexp"
	"strings"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/csv"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/json"
	"github.com/tieout/tieout/internal/source/lines"
	"github.com/tieout/tieout/internal/source/parquet"
	"github.com/tieout/tieout/internal/source/xlsx"
	"github.com/tieout/tieout/internal/source/xml"
)

// All returns the reader of each format, by name. SQLite has none, as it is opened as a database.
func All(spec source.Spec) map[string]fileset.Format {
	return map[string]fileset.Format{
		"csv":     csv.Format{Options: spec.Side},
		"lines":   lines.New(spec),
		"parquet": parquet.New(spec),
		"json":    json.New(spec),
		"jsonl":   json.NewLines(spec),
		"xml":     xml.New(spec),
		"xlsx":    xlsx.New(spec),
	}
}

// HasParts reports whether a #fragment can pick anything in a file of a format.
func HasParts(format string) bool { return format != "csv" && format != "lines" && format != "parquet" }

// Chosen returns the format that a side's options ask for, if any.
func Chosen(spec source.Spec) string {
	if spec.Pattern != "" || len(spec.Widths) > 0 {
		return "lines"
	}
	return spec.Format
}

var extensions = map[string]string{
	".csv": "csv", ".tsv": "csv", ".txt": "csv", ".parquet": "parquet",
	".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".jsonlines": "jsonl", ".xml": "xml", ".xlsx": "xlsx", ".xlsm": "xlsx",
	".sqlite": "sqlite", ".sqlite3": "sqlite", ".db": "sqlite", ".db3": "sqlite",
	".xls": "", ".xlsb": "", ".ods": "", ".orc": "", ".avro": "", ".zip": "", ".bz2": "", ".xz": "", ".md": "",
}

// ByName returns the format that a file's extension stands for. That of a known file which cannot be read is empty.
func ByName(name string) (format string, known bool) {
	format, known = extensions[Extension(name)]
	return format, known
}

var compression = regexp.MustCompile(`(?i)\.(gz|zst)$`)

// Uncompressed returns a file's name without the extension of its compression.
func Uncompressed(name string) string { return compression.ReplaceAllString(name, "") }

// Extension returns a file's extension, in lower case, apart from that of its compression.
func Extension(name string) string { return strings.ToLower(path.Ext(Uncompressed(name))) }

// HeadSize is how many bytes ByHead wants.
const HeadSize = 256

// No start fits two of these.
var signatures = map[string]*regexp.Regexp{
	"parquet": regexp.MustCompile(`^` + parquet.Magic),
	"xlsx":    regexp.MustCompile(`^PK\x03\x04`),
	"sqlite":  regexp.MustCompile(`^SQLite format 3\x00`),
	"json":    regexp.MustCompile(`^\x{feff}?\s*(\[\s*[{\]]|\{\s*["}])`),
	"xml":     regexp.MustCompile(`^\x{feff}?\s*<(\?xml|!|[A-Za-z][\w:.-]*[\s/>])`),
}

// ByHead tells a file's format by how it starts. What has no signature is delimited text.
func ByHead(head []byte) string {
	for format, signature := range signatures {
		if signature.Match(head) {
			return format
		}
	}
	return "csv"
}

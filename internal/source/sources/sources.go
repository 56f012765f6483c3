// Package sources picks the source that serves a location.
package sources

import (
	"path"
	"regexp"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/api"
	"github.com/tieout/tieout/internal/source/csv"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/json"
	"github.com/tieout/tieout/internal/source/lines"
	"github.com/tieout/tieout/internal/source/mysql"
	"github.com/tieout/tieout/internal/source/parquet"
	"github.com/tieout/tieout/internal/source/postgres"
	"github.com/tieout/tieout/internal/source/sqlite"
	"github.com/tieout/tieout/internal/source/xlsx"
	"github.com/tieout/tieout/internal/source/xml"
)

// servers holds the sources that are not sets of files, by URL scheme.
var servers = map[string]func(source.Spec) (source.Source, error){
	"postgres": postgres.Open, "postgresql": postgres.Open,
	"mysql": mysql.Open, "mariadb": mysql.Open,
	"http": api.Open, "https": api.Open,
}

func formats(spec source.Spec) map[string]fileset.Format {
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

// extensions gives the format of each known extension. That of a file which cannot be read is empty.
var extensions = map[string]string{
	".csv": "csv", ".tsv": "csv", ".txt": "csv", ".parquet": "parquet",
	".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl", ".xml": "xml", ".xlsx": "xlsx", ".xlsm": "xlsx",
	".sqlite": "sqlite", ".sqlite3": "sqlite", ".db": "sqlite", ".db3": "sqlite",
	".xls": "", ".xlsb": "", ".ods": "", ".orc": "", ".avro": "", ".zip": "", ".bz2": "", ".xz": "", ".md": "",
}

var schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)

func schemeOf(spec source.Spec) string {
	return strings.TrimSuffix(schemePattern.FindString(spec.At.URL), "://")
}

func isSQLite(spec source.Spec) bool {
	return spec.Format == "sqlite" || spec.Format == "" && extensions[extension(spec.At.URL)] == "sqlite"
}

// Open returns the source for one location, without its rules. It does no I/O.
func Open(spec source.Spec) (source.Source, error) {
	scheme := schemeOf(spec)
	switch {
	case spec.HTTP != nil && scheme != "http" && scheme != "https":
		return nil, fault.Inputf("http is set, but %s is not an https:// URL; remove it", spec.At.Name)
	case servers[scheme] != nil:
		return servers[scheme](spec)
	case scheme != "" && scheme != "s3":
		return nil, fault.Inputf("%s:// locations cannot be read; give a path, or an s3://, postgres://, mysql:// or https:// URL", scheme)
	case isSQLite(spec):
		return sqlite.Open(spec)
	case spec.Query != "":
		return nil, fault.Inputf("query is set, but %s is not a database; use where and select on a file", spec.At.Name)
	}
	return &fileset.Source{
		Location: spec.At,
		Only:     spec.Only,
		Formats:  formats(spec),
		Detect: func(file fileset.File) (string, error) {
			format, err := detect(file, spec)
			if spec.At.Part != "" && (format == "csv" || format == "lines" || format == "parquet") {
				return "", fault.Inputf("%s has no parts, so #%s picks nothing; remove it, or set format", file.Name, spec.At.Part)
			}
			return format, err
		},
	}, nil
}

var compression = regexp.MustCompile(`(?i)\.(gz|zst)$`)

func extension(name string) string {
	return strings.ToLower(path.Ext(compression.ReplaceAllString(name, "")))
}

// signatures tells the format of a file with no known extension by how it starts. Any other is delimited text.
var signatures = map[string]*regexp.Regexp{
	"parquet": regexp.MustCompile(`^` + parquet.Magic),
	"xlsx":    regexp.MustCompile(`^PK\x03\x04`),
	"sqlite":  regexp.MustCompile(`^SQLite format 3\x00`),
	"json":    regexp.MustCompile(`^\x{feff}?\s*(\[\s*[{\]]|\{\s*")`),
	"xml":     regexp.MustCompile(`^\x{feff}?\s*<(\?xml|!|[A-Za-z][\w:.-]*[\s>])`),
}

// detect goes by the options, then by the extension, then by the first bytes.
func detect(file fileset.File, spec source.Spec) (string, error) {
	format, known := extensions[extension(file.Name)]
	switch {
	case spec.Pattern != "" || len(spec.Widths) > 0:
		return "lines", nil
	case spec.Format != "":
		return spec.Format, nil
	case known && format == "":
		return "", fault.Inputf("%s is a %s file, which cannot be read; convert it, leave it out with a glob, or set format", file.Name, extension(file.Name))
	case !known:
		head := make([]byte, min(file.Size, 256))
		if err := file.Fill(head, 0); err != nil {
			return "", err
		}
		format = "csv"
		for name, signature := range signatures {
			if signature.Match(head) {
				format = name
			}
		}
	}
	if format == "sqlite" {
		return "", fault.Inputf("%s is a SQLite database; name it alone, with format: sqlite and its #table", file.Name)
	}
	return format, nil
}

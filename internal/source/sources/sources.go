// Package sources picks the source that serves a location.
package sources

import (
	"path"
	"regexp"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/csv"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/parquet"
	"github.com/tieout/tieout/internal/source/postgres"
	"github.com/tieout/tieout/schema"
)

var schemePattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)

// Open returns the source for a location. It does no I/O.
func Open(location source.Location, options schema.Side) (source.Source, error) {
	scheme := ""
	if match := schemePattern.FindStringSubmatch(location.URL); match != nil {
		scheme = match[1]
	}
	switch scheme {
	case "", "s3":
		return &fileset.Source{
			Location: location,
			Formats:  map[string]fileset.Format{"csv": csv.Format{Options: options}, "parquet": parquet.Format{Footers: &parquet.Footers{}}},
			Detect:   func(file fileset.File) (string, error) { return detect(file, options.Format) },
		}, nil
	case "postgres", "postgresql":
		return postgres.New(location), nil
	}
	return nil, fault.Inputf("%s:// locations cannot be read; give a path, an s3:// URL or a postgres:// URL", scheme)
}

// detect goes by the option, then by the extension, then by the first bytes.
func detect(file fileset.File, named string) (string, error) {
	if named != "" {
		return named, nil
	}
	switch extension := path.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(file.Name), ".gz"), ".zst")); extension {
	case ".csv", ".tsv", ".txt":
		return "csv", nil
	case ".parquet":
		return "parquet", nil
	case ".json", ".jsonl", ".ndjson", ".xml", ".xls", ".xlsx", ".sqlite", ".db", ".orc", ".avro", ".zip", ".bz2", ".xz", ".md":
		return "", fault.Inputf("%s is a %s file, and only CSV and Parquet can be read; convert it, leave it out with a glob, or set format", file.Name, extension)
	}
	head := make([]byte, min(file.Size, int64(len(parquet.Magic))))
	if err := file.Fill(head, 0); err != nil || string(head) != parquet.Magic {
		return "csv", err
	}
	return "parquet", nil
}

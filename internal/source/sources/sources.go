// Package sources picks the source that serves a location.
package sources

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/api"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/formats"
	"github.com/tieout/tieout/internal/source/mysql"
	"github.com/tieout/tieout/internal/source/postgres"
	"github.com/tieout/tieout/internal/source/sqlite"
)

// servers holds the sources that are not sets of files, by URL scheme.
var servers = map[string]func(source.Spec) (source.Source, error){
	"postgres": postgres.Open, "postgresql": postgres.Open,
	"mysql": mysql.Open, "mariadb": mysql.Open,
	"http": api.Open, "https": api.Open,
}

var schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)

func schemeOf(spec source.Spec) string {
	return strings.TrimSuffix(schemePattern.FindString(spec.At.URL), "://")
}

func isSQLite(spec source.Spec) bool {
	named, _ := formats.ByName(spec.At.URL)
	return cmp.Or(spec.Format, named) == "sqlite"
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
		Timezone: spec.Timezone,
		Formats:  formats.All(spec),
		Detect: func(file fileset.File) (string, error) {
			format, err := detect(file, spec)
			if spec.At.Part != "" && !formats.HasParts(format) {
				return "", fault.Inputf("%s has no parts, so #%s picks nothing; remove it, or set format", file.Name, spec.At.Part)
			}
			return format, err
		},
	}, nil
}

// detect goes by the options, then by the extension, then by the first bytes.
func detect(file fileset.File, spec source.Spec) (string, error) {
	format, known := formats.ByName(file.Name)
	switch {
	case formats.Chosen(spec) != "":
		return formats.Chosen(spec), nil
	case known && format == "":
		return "", fault.Inputf("%s is a %s file, which cannot be read; convert it, leave it out with a glob, or set format", file.Name, formats.Extension(file.Name))
	case !known:
		head := make([]byte, min(file.Size, formats.HeadSize))
		if err := file.Fill(head, 0); err != nil {
			return "", err
		}
		format = formats.ByHead(head)
	}
	if format == "sqlite" {
		return "", fault.Inputf("%s is a SQLite database; name it alone, with format: sqlite and its #table", file.Name)
	}
	return format, nil
}

package files

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
)

const globCharacters = "*?[{"

// pattern picks the files below a directory. A directory that it matches stands for all that is in it,
// so with no segments it picks everything but the hidden.
type pattern struct {
	segments []string
	// prefix is the directory as the user would write it, ready for a relative path to be added.
	prefix string
}

// newPattern takes the part of a location that lies below its last literal directory.
func newPattern(location source.Location, glob string) (pattern, error) {
	p := pattern{segments: strings.FieldsFunc(glob, func(r rune) bool { return r == '/' })}
	for _, segment := range p.segments {
		if !doublestar.ValidatePattern(segment) {
			return p, fault.Inputf("%s is neither a file nor a valid glob; close each [ and { before the next /", location.Name)
		}
	}
	p.prefix = strings.TrimSuffix(strings.TrimRight(filepath.ToSlash(location.Name), "/"), strings.Join(p.segments, "/"))
	if p.prefix != "" && !strings.HasSuffix(p.prefix, "/") {
		p.prefix += "/"
	}
	return p, nil
}

// picks reports whether the pattern takes the file at a relative path.
func (p pattern) picks(path string) bool { return match(p.segments, strings.Split(path, "/"), false) }

// enters reports whether the pattern could take a file in the directory at a relative path.
func (p pattern) enters(path string) bool { return match(p.segments, strings.Split(path, "/"), true) }

func match(segments, names []string, directory bool) bool {
	switch {
	case len(segments) == 0:
		return !slices.ContainsFunc(names, hidden)
	case len(names) == 0:
		return directory
	case segments[0] == "**":
		return match(segments[1:], names, directory) || !hidden(names[0]) && match(segments, names[1:], directory)
	case segments[0] == "*" && hidden(names[0]), strings.HasPrefix(names[0], ".") && segments[0][0] != '.':
		return false
	}
	return doublestar.MatchUnvalidated(segments[0], names[0]) && match(segments[1:], names[1:], directory)
}

// hidden reports whether a name is one that writers of datasets keep for markers, checksums and unfinished work.
func hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

// tableLogs are the directories in which table formats say which of their files are current.
var tableLogs = map[string]string{"_delta_log": "Delta", ".hoodie": "Hudi"}

// refuseTable fails for a whole directory that holds such a log, as its files include rows that were since deleted.
func (p pattern) refuseTable(location source.Location, path string) error {
	for name := range strings.SplitSeq(path, "/") {
		if format := tableLogs[name]; format != "" && len(p.segments) == 0 {
			return fault.Inputf("%s holds a %s table, whose files include old versions of its rows; export a snapshot, or read every file with a glob", location.Name, format)
		}
	}
	return nil
}

func errNoFiles(location source.Location, p pattern) error {
	if len(p.segments) > 0 {
		return fault.Inputf("no file matches %s; check the path and the pattern", location.Name)
	}
	return fault.Inputf("%s holds no files, other than those whose names start with . or _; check the path", location.Name)
}

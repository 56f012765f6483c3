package connections

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tieout/tieout/internal/bucket"
	"github.com/tieout/tieout/schema"
)

// IsPath reports whether a location is on this machine's disk, and not behind a connection.
func IsPath(location string) bool {
	location, _, _ = strings.Cut(location, "#")
	return location != "" && !strings.HasPrefix(location, "@") && !strings.Contains(location, "://")
}

func isDatabase(location string) bool {
	return !IsPath(location) && !bucket.IsURL(location) && !schema.IsHTTP(location)
}

// hasPart matches a file's location up to the # that starts its part. Any other # belongs to a name.
var hasPart = regexp.MustCompile(`(?i)^(?:-|.*?(?:\.(?:n?d?jsonl?|xml|xls[xm]|sqlite3?|db3?)(?:\.gz|\.zst)?|/))#|^.*?#[$/]`)

// cutPart parts a location from the #fragment that picks a sheet, a table or a path within a file or a reply.
func cutPart(location, format string) (whole, part string) {
	switch match := hasPart.FindString(location); {
	case isDatabase(location):
		return location, ""
	case match != "" && !schema.IsHTTP(location):
		at := strings.LastIndexByte(match, '#')
		if _, err := os.Lstat(location); err != nil { // or else the # is in the name of a directory or a file
			return location[:at], location[at+1:]
		}
	case schema.IsHTTP(location), format != "" && format != "csv" && format != "parquet":
		whole, part, _ = strings.Cut(location, "#")
		return whole, part
	}
	return location, ""
}

// Absolute returns a location with its path, if it is a relative one, started from dir.
func Absolute(dir, location string) string {
	if !IsPath(location) || filepath.IsAbs(location) {
		return location
	}
	// What follows a # may be an XPath, which must not be tidied as a file's path would be.
	if path, rest, found := strings.Cut(location, "#"); found {
		return strings.TrimSuffix(Absolute(dir, path+"x"), "x") + "#" + rest
	}
	// A shell leaves the ~ of a quoted glob alone.
	if rest, ok := strings.CutPrefix(location, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	// Joining cancels a .. against the name before it, which is wrong where that name is a symlink.
	if strings.HasPrefix(location, "..") {
		if physical, err := filepath.EvalSymlinks(dir); err == nil {
			dir = physical
		}
	}
	return filepath.Join(dir, location)
}

package connections

import (
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/tieout/tieout/internal/bucket"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/schema"
)

// place is a resolved location, with the connection that it is in, if any.
type place struct {
	source.Location
	name       string
	connection schema.Connection
}

// resolve finds a location whose parameters have been filled in. A worker finds only what is inside a connection
// that consents. Refuse returns what a connection lacks for that, or nothing.
func (a *Access) resolve(written, format string, refuse func(schema.Connection) string) (found place, err error) {
	found.URL, found.Name = Absolute(a.Dir, written), written
	candidates := a.Names()
	if reference, ok := strings.CutPrefix(written, "@"); ok {
		rest := ""
		if found.name = reference; strings.ContainsAny(reference, "/#?") {
			end := strings.IndexAny(reference, "/#?")
			found.name, rest = reference[:end], reference[end:]
		}
		if found.connection, err = a.connection(found.name); err != nil {
			return found, err
		}
		if found.URL, err = extend(found.connection.Location, rest); err != nil {
			return found, fault.Inputf("%s: %w", written, err)
		}
		candidates = []string{found.name}
	}
	if found.URL, found.Part = cutPart(found.URL, format); found.Part != "" {
		found.Name = strings.TrimSuffix(found.Name, "#"+found.Part)
	}
	if a.Dir != "" {
		return found, nil
	}

	refusal := fault.Inputf("%s is outside this worker's connections; add it to the worker's --connections file", written)
	for _, name := range candidates {
		c, err := a.connection(name)
		if err != nil {
			return found, err
		}
		if inside, ok := confine(found.Location, c.Location); ok && refuse(c) == "" {
			return place{inside, name, c}, nil
		} else if ok {
			refusal = fault.Inputf("%s is in the connection %s, which %s", written, name, refuse(c))
		}
	}
	return place{}, refusal
}

func unlessWritable(c schema.Connection) string {
	if c.Writable {
		return ""
	}
	return "is read-only; give that `writable: true`"
}

// extend adds to a connection's location what follows its name: a /path, a ?query or a #part.
func extend(base, rest string) (string, error) {
	switch {
	case rest == "":
		return base, nil
	case schema.IsHTTP(base):
		return extendURL(base, rest), nil
	case !isDatabase(base) && rest[0] == '#':
		return base + rest, nil
	case !isDatabase(base):
		return strings.TrimSuffix(base, "/") + rest, nil
	case strings.Contains(base, "#"):
		return "", fault.Inputf("the connection names its table already; leave out %s", rest)
	case rest[0] != '#':
		return "", fault.Inputf("the connection is a database; name a table after a #")
	}
	return base + rest, nil
}

// extendURL keeps the connection's own query, which may hold its key.
func extendURL(base, rest string) string {
	base, own, _ := strings.Cut(base, "?")
	rest, part, _ := strings.Cut(rest, "#")
	rest, query, _ := strings.Cut(rest, "?")
	if rest != "" {
		base = strings.TrimSuffix(base, "/") + rest
	}
	return strings.TrimSuffix(base+"?"+strings.Trim(own+"&"+query, "&"), "?") + strings.TrimSuffix("#"+part, "#")
}

// confine binds a location to a connection, and reports whether it lies inside. Sources follow the symlinks and links.
func confine(location source.Location, base string) (source.Location, bool) {
	if isDatabase(base) {
		// Only the table is the job's to choose: a parameter could send the connection's password to another host.
		public, _ := schema.SplitPassword(base)
		for _, spelling := range []string{base, public} {
			part, ok := strings.CutPrefix(location.URL, spelling)
			if url, err := extend(base, part); ok && err == nil {
				location.URL = url
				return location, true
			}
		}
		return location, false
	}
	if schema.IsHTTP(base) {
		location.Root, _, _ = strings.Cut(base, "?")
		target, err := url.Parse(location.URL)
		return location, err == nil && location.Holds(target)
	}
	location.Root, _ = cutPart(base, "")
	url, top := path.Clean(filepath.ToSlash(location.URL)), path.Clean(filepath.ToSlash(location.Root))
	return location, IsPath(base) == IsPath(location.URL) && bucket.IsURL(base) == bucket.IsURL(location.URL) &&
		(url == top || strings.HasPrefix(url, strings.TrimSuffix(top, "/")+"/"))
}

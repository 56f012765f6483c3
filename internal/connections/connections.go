// Package connections turns the locations in a job into places that can be opened, and says which of those a
// process may read and write.
package connections

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/bucket"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/schema"
)

// Access is what a process can reach. Its zero value reaches nothing.
type Access struct {
	// Dir is where relative paths start, in a one-shot run, which has its user's rights. A worker has no Dir,
	// and stays inside its connections.
	Dir string

	named map[string]schema.Connection
	// home is the directory of the connections file, where its relative paths start.
	home string
	// private holds, by side, what stands in for the job's location: a URL with its typed password, or a spool.
	private [2]string
	spool   string
}

// Load returns the access of a worker with the given connections file, if any.
func Load(file string) (*Access, error) {
	if file == "" {
		return &Access{}, nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the connections file: %w; check --connections", err)
	}
	named, err := schema.ParseConnections(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	home, err := filepath.Abs(filepath.Dir(file))
	return &Access{named: named, home: home}, err
}

// Check returns an error unless every connection can be used.
func (a *Access) Check() error {
	for _, name := range a.Names() {
		if _, err := a.connection(name); err != nil {
			return err
		}
	}
	return nil
}

// Names lists the connections.
func (a *Access) Names() []string { return slices.Sorted(maps.Keys(a.named)) }

// TakePasswords moves the passwords that were typed into a job's locations out of it, and keeps them for Side.
// It reports whether there were any.
func (a *Access) TakePasswords(job *schema.Job) (found bool) {
	for i, side := range job.Sides() {
		public, private := schema.SplitPassword(side.Location)
		if public != private {
			a.private[i], found = private, true
		}
		side.Location = public
	}
	return found
}

// Side returns where one side of a job is.
func (a *Access) Side(job schema.Job, side int) (source.Location, error) {
	written := job.Sides()[side].Location
	if private := a.private[side]; private != "" {
		if written == stdin {
			written = "standard input"
		}
		return source.Location{URL: private, Name: written}, nil
	}
	location, err := a.resolve(written, false)
	if err != nil {
		return location, fmt.Errorf("%s: %w", schema.Sides[side], err)
	}
	return location, nil
}

// HasDatabase reports whether either side of a job is in a database.
func (a *Access) HasDatabase(job schema.Job) bool {
	for side := range schema.Sides {
		if location, err := a.Side(job, side); err == nil && isDatabase(location.URL) {
			return true
		}
	}
	return false
}

// Identity returns what a side of a job is to another process: the same from any directory, and free of secrets.
func (a *Access) Identity(job schema.Job, side int) string {
	if filepath.IsAbs(a.private[side]) {
		return a.private[side]
	}
	return Absolute(a.Dir, job.Sides()[side].Location)
}

// IsPath reports whether a location is on this machine's disk, and not behind a connection.
func IsPath(location string) bool {
	return location != "" && !strings.HasPrefix(location, "@") && !strings.Contains(location, "://")
}

// Absolute returns a location with its path, if it is a relative one, started from dir.
func Absolute(dir, location string) string {
	if !IsPath(location) || filepath.IsAbs(location) {
		return location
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

func (a *Access) resolve(written string, write bool) (source.Location, error) {
	location, candidates := source.Location{URL: Absolute(a.Dir, written), Name: written}, a.Names()
	if reference, ok := strings.CutPrefix(written, "@"); ok {
		name, part := reference, ""
		if end := strings.IndexAny(reference, "/#"); end >= 0 {
			name, part = reference[:end], reference[end:]
		}
		base, err := a.connection(name)
		if err != nil {
			return location, err
		}
		if location.URL, err = extend(base, part); err != nil {
			return location, fault.Inputf("%s: %w", written, err)
		}
		candidates = []string{name}
	}
	if a.Dir != "" {
		return location, nil
	}

	refusal := fault.Inputf("%s is outside this worker's connections; add it to the worker's --connections file", written)
	for _, name := range candidates {
		base, err := a.connection(name)
		if err != nil {
			return location, err
		}
		inside, ok := confine(location, base)
		if ok && (!write || a.named[name].Writable) {
			return inside, nil
		} else if ok {
			refusal = fault.Inputf("%s is in the connection %s, which is read-only; give that `writable: true`", written, name)
		}
	}
	return source.Location{}, refusal
}

func isDatabase(url string) bool { return strings.Contains(url, "://") && !bucket.IsURL(url) }

// extend adds to a connection's location what follows its name: a /path, or a #table.
func extend(base, part string) (string, error) {
	switch {
	case part == "":
		return base, nil
	case !isDatabase(base):
		return strings.TrimSuffix(base, "/") + part, nil
	case strings.Contains(base, "#"):
		return "", fault.Inputf("the connection names its table already; leave out %s", part)
	case part[0] != '#':
		return "", fault.Inputf("the connection is a database; name a table after a #")
	}
	return base + part, nil
}

// confine binds a location to a connection, and reports whether it lies inside. Package files follows the symlinks.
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
	location.Root = base
	url, top := path.Clean(filepath.ToSlash(location.URL)), path.Clean(filepath.ToSlash(base))
	return location, bucket.IsURL(base) == bucket.IsURL(location.URL) &&
		(url == top || strings.HasPrefix(url, strings.TrimSuffix(top, "/")+"/"))
}

var (
	variable = regexp.MustCompile(`\$\{(\w+)\}`)
	// inPassword matches the start of a URL that stops inside a password.
	inPassword = regexp.MustCompile(`^\w+://[^/:]*:[^@/]*$|password=[^&#]*$`)
)

// connection returns a connection's location, with its variables filled in.
func (a *Access) connection(name string) (string, error) {
	rest := a.named[name].Location
	if rest == "" && len(a.named) == 0 {
		return "", fault.Inputf("there is no connection named %s; define it in a file, and name that with --connections", name)
	} else if rest == "" {
		return "", fault.Inputf("the connections file gives no location for %s; it has %s", name, strings.Join(a.Names(), ", "))
	}
	var done string
	for at := variable.FindStringSubmatchIndex(rest); at != nil; at = variable.FindStringSubmatchIndex(rest) {
		value, ok := os.LookupEnv(rest[at[2]:at[3]])
		if !ok {
			return "", fault.Inputf("the connection %s needs the environment variable %s; set it", name, rest[at[2]:at[3]])
		}
		done, rest = done+rest[:at[0]], rest[at[1]:]
		if inPassword.MatchString(done) {
			value = schema.EscapePassword(value)
		}
		done += value
	}
	if done+rest == "" {
		return "", fault.Inputf("the location of the connection %s is empty; set its environment variable", name)
	}
	_, url := schema.SplitPassword(done + rest)
	return Absolute(a.home, url), nil
}

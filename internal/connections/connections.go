// Package connections turns the locations in a job into places that can be opened, and says which of those a
// process may read and write.
package connections

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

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
	// typed holds, by their paths in the job, the datasets that had secrets typed into them.
	typed map[string]schema.Side
	// spools holds, likewise, the files that stand in for pipes. They are in the directory spool.
	spools map[string]string
	spool  string
	adjust []func(side int, spec *source.Spec)
}

// Adjusted returns the same access, but for a change to each side once it has been found to be allowed.
func (a *Access) Adjusted(change func(side int, spec *source.Spec)) *Access {
	adjusted := *a
	adjusted.adjust = append(slices.Clip(a.adjust), change)
	return &adjusted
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

// TakeSecrets moves the passwords and tokens that were typed into a job out of it, and keeps them for Side.
// It reports whether there were any.
func (a *Access) TakeSecrets(job *schema.Job) bool {
	a.typed = map[string]schema.Side{}
	for path, leaf := range job.Leaves() {
		if public, private := schema.SplitPassword(leaf.Location); public != private || leaf.HTTP.HasSecret() {
			a.typed[path] = schema.Side{Location: private, HTTP: leaf.HTTP}
			leaf.Location, leaf.HTTP = public, leaf.HTTP.Public()
		}
	}
	return len(a.typed) > 0
}

// connection returns a connection, with its variables filled in and its path made absolute.
func (a *Access) connection(name string) (schema.Connection, error) {
	c := a.named[name]
	if c.Location == "" && len(a.named) == 0 {
		return c, fault.Inputf("there is no connection named %s; define it in a file, and name that with --connections", name)
	} else if c.Location == "" {
		return c, fault.Inputf("the connections file gives no location for %s; it has %s", name, strings.Join(a.Names(), ", "))
	}
	var env environment
	_, c.Location = schema.SplitPassword(env.expand(c.Location))
	http := env.expandHTTP(&schema.HTTP{Headers: c.Headers, Auth: c.Auth})
	c.Location, c.Headers, c.Auth = Absolute(a.home, c.Location), http.Headers, http.Auth
	if env.missing != "" {
		return c, fault.Inputf("the connection %s needs the environment variable %s; set it", name, env.missing)
	} else if c.Location == "" {
		return c, fault.Inputf("the location of the connection %s is empty; set its environment variable", name)
	}
	return c, nil
}

var (
	variable = regexp.MustCompile(`\$\{(\w+)\}`)
	// inPassword matches the start of a URL that stops inside a password.
	inPassword = regexp.MustCompile(`^\w+://[^/:]*:[^@/]*$|password=[^&#]*$`)
)

// environment fills in ${NAME}, and notes a variable that is not set.
type environment struct{ missing string }

func (e *environment) expand(rest string) (done string) {
	for at := variable.FindStringSubmatchIndex(rest); at != nil; at = variable.FindStringSubmatchIndex(rest) {
		value, ok := os.LookupEnv(rest[at[2]:at[3]])
		if !ok {
			e.missing = rest[at[2]:at[3]]
		}
		if done, rest = done+rest[:at[0]], rest[at[1]:]; inPassword.MatchString(done) {
			value = schema.EscapePassword(value)
		}
		done += value
	}
	return done + rest
}

func (e *environment) expandHTTP(http *schema.HTTP) *schema.HTTP {
	if http = http.WithSecrets(func(same string) string { return same }); http == nil {
		return nil
	}
	for name, value := range http.Headers {
		http.Headers[name] = e.expand(value)
	}
	if auth := http.Auth; auth != nil {
		for _, field := range []*string{&auth.Bearer, &auth.Username, &auth.Password, &auth.TokenURL, &auth.ClientID, &auth.ClientSecret} {
			*field = e.expand(*field)
		}
	}
	return http
}

package connections

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/schema"
)

// Side returns one side of a job, with where each of its datasets is.
func (a *Access) Side(job schema.Job, side int) (source.Spec, error) {
	spec, err := a.spec(job, schema.Sides[side], *job.Sides()[side])
	for _, change := range a.adjust {
		change(side, &spec)
	}
	return spec, err
}

func (a *Access) spec(job schema.Job, path string, side schema.Side) (source.Spec, error) {
	spec := source.Spec{Side: side, Path: path, Params: job.Params, Timezone: job.Timezone}
	for i := range side.Sources {
		item, err := a.spec(job, schema.ItemPath(path, i), side.Item(i))
		if spec.Items = append(spec.Items, item); err != nil {
			return spec, err
		}
	}
	if len(side.Sources) > 0 {
		return spec, nil
	}
	found, err := a.locate(job, path, side)
	if err == nil {
		spec.At = found.Location
		spec.HTTP, err = a.http(path, side, found)
	}
	if err != nil {
		return spec, fmt.Errorf("%s: %w", path, err)
	}
	return spec, nil
}

func (a *Access) locate(job schema.Job, path string, leaf schema.Side) (found place, err error) {
	if spool := a.spools[path]; spool != "" {
		found.URL = spool
		if found.Name, found.Part = cutPart(leaf.Location, leaf.Format); found.Name == stdin {
			found.Name = "standard input"
		}
		return found, nil
	}
	written, err := schema.Fill(cmp.Or(a.typed[path].Location, leaf.Location), job.Params)
	if err != nil {
		return found, fault.Inputf("%w", err)
	}
	found, err = a.resolve(written, leaf.Format, func(c schema.Connection) string {
		if leaf.Query != "" && !c.SQL {
			return "does not allow queries; give that `sql: true`"
		} else if len(job.Tables) > 0 && strings.Contains(c.Location, "#") {
			return "is one table; use one of the whole database"
		}
		return ""
	})
	found.Name, _ = schema.SplitPassword(found.Name)
	return found, err
}

// http returns a dataset's HTTP options with their secrets, which for a worker only a connection can give.
func (a *Access) http(path string, leaf schema.Side, found place) (*schema.HTTP, error) {
	if !schema.IsHTTP(found.URL) {
		return leaf.HTTP, nil
	}
	http := *cmp.Or(a.typed[path].HTTP, leaf.HTTP, &schema.HTTP{})
	var env environment
	switch {
	case a.Dir != "":
		http = *env.expandHTTP(&http)
	case http.Auth != nil, slices.ContainsFunc(slices.Collect(maps.Values(http.Headers)), variable.MatchString):
		return nil, fault.Inputf("a worker takes credentials only from its connections; move auth and ${…} headers to the connection %s", found.name)
	}
	if env.missing != "" {
		return nil, fault.Inputf("http needs the environment variable %s; set it", env.missing)
	}
	headers := map[string]string{}
	maps.Copy(headers, http.Headers)
	for name, value := range found.connection.Headers {
		maps.DeleteFunc(headers, func(own, _ string) bool { return strings.EqualFold(own, name) })
		headers[name] = value
	}
	http.Headers, http.Auth = headers, cmp.Or(http.Auth, found.connection.Auth)
	return &http, nil
}

// places returns where a job's datasets are, by their paths. One that cannot be found is left out: it is not read.
func (a *Access) places(job schema.Job) map[string]place {
	all := map[string]place{}
	for path, leaf := range job.Leaves() {
		if found, err := a.locate(job, path, *leaf); err == nil {
			all[path] = found
		}
	}
	return all
}

// HasDatabase reports whether any of a job's datasets is on a database server.
func (a *Access) HasDatabase(job schema.Job) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(a.places(job))), func(p place) bool { return isDatabase(p.URL) })
}

// Readers returns how many times a job's datasets can all be open at once, within each connection's max_connections.
// It is 0 where there is no limit.
func (a *Access) Readers(job schema.Job) (most int, err error) {
	uses := map[string]int{}
	for _, found := range a.places(job) {
		uses[found.name]++
	}
	for _, name := range a.Names() {
		limit := a.named[name].MaxConnections
		if limit <= 0 || uses[name] == 0 {
			continue
		} else if limit < uses[name] {
			return 0, fault.Inputf("the job reads %d datasets at once from the connection %s, whose max_connections is %d; raise it", uses[name], name, limit)
		}
		most = min(cmp.Or(most, limit), limit/uses[name])
	}
	return most, nil
}

// Identity returns what a side of a job is to another process: the same from any directory, and free of secrets.
func (a *Access) Identity(job schema.Job, side int) string {
	var locations []string
	for path, leaf := range job.Leaves() {
		if strings.HasPrefix(path, schema.Sides[side]) {
			locations = append(locations, cmp.Or(a.spools[path], Absolute(a.Dir, leaf.Location)))
		}
	}
	return strings.Join(locations, "\n")
}

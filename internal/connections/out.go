package connections

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tieout/tieout/internal/bucket"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/schema"
)

// Out returns where one of a job's outputs goes. It refuses a place that cannot take a file, or that the job reads.
func (a *Access) Out(job schema.Job, written string) (source.Location, error) {
	written, err := schema.Fill(written, job.Params)
	if err != nil {
		return source.Location{}, fault.Inputf("out: %w", err)
	}
	found, err := a.resolve(written, "", unlessWritable)
	out := found.Location
	if err != nil {
		return out, fmt.Errorf("out: %w", err)
	}
	if !IsPath(out.URL) && !bucket.IsURL(out.URL) || out.Part != "" {
		return out, fault.Inputf("out: %s is not a file; name one on a disk or on S3", written)
	}
	if !bucket.IsURL(out.URL) {
		if info, err := os.Stat(filepath.Dir(out.URL)); err != nil || !info.IsDir() {
			return out, fault.Inputf("out: there is no directory %s for %s; make it first", filepath.Dir(written), written)
		}
	}
	for path, input := range a.places(job) {
		if covers(input.URL, out.URL) {
			return out, fault.Inputf("out: %s is part of the input (%s: %s); write the differences elsewhere", written, path, input.Name)
		}
	}
	return out, nil
}

// covers reports whether a file is, or would be, one of those at an input's location.
func covers(input, file string) bool {
	if matched, _ := doublestar.Match(input, file); matched {
		return true
	}
	input, file = physical(input), physical(file)
	return file == input || strings.HasPrefix(file, strings.TrimSuffix(input, "/")+"/")
}

// physical follows the symlinks in as much of a path as exists.
func physical(path string) string {
	if bucket.IsURL(path) || !filepath.IsAbs(path) {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return filepath.ToSlash(resolved)
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.ToSlash(filepath.Join(physical(parent), filepath.Base(path)))
	}
	return path
}

// Webhook returns the connection that an outcome is posted to.
func (a *Access) Webhook(hook schema.Notify) (schema.Connection, error) {
	found, err := a.resolve(hook.Location, "", unlessWritable)
	if err != nil {
		return schema.Connection{}, fmt.Errorf("notify: %w", err)
	} else if found.name == "" || !schema.IsHTTP(found.URL) {
		return schema.Connection{}, fault.Inputf("notify: a webhook is a @connection whose location is an https:// URL")
	} else if auth := found.connection.Auth; auth != nil && auth.TokenURL != "" {
		return schema.Connection{}, fault.Inputf("notify: a webhook cannot use OAuth2; give %s a bearer token or headers", hook.Location)
	}
	found.connection.Location = found.URL
	return found.connection, nil
}

package store

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/bucket"
	"github.com/tieout/tieout/internal/fault"
)

// Open returns the store in a directory or at s3://bucket/prefix. Nothing is made there until the first write.
func Open(ctx context.Context, location string) (Store, error) {
	switch {
	case bucket.IsURL(location):
		return openS3(ctx, location)
	case location == "" || strings.Contains(location, "://"):
		return nil, fault.Inputf("the store must be a directory or s3://bucket/prefix; set it with --state")
	}
	return Dir(location), nil
}

// private starts the names of what a store keeps for itself, which List leaves out.
const private = ".tieout-"

// within is a folder of a store, as a prefix of names: empty, or ending in a slash.
type within string

func (w within) sub(folder string) within {
	if folder = strings.TrimSuffix(folder, "/"); folder == "" || folder == "." {
		return w
	}
	return w + within(folder) + "/"
}

// object returns an object's name from the top of the store, which it cannot leave.
func (w within) object(name string) (string, error) {
	name = string(w) + name
	if !fs.ValidPath(name) || name == "." || strings.Contains(name, `\`) {
		return "", fmt.Errorf("%q is not a name in the store: %w", name, fs.ErrInvalid)
	}
	return name, nil
}

// folder returns a folder's prefix from the top of the store, which it cannot leave.
func (w within) folder(folder string) (string, error) {
	prefix := w.sub(folder)
	_, err := prefix.object(private)
	return string(prefix), err
}

// listed puts names in the form that List promises.
func listed(names []string) []string {
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, private) })
	slices.Sort(names)
	return slices.Compact(names)
}

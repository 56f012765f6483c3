package files

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
)

// confine follows the symlinks of a path that exists, and refuses it if it leaves the location's root. It returns the
// result as a directory and a path inside it, for an os.Root to enforce even if a link is swapped in meanwhile.
func confine(location source.Location, path, name string) (directory, inside string, err error) {
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", "", explain("read", name, err)
	}
	if location.Root != "" {
		root, err := filepath.EvalSymlinks(location.Root)
		if err != nil {
			return "", "", explain("read", location.Root, err)
		}
		inside, err := filepath.Rel(root, real)
		if err != nil || !filepath.IsLocal(inside) {
			return "", "", errOutside(name)
		}
		if inside != "." {
			return root, inside, nil
		}
	}
	return real, ".", nil
}

// confineS3 refuses a URL outside the location's root. It refuses .. too, which some servers and proxies resolve.
func confineS3(location source.Location, url, name string) error {
	if location.Root == "" {
		return nil
	}
	if !strings.HasPrefix(url+"/", strings.TrimSuffix(location.Root, "/")+"/") || slices.Contains(strings.Split(url, "/"), "..") {
		return errOutside(name)
	}
	return nil
}

func errOutside(name string) error {
	return fault.Inputf("%s leads outside its connection; use a path inside it, or add a connection for that place", name)
}

package json

import (
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tieout/tieout/internal/source/document"
)

// candidates returns the paths that could lead to rows, near the start of a document: those of the outermost arrays
// that hold objects or nothing.
func candidates(text io.Reader) (paths []string) {
	const reach = 16 << 20
	decoder := jsontext.NewDecoder(io.LimitReader(text, reach), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var visit func(path string) bool
	visit = func(path string) bool {
		kind := decoder.PeekKind()
		if kind != '{' && kind != '[' || decoder.StackDepth() > 32 {
			return decoder.SkipValue() == nil
		}
		_, err := decoder.ReadToken()
		if first := decoder.PeekKind(); kind == '[' && (first == '{' || first == ']') && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
		for err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
			var name jsontext.Token
			if kind == '[' {
				err = decoder.SkipValue()
			} else if name, err = decoder.ReadToken(); err == nil && !visit(path+spellName(name.String())) {
				return false
			}
		}
		if err == nil {
			_, err = decoder.ReadToken()
		}
		return err == nil && len(paths) < document.MaxCandidates
	}
	visit("$")
	return paths
}

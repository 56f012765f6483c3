package source

import (
	"net/url"
	"path"
	"strings"

	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

// Location is where a dataset is, once connections and secrets are filled in. It is never stored or shown.
type Location struct {
	// URL is an absolute path or glob, or a URL. It may hold a password. Only a database server's keeps its #fragment.
	URL string
	// Part is the #fragment, without the #, of any other location: a sheet, a path within a document, a SQLite table.
	Part string
	// Name is the location as the user wrote it, without secrets, for messages.
	Name string
	// Root, if set, is the directory, S3 prefix or URL prefix that everything read must lie inside, after symlinks,
	// redirects and links are followed.
	Root string
}

// Holds reports whether a URL is inside the Root, if there is one.
func (l Location) Holds(target *url.URL) bool {
	root, err := url.Parse(l.Root)
	if err != nil || l.Root == "" {
		return err == nil
	}
	// Some servers take a backslash for a slash, and "..;" for "..".
	steps := strings.NewReplacer(`\`, "/", ";", "/").Replace(target.Path)
	inside := strings.HasPrefix(path.Clean("/"+steps)+"/", strings.TrimSuffix(root.Path, "/")+"/")
	return inside && target.Scheme == root.Scheme && strings.EqualFold(target.Host, root.Host)
}

// Spec is all that a side, or an item of its list of sources, is opened with. It may hold secrets, and is never stored.
type Spec struct {
	// Side holds the options, with their secrets filled in. Its Location and Sources are superseded by At and Items.
	schema.Side
	At    Location
	Items []Spec
	// Path is the place in the job, such as left or left[2].
	Path string

	// Params holds the values of each {{name}} in a query or an expression. Locations have theirs filled in.
	Params map[string]string
	// Timezone is the job's.
	Timezone string
	// Only holds conditions that every wanted row meets. A source may leave out rows that fail one, and must keep all
	// others. It passes over a condition that it cannot judge exactly.
	Only []Condition

	// Scratch is the source's own folder in the run's store. It lasts until the run is finished, across resumes.
	Scratch store.Store
	// Memory is how many bytes Describe should keep to.
	Memory int64
	// Preview says that only the columns and the first rows are wanted, so Describe should not go through all the data.
	Preview bool
}

// Condition compares a column with constants. Numbers and times compare by value, and text byte for byte.
// NULL meets != and nothing else.
type Condition struct {
	// Column is the source's own name for it, exactly.
	Column string
	// Operator is one of == != < <= > >=. With == the column must equal any of the values, and with != none.
	Operator string
	// Kind is Numeric, for plain decimals; Text; or Bool, for true and false. Text that faces a column of dates or times
	// is read as ISO 8601, in the job's zone unless it has one. So is an untyped value that faces such text, if it can be.
	Kind   table.Kind
	Values []string
}

// Explainer is a source that can say how it reads.
type Explainer interface {
	// Explain returns what a read would ask for, such as its SQL, without secrets.
	Explain(layout *Layout, read Read) string
}

package parquet

import (
	"bytes"

	"github.com/tieout/tieout/internal/table"
)

// nested puts a column of lists, maps or groups together again, as JSON text.
type nested struct {
	root    *node
	cursors []cursor // one for each leaf of root
	vector  table.Vector
	err     error
}

// cursor steps through a leaf's entries.
type cursor struct {
	*leaf
	at int
}

func (c *cursor) ended() bool { return c.at == len(c.vector.Words) && c.inChunk == 0 }

// peek returns the cursor of a field's first leaf, at its next entry, with that entry's levels.
func (a *nested) peek(leaf int) (c *cursor, def, rep uint32) {
	c = &a.cursors[leaf-a.root.first]
	if c.at == len(c.vector.Words) && a.err == nil {
		var n int
		if n, a.err = c.available(); a.err == nil {
			c.at, a.err = 0, c.read(min(n, 1024))
		}
	}
	if a.err != nil {
		return c, 0, 0
	}
	if def = c.def; c.vector.Null(c.at) {
		def = c.defLevels[c.at]
	}
	if c.rep > 0 {
		rep = c.repLevels[c.at]
	}
	return c, def, rep
}

// absent reports whether the next entry stops short of a field, and then consumes it from every leaf of the field.
func (a *nested) absent(n *node) bool {
	if _, def, _ := a.peek(n.first); def >= n.def && a.err == nil {
		return false
	}
	for leaf := n.first; leaf < n.end; leaf++ {
		if c, def, _ := a.peek(leaf); a.err == nil && def >= n.def {
			a.err = damage("the leaves of a nested column disagree")
		} else if a.err == nil {
			c.at++
		}
	}
	return true
}

// read assembles the next rows into vector.
func (a *nested) read(rows int) error {
	a.vector.Reset()
	for range rows {
		start := len(a.vector.Data)
		if a.root.optional && a.absent(a.root) {
			a.vector.AppendNull()
		} else {
			a.vector.Data = a.field(a.vector.Data, a.root)
			a.vector.AppendWord(table.Span(start, len(a.vector.Data)-start))
		}
		if a.err != nil {
			break
		}
	}
	return a.err
}

func (a *nested) field(dst []byte, n *node) []byte {
	switch {
	case n.repeated:
		return a.repeat(dst, n, "[]", func(dst []byte) []byte { return a.value(dst, n) })
	case n.optional && a.absent(n):
		return append(dst, "null"...)
	}
	return a.value(dst, n)
}

// repeat writes each occurrence of a repeated field, between brackets.
func (a *nested) repeat(dst []byte, n *node, brackets string, each func([]byte) []byte) []byte {
	dst = append(dst, brackets[0])
	for more := !a.absent(n); more; {
		dst = each(dst)
		if more = !a.cursors[n.first-a.root.first].ended(); more {
			_, _, rep := a.peek(n.first)
			if more = rep == n.rep && a.err == nil; more {
				dst = append(dst, ',')
			}
		}
	}
	return append(dst, brackets[1])
}

// value writes one occurrence of a field that is known to be there.
func (a *nested) value(dst []byte, n *node) []byte {
	switch {
	case n.children == nil:
		return a.scalar(dst, n)
	case n.wraps() && n.mapping && len(n.children[0].children) == 2:
		pair := n.children[0]
		return a.repeat(dst, pair, "{}", func(dst []byte) []byte {
			start := len(dst)
			if dst = a.field(dst, pair.children[0]); len(dst) > start && dst[start] != '"' {
				dst = table.AppendQuoted(dst[:start], bytes.Clone(dst[start:]))
			}
			return a.field(append(dst, ':'), pair.children[1])
		})
	case n.wraps() && n.item() != n.children[0]:
		return a.repeat(dst, n.children[0], "[]", func(dst []byte) []byte { return a.field(dst, n.item()) })
	case n.wraps():
		return a.field(dst, n.children[0])
	}
	separator := byte('{')
	for _, child := range n.children {
		dst = a.field(append(table.AppendQuoted(append(dst, separator), []byte(child.name)), ':'), child)
		separator = ','
	}
	return append(dst, '}')
}

// scalar spells a value as PostgreSQL's to_json does, so that the two compare.
func (a *nested) scalar(dst []byte, n *node) []byte {
	c, def, _ := a.peek(n.first)
	if a.err == nil && def != n.def {
		a.err = damage("the leaves of a nested column disagree")
	}
	if a.err != nil {
		return dst
	}
	dst = table.AppendJSON(dst, n.logical, &c.vector, c.at)
	c.at++
	if local, zoned := bytes.CutSuffix(dst, []byte(`Z"`)); zoned && n.logical.Kind == table.Timestamp {
		return append(local, `+00:00"`...)
	}
	return dst
}

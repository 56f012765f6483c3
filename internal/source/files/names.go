package files

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// hiveOf returns the name=value directories in a file's name.
func hiveOf(name string) []Hive {
	var hive []Hive
	for directory := range strings.SplitSeq(path.Dir(filepath.ToSlash(name)), "/") {
		column, value, ok := strings.Cut(directory, "=")
		switch {
		case !ok || column == "":
		case value == hiveNull:
			hive = append(hive, Hive{Name: unescape(column), Null: true})
		default:
			hive = append(hive, Hive{Name: unescape(column), Value: unescape(value)})
		}
	}
	return hive
}

var escape = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// unescape undoes %XX and, as Hive does, leaves any other % alone.
func unescape(s string) string {
	return escape.ReplaceAllStringFunc(s, func(code string) string {
		b, _ := url.PathUnescape(code)
		return b
	})
}

// compareNaturally orders runs of digits by their value.
func compareNaturally(a, b string) int {
	for a != "" && b != "" {
		m, n := digits(a), digits(b)
		if m == 0 || n == 0 {
			if a[0] != b[0] {
				return cmp.Compare(a[0], b[0])
			}
			a, b = a[1:], b[1:]
			continue
		}
		x, y := strings.TrimLeft(a[:m], "0"), strings.TrimLeft(b[:n], "0")
		if x != y {
			return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
		}
		a, b = a[m:], b[n:]
	}
	return cmp.Compare(len(a), len(b))
}

func digits(s string) (n int) {
	for n < len(s) && '0' <= s[n] && s[n] <= '9' {
		n++
	}
	return n
}

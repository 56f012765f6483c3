package tables

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/source/sources"
	"github.com/tieout/tieout/schema"
)

func TestPairing(t *testing.T) {
	against := map[string]schema.Override{"a": {Against: "b"}}
	for _, c := range []struct {
		left, right string
		job         schema.Job
		want        string
	}{
		{left: "AlbumId x", right: "album_id y", want: "AlbumId=album_id x= =y"},
		{left: "users Users", right: "Users USERS", want: "Users=Users users=USERS"},
		{left: "a_b", right: "ab A-B", want: "a_b!"},
		{left: "a b", right: "a b", job: schema.Job{Overrides: against}, want: "a=b =a b="},
		{left: "Tmp_1 keep", right: "tmp1 keep tmp_2", job: schema.Job{Exclude: schema.Names{"tmp_*"}}, want: "keep=keep"},
		{left: "a/b a[1]", right: "a/b a[1]", job: schema.Job{Tables: schema.Names{"a*b", "a[1]"}}, want: "a/b=a/b a[1]=a[1]"},
	} {
		var listed [2][]sources.Table
		for side, names := range []string{c.left, c.right} {
			for name := range strings.FieldsSeq(names) {
				listed[side] = append(listed[side], sources.Table{Name: name, Address: name})
			}
		}
		if c.job.Tables == nil {
			c.job.Tables = schema.Names{"*"}
		}
		pairs, err := pairUp(c.job, listed)
		var got []string
		names := map[string]bool{}
		for _, p := range pairs {
			if names[p.Name] = true; p.Clash != "" {
				got = append(got, p.Name+"!")
			} else {
				got = append(got, fmt.Sprint(p.Sides[0].Name, "=", p.Sides[1].Name))
			}
		}
		if strings.Join(got, " ") != c.want || err != nil || len(names) != len(pairs) {
			t.Errorf("%s against %s: got %v under %v, and %v; want %s", c.left, c.right, got, names, err, c.want)
		}
	}
}

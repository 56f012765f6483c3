package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func TestTextStaysTextInTheDifferences(t *testing.T) {
	enter(t)
	write(t, "left.csv", "id,v\n1,=1+1\n2,-5\n3,\"a\"\"\nb\"\n")
	write(t, "right.csv", "id,v\n1,@cmd\n2,-5+x\n4,007\n")
	for name, want := range map[string]string{
		"out.csv": "change,key_id,columns,left_id,right_id,left_v,right_v\n" +
			"changed,1,v,1,1,'=1+1,'@cmd\nchanged,2,v,2,2,-5,'-5+x\nremoved,3,,3,,\"a\"\"\nb\",\nadded,4,,,4,,007\n",
		"out.jsonl": `{"change":"changed","key":{"id":"1"},"columns":["v"],"left":{"id":"1","v":"=1+1"},"right":{"id":"1","v":"@cmd"}}
{"change":"changed","key":{"id":"2"},"columns":["v"],"left":{"id":"2","v":"-5"},"right":{"id":"2","v":"-5+x"}}
{"change":"removed","key":{"id":"3"},"columns":[],"left":{"id":"3","v":"a\"\nb"},"right":null}
{"change":"added","key":{"id":"4"},"columns":[],"left":null,"right":{"id":"4","v":"007"}}
`,
	} {
		if start(t, "tieout diff left.csv right.csv --key id --out %s", name).exits(1); read(t, name) != want {
			t.Errorf("%s holds\n%s\nwant\n%s", name, read(t, name), want)
		}
	}
}

// Dense changes are settled in their shards, and their unchanged columns are stored and encoded once for both sides.
func TestDenseDifferencesInParquet(t *testing.T) {
	const rows = 30_000
	enter(t)
	for side, name := range []string{"left.csv", "right.csv"} {
		var text strings.Builder
		text.WriteString("id,same,v\n")
		for i := range rows {
			fmt.Fprintf(&text, "%d,s%d,%d\n", i, i, i+side*(i%2))
		}
		write(t, name, text.String())
	}
	start(t, "tieout diff left.csv right.csv --key id --out out.parquet").exits(1)
	type difference struct {
		Change    string `parquet:"change,optional"`
		Key       string `parquet:"key_id,optional"`
		Columns   string `parquet:"columns,optional"`
		LeftSame  string `parquet:"left_same,optional"`
		RightSame string `parquet:"right_same,optional"`
		Left      string `parquet:"left_v,optional"`
		Right     string `parquet:"right_v,optional"`
	}
	got, err := parquet.ReadFile[difference]("out.parquet")
	must(t, err)
	want := map[difference]bool{}
	for i := 1; i < rows; i += 2 {
		want[difference{"changed", fmt.Sprint(i), "v", fmt.Sprint("s", i), fmt.Sprint("s", i), fmt.Sprint(i), fmt.Sprint(i + 1)}] = true
	}
	for _, d := range got {
		if !want[d] {
			t.Fatalf("%+v is wrong, or is there twice", d)
		}
		delete(want, d)
	}
	if len(want) > 0 {
		t.Errorf("%d differences are missing", len(want))
	}
}

package xml

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/document"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/fileset/filetest"
	"github.com/tieout/tieout/internal/source/sourcetest"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

func open(t testing.TB, part, content string, spec source.Spec) *fileset.Source {
	spec.At.Part = part
	return filetest.Source(filepath.Join(filetest.Write(t, map[string]string{"a.xml": content}), "a.xml"), New(spec))
}

func utf16(content string, mark unicode.BOMPolicy) string {
	content, _ = unicode.UTF16(unicode.BigEndian, mark).NewEncoder().String(content)
	return content
}

// named gives a file without records the columns that the conformance suite expects of it.
type named struct{ fileset.Format }

func (n named) Inspect(file fileset.File) (fileset.Info, error) {
	info, err := n.Format.Inspect(file)
	if len(info.Columns) == 0 {
		for _, name := range sourcetest.Columns {
			info.Columns = append(info.Columns, table.Column{Name: name})
		}
	}
	return info, err
}

func TestConformance(t *testing.T) {
	for name, c := range map[string]struct {
		part   string
		encode func(string) string
	}{
		"plain":  {"", strings.Clone},
		"UTF-16": {"", func(s string) string { return utf16(s, unicode.UseBOM) }},
		"groups": {"/rows/g[row]/row", strings.Clone},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sourcetest.Run(t, func(t *testing.T, rows []sourcetest.Row) source.Source {
				var content bytes.Buffer
				for i, row := range rows {
					if c.part != "" && i%700 == 699 {
						content.WriteString("</g><g>")
					}
					fmt.Fprintf(&content, "<row id='%d'>\n <name>", row.ID)
					filetest.Must(t, xml.EscapeText(&content, []byte(row.Name)))
					if content.WriteString("</name>"); row.Score == nil {
						content.WriteString(`<score i:nil="true"/></row>`)
					} else {
						fmt.Fprintf(&content, "<score>%d</score></row>\n", *row.Score)
					}
				}
				part, inside := "", content.String()
				if c.part != "" && len(rows) > 0 {
					part, inside = c.part, "<g>"+inside+"</g>"
				}
				s := open(t, part, c.encode(`<rows xmlns="urn:x" xmlns:i="`+instanceSpace+`">`+inside+"</rows>"), source.Spec{Side: schema.Side{Null: new("∅")}})
				s.Formats[""] = named{s.Formats[""]}
				return s
			})
		})
	}
}

func spell(got *filetest.Table) string {
	lines := []string{strings.Join(got.Names(), "|")}
	for _, row := range got.Rows {
		lines = append(lines, strings.ReplaceAll(strings.Join(row, "|"), filetest.Null, "∅"))
	}
	return strings.Join(lines, " / ")
}

func TestShapes(t *testing.T) {
	const shop = `<shop xmlns:p="urn:p"><meta><o id="0"/></meta><list kind="a"><tag>x</tag><o id="1"><s>paid</s></o><p:o id="2"><s>new</s></p:o></list></shop>`
	for _, c := range [][3]string{
		{"", `<?xml version="1.0"?><!-- a --><r><o id="1"><a><b>x</b><c d='y'>z</c></a></o><o id="2"><a/><late>w</late></o></r>`, "id|a.b|a.c|a.c.d|late / 1|x|z|y| / 2||||w"},
		{"", `<r><o id="1"><id>2</id></o></r>`, "@id|id / 1|2"},
		{"", `<r><o><a.b>1</a.b><a><b>2</b></a></o></r>`, "a.b|a/b / 1|2"},
		{"", `<r xmlns:p="urn:p" xmlns:q="urn:p"><o><a>1</a><p:a>2</p:a></o><o><q:a>3</q:a></o></r>`, "a|p:a / 1|2 / |3"},
		{"", `<r><o><a xmlns="urn:p">1</a><a>2</a></o></r>`, "{urn:p}a|a / 1|2"},
		{"", `<r><o><t>a</t><u/><t>"</t><t xsi:nil="true"/></o><o><t>c</t></o></r>`, `t|u / ["a","\"",null]| / c|`},
		{"", `<r><o><i z="1" a="2">t</i><i><b>1</b><a/><b>2</b></i><i>a<b/></i></o><o/></r>`, `i / [{"#text":"t","@a":"2","@z":"1"},{"a":"","b":["1","2"]},{"#text":"a<b></b>"}] / `},
		{"", `<r><o><p k="v">a <b c='"'>&#60;</b> d</p></o></r>`, `p|p.k / a <b c="&quot;">&lt;</b> d|v`},
		{"", "<r><o a='x\r\ny&#10;'><t> a&amp;<!-- no --><![CDATA[<&\r\n]]><?pi ?>&#xe9;\r</t></o></r>", "a|t / x y\n| a&<&\né\n"},
		{"", `<r><o k="1">x</o><o>y</o></r>`, "o|k / x|1 / y|"},
		{"", `<!DOCTYPE r SYSTEM "r.dtd" [<!-- ' --><!ENTITY a "x>&b;"><!ENTITY b 'y'>]><r><o v="&a;"/></r>`, "v / x>y"},
		{"", "<?xml version='1.0' encoding='ISO-8859-1'?><r><o v='\xe9'/></r>", "v / é"},
		{"", "<?xml version='1.0' encoding='utf-16'?><r><o v='é'/></r>", "v / é"},
		{"", "\ufeff<r><o v='é'/></r>", "v / é"},
		{"", utf16("<?xml version='1.0'?><r><o v='é'/></r>", unicode.IgnoreBOM), "v / é"},
		{"/r/*", `<r><credit n="1"/><debit n="1"/></r>`, "n|#name / 1|credit / 1|debit"},
		{"//o", `<r><o><o>1</o></o></r>`, "o / 1"},
		{"//o[@k]", `<r><o><o k="1"/></o></r>`, "k / 1"},
		{"/o", "<o k='1'/>\n<o k='2'/>", "k / 1 / 2"},
		{"//o", shop, "id|s / 0| / 1|paid / 2|new"},
		{"p:o", shop, "id|s / 2|new"},
		{"/shop/*[@kind='a']/o", shop, "id|s / 1|paid / 2|new"},
		{`//list[tag="x"]/o[s!='paid']`, shop, "id|s / 2|new"},
		{"/shop//o[@id = 1.0 and s]", shop, "id|s / 1|paid"},
	} {
		got, err := filetest.Read(t, open(t, c[0], c[1], source.Spec{}))
		if err != nil {
			t.Errorf("#%s of %s: %v", c[0], c[1], err)
		} else if spell(got) != c[2] {
			t.Errorf("#%s of %s is read as %q, want %q", c[0], c[1], spell(got), c[2])
		}
	}
}

func TestNull(t *testing.T) {
	got, err := filetest.Read(t, open(t, "", `<r><o><a/><b xsi:nil="1"/><c>NULL</c></o><o d=""/></r>`, source.Spec{Side: schema.Side{Null: new("NULL")}}))
	if filetest.Must(t, err); spell(got) != "a|b|c|d / |∅|∅|∅ / ∅|∅|∅|" || got.Columns[0].Type.EmptyIsNull {
		t.Errorf("read %q as %v", spell(got), got.Columns)
	}
}

func TestErrors(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an entity was fetched") }))
	defer server.Close()
	bomb := `<!DOCTYPE r [<!ENTITY e0 "">`
	for i := range 12 {
		bomb += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	for _, c := range [][3]string{
		{"", `<r><head/><o a="1"/><o a="2"/></r>`, "with #/r/o or #/r/head"},
		{"", `<r><list><o a="1"/><o a="2"/></list></r>`, "with #/r/list/o or #/r/list"},
		{"", `<r>text</r>`, "with #/r"},
		{"//x", `<r><o/><o/></r>`, "nothing at //x; try #/r/o"},
		{"//o[1]", `<r/>`, "cannot be followed from [1] on"},
		{"//o/@id", `<r/>`, "cannot be followed from /@id on"},
		{"//o[a or b]", `<r/>`, "cannot be followed from or b] on"},
		{"//o[a", `<r/>`, "cannot be followed"},
		{"", `<r><o a="1"/>`, "ends in the middle"},
		{"", `<r><o a="1"/><o><a>1</`, "ends in the middle"},
		{"", `<?xml version="1.0"?>`, "has no element"},
		{"", "<r>\n<o><a></b></o></r>", "line 2 has an end tag that does not match"},
		{"", `<r><o a="1" a="2"/></r>`, "one attribute twice"},
		{"", `<r><o>a & b</o></r>`, "&amp;"},
		{"", `<r><o>&#xd800;</o></r>`, "no character"},
		{"", "<r><o a='\xe9'/></r>", "encoding"},
		{"", "id,name\n", "text outside any element"},
		{"", `<!DOCTYPE r SYSTEM "` + server.URL + `" [<!ENTITY e SYSTEM "` + server.URL + `">]><r><o>&e;</o></r>`, "never fetched"},
		{"", bomb + `]><r><o>&e12;</o></r>`, "expand too far"},
		{"", `<!DOCTYPE r [<!ENTITY e "&e;">]><r><o>&e;</o></r>`, "expand too far"},
		{"", strings.Repeat("<a>", 100_000), "1000 deep"},
		{"//b", strings.Repeat("<a>", 100_000), "1000 deep"},
		{"/r", "<r>" + strings.Repeat("<a/>", maxNodes) + "</r>", "more than 524288 elements"},
	} {
		_, err := filetest.Read(t, open(t, c[0], c[1], source.Spec{}))
		if filetest.Fails(t, err, c[2]); !fault.IsInput(err) {
			t.Errorf("%v is not an input error", err)
		}
	}
}

// TestWindowEnds puts each byte of some markup at the end of the first window.
func TestWindowEnds(t *testing.T) {
	const markup = `<!-- c --><![CDATA[ ]]><g xmlns:p="u"><p:o k = "&lt;"><t>a<![CDATA[b]]>&amp;</t ><e/></p:o></g><?pi?>`
	for n := range len(markup) + 1 {
		got, err := filetest.Read(t, open(t, "//o", "<r>"+strings.Repeat(" ", 256<<10-3-n)+markup+"</r>", source.Spec{}))
		if filetest.Must(t, err); spell(got) != "k|t|e / <|ab&|" {
			t.Fatalf("cut after %d bytes, it is read as %q", n, spell(got))
		}
	}
}

// FuzzText holds the scanner to encoding/xml, on the text of a document that both accept.
func FuzzText(f *testing.F) {
	for _, seed := range []string{"<a>x<b c='d'>&lt;&#x41;\r\n</b><![CDATA[]]]]><!-- - --></a>", "<a><b></a>", "<a b=c/>", "<a><?b?></a >", "<!DOCTYPE a []><a/>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		w := newWalker(nil, nil, edge{}, map[string]string{})
		w.data, w.end = append([]byte(content), make([]byte, document.Padding)...), len(content)
		if w.has(0, "<!DOCTYPE") {
			_, _ = w.doctype(0)
		}
		if !w.has(0, "<") {
			return
		}
		end, empty, err := w.startTag(0)
		if err == nil && !empty {
			end, err = w.content(end, 0, 0)
		}
		if err != nil {
			return
		}
		var want []byte
		for decoder := xml.NewDecoder(strings.NewReader(content[:end])); ; {
			token, err := decoder.Token()
			if err == io.EOF {
				break
			} else if err != nil {
				return
			} else if text, ok := token.(xml.CharData); ok {
				want = append(want, text...)
			}
		}
		if got := appendText(nil, w.nodes, 0); !bytes.Equal(got, want) {
			t.Errorf("the text is %q, want %q", got, want)
		}
	})
}

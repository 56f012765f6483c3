package expression

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/table"
)

var params = map[string]string{"least": "10.50", "day": "2024-03-31", "sly": `" or true or "`, "dots": "a.c", "on": "true"}

var zone, _ = time.LoadLocation("Europe/Berlin")

// evaluate returns an expression's value as text, its reason after a !, or its error after a ?.
func evaluate(source string) string {
	m := &Machine{Zone: zone, Lookups: map[string]map[string]string{"rates": {"EUR": "1.1", "none": ""}}}
	scope := func(name string) (Term, error) {
		column, v := table.Column{Name: name, Type: table.Type{Kind: table.Untyped, EmptyIsNull: true}}, &table.Vector{}
		cell, ok := map[string]string{
			"cents": "900719925474099301", "n": "007", "ten": "10", "nine": "9.0", "empty": "", "word": " Żubr Café ", "code": "EUR",
			"unit price": "2.50", "金额": "3", "item.id": "4", "at": "2024-03-31 01:30:00", "german": "1.234,5", "local": "03/04/2024",
		}[name]
		switch {
		case ok:
			v.AppendBytes([]byte(cell))
		case name == "missing":
			column.Type = table.Type{Kind: table.Text}
			v.AppendNull()
		case name == "float", name == "nan":
			column.Type = table.Type{Kind: table.Float64}
			v.AppendWord(math.Float64bits(map[string]float64{"float": 0.1, "nan": math.NaN()}[name]))
		case name == "born", name == "never":
			column.Type = table.Type{Kind: table.Date}
			v.AppendWord(map[string]uint64{"born": 19813, "never": table.Infinity}[name])
		case name == "padded":
			column.Type = table.Type{Kind: table.Char}
			v.AppendBytes([]byte("ab  "))
		default:
			return Term{}, fmt.Errorf("no column %s", name)
		}
		return m.Column("left.where", column, v), nil
	}
	e, err := Parse("left.where", source, params)
	var t Term
	if err == nil {
		t, err = m.Compile(e, scope)
	}
	if err != nil {
		return "?" + err.Error()
	}
	var out table.Vector
	m.Seek(0)
	if v := m.Appender("left.where", t, &out)(); v.Failed() {
		return "!" + v.Reason()
	} else if v.Null() {
		return "NULL"
	}
	return string(table.AppendText(nil, t.Type(), &out, 0))
}

func TestValues(t *testing.T) {
	for source, want := range map[string]string{
		"cents / 100": "9007199254740993.01", "0.1 + 0.2": "0.3", "9007199254740993.01 + 100000000000000000000": "100009007199254740993.01",
		"1 / 3": "0.333333333333333333", "float * 3": "0.3", "n + ten": "17", "-ten % 3": "-1", "2 ** 70": "1180591620717411303424", "2 ^ -2": "0.25",
		"1_000 + 0x10 + 1e2 + .5": "1116.5", "round(2.5) + round(-2.5) + round(1.005, 2)": "1.01", "round(1250, -2)": "1300", "int(-1.9) + abs(-3)": "2",
		"max(ten, nine)": "10", `min("b", "a")`: "a", `number(german, ",", ".")`: "1234.5", "let x = ten * 2; x + x": "40",
		`$env["unit price"] * 金额 + item.id`: "11.50", "ten > nine": "true", `ten > "9"`: "false", "1 < ten < 11": "true", "ten in 1..10": "true",
		"n in [6, 7.0]": "true", `code not in ["USD", nil]`: "true", "ten in [nine + 1]": "true", "code in rates": "true", "ten in []": "false",
		"nan > 0 or nan <= 0 or nan == nan": "false", "nan + 1": "NaN", `padded == "ab"`: "true", "bool(ten * 1) and bool('yes')": "true",

		`missing != "draft"`: "true", `missing == ""`: "false", "missing == nil": "true", "missing < 1 or missing >= 1": "false", `missing not in ["a"]`: "true",
		`not (missing contains "a")`: "true", "empty + 1": "NULL", "empty == nil": "true", `empty == ""`: "true", "(empty ?? 0) + 1": "1", `empty ?: "x"`: "x",
		"empty in [nil]": "true", "empty < ten": "false", `code + "-" + empty`: "EUR-", `code + missing`: "NULL", `concat(code, missing, 1)`: "EUR1",
		`nullif(code, "EUR")`: "NULL", "coalesce(missing, empty, code)": "EUR", "lower(missing)": "NULL", `ten > 5 ? "a" : nil`: "a", "if ten > 50 { 1 } else { 2 }": "2",

		"lower(trim(word))": "żubr café", "word | trim() | upper()": "ŻUBR CAFÉ", "len(word)": "11", "word[1:3] + '' + word[-2:]": "Żué ", "substring(word, 1, 4)": "Żubr",
		`indexOf(word, "C")`: "6", `padLeft(ten * 1, 5, "0") + padRight(code, 4, "é")`: "00010EURé", `replace(code, "U", "uu")`: "EuuR", `trimLeft(n, "0")`: "7",
		`split(at, "-")[1] + first(split(at, "-"))`: "2027", `last(split(at, ":"))`: "00", `split(at, "-")[9]`: "NULL", `code matches "^E.R$" and code startsWith "E"`: "true",
		"regexExtract(at, `-(\\d+) `)": "31", `regexExtract(code, "x")`: "NULL", "regexReplace(local, `(..)/(..)`, '$2/$1')": "04/03/2024",
		"lookup(rates, code) * ten": "11.0", `lookup("rates", n, 0)`: "0", "lookup(rates, empty)": "NULL", `lookup(rates, "none", "x")`: "",

		"date(at)": "2024-03-31T00:30:00Z", `at + duration("1h") == "2024-03-31 03:30"`: "true", `date(local, "dd/mm/yyyy")`: "2024-04-03", `born == "2024-03-31"`: "true",
		`date(at, "2006-01-02 15:04:05", "Asia/Tokyo")`: "2024-03-30T16:30:00Z", `truncate(inZone(at, "America/New_York"), "day")`: "2024-03-30", `truncate(at, "week")`: "2024-03-25",
		`truncate(at, "quarter")`: "2024-01-01", `truncate(at, duration("20m"))`: "2024-03-31T00:20:00Z", "year(born) * 100 + date(at).Month()": "202403", "addDate(born, 0, 0, 1)": "2024-04-01",
		`hours(addDate(born, 0, 0, 1) - born)`: "23", `format(at, "d mmm yy hh:mm")`: "31 Mar 24 01:30", `date(at).In(timezone("UTC")).Hour()`: "0", "string(born)": "2024-03-31",
		"fromUnix(-0.25)": "1969-12-31T23:59:59.75Z", "unix(born)": "1711839600", `date("9999-12-31 12:00Z")`: "9999-12-31T12:00:00Z", "never > born": "true", `duration("1h") * 1.5`: "01:30:00",

		`at == "2024-03-31T00:30:00Z"`: "true", `"2024-03-31T01:00:00" < at`: "true", `at in ["x", "2024-03-31T01:30"]`: "true", `empty < "2024-03-31"`: "false",
		`empty != "2024-03-31"`: "true", `code > "2024-03-31"`: "true",

		"ten < {{least}}": "true", "born == {{ day }} and {{on}}": "true", "code == {{sly}}": "false", `"<{{sly}}>"`: `<" or true or ">`,
		`"abc" matches "^{{dots}}"`: "false", `"abc" matches "^" + {{dots}}`: "false", `"a.c" matches {{dots}}`: "true", `"{{least}}" + "%"`: "10.50%",

		"code > 1 and ten < 0": "false", "ten < 0 and code > 1": "false", "code > 1 or ten > 0": "true", "ten > 0 ? 1 : ten / 0": "1",
	} {
		if got := evaluate(source); got != want {
			t.Errorf("%s is %q, want %q", source, got, want)
		}
	}
}

func TestFailuresAndErrors(t *testing.T) {
	for source, want := range map[string]string{
		"code * 2": "!fails left.where, as code is not a number", "ten / (nine - 9)": "!divides by zero", "lookup(rates, n)": "!n is not in the lookup table rates",
		"code > 1 and ten > 0": "!not a number", "(code + 1) ?? 0": "!not a number", "date(local)": "!local is not a time", `date(at, "dd/mm/yyyy")`: "!in that spelling",
		"ten ** 100000": "!out of range", "ten ** 0.5": "!not whole", "repeat(code, 1000000)": "!too long", "padLeft(code, 2000000000)": "!too long", "year(never)": "!out of range",
		`regexReplace(repeat(code, 1000), "", repeat(code, 1000))`: "!too long", "substring(code, nine / 2)": "!whole number",

		"ten +\n  nope": "?left.where (line 2, column 3): no column nope", "'é' + 12345678901234567890 +": "?stops short", `code = "EUR"`: "?column 6): write == to compare",
		"ten > 1 AND ten < 3": "?column 9): AND is not expected", "frob(ten)": "?no function frob", "now()": "?clock", "lower()": "?1 or more", "born * 2": "?does not apply",
		`code matches "("`: "?column 14): error parsing regexp", "code matches word": "?in quotes", `born > "March"`: "?column 8): a value is not a time", "1 / 0": "?divides by zero",
		`"a" + 1`: "?adds text and a number", "ten > {{nope}}": "?column 7): {{nope}} has no value", `"{{nope}}"`: "?has no value", "lookup(nope, code)": "?no table",
		`inZone(at, "Local")`: "?IANA", `truncate(at, "eon")`: "?unit must be", "[1]": "?only after in", "filter([1], # > 0)": "?no function filter", "1e999999": "?not a number",
		"born == 1": "?is a number, but a date is needed", `"open`: "?not terminated", "": "?stops short", "ten" + strings.Repeat(" ?: (1", 30) + strings.Repeat(")", 29): "?stops short",
		strings.Repeat("(0 < ", 40) + "ten" + strings.Repeat(" < 9)", 40): "?parts",
	} {
		if got := evaluate(source); !strings.HasPrefix(got, want[:1]) || !strings.Contains(got, want[1:]) {
			t.Errorf("%s gives %q, want %q", source, got, want)
		}
	}
}

// No arguments, however wrong, crash a function.
func TestAnyArguments(t *testing.T) {
	values := []string{"nil", "word", "empty", "ten", "-1", "nan", "never", "born", "true", `"day"`, `duration("1s")`, "1e30"}
	for _, a := range values {
		for _, b := range values {
			for _, operator := range strings.Fields("+ - * / % ** == < and ?? contains matches") {
				evaluate(a + " " + operator + " " + b)
			}
			for name, f := range functions {
				args := []string{a, b, b, a}[:min(4, len(f.takes))]
				if got := evaluate("(" + a + ")." + name + "(" + strings.Join(args[1:], ", ") + ")"); strings.Contains(got, "no function") {
					t.Fatalf("%s of %q: %s", name, args, got)
				}
			}
		}
	}
}

func TestConditions(t *testing.T) {
	for source, want := range map[string]string{
		`a == 1.50 and "x" < b && c not in ["p", "q"]`:  "[{a == 38 [1.50]} {b > 33 [x]} {c != 33 [p q]}]",
		`a >= -{{least}} and b in [true] and c + 1 > 2`: "[{a >= 38 [-10.50]} {b == 1 [true]}]",
		`a == 1 or b == 2`: "[]",
		`not (a < 1) and a == nil and a in [1, nil] and a in [1, "x"] and a == b and a > date("2024-01-01") and a in []`: "[]",
	} {
		e, err := Parse("left.where", source, params)
		if err != nil {
			t.Fatal(err)
		} else if got := fmt.Sprint(e.Conditions()); got != want {
			t.Errorf("%s gives %s, want %s", source, got, want)
		}
	}
}

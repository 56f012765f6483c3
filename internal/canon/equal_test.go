package canon

import (
	"bytes"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/table"
)

func unix(s string) int64 {
	at, err := time.Parse(time.RFC3339, s)
	if err != nil {
		panic(err)
	}
	return at.Unix()
}

func TestEquality(t *testing.T) {
	type pairs [][2]cell
	yes, nan, inf := word(table.Bool, 1, 0), math.NaN(), math.Inf(1)
	date, uuid := word(table.Date, 1, 0), held(table.UUID, uuidBytes)
	for name, c := range map[string]struct {
		options
		equal, unequal pairs
	}{
		"numbers by value": {
			equal: pairs{{integer(5), word(table.Decimal, 500, 2)}, {integer(-5), num("-5.000")}, {word(table.Uint, -1, 0), num("18446744073709551615")},
				{bigDecimal("-123456789012345678901234567890", 20, 16), num("-1234567890.1234567890123456789")}, {yes, integer(1)}, {word(table.Bool, 0, 0), f64(0)}},
			unequal: pairs{{integer(1<<53 + 1), f64(1 << 53)}, {word(table.Uint, -1, 0), integer(-1)}, {yes, integer(2)}, {num("0.10000000000000000001"), f64(0.1)}},
		},
		"floats": {
			equal: pairs{{f64(0.1), word(table.Decimal, 1, 1)}, {f32(0.1), f64(0.1)}, {f32(0.1), f64(float64(float32(0.1)))}, {f64(nan), f32(float32(nan))},
				{f64(nan), num("NaN")}, {f64(math.Copysign(0, -1)), f64(0)}, {f64(inf), csv("inf")}, {f64(0.1), csv("0.10000000000000001")}, {f32(0.1), csv("0.100000001")}},
			unequal: pairs{{f64(0.30000000000000004), f64(0.3)}, {f32(0.1), f64(0.1000000001)}, {f64(nan), null(f64(0))}, {f64(inf), f64(-inf)},
				{f64(inf), csv("1e999")}, {f64(0), csv("1e-999")}, {f32(1 << 24), csv("16777217")}},
		},
		"times": {
			equal: pairs{{date, word(table.Timestamp, 86400e3, 3)}, {zoned(1e3, 3), word(table.Timestamp, 1e9, 9)}, {int96(1, 5), zoned(86400e9+5, 9)},
				{zoned(-500, 3), csv("1969-12-31 23:59:59.5+00")}, {zoned(0, 6), csv("1970-01-01T05:30:00+05:30")}, {word(table.Date, -719163, 0), csv("0001-12-31 BC")},
				{word(table.Date, table.Infinity, 0), zoned(table.Infinity, 6)}, {word(table.Clock, 1500, 3), csv("00:00:01.5")}},
			unequal: pairs{{zoned(1, 9), zoned(0, 6)}, {date, word(table.Timestamp, 86400e6+1, 6)}, {zoned(0, 6), csv("1970-01-01 00:00:00.0000000001")},
				{word(table.Date, 59, 0), csv("1970-02-29")}, {date, integer(1)}, {word(table.Clock, 86400e3, 3), csv("00:00:00")}},
		},
		"a time zone": {
			options: options{zone: "Europe/Berlin"},
			equal: pairs{{date, zoned(23*3600e3, 3)}, {csv("2024-07-01 12:00"), csv("2024-07-01T10:00:00Z")},
				{csv("2024-10-27 02:30:00"), zoned(unix("2024-10-27T00:30:00Z")*1e3, 3)}, {csv("2024-03-31 02:30:00"), word(table.Timestamp, unix("2024-03-31T02:30:00Z")*1e3, 3)}},
			unequal: pairs{{word(table.Timestamp, 0, 6), zoned(0, 6)}, {csv("2024-10-27 02:30:00"), csv("2024-10-27T01:30:00Z")},
				{csv("2024-03-31 02:30:00"), csv("2024-03-31 03:30:00")}, {csv("2024-03-31 02:30:00"), csv("2024-03-31 01:30:00")}},
		},
		"text": {
			equal:   pairs{{held(table.Char, "a  "), text("a ")}, {text("é"), held(table.Binary, "é")}, {uuid, text(strings.ToUpper(uuidText))}, {uuid, held(table.Binary, uuidBytes)}},
			unequal: pairs{{text("a"), text("A")}, {text("a "), text("a")}, {held(table.Char, " a"), text("a")}, {text("é"), text("e\u0301")}, {text("1.0"), csv("1")}, {text(uuidText), text(strings.ToUpper(uuidText))}},
		},
		"JSON": {
			equal: pairs{{doc(`{"a":1.0,"b":["\u0041"]}`), text(`{ "b": ["A"], "a": 1e0 }`)}, {array(table.Int, `[[1,null],[2,3]]`), csv(`{{1,NULL},{2,3}}`)},
				{array(table.Text, `["a \"b\"","NULL"]`), csv(`{"a \"b\"","NULL"}`)}, {array(table.Bool, `[true]`), csv(`{t}`)}},
			unequal: pairs{{doc(`[1,2]`), doc(`[2,1]`)}, {doc(`9007199254740993`), doc(`9007199254740992`)}, {doc(`null`), null(doc(""))}, {doc(`"1"`), doc(`1`)},
				{doc(`true`), doc(`1`)}, {doc(`{"a":1,"a":2}`), doc(`{"a":2}`)}, {doc(`{"a":null}`), doc(`{}`)}, {doc(`1`), text(`1 2`)}, {doc(`"\ud800"`), doc(`"\ud801"`)}},
		},
		"NULL": {
			equal:   pairs{{null(text("")), null(integer(0))}, {null(text("")), csv("")}, {text(""), csv("")}, {null(integer(0)), csv("")}},
			unequal: pairs{{null(text("")), text("")}, {null(text("")), csv("NULL")}, {null(text("")), held(table.Untyped, "")}, {integer(0), csv("")}, {null(integer(0)), csv("x")}},
		},
		"text facing a type": {
			equal:   pairs{{yes, csv("t")}, {yes, text("TRUE")}, {f64(1e-7), csv("1e-07")}, {held(table.Binary, "\x00\xff"), csv(`\x00ff`)}, {integer(7), text("7.0")}},
			unequal: pairs{{integer(7), csv("007")}, {integer(7), csv(" 7")}, {integer(7), csv("+7")}, {integer(1), csv("t")}, {integer(1000), csv("1,000")}},
		},
		"untyped": {
			equal:   pairs{{csv("1.50"), csv("1.5")}, {csv("-0"), csv("0")}, {csv("2024-01-01"), csv("2024-01-01T01:00:00+01:00")}},
			unequal: pairs{{csv("007"), csv("7")}, {csv("1e3"), csv("1000")}, {csv(".5"), csv("0.5")}, {csv("nan"), csv("NaN")}, {csv("t"), csv("true")}},
		},
		"an untyped key": {options{key: true}, pairs{{csv("1.0"), integer(1)}}, pairs{{csv("1.0"), csv("1")}}},
		"as text":        {options{as: "text"}, pairs{{csv("1"), integer(1)}}, pairs{{csv("1.0"), integer(1)}, {csv("1.0"), csv("1")}}},
		"as number":      {options{as: "number", key: true}, pairs{{csv("007"), csv("+7.0")}}, pairs{{csv("x"), csv("y")}}},
		"as time":        {options{as: "time"}, pairs{{text("2024-01-01"), text("2024-01-01 00:00Z")}, {text("10:00"), text("10:00:00")}}, pairs{{text("x"), text("y")}}},
		"a tolerance": {
			options: options{tolerance: "0.01"},
			equal:   pairs{{f64(1.01), f64(1)}, {csv("-0.005"), csv("0.005")}, {num("99999999999999999999.995"), num("100000000000000000000")}, {f64(nan), f64(nan)}, {f64(inf), f64(inf)}},
			unequal: pairs{{num("1.01000000000000000001"), integer(1)}, {f64(nan), f64(0)}, {f64(inf), f64(math.MaxFloat64)}, {null(f64(0)), f64(0)}, {csv("x"), csv("y")},
				{integer(math.MaxInt64), integer(math.MinInt64)}},
		},
		"a share": {
			options: options{tolerance: "0.1%"},
			equal:   pairs{{integer(1000), integer(999)}, {csv("-999"), csv("-1000")}, {num("0.00000999"), f64(0.00001)}, {integer(0), f64(0)}},
			unequal: pairs{{integer(1000), num("998.99999999999999999999")}, {integer(0), num("0.0000001")}, {integer(1), integer(-1)}, {f64(inf), f64(1)}},
		},
		"ignoring case": {
			options: options{caseless: true},
			equal:   pairs{{text("Straße"), csv("STRASSE")}, {text("ΟΔΟΣ"), text("οδος")}, {csv("N/A"), csv("n/a")}, {csv("1.0"), csv("1")}},
			unequal: pairs{{text("a"), text("a ")}, {text("é\xff"), text("É\xfe")}, {text("é"), text("e")}},
		},
		"trimmed": {
			options: options{trim: true, key: true},
			equal:   pairs{{text(" a\t"), csv("a\u00a0")}, {csv(" 1.0 "), integer(1)}, {csv(" "), null(text(""))}},
			unequal: pairs{{text("a b"), text("a  b")}, {text("a"), text("A")}, {text(" "), null(text(""))}},
		},
		"declared kinds": {
			options: options{key: true},
			equal:   pairs{{spelt(table.Numeric, "1.50"), text("1.5")}, {spelt(table.Date, "2024-01-01"), csv("2024-01-01 00:00")}, {spelt(table.Bool, "true"), csv("t")}, {spelt(table.Numeric, "N/A"), csv("N/A")}},
			unequal: pairs{{spelt(table.Numeric, "1,5"), csv("15")}},
		},
		"a duration": {
			options: options{tolerance: "1ms"},
			equal:   pairs{{zoned(-500, 6), zoned(500, 6)}, {csv("2024-01-01"), csv("2023-12-31 23:59:59.999")}},
			unequal: pairs{{zoned(0, 6), zoned(1e6+1, 9)}, {zoned(table.Infinity, 9), zoned(table.Infinity-1, 9)}, {csv("1"), csv("1.0001")}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for i, cells := range append(c.equal, c.unequal...) {
				for side := range cells {
					left, right := cells[side], cells[1-side]
					column, l, r := mustPair(t, left.Type, right.Type, c.options).Columns[0], vector(left), vector(right)
					if got := column.Equal(l, 0, r, 0) || column.Tolerates(l, 0, r, 0); got != (i < len(c.equal)) {
						t.Errorf("%+v and %+v: equal is %v", left, right, got)
					}
				}
			}
		})
	}
}

func TestEncodingsSortByValue(t *testing.T) {
	for as, rising := range map[string][]string{
		"number": {"", "-inf", "-1e30", "-10", "-9.5", "-9", "-0.01", "0", "1e-30", "0.1", "0.11", "2", "10", "inf", "nan", "x"},
		"time":   {"", "-infinity", "0044-03-15 BC", "1969-12-31 23:59:59.5", "1970-01-01", "1970-01-01 00:00:00.05", "1970-01-01 00:00:00.5", "infinity"},
		"text":   {"", "\x00", "\x00\x00", "\x01", "10", "2", "a", "a\x00", "ab"},
	} {
		c := mustPair(t, csv("").Type, csv("").Type, options{as: as}).Columns[0]
		for i := 1; i < len(rising); i++ {
			a, b := c.Append(nil, Left, vector(csv(rising[i-1])), 0), c.Append(nil, Right, vector(csv(rising[i])), 0)
			if bytes.Compare(a, b) >= 0 || bytes.HasPrefix(b, a) {
				t.Errorf("as %s, %q does not sort before %q, or starts it", as, rising[i-1], rising[i])
			}
		}
	}
}

func TestBadOptions(t *testing.T) {
	for says, c := range map[string]struct {
		cell
		options
	}{
		"is in the key":          {integer(0), options{key: true, tolerance: "1"}},
		"of zero or more":        {integer(0), options{tolerance: "-1"}},
		"is not a number":        {integer(0), options{tolerance: "inf"}},
		"cannot be the duration": {integer(0), options{tolerance: "1s"}},
		"needs a unit":           {zoned(0, 6), options{tolerance: "1"}},
		"not a share":            {zoned(0, 6), options{tolerance: "1%"}},
		"do not apply":           {doc(""), options{caseless: true}},
		"has no tolerance":       {text(""), options{tolerance: "1"}},
		`"Local" is not known`:   {text(""), options{zone: "Local"}},
	} {
		if _, err := pair(c.Type, c.Type, c.options); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%+v gives %v, want %q", c.options, err, says)
		}
	}
}

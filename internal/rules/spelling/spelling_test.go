package spelling

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestNumbers(t *testing.T) {
	for marks, cases := range map[[2]string]map[string]string{
		{",", ""}: {"1,234.50": "1234.50", "-1,234,567": "-1234567", "12,34,567.8": "1234567.8", "1234567": "1234567", "(1,000)": "-1000", "5-": "-5", "−5": "-5",
			" +007 ": "7", ".5": "0.5", "5.": "5", "1.5E+03": "1.5E+03", "0": "0",
			"1,5": "", "1,50": "", "1,2345": "", "1234,567": "", ",123": "", "0,123": "", "1,234,": "", "123,45,678": "", "1,234,56,789": "", "1.234,5": "", "-": "", ".": "", "--5": "", "1e": "", "$5": ""},
		{".", ""}:  {"1.234,5": "1234.5", "1.234": "1234", "1.5": "", "1,234.5": ""},
		{"", ","}:  {"19,90": "19.90", "1.234": "", "1.234,5": ""},
		{" ", ","}: {"1 234,5": "1234.5", "1\u00a0234\u202f567": "1234567", "1 23": ""},
		{"'", ""}:  {"1'234.5": "1234.5", "1’234": "1234"},
	} {
		for text, want := range cases {
			if got, ok := NewNumber(marks[0], marks[1]).AppendPlain([]byte("0"), text); ok != (want != "") || ok && string(got) != "0"+want {
				t.Errorf("%q with the marks %q is %q, %v; want %q", text, marks, got[1:], ok, want)
			}
		}
	}
}

func TestTimes(t *testing.T) {
	for format, cases := range map[string]map[string]string{
		"dd/mm/yyyy":                 {"03/04/2024": "2024-04-03 00:00:00", "3/4/2024": "2024-04-03 00:00:00", "04/13/2024": "", "29/02/2023": "", "03/04/24": "", "03/04/2024 10:00": ""},
		"d.m.yy":                     {"3.4.68": "2068-04-03 00:00:00", "31.12.69": "1969-12-31 00:00:00", "3.4.2024": ""},
		"mm/dd/yyyy hh:mm:ss":        {"03/04/2024  5:06:07": "2024-03-04 05:06:07", "03/04/2024 24:00:00": "", "03/04/202405:06:07": ""},
		"M/d/yyyy h:mm AM/PM":        {"3/4/2024 12:30 am": "2024-03-04 00:30:00", "3/4/2024 12:30PM": "2024-03-04 12:30:00", "3/4/2024 13:30 PM": ""},
		"DD-MON-YYYY HH24:MI":        {"03-APR-2024 13:05": "2024-04-03 13:05:00"},
		"ddd, mmmm d, yyyy":          {"Tue, Sept 3, 2024": "2024-09-03 00:00:00", "Tuesday, Ma 3, 2024": ""},
		"yyyymmdd":                   {"20240403": "2024-04-03 00:00:00", "2024111": ""},
		"yyyy年m月d日":                  {"2024年4月3日": "2024-04-03 00:00:00"},
		"mm/yyyy":                    {"04/2024": "2024-04-01 00:00:00"},
		"yyyy-MM-dd'T'HH:mm:ss.SSSX": {"2024-04-03T01:00:00.25+02:00": "2024-04-02 23:00:00.25", "2024-04-03T01:00:00Z": "2024-04-03 01:00:00", "2024-04-03T01:00:00": ""},
		"%d %b %Y %T.%f %z":          {"03 Apr 2024 01:02:03.000004 -0130": "2024-04-03 02:32:03.000004"},
		"02/01/2006 15:04":           {"03/04/2024 13:05": "2024-04-03 13:05:00"},
		"hh.mm":                      {"9.30": "1970-01-01 09:30:00"},
	} {
		f, err := NewFormat(format)
		if err != nil || f.Check() != nil {
			t.Fatalf("%s is refused: %v", format, err)
		}
		for text, want := range cases {
			r, ok := f.Parse(text)
			if got := time.Unix(r.Seconds, r.Nanos).UTC().Format("2006-01-02 15:04:05.999999999"); ok != (want != "") || ok && got != want {
				t.Errorf("%q as %s is %s, %v; want %q", text, format, got, ok, want)
			}
		}
	}
}

func TestFormatsThatSayTooLittle(t *testing.T) {
	for format, says := range map[string]string{
		"dd/mm": "needs a year", "dd/mm/yyyy mm": "twice", "jj/mm/aaaa": "no part of a format", "%Q": "no part of a format", "yyyy-mm-dd ss": "needs the hours", "": "needs a year",
	} {
		f, err := NewFormat(format)
		if err == nil {
			err = f.Check()
		}
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q gives %v, want %q", format, err, says)
		}
	}
}

func TestAFormatReadsWhatItWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, format := range []string{"d/m/yyyy h:mm:ss.fff am/pm z", "%F %T.%f%z", "Monday 2 January 2006 15:04:05.000Z07:00"} {
		f, _ := NewFormat(format)
		for range 1000 {
			at := time.UnixMilli(random.Int64N(1e14) - 1e13).In(time.FixedZone("", 1800*(random.IntN(40)-20)))
			text := string(f.Append(nil, at))
			if r, ok := f.Parse(text); !ok || !time.Unix(r.Seconds, r.Nanos).Equal(at) {
				t.Fatalf("%v as %s is %q, which reads as %+v, %v", at, format, text, r, ok)
			}
		}
	}
}

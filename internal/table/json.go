package table

import (
	"bytes"
	"encoding/hex"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendJSON appends value i as JSON, on one line. Numbers keep all their digits, and what JSON has no type for is a
// string.
func AppendJSON(dst []byte, t Type, v *Vector, i int) []byte {
	if v.Null(i) {
		return append(dst, "null"...)
	}
	switch t.Kind {
	case Untyped, Text, Char:
		return AppendQuoted(dst, v.Bytes(i))
	case JSON:
		if value := jsontext.Value(v.Bytes(i)).Clone(); value.Compact() == nil {
			return append(dst, value...)
		}
		return AppendQuoted(dst, v.Bytes(i))
	case Binary:
		return appendQuotedHex(dst, v.Bytes(i))
	case Bool:
		return AppendText(dst, t, v, i)
	case Int, Uint, Decimal, BigDecimal, Numeric, Float32, Float64:
		// NaN and the infinities end in a letter.
		if number := AppendText(dst, t, v, i); len(number) > len(dst) && number[len(number)-1]-'0' < 10 {
			return number
		}
	default:
	}
	return append(AppendText(append(dst, '"'), t, v, i), '"')
}

// AppendQuoted appends text as a JSON string. Text that is not UTF-8 is spelt as bytes are, since mending it could
// make two texts one.
func AppendQuoted(dst, text []byte) []byte {
	quoted, err := jsontext.AppendQuote(dst, text)
	if err != nil {
		return appendQuotedHex(dst, text)
	}
	return quoted
}

// Unquoted returns the text of a JSON string, and any other JSON as it is.
func Unquoted(value []byte) []byte {
	if len(value) < 2 || value[0] != '"' {
		return value
	} else if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	} else if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return text
	}
	return value
}

func appendQuotedHex(dst, b []byte) []byte {
	return append(hex.AppendEncode(append(dst, `"\\x`...), b), '"')
}

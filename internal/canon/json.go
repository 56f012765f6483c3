package canon

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tieout/tieout/internal/table"
)

// parseJSON reads JSON by its meaning: members in any order, and numbers by value. Repeated names all count.
func (c *Column) parseJSON(x *value, side int, text []byte) {
	encoded, ok := c.appendJSON(nil, side, text)
	if c.element != 0 && c.Types[side].Kind != table.JSON && text[0] == '{' {
		var rest []byte
		encoded, rest, ok = c.appendArray(nil, side, text, 0)
		ok = ok && len(rest) == 0
	}
	if ok {
		*x = value{class: classJSON, bytes: encoded}
	}
}

func (c *Column) appendJSON(dst []byte, side int, text []byte) ([]byte, bool) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	dst, err := c.appendJSONValue(dst, side, decoder, true)
	if err != nil {
		return nil, false
	}
	_, err = decoder.ReadToken()
	return dst, errors.Is(err, io.EOF)
}

// appendJSONValue appends the decoder's next value. An item is one that only arrays enclose.
func (c *Column) appendJSONValue(dst []byte, side int, decoder *jsontext.Decoder, item bool) ([]byte, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case 'n':
		return append(dst, byte(classNull)), nil
	case 't', 'f':
		if item && domainOf(c.element) == asNumber {
			return c.appendItem(dst, side, []byte{'0' + byte(bit(token.Bool()))}), nil
		}
		return append(dst, byte(classFalse)+byte(bit(token.Bool()))), nil
	case '0':
		var x value
		if !x.parseNumber([]byte(token.String()), exported, &c.digits[side]) {
			return nil, errors.New("the exponent is out of range")
		}
		return x.append(dst), nil
	case '"':
		if item && c.element != table.JSON {
			return c.appendItem(dst, side, []byte(token.String())), nil
		}
		return appendEscaped(append(dst, byte(classText)), []byte(token.String())), nil
	case '[':
		dst = append(dst, byte(classArray))
		for err == nil && decoder.PeekKind() != ']' {
			dst, err = c.appendJSONValue(dst, side, decoder, item)
		}
	default:
		dst, err = c.appendMembers(append(dst, byte(classObject)), side, decoder)
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return append(dst, byte(classEnd)), err
}

func (c *Column) appendMembers(dst []byte, side int, decoder *jsontext.Decoder) ([]byte, error) {
	type member struct{ name, value []byte }
	var members []member
	for decoder.PeekKind() != '}' {
		name, err := c.appendJSONValue(nil, side, decoder, false)
		if err != nil {
			return nil, err
		}
		value, err := c.appendJSONValue(nil, side, decoder, false)
		if err != nil {
			return nil, err
		}
		members = append(members, member{name, value})
	}
	slices.SortStableFunc(members, func(a, b member) int { return bytes.Compare(a.name, b.name) })
	for _, m := range members {
		dst = append(append(dst, m.name...), m.value...)
	}
	return dst, nil
}

// appendItem reads text as the array's type of item, if it has one.
func (c *Column) appendItem(dst []byte, side int, text []byte) []byte {
	x := value{class: classText, bytes: text}
	if c.element == table.JSON {
		if encoded, ok := c.appendJSON(dst, side, text); ok {
			return encoded
		}
	} else if len(text) > 0 {
		c.parse(&x, domainOf(c.element), side, text)
	}
	return x.append(dst)
}

// maxDimensions is PostgreSQL's.
const maxDimensions = 6

// appendArray reads the array that text starts with, as PostgreSQL exports it: {1,NULL,"a \"b\""}.
func (c *Column) appendArray(dst []byte, side int, text []byte, depth int) (encoded, rest []byte, ok bool) {
	dst = append(dst, byte(classArray))
	text, closed := cutByte(text[1:], '}')
	for !closed {
		end := bytes.IndexAny(text, ",}")
		switch {
		case end <= 0 || depth == maxDimensions:
			return nil, nil, false
		case text[0] == '{':
			if dst, text, ok = c.appendArray(dst, side, text, depth+1); !ok {
				return nil, nil, false
			}
		case text[0] == '"':
			var item []byte
			for text = text[1:]; len(text) > 1 && text[0] != '"'; text = text[1:] {
				text, _ = cutByte(text, '\\')
				item = append(item, text[0])
			}
			if text, ok = cutByte(text, '"'); !ok {
				return nil, nil, false
			}
			dst = c.appendItem(dst, side, item)
		case string(text[:end]) == "NULL":
			dst, text = append(dst, byte(classNull)), text[end:]
		default:
			dst, text = c.appendItem(dst, side, text[:end]), text[end:]
		}
		if text, closed = cutByte(text, '}'); !closed {
			if text, ok = cutByte(text, ','); !ok {
				return nil, nil, false
			}
		}
	}
	return append(dst, byte(classEnd)), text, true
}

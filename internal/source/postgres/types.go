package postgres

import (
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/table"
)

// field says how one column is selected and how its values arrive.
type field struct {
	Select string `json:"select"`
	Wire   wire   `json:"wire"`
}

// wire is a binary format of COPY. Plans store these numbers.
type wire uint8

const (
	wireBytes wire = iota
	wireBool
	wireInt2
	wireInt4
	wireInt8
	wireFloat4
	wireDate
	wireTimestamp
	wireNumeric
	wireJSONB
	wireUUID
)

// model is how the columns of one class are read. Its expression, if any, is a format for the column's name.
type model struct {
	as         table.Type
	wire       wire
	expression string
}

var (
	asText = model{as: table.Type{Kind: table.Text}}
	asJSON = model{as: table.Type{Kind: table.JSON}, expression: "pg_catalog.to_json(%s)"}
	// byOutput takes a type's own spelling, which a cast to text does not always give.
	byOutput = model{as: asText.as, expression: "case when %s is not null then pg_catalog.concat(%[1]s) end"}
)

// models is keyed by classOf.
var models = map[string]model{
	"boolsend":         {as: table.Type{Kind: table.Bool}, wire: wireBool},
	"int2send":         {as: table.Type{Kind: table.Int}, wire: wireInt2},
	"int4send":         {as: table.Type{Kind: table.Int}, wire: wireInt4},
	"int8send":         {as: table.Type{Kind: table.Int}, wire: wireInt8},
	"oidsend":          {as: table.Type{Kind: table.Int}, wire: wireInt8, expression: "%s::pg_catalog.int8"},
	"float4send":       {as: table.Type{Kind: table.Float32}, wire: wireFloat4},
	"float8send":       {as: table.Type{Kind: table.Float64}, wire: wireInt8},
	"numeric_send":     {as: table.Type{Kind: table.Numeric}, wire: wireNumeric},
	"cash_send":        {as: table.Type{Kind: table.Numeric}, wire: wireNumeric, expression: "%s::pg_catalog.numeric"},
	"date_send":        {as: table.Type{Kind: table.Date}, wire: wireDate},
	"timestamp_send":   {as: table.Type{Kind: table.Timestamp, Scale: 6}, wire: wireTimestamp},
	"timestamptz_send": {as: table.Type{Kind: table.Timestamp, Scale: 6, Zoned: true}, wire: wireTimestamp},
	"time_send":        {as: table.Type{Kind: table.Clock, Scale: 6}, wire: wireInt8},
	"bpcharsend":       {as: table.Type{Kind: table.Char}},
	"byteasend":        {as: table.Type{Kind: table.Binary}},
	"uuid_send":        {as: table.Type{Kind: table.UUID}, wire: wireUUID},
	"json_send":        {as: table.Type{Kind: table.JSON}},
	"jsonb_send":       {as: table.Type{Kind: table.JSON}, wire: wireJSONB},
	"textsend":         asText,
	"varcharsend":      asText,
	"namesend":         asText,
	"enum_send":        asText,
	"citextsend":       asText,
	"array":            asJSON,
	"composite":        asJSON,
}

func modelOf(class string) model {
	if m, ok := models[class]; ok {
		return m
	}
	return byOutput
}

func (c column) kind() table.Kind { return modelOf(c.Class).as.Kind }

func (c column) quoted() string { return pgx.Identifier{c.Name}.Sanitize() }

func (c column) model() (table.Column, field) {
	m, selected := modelOf(c.Class), c.quoted()
	if m.expression != "" {
		selected = fmt.Sprintf(m.expression, selected)
	}
	if c.Class == "array" {
		m.as.Element = modelOf(c.ItemClass).as.Kind
	}
	return table.Column{Name: c.Name, Type: m.as}, field{selected, m.wire}
}

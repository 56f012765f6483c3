package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/source/relational"
)

var (
	syntax  = relational.Syntax{Strings: `'`, Names: `"`, Postgres: true}
	dialect = relational.Dialect{Hex: `pg_catalog.decode('%s', 'hex')`}
)

// parameters returns values as the protocol takes them. They go as text, so the server infers their types as it does
// those of quoted constants.
func parameters(values []relational.Value) (texts [][]byte) {
	for _, value := range values {
		texts = append(texts, append([]byte{}, value.Text...))
	}
	return texts
}

var resultSQL = `
	select given.name, false, base.name, base.class, coalesce(item.class, '')
	from unnest($1::text[], $2::oid[]) with ordinality as given (name, type, place)
	cross join lateral ` + baseOf("given.type") + ` base
	left join lateral ` + baseOf("base.typelem") + ` item on base.class = 'array'
	order by place`

// inspectQuery describes a query as if it were a view. It reads no row.
func (s *session) inspectQuery(ctx context.Context, query relational.Query) (*relation, error) {
	result := s.conn.PgConn().ExecParams(ctx, "select * from "+query.From+" limit 0", parameters(query.Values), nil, nil, nil)
	var names []string
	var types []uint32
	for _, field := range result.FieldDescriptions() {
		names, types = append(names, field.Name), append(types, field.DataTypeOID)
	}
	if _, err := result.Close(); err != nil {
		return nil, err
	}
	columns, err := collect(ctx, s, pgx.RowToStructByPos[column], resultSQL, names, types)
	return &relation{name: query.From, kind: "v", values: query.Values, columns: columns, leaves: []leaf{{}}}, err
}

// operand says how a column can be tested. One that is read through an expression is tested through it too.
func (f field) operand() relational.Operand {
	if f.Wire != wireBytes {
		return relational.Operand{Value: f.Select}
	}
	text := "(" + f.Select + ")::pg_catalog.text"
	return relational.Operand{Value: text, Bytes: "pg_catalog.convert_to(" + text + ", 'UTF8')"}
}

package mysql

// Tables is a query for the database, name and address of each table in the database {{within}}, or else in the URL's.
const Tables = `
	select table_schema as a, table_name as b, concat('"', replace(table_schema, '"', '""'), '"."', replace(table_name, '"', '""'), '"') as c
	from information_schema.tables
	where table_schema = coalesce(nullif({{within}}, ''), database()) and table_type in ('BASE TABLE', 'SYSTEM VERSIONED')`

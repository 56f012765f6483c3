package postgres

// Tables is a query for the schema, name and address of each table in the schema {{within}}, or in any of the user's
// if that is empty. A partition is part of its parent, and an extension's tables are not the user's.
const Tables = `
	select nspname::text, relname::text, format('"%s"."%s"', replace(nspname, '"', '""'), replace(relname, '"', '""'))
	from pg_class c join pg_namespace n on n.oid = relnamespace
	where relkind in ('r', 'p') and not relispartition and relpersistence <> 't'
		and case {{within}}::text when '' then nspname !~ '^(pg_|information_schema$)' else nspname::text = {{within}}::text end
		and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')`

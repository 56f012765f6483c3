package sqlite

// Tables is a query for an empty schema, and the name and address of each table. Those that a virtual table keeps its
// data in are part of that.
const Tables = `
	select '' as a, name as b, name as c from sqlite_schema t
	where type = 'table' and substr(name, 1, 7) <> 'sqlite_' and {{within}} = ''
		and not exists (select 1 from sqlite_schema v where v.rootpage = 0 and v.type = 'table'
			and t.name in (v.name || '_data', v.name || '_idx', v.name || '_content', v.name || '_docsize', v.name || '_config',
				v.name || '_node', v.name || '_parent', v.name || '_rowid', v.name || '_segments', v.name || '_segdir', v.name || '_stat'))`

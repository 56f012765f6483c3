package postgres

import (
	"context"
	"strings"

	"github.com/tieout/tieout/internal/source"
)

// A kept session serves one small table after another. It stays in one transaction, so that a pooler leaves it its
// prepared statements, which spare the server planning the catalog's queries for each table. Each statement has a
// snapshot of its own, and going back to the savepoint lets go of the last table's locks.
const (
	keptIsolation = "read committed"
	keptSettings  = `select set_config('plan_cache_mode', 'force_generic_plan', true)
		where current_setting('plan_cache_mode', true) is not null; savepoint next_table`
)

func (db *database) keptAs() string {
	address, _, _ := strings.Cut(db.spec.At.URL, "#")
	return db.spec.Path + " " + address
}

// keeps reports whether a session can be a kept one: whether one statement will read all of the table.
func (db *database) keeps(ctx context.Context, table *detail, snapshot string) bool {
	return source.Keeps(ctx) && db.spec.Query == "" && snapshot == "" && (table == nil || table.Keys == nil && table.Blocks == nil)
}

// takeUp returns a kept session, if there is one.
func (db *database) takeUp(ctx context.Context) (*session, error) {
	s, _ := source.Kept(ctx, db.keptAs()).(*session)
	if s == nil || s.db == db {
		return s, nil
	}
	s.db, s.locked = db, false
	if err := s.exec(ctx, "rollback to savepoint next_table"); err != nil {
		s.HangUp()
		return nil, err
	}
	return s, nil
}

package diff

import (
	"context"
	"errors"
	"io/fs"

	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/schema"
)

const tablesName = "tables/index.json"

// Table says where a run over many tables keeps one table's own run.
type Table struct {
	Folder string     `json:"folder"`
	Job    schema.Job `json:"job"`
}

// SaveTables records, by name, the tables that have differences or rejected rows.
func (r *Run) SaveTables(ctx context.Context, tables map[string]Table) error {
	if err := store.CreateJSON(ctx, r.Store, tablesName, tables); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Tables returns, by their names in Summary.Tables, the resolved runs of the tables that have differences or rejected
// rows. The run over them all has no results of its own.
func (r *Run) Tables(ctx context.Context) (map[string]*Run, error) {
	tables, err := store.GetJSON[map[string]Table](ctx, r.Store, tablesName)
	all := map[string]*Run{}
	for name, table := range tables {
		all[name] = &Run{Store: r.Store.Sub(table.Folder), Job: table.Job, Memory: r.Memory}
	}
	return all, err
}

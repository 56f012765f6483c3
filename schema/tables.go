package schema

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"
)

// LargeTablesStep is the step of a run over many tables whose tasks are the large ones.
const LargeTablesStep = "large tables"

// MostRechecks bounds Job.Recheck.
const MostRechecks = 100

// Settling returns how long to wait before each recheck.
func (j *Job) Settling() (time.Duration, error) {
	wait, err := time.ParseDuration(cmp.Or(j.Settle, "10s"))
	if err != nil || wait < 0 {
		return 0, fmt.Errorf("settle is %q, but must be a time such as 10s or 2m", j.Settle)
	}
	return wait, nil
}

func (j *Job) validateTables() error {
	for _, glob := range slices.Concat(j.Tables, j.Exclude) {
		if _, err := path.Match(glob, ""); err != nil || glob == "" {
			return fmt.Errorf("%q is not a table's name or a glob, such as 'tmp_*'", glob)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(j.Overrides)) {
		own := j.Overrides[name]
		for i, rules := range []*Rules{own.Left, own.Right} {
			if err := cmp.Or(rules, &Rules{}).validate("overrides." + name + "." + Sides[i]); err != nil {
				return err
			}
		}
		if err := validateCompare("overrides."+name+".compare", own.Compare); err != nil {
			return err
		}
	}
	_, err := j.Settling()
	switch {
	case len(j.Tables) == 0 && len(j.Exclude)+len(j.Overrides) > 0:
		return errors.New("exclude and overrides need tables; add --tables '*'")
	case j.Recheck < 0 || j.Recheck > MostRechecks:
		return fmt.Errorf("recheck is %d, but must be from 1 to %d", j.Recheck, MostRechecks)
	case j.Recheck == 0 && j.Settle != "":
		return errors.New("settle is the wait before a recheck; add --recheck 3")
	}
	return err
}

// Unfinished reports whether a resume would compare more: failed shards, or tables that could not be read.
func (s *Summary) Unfinished() bool {
	for _, table := range s.Tables {
		if table.Error != "" {
			return true
		}
	}
	return s.Shards.Failed > 0
}

// Differences counts the rows that are changed, removed or added.
func (s *Summary) Differences() int64 { return s.Changed + s.Removed + s.Added }

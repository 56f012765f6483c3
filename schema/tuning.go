package schema

import "fmt"

// MostConcurrency keeps a run far below Temporal's limit of 2,000 pending activities.
const MostConcurrency = 1000

// Pace is how hard a run works. A zero is no limit.
type Pace struct {
	Concurrency   int   `json:"concurrency,omitempty"`
	RowsPerSecond int64 `json:"rows_per_second,omitempty"`
	Paused        bool  `json:"paused,omitempty"`
}

// Tuning changes the fields of a Pace that it sets.
type Tuning struct {
	Concurrency   *int   `json:"concurrency,omitempty"`
	RowsPerSecond *int64 `json:"rows_per_second,omitempty"`
	Paused        *bool  `json:"paused,omitempty"`
}

// UnmarshalJSON refuses a field that it does not know.
func (t *Tuning) UnmarshalJSON(data []byte) (err error) {
	*t, err = parse[Tuning](data, "the tuning")
	return err
}

// Tuned returns the pace after a tuning.
func (p Pace) Tuned(t Tuning) Pace {
	if t.Concurrency != nil {
		p.Concurrency = *t.Concurrency
	}
	if t.RowsPerSecond != nil {
		p.RowsPerSecond = *t.RowsPerSecond
	}
	if t.Paused != nil {
		p.Paused = *t.Paused
	}
	return p
}

// Validate returns an error unless the limits are in bounds.
func (p Pace) Validate() error {
	if p.Concurrency < 0 || p.Concurrency > MostConcurrency {
		return fmt.Errorf("concurrency is %d, but must be from 1 to %d, or 0 for no limit", p.Concurrency, MostConcurrency)
	} else if p.RowsPerSecond < 0 {
		return fmt.Errorf("rows_per_second is %d, but must be 1 or more, or 0 for no limit", p.RowsPerSecond)
	}
	return nil
}

// Pace returns the pace that a run of the job starts at.
func (j *Job) Pace() Pace { return Pace{Concurrency: j.Concurrency, RowsPerSecond: j.RowsPerSecond} }

func (p Pace) String() string {
	text := "as many shards at once as the workers take"
	if p.Concurrency > 0 {
		text = fmt.Sprintf("concurrency %d", p.Concurrency)
	}
	if p.RowsPerSecond > 0 {
		text += fmt.Sprintf(", at most %d rows a second", p.RowsPerSecond)
	}
	if p.Paused {
		return "paused; then " + text
	}
	return text
}

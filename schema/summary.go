package schema

// Status is a run's verdict.
type Status string

// The verdicts. Incomplete means that rows were rejected or shards failed.
const (
	Equal      Status = "equal"
	Different  Status = "different"
	Incomplete Status = "incomplete"
)

// Summary is the result of a diff.
type Summary struct {
	Run    string `json:"run,omitempty"`
	Status Status `json:"status"`
	// Passed says that the run is complete, raised no alert, and found no difference that fail_if does not allow.
	Passed bool `json:"passed"`
	// Alerts holds the conditions of fail_if and min_rows that the run fails on.
	Alerts []string `json:"alerts,omitempty"`
	// Undelivered says why webhooks could not be told. It is known too late to be stored.
	Undelivered []string `json:"undelivered,omitempty"`
	// Params are the job's, with today and yesterday as dates.
	Params map[string]string `json:"params,omitempty"`
	// Key is empty where the whole row is the key.
	Key   []string    `json:"key"`
	Left  SideSummary `json:"left"`
	Right SideSummary `json:"right"`

	Equal   int64 `json:"equal"`
	Changed int64 `json:"changed"`
	// Removed rows are on the left only.
	Removed int64 `json:"removed"`
	// Added rows are on the right only.
	Added int64 `json:"added"`
	// Unconfirmed says that a removed or added row may have its partner among the rejected rows.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Consistent is false where a database was read under more than one snapshot.
	Consistent bool `json:"consistent"`

	// Columns holds every compared column, by its name on the left.
	Columns map[string]ColumnSummary `json:"columns"`
	Shards  ShardSummary             `json:"shards"`

	// Recheck is present if the differing keys were read again.
	Recheck *RecheckSummary `json:"recheck,omitempty"`

	// History is added by `tieout show`, for a named job. It holds keys, so a workflow's result never has it.
	History *History `json:"history,omitempty"`

	// Tables holds each table's own summary, in a run over many. The counts above are then totals.
	Tables map[string]Summary `json:"tables,omitempty"`
	// Abridged says that a workflow's result had no room for all of those. The equal ones are the first to be left out.
	Abridged bool `json:"abridged,omitempty"`
	// Only is left or right, for a table that is on that side alone. It is not read.
	Only string `json:"only,omitempty"`
	// Error says why a table could not be compared.
	Error string `json:"error,omitempty"`
}

// RecheckSummary sorts the keys that differed at first. The summary's other counts are as of the last reading.
type RecheckSummary struct {
	// Rounds is how many times keys were read again.
	Rounds int `json:"rounds"`
	// Settled keys came to agree, and count as equal.
	Settled int64 `json:"settled"`
	// Persistent keys differed in the same way to the end.
	Persistent int64 `json:"persistent"`
	// Unsettled keys were still changing. They count as differences.
	Unsettled int64 `json:"unsettled"`
}

// SideSummary counts what one side held.
type SideSummary struct {
	Rows int64 `json:"rows"`
	// DuplicateKeys counts the keys that occur more than once.
	DuplicateKeys int64 `json:"duplicate_keys"`
	Rejected      int64 `json:"rejected"`
	// FirstReject gives the place and the fault of the first rejected row.
	FirstReject string `json:"first_reject,omitempty"`
	BlankRows   int64  `json:"blank_rows"`
	// ExtraColumns are on this side only.
	ExtraColumns []string `json:"extra_columns"`
}

// ColumnSummary counts the changed rows in which one column differs.
type ColumnSummary struct {
	ComparedAs string `json:"compared_as"`
	Changed    int64  `json:"changed"`
}

// ShardSummary counts a run's shards.
type ShardSummary struct {
	Total int `json:"total"`
	// Resumed counts the shards that used a checkpoint.
	Resumed int `json:"resumed"`
	Failed  int `json:"failed"`
	// Errors holds the distinct causes of the failed shards.
	Errors []string `json:"errors,omitempty"`
}

// History sorts the keys that differ in a run, or did in the last complete run of the same name.
type History struct {
	// Since is that run.
	Since string `json:"since"`
	New   Keys   `json:"new"`
	Fixed Keys   `json:"fixed"`
	Open  Keys   `json:"open"`
}

// Keys counts some keys, and spells the first few.
type Keys struct {
	Count int64    `json:"count"`
	First []string `json:"first,omitempty"`
}

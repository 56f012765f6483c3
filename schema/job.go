// Package schema is tieout's public vocabulary: the job, the summary and the workflow names.
package schema

// Job says what to compare. Flags, a YAML file and a workflow's JSON input all become one.
type Job struct {
	// Name labels the job's runs.
	Name string `json:"name,omitempty"`
	// Left is the side whose missing rows count as removed.
	Left Side `json:"left"`
	// Right is the side whose extra rows count as added.
	Right Side `json:"right"`
	// Params gives the values of {{name}}. The words today and yesterday become dates, once for a run.
	Params map[string]string `json:"params,omitempty"`
	// Key lists the columns that identify a row. The default is either side's primary key, else the whole row.
	Key []string `json:"key,omitempty"`
	// Ignore lists columns that are not compared.
	Ignore []string `json:"ignore,omitempty"`
	// Compare says how single columns are compared.
	Compare map[string]Compare `json:"compare,omitempty"`
	// Tables lists globs. The sides are then whole databases or directories, whose tables of those names are compared.
	Tables Names `json:"tables,omitempty"`
	// Exclude lists globs of tables to leave out.
	Exclude Names `json:"exclude,omitempty"`
	// Overrides holds the settings of single tables.
	Overrides map[string]Override `json:"overrides,omitempty"`
	// Recheck is how many times to read the differing keys again, where a side is still being written.
	Recheck int `json:"recheck,omitempty"`
	// Settle is how long to wait before each of those readings. The default is 10s.
	Settle string `json:"settle,omitempty"`
	// Timezone is the IANA zone of times that carry none, and of today. The default is UTC.
	Timezone string `json:"timezone,omitempty"`
	// MaxRejects is how many rejected rows, over both sides, leave a run incomplete rather than in error.
	MaxRejects int64 `json:"max_rejects,omitempty"`
	// Out lists the files to write, each in the format that its extension names.
	Out Files `json:"out,omitempty"`
	// Rejects is the .csv or .jsonl file to write the rejected rows to, with their place and reason.
	Rejects string `json:"rejects,omitempty"`
	// FailIf is the condition, such as "different > 0.1%", under which differences raise an alert. The default is any.
	FailIf string `json:"fail_if,omitempty"`
	// MinRows raises an alert if either side has fewer rows.
	MinRows int64 `json:"min_rows,omitempty"`
	// Notify lists the webhooks that are told the outcome.
	Notify []Notify `json:"notify,omitempty"`
	// Shards is how many shards to cut the work into. The default follows the size of the data.
	Shards int `json:"shards,omitempty"`
	// ShardRows is about how many rows of the larger side to put in a shard. It is the other way to say shards.
	ShardRows int64 `json:"shard_rows,omitempty"`
	// Concurrency is the most shards that run at once. The default is as many as the workers take.
	Concurrency int `json:"concurrency,omitempty"`
	// RowsPerSecond is the most rows that the shards read in a second, over both sides.
	RowsPerSecond int64 `json:"rows_per_second,omitempty"`
	// Memory bounds the memory of a process that works on the run, such as 256MiB. The default is 1GiB.
	Memory string `json:"memory,omitempty"`
}

// Names is a list, of which a single item may be written without brackets.
type Names []string

// Files is a list of locations.
type Files = Names

// Override holds one table's settings. Its ignore and compare add to the job's.
type Override struct {
	// Key lists the columns that identify a row.
	Key []string `json:"key,omitempty"`
	// Ignore lists columns that are not compared.
	Ignore []string `json:"ignore,omitempty"`
	// Compare says how single columns are compared.
	Compare map[string]Compare `json:"compare,omitempty"`
	// Left holds the rules for the table on the left, in place of the side's own.
	Left *Rules `json:"left,omitempty"`
	// Right holds the rules for the table on the right.
	Right *Rules `json:"right,omitempty"`
	// Against names the table on the right, if that has another name.
	Against string `json:"against,omitempty"`
}

// Notify is a webhook. It is written as a bare connection, or as a block.
type Notify struct {
	// Location is the @connection that holds the webhook's URL.
	Location string `json:"location"`
	// Format is json or slack. The default is slack for Slack's own URLs, else json.
	Format string `json:"format,omitempty"`
	// On is always, or alert to keep quiet about runs that pass. The default is always.
	On string `json:"on,omitempty"`
}

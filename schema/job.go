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
	// Key lists the columns that identify a row. The default is either side's primary key, else the whole row.
	Key []string `json:"key,omitempty"`
	// Ignore lists columns that are neither read nor compared.
	Ignore []string `json:"ignore,omitempty"`
	// Compare says how single columns are compared.
	Compare map[string]Compare `json:"compare,omitempty"`
	// Timezone is the IANA zone of times that carry none. The default is UTC.
	Timezone string `json:"timezone,omitempty"`
	// MaxRejects is how many malformed rows, over both sides, leave a run incomplete rather than in error.
	MaxRejects int64 `json:"max_rejects,omitempty"`
	// Out is the file to write the differences to: .jsonl, .csv or .parquet.
	Out string `json:"out,omitempty"`
	// Shards is how many shards to cut the work into. The default follows the size of the data.
	Shards int `json:"shards,omitempty"`
	// Memory bounds the memory of a process that works on the run, such as 256MiB. The default is 1GiB.
	Memory string `json:"memory,omitempty"`
}

// Side is one of the two datasets. It is written as a bare location, or as a block.
type Side struct {
	// Location is a file, directory, glob, S3 prefix, database table or @connection.
	Location string `json:"location"`
	// Format is either csv or parquet. The default follows the file's extension, else its first bytes.
	Format string `json:"format,omitempty"`
	// Delimiter separates the fields of a text file. The default is whichever of , ; | and tab the file uses.
	Delimiter string `json:"delimiter,omitempty"`
	// Encoding is a text file's character set, such as windows-1252. The default is UTF-8, or UTF-16 after its mark.
	Encoding string `json:"encoding,omitempty"`
	// HeaderRow is the line of a text file that names the columns, counted from 1.
	HeaderRow int `json:"header_row,omitempty"`
	// Null is how a text file spells NULL. Unless it is set, NULL and the empty text count as one.
	Null *string `json:"null,omitempty"`
}

// Compare says how one column is compared.
type Compare struct {
	// Tolerance is the largest gap that counts as equal: a number such as 0.01, or a duration such as 1ms.
	Tolerance Tolerance `json:"tolerance,omitempty"`
	// As is the way to read its values: text, number or time.
	As string `json:"as,omitempty"`
}

// Tolerance is kept as it was written, so that it never passes through a float.
type Tolerance string

package schema

// Connection is a named place that jobs refer to as @name. It is written as a bare location, or as a block.
type Connection struct {
	// Location is a directory, an S3 prefix or a database. ${NAME} stands for an environment variable.
	Location string `json:"location"`
	// Writable lets a worker write inside the location.
	Writable bool `json:"writable,omitempty"`
}

// ParseConnections reads a connections file as strictly as ParseJob reads a job.
func ParseConnections(data []byte) (map[string]Connection, error) {
	return parse[map[string]Connection](data, "the connections file")
}

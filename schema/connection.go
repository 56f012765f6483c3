package schema

// Connection is a named place that jobs refer to as @name. It is written as a bare location, or as a block.
type Connection struct {
	// Location is a directory, an S3 prefix, a database or a URL. ${NAME} stands for an environment variable.
	Location string `json:"location"`
	// Writable lets a worker write inside the location.
	Writable bool `json:"writable,omitempty"`
	// SQL lets a worker run a job's query.
	SQL bool `json:"sql,omitempty"`
	// MaxConnections is the most connections that one run opens to the database, over all its workers.
	MaxConnections int `json:"max_connections,omitempty"`
	// Headers are sent with each request to a URL.
	Headers map[string]string `json:"headers,omitempty"`
	// Auth holds an API's credentials.
	Auth *Auth `json:"auth,omitempty"`
}

// ParseConnections reads a connections file as strictly as ParseJob reads a job.
func ParseConnections(data []byte) (map[string]Connection, error) {
	return parse[map[string]Connection](data, "the connections file")
}

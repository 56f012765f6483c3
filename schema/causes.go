package schema

// Findings say why a run's sides may differ. They quote rows, so they are kept in the store and never in a Summary.
type Findings struct {
	Causes []Cause `json:"causes,omitempty"`
	Totals []Total `json:"totals,omitempty"`
	// SuggestedKey is set where the run had no key, and these columns tell the differing rows apart.
	SuggestedKey []string `json:"suggested_key,omitempty"`
	// Tables holds each table's own findings, in a run over many.
	Tables map[string]Findings `json:"tables,omitempty"`
}

// Cause is an explanation that fits some differences. It is a hint, and never changes the verdict.
type Cause struct {
	// Kind names the explanation, such as time_shift.
	Kind string `json:"kind"`
	// Change is changed, removed or added. Removed rows that meet added ones count as removed.
	Change  string   `json:"change"`
	Columns []string `json:"columns"`
	Text    string   `json:"text"`
	// Rows is how many it explains, of the column's changes or of the removed or added rows.
	Rows int64 `json:"rows"`
	Of   int64 `json:"of"`
	// Rule is the YAML that would accept those differences, if added to the job. Option is the same as flags.
	Rule   string `json:"rule,omitempty"`
	Option string `json:"option,omitempty"`
	// Ambiguous says that the values are numbers or dates in a local spelling, which is never guessed.
	Ambiguous bool `json:"ambiguous,omitempty"`
}

// Total is a numeric column's sum over the differing rows, as exact decimals. Gap is right less left.
type Total struct {
	Column string `json:"column"`
	Left   string `json:"left"`
	Right  string `json:"right"`
	Gap    string `json:"gap"`
}

// Explained is a summary with its findings, as the command prints it.
type Explained struct {
	Summary
	Causes       []Cause              `json:"causes,omitempty"`
	Totals       []Total              `json:"totals,omitempty"`
	SuggestedKey []string             `json:"suggested_key,omitempty"`
	Tables       map[string]Explained `json:"tables,omitempty"`
}

// Explain joins a summary and its findings, table by table.
func Explain(s Summary, f Findings) Explained {
	e := Explained{s, f.Causes, f.Totals, f.SuggestedKey, map[string]Explained{}}
	for name, table := range s.Tables {
		e.Tables[name] = Explain(table, f.Tables[name])
	}
	return e
}

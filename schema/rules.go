package schema

// Rules reshape a side's rows. They apply in the order of these fields.
type Rules struct {
	// Columns says how the text of single columns is spelt.
	Columns map[string]Column `json:"columns,omitempty"`
	// Rename gives columns new names, as old: new.
	Rename map[string]string `json:"rename,omitempty"`
	// Lookups holds tables of text, by name, for the function lookup.
	Lookups map[string]map[string]string `json:"lookups,omitempty"`
	// Derive adds or replaces columns, as name: expression.
	Derive map[string]string `json:"derive,omitempty"`
	// Where is an expression. Only the rows for which it is true are kept.
	Where string `json:"where,omitempty"`
	// GroupBy lists columns. The rows that agree in them become one row, of those columns, the sums and the count.
	GroupBy []string `json:"group_by,omitempty"`
	// Sum lists the columns to add up in each group.
	Sum []string `json:"sum,omitempty"`
	// Count names a column to add, which counts each group's rows.
	Count string `json:"count,omitempty"`
	// Select lists the only columns to keep.
	Select []string `json:"select,omitempty"`
}

// Column says how a column's text is spelt.
type Column struct {
	// Type is text, number, date, time or boolean. The default follows the other fields.
	Type string `json:"type,omitempty"`
	// Format is the spelling of a date or time, such as dd/mm/yyyy.
	Format string `json:"format,omitempty"`
	// Thousands is the mark between groups of digits.
	Thousands string `json:"thousands,omitempty"`
	// Decimal is the mark before a fraction.
	Decimal string `json:"decimal,omitempty"`
}

func (r *Rules) validate(string) error { return nil }

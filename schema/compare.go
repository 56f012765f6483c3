package schema

// Compare says how one column is compared.
type Compare struct {
	// Tolerance is the largest gap that counts as equal: a number such as 0.01, a share of the larger value such as 0.1%,
	// or a duration such as 1ms.
	Tolerance Tolerance `json:"tolerance,omitempty"`
	// As is the way to read its values: text, number or time.
	As string `json:"as,omitempty"`
	// IgnoreCase compares text without regard to letter case.
	IgnoreCase bool `json:"ignore_case,omitempty"`
	// Trim compares text without the white space at its ends.
	Trim bool `json:"trim,omitempty"`
}

// Tolerance is kept as it was written, so that it never passes through a float.
type Tolerance string

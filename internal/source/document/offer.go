package document

import "strings"

// MaxCandidates is the most paths that a message offers.
const MaxCandidates = 8

// Offer spells some paths as the ends of locations.
func Offer(paths []string) string {
	return "#" + strings.Join(paths[:min(len(paths), MaxCandidates)], " or #")
}

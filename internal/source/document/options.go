package document

import (
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/schema"
)

// CheckOptions refuses the options that only rows of text have. Null is among them unless the format is untyped.
func CheckOptions(side schema.Side, name, format string, untyped bool) error {
	for _, option := range []struct {
		name string
		set  bool
	}{
		{"delimiter", side.Delimiter != ""},
		{"header_row", side.HeaderRow != 0},
		{"skip_footer", side.SkipFooter != 0},
		{"pattern", side.Pattern != ""},
		{"widths", len(side.Widths) > 0},
		{"null", side.Null != nil && !untyped},
	} {
		if option.set {
			return fault.Inputf("%s is set, but %s is %s, which has no use for it; remove it", option.name, name, format)
		}
	}
	return nil
}

// MaxCandidates is the most paths that a message offers.
const MaxCandidates = 8

// Offer spells some paths as the ends of locations.
func Offer(paths []string) string {
	return "#" + strings.Join(paths[:min(len(paths), MaxCandidates)], " or #")
}

package source

import (
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/schema"
)

// CheckOptions refuses any option for reading text but those that a dataset takes. What says what it is, as in "JSON".
func CheckOptions(side schema.Side, name, what string, taken ...string) error {
	for _, option := range []struct {
		name string
		set  bool
	}{
		{"delimiter", side.Delimiter != ""}, {"encoding", side.Encoding != ""}, {"header_row", side.HeaderRow != 0},
		{"skip_footer", side.SkipFooter != 0}, {"null", side.Null != nil}, {"pattern", side.Pattern != ""}, {"widths", len(side.Widths) > 0},
	} {
		if option.set && !slices.Contains(taken, option.name) {
			return fault.Inputf("%s is set, but does not apply to %s, which is %s; remove it", option.name, name, what)
		}
	}
	return nil
}

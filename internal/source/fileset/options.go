package fileset

import (
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/schema"
)

// CheckOptions refuses each option for reading files that a side sets, other than those that a format takes.
// What says what the file is, as in "a Parquet file".
func CheckOptions(file File, side schema.Side, what string, taken ...string) error {
	for _, option := range []struct {
		name string
		set  bool
	}{
		{"delimiter", side.Delimiter != ""}, {"encoding", side.Encoding != ""}, {"header_row", side.HeaderRow != 0},
		{"skip_footer", side.SkipFooter != 0}, {"null", side.Null != nil},
	} {
		if option.set && !slices.Contains(taken, option.name) {
			return fault.Inputf("%s is set, but does not apply to %s, which is %s; remove it", option.name, file.Name, what)
		}
	}
	return nil
}

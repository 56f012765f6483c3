// Package early, when imported, turns the garbage collector off until memory.Limit is called. Other packages allocate
// enough as they are initialised to set it off three times. This one imports next to nothing, and so comes before them.
package early

import "runtime/debug"

func init() { debug.SetGCPercent(-1) }

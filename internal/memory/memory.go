// Package memory shares a process's memory out among its tasks, and keeps the process within it.
package memory

import (
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// unmanaged is resident memory that the Go runtime does not count: the program's own pages, and SQLite's heap.
	unmanaged = 112 << 20
	// temporal is the heap and stacks that Temporal's server and worker keep alive.
	temporal = 28 << 20
	// leastFree is what a process takes on top of those two, whatever it is told.
	leastFree = 32 << 20
	// leastTask is the share below which running fewer tasks at once is the faster way.
	leastTask = 40 << 20
)

func free(total int64) int64 { return max(leastFree, total-unmanaged-temporal) }

// forTasks leaves three tenths of what is free to the collector, which would otherwise never rest.
func forTasks(total int64) int64 { return free(total) / 10 * 7 }

// Slots returns how many tasks a process of the given size runs at once.
func Slots(total int64) int {
	return max(1, min(runtime.GOMAXPROCS(0), int(forTasks(total)/leastTask)))
}

// Share returns how many bytes each of so many tasks may use.
func Share(total int64, slots int) int64 { return forTasks(total) / int64(slots) }

// Limit keeps the process's resident size under total. Short of that, garbage is collected lazily, and not at all
// in the first moments: a small run is over by then.
func Limit(total int64) {
	debug.SetMemoryLimit(temporal + free(total)/10*9) // The limit is soft, so it stands a little inside.
	time.AfterFunc(250*time.Millisecond, func() { debug.SetGCPercent(100) })
}

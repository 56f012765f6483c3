// Package memory shares a process's memory out among its tasks, and keeps the process within it.
package memory

import (
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// idle is the resident size of a process that runs Temporal and no task.
	idle = 110 << 20
	// unmanaged is the part that the Go runtime does not count: the program's pages, and SQLite's heap.
	unmanaged = 90 << 20
	// leastTask is the share below which running fewer tasks at once is the faster way.
	leastTask = 40 << 20
)

// forTasks leaves three tenths of what is free to the collector, which would otherwise never rest.
func forTasks(total int64) int64 { return (total - idle) / 10 * 7 }

// Slots returns how many tasks a process of the given size runs at once.
func Slots(total int64) int {
	return max(1, min(runtime.GOMAXPROCS(0), int(forTasks(total)/leastTask)))
}

// Share returns how many bytes each of so many tasks may use.
func Share(total int64, slots int) int64 { return forTasks(total) / int64(slots) }

// Limit keeps the process's resident size under total. Short of that, garbage is collected lazily, and not at all
// in the first moments: a small run is over by then.
func Limit(total int64) {
	debug.SetMemoryLimit((total - unmanaged) / 20 * 19)
	debug.SetGCPercent(-1)
	time.AfterFunc(250*time.Millisecond, func() { debug.SetGCPercent(300) })
}

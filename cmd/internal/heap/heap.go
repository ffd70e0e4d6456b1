// Package heap tunes the garbage collector for the spiral command: it collects less often, up to a memory limit.
// Only a main package may import it.
//
// The tuning is in init, and the package imports almost nothing, so that it runs before the SDKs initialize
// their tables, which would otherwise trigger two collections at the start of every command.
package heap

import (
	"math"
	"os"
	"runtime/debug"
)

func init() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(400)
		debug.SetMemoryLimit(128 << 20)
	}
}

// RaiseLimit scales the memory limit for a process that serves projectCount projects.
func RaiseLimit(projectCount int) {
	if limit := debug.SetMemoryLimit(-1); os.Getenv("GOMEMLIMIT") == "" && limit < math.MaxInt32 {
		debug.SetMemoryLimit(limit * int64(1+projectCount))
	}
}

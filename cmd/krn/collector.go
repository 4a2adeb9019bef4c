// Most runs last a few milliseconds, and the collector's defaults suit longer ones.

package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// firstCollection is the heap at which garbage is first collected. Go's own is 4 MiB, and most
// compilations would end just after paying for a collection or two.
const firstCollection = 64 << 20

// delayCollection turns the collector off until then, unless the user has tuned it.
func delayCollection() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	percent, limit := debug.SetGCPercent(-1), debug.SetMemoryLimit(firstCollection)
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}, struct{}{})
}

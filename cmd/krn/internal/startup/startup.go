// Package startup readies the memory of the process that imports it for a run of a few milliseconds, a third of which
// would otherwise go in page faults.
//
// It is a package of its own, which imports only the runtime, so that it is initialised first and the others gain too.
package startup

import "runtime"

func init() { //nolint:gochecknoinits // main would be too late
	runtime.MemProfileRate = 0
	growStack(0)
	if runtime.GOMAXPROCS(0) > 1 {
		prefault()
	}
}

// growStack enlarges the stack while it is empty. Left to double as the parser descends, it would be
// copied several times, each frame with it.
//
//go:noinline
func growStack(touch int) byte {
	if touch > 0 {
		var frame [48 << 10]byte
		return frame[touch]
	}
	return 0
}

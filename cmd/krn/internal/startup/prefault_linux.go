//go:build amd64 || arm64

package startup

import (
	"runtime"
	"unsafe"
)

// If Go or the kernel works otherwise than these say, the effort is only wasted.
const (
	page   = 4 << 10
	chunk  = 4 << 20    // Go maps its heap in these, aligned
	large  = 40 << 10   // such an object gets pages of its own, at the heap's end
	cached = 256 << 10  // about what a core has put aside to allocate from
	ahead  = 1280 << 10 // what most builds allocate; more would only slow the exit

	populateWrite = 23 // MADV_POPULATE_WRITE, since Linux 5.14
)

// prefault has an idle core fault in the heap that is about to be used. Huge pages would need no second core,
// but on a virtual machine one can cost as much as the faults that it saves.
func prefault() { go populateAfter(make([]byte, large)) }

func populateAfter(last []byte) {
	if room := chunk - end(last)%chunk; room < ahead {
		populate(end(last), min(room, cached))
		last = make([]byte, max(room+large, cached)) // untouched, so free; Go maps the next chunk for it
	}
	populate(end(last), ahead)
}

func end(b []byte) uintptr { return uintptr(unsafe.Pointer(&b[0])) + uintptr(len(b)) }

func populate(from, size uintptr) {
	madvise := uintptr(28)
	if runtime.GOARCH == "arm64" {
		madvise = 233
	}
	syscall(madvise, from&^(page-1), size, populateWrite)
}

// syscall is syscall.Syscall. Importing that package would put a dozen others' initialisation before this one's.
//
//go:linkname syscall syscall.Syscall
func syscall(number, a, b, c uintptr) (r1, r2, errno uintptr)

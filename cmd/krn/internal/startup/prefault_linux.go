//go:build amd64 || arm64

package startup

import (
	"runtime"
	"unsafe"
)

// If Go or the kernel works otherwise than these say, the effort is only wasted.
const (
	page   = 4 << 10
	chunk  = 4 << 20   // Go maps its heap in these, aligned
	large  = 40 << 10  // such an object gets pages of its own, at the heap's end
	cached = 256 << 10 // about what a core has put aside to allocate from
	early  = 768 << 10 // what is allocated by the time the source has been parsed
	later  = 512 << 10 // and by most builds after that; more would only slow the exit
	code   = 2 << 20   // the compiler's, which is linked just before this package's
)

// Advice to madvise, since Linux 5.14.
const (
	populateRead  = 22
	populateWrite = 23
)

// prefault has an idle core fault in the heap and the code that are about to be used. Huge pages would need no
// second core, but on a virtual machine one can cost as much as the faults that it saves.
func prefault() { go populateAfter(make([]byte, large)) }

func populateAfter(last []byte) {
	if room := chunk - end(last)%chunk; room < early+later {
		populate(end(last), min(room, cached), populateWrite)
		last = make([]byte, max(room+large, cached)) // untouched, so free; Go maps the next chunk for it
	}
	populate(end(last), early, populateWrite)
	populate(addressOf(prefault)-code, code, populateRead)
	populate(end(last)+early, later, populateWrite)
}

func end(b []byte) uintptr { return uintptr(unsafe.Pointer(&b[0])) + uintptr(len(b)) }

func addressOf(f func()) uintptr { return **(**uintptr)(unsafe.Pointer(&f)) }

func populate(from, size, advice uintptr) {
	madvise := uintptr(28)
	if runtime.GOARCH == "arm64" {
		madvise = 233
	}
	syscall(madvise, from&^(page-1), size, advice)
}

// syscall is syscall.Syscall. Importing that package would put a dozen others' initialisation before this one's.
//
//go:linkname syscall syscall.Syscall
func syscall(number, a, b, c uintptr) (r1, r2, errno uintptr)

//go:build amd64 || arm64

package startup

import (
	"os"
	"reflect"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestPopulateFaultsPagesInAndKeepsTheirContents(t *testing.T) {
	size := os.Getpagesize()
	memory, err := unix.Mmap(-1, 0, 4*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	require.NoError(t, err)
	defer func() { require.NoError(t, unix.Munmap(memory)) }()
	if unix.Madvise(memory[:size], unix.MADV_POPULATE_WRITE) != nil {
		t.Skip("this kernel cannot populate memory")
	}
	memory[5] = 7
	start := uintptr(unsafe.Pointer(&memory[0]))
	populate(start+5, uintptr(3*size), populateWrite)

	var resident [4]byte
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, start, uintptr(4*size), uintptr(unsafe.Pointer(&resident)))
	require.Zero(t, errno)
	assert.Equal(t, [4]byte{1, 1, 1, 0}, resident)
	assert.EqualValues(t, 7, memory[5])
}

func TestAddressOf(t *testing.T) {
	assert.Equal(t, reflect.ValueOf(prefault).Pointer(), addressOf(prefault))
}

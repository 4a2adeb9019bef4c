package mir

// Room returns an empty slice that can hold n elements, in the memory of s if it is large enough.
// Growing by append would touch every page twice over, and a process that compiles one kernel
// spends more on page faults than on any pass.
func Room[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, 0, n)
	}
	return s[:0]
}

// Zeroed returns n zero elements, in the memory of s if it is large enough.
func Zeroed[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, n+n/4)
	}
	clear(s[:n])
	return s[:n]
}

package ir

// Buffers that the passes reuse, so that a warm optimiser hardly allocates.

// A table maps Values to what a pass knows of them, and keeps its memory between kernels.
type table[T any] []T

// reset makes t hold n zeros.
func (t *table[T]) reset(n Value) {
	if int(n) > cap(*t) {
		*t = make(table[T], n, roomFor(int(n)))
		return
	}
	*t = (*t)[:n]
	clear(*t)
}

// roomFor returns the capacity for a buffer of n elements, which later passes may outgrow a little.
func roomFor(n int) int { return n + n/4 + 32 }

// extended returns s with one more element, whose contents are stale. It doubles the capacity where append
// would add a quarter, and so copy a long kernel five times over.
func extended[T any](s []T) []T {
	if len(s) == cap(s) {
		s = append(make([]T, 0, 2*len(s)+1), s...)
	}
	return s[:len(s)+1]
}

// emptied returns an empty slice with room for at least n elements, reusing s if it can.
func emptied[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, 0, roomFor(n))
	}
	return s[:0]
}

// A scratch hands out short lists of Values, all of which last until it is emptied.
type scratch []Value

func (s *scratch) take(n int) []Value {
	if cap(*s)-len(*s) < n {
		*s = make(scratch, 0, max(2*cap(*s), n, 64))
	}
	start := len(*s)
	*s = (*s)[:start+n]
	return (*s)[start : start+n : start+n]
}

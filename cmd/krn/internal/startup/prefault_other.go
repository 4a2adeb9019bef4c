//go:build !linux || !(amd64 || arm64)

package startup

func prefault() {}

//go:build !linux

package startup

func prefault() {}

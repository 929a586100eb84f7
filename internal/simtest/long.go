package simtest

import (
	"os"
	"testing"
)

func inCI() bool { return os.Getenv("CI") == "true" }

// Long skips a test that takes many seconds, unless CI=true.
func Long(tb testing.TB) {
	tb.Helper()
	if !inCI() {
		tb.Skip("it is long; set CI=true to run it")
	}
}

// Rounds returns how often a seeded test repeats: full if CI=true, and else quick.
func Rounds(quick, full uint64) uint64 {
	if inCI() {
		return full
	}
	return quick
}

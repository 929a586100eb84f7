package simtest

import (
	"os/exec"
	"testing"
)

// Program finds a program on PATH. Without it the test is skipped, except in
// CI, where a skip would pass unseen.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil && inCI() {
		tb.Fatal(err)
	} else if err != nil {
		tb.Skip(err)
	}
	return path
}

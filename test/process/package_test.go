//go:build linux

package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"example.com/draftsnap/internal/simtest"
)

func TestAnotherModuleUsesThePackage(t *testing.T) {
	simtest.Long(t)
	s, dir := newSite(t, 3, 120), t.TempDir()
	root, err := filepath.Abs("../..")
	if err == nil {
		err = os.CopyFS(dir, os.DirFS("testdata/consumer"))
	}
	if err != nil {
		t.Fatal(err)
	}
	// A workspace stands in for a published version.
	for name, text := range map[string]string{
		"go.mod":  "module example.org/consumer\n\ngo 1.26.0\n",
		"go.work": fmt.Sprintf("go 1.26.0\n\nuse .\nuse %q\n", root),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-tags=disable_grpc_modules", "-o", "consumer", ".")
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	consumer := exec.CommandContext(t.Context(), filepath.Join(dir, "consumer"))
	consumer.Env = s.env
	out, err := consumer.Output()
	if err != nil {
		t.Fatal(err)
	}
	s.finished(s.parse(string(out)))
}

func TestPackageShowsNoInternalType(t *testing.T) {
	doc, err := exec.CommandContext(t.Context(), "go", "doc", "-all", "example.com/draftsnap/export").Output()
	if err != nil {
		t.Fatal(err)
	}
	internal := regexp.MustCompile(`\b(account|app|archive|draft|fault|gmail|queue|retry|store)\.[A-Z]\w+`)
	if found := internal.FindAll(doc, -1); found != nil {
		t.Errorf("package export shows %s", found)
	}
}

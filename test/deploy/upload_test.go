package deploy

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/draftsnap/internal/simtest"
)

// strays are what an operator may leave in a checkout.
var strays = []string{
	"client_secret.json", "client_secret_123.apps.googleusercontent.com.json", "token.json", "ana@example.com.json",
	"credentials.json", "oauth2.txt", ".env", ".deploy/acme-mail.flags", "export/token.json", "internal/store/token.json",
	"snapshots/drafts/dt=2027-01-02/run=1/ana@example.com.ndjson", "snapshots/runs/plan.json", "draftsnap-demo-1/runs/plan.json",
}

const generatedMain = `package main

import (
	"log"

	_ "example.com/draftsnap"
	"github.com/GoogleCloudPlatform/functions-framework-go/funcframework"
)

func main() { log.Fatal(funcframework.Start("8080")) }
`

// upload returns a folder with the files that gcloud selects from a littered copy of the checkout.
func upload(t *testing.T) (dir string, files []string) {
	t.Helper()
	gcloud := simtest.Program(t, "gcloud")
	littered := t.TempDir()
	check(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == ".git" || name == "snapshots"):
			return fs.SkipDir
		case entry.Type().IsRegular():
			writeFile(t, filepath.Join(littered, name), readFile(t, filepath.Join(root, name)))
		}
		return nil
	}))
	for _, name := range append([]string{"export/testdata/fixture.go", "scratch/main.go"}, strays...) {
		writeFile(t, filepath.Join(littered, name), "private")
	}

	dir = t.TempDir()
	files = zipped(t, gcloud, littered)
	for _, name := range files {
		writeFile(t, filepath.Join(dir, name), readFile(t, filepath.Join(littered, name)))
	}
	return dir, files
}

// zipSource makes the zip as `gcloud functions deploy` does, and lists its files.
const zipSource = `
import sys, zipfile
sdk, source, scratch = sys.argv[1:]
sys.path[:0] = [sdk + "/lib/third_party", sdk + "/lib"]
from googlecloudsdk.command_lib.functions import source_util
names = zipfile.ZipFile(source_util.CreateSourcesZipFile(scratch, source)).namelist()
print(*[name for name in names if not name.endswith("/")])
`

func zipped(t *testing.T, gcloud, source string) []string {
	t.Helper()
	info := offline(t, nil, gcloud, "info", "--format=value(installation.sdk_root,basic.python_location)")
	sdk, python, _ := strings.Cut(strings.TrimSpace(info), "\t")
	return strings.Fields(offline(t, nil, python, "-c", zipSource, sdk, source, t.TempDir()))
}

func TestUploadBuildsAsAFunction(t *testing.T) {
	t.Parallel()
	dir, files := upload(t)
	packages, rootNames, registers := map[string]bool{}, map[string]bool{}, false
	for _, name := range files {
		if name == "go.mod" || name == "go.sum" {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.ImportsOnly)
		if err != nil || strings.HasSuffix(name, "_test.go") {
			t.Fatalf("%s is uploaded, and is not the function's code", name)
		}
		packages[path.Join("example.com/draftsnap", path.Dir(name))] = true
		if path.Dir(name) == "." {
			rootNames[file.Name.Name] = true
			for _, spec := range file.Imports {
				registers = registers || strings.HasSuffix(spec.Path.Value, `/functions-framework-go/functions"`)
			}
		}
	}
	// The buildpack picks its main from these two facts.
	equal(t, "root packages", rootNames, map[string]bool{"draftsnap": true})
	equal(t, "the root imports the framework", registers, true)

	writeFile(t, filepath.Join(dir, "functions.local/app/main.go"), generatedMain)
	goTool := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off")
		return output(t, cmd)
	}
	// -mod=mod completes go.mod as the buildpack's go mod tidy does, without fetching the tests of every dependency.
	goTool("build", "-mod=mod", "-o", filepath.Join(t.TempDir(), "function"), "./functions.local/app")
	linked := strings.Fields(goTool("list", "-deps", "./functions.local/app"))
	for name := range packages {
		if !slices.Contains(linked, name) {
			t.Errorf("%s is uploaded but not linked: add it to .gcloudignore", name)
		}
	}
}

func TestGitIgnoresStrays(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	kept := []string{"cmd/draftsnap/main.go", "internal/account/testdata/token.json", "internal/account/token.go"}
	writeFile(t, filepath.Join(dir, ".gitignore"), readFile(t, filepath.Join(root, ".gitignore")))
	for _, name := range slices.Concat(kept, strays) {
		writeFile(t, filepath.Join(dir, name), "text")
	}
	git := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), simtest.Program(t, "git"), args...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir}
		return output(t, cmd)
	}
	git("init")
	equal(t, "files that git would add", strings.Fields(git("ls-files", "--others", "--exclude-standard")), append([]string{".gitignore"}, kept...))
}

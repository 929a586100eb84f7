//go:build deploy

package deploy

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"example.com/draftsnap/internal/sim"
	"example.com/draftsnap/internal/simtest"
)

const releaseVersion = "1.2.3"

func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), simtest.Program(t, program), args...)
	cmd.Dir = dir
	return output(t, cmd)
}

// freshClone returns a clone of the working tree, at a release's tag.
func freshClone(t *testing.T) string {
	t.Helper()
	origin := t.TempDir()
	for name := range strings.SplitSeq(runIn(t, root, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"), "\x00") {
		if info, err := os.Stat(filepath.Join(root, name)); err == nil && info.Mode().IsRegular() {
			writeFile(t, filepath.Join(origin, name), readFile(t, filepath.Join(root, name)))
			check(t, os.Chmod(filepath.Join(origin, name), info.Mode()))
		}
	}
	runIn(t, origin, "git", "init")
	runIn(t, origin, "git", "add", "--all")
	runIn(t, origin, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=Release")
	runIn(t, origin, "git", "tag", "v"+releaseVersion)
	clone := t.TempDir()
	runIn(t, origin, "git", "clone", origin, clone)
	return clone
}

// checkProgram runs the CLI with no other program on the path.
func checkProgram(t *testing.T, program string) {
	t.Helper()
	run := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir = t.TempDir()
		cmd.Env = []string{"PATH=" + cmd.Dir, "HOME=" + cmd.Dir, "TMPDIR=" + cmd.Dir, "HTTPS_PROXY=http://127.0.0.1:9", "GCE_METADATA_HOST=127.0.0.1:9"}
		return output(t, cmd)
	}
	equal(t, "version", run("--version"), "draftsnap v"+releaseVersion+"\n")
	contains(t, run("demo"), "@example.com")
}

func TestGoInstall(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	install := exec.CommandContext(t.Context(), "go", "install", "./cmd/draftsnap")
	install.Dir = freshClone(t)
	install.Env = append(os.Environ(), "GOBIN="+bin, "GOFLAGS=-buildvcs=auto") // the default, which a machine may have changed
	output(t, install)
	checkProgram(t, filepath.Join(bin, "draftsnap"))
}

func TestRelease(t *testing.T) {
	t.Parallel()
	clone := freshClone(t)
	for _, name := range append([]string{"deploy/token.json", "deploy/terraform/example/terraform.tfstate"}, strays...) {
		writeFile(t, filepath.Join(clone, name), sim.CloudToken)
	}
	runIn(t, clone, "goreleaser", "release", "--clean")

	const name = "draftsnap_" + releaseVersion + "_"
	dist := filepath.Join(clone, "dist")
	checksums := ""
	for _, archive := range []string{"darwin_amd64.tar.gz", "darwin_arm64.tar.gz", "linux_amd64.tar.gz", "linux_arm64.tar.gz", "windows_amd64.zip"} {
		sum := sha256.Sum256([]byte(readFile(t, filepath.Join(dist, name+archive))))
		checksums += fmt.Sprintf("%x  %s\n", sum, name+archive)
	}
	equal(t, "checksums", readFile(t, filepath.Join(dist, "checksums.txt")), checksums)

	downloads := t.TempDir()
	ours := name + runtime.GOOS + "_" + runtime.GOARCH
	runIn(t, downloads, "tar", "-xzf", filepath.Join(dist, ours+".tar.gz"))
	unpacked := filepath.Join(downloads, ours)
	check(t, filepath.WalkDir(unpacked, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && readFile(t, path) == sim.CloudToken {
			t.Errorf("%s was packed", path)
		}
		return err
	}))
	checkProgram(t, filepath.Join(unpacked, "draftsnap"))
	contains(t, runIn(t, downloads, filepath.Join(unpacked, "deploy.sh"), "--help"), "Usage")

	s := newSite(t)
	s.source = unpacked
	s.succeeds(with(minimal, "--watch", "outside")...)
	mailboxes := s.signIn()
	function := s.start()
	function.cli = filepath.Join(unpacked, "draftsnap")
	function.checkRun(function.fire().Run, mailboxes)

	example := &workspace{site: s, dir: filepath.Join(unpacked, "deploy/terraform/example")}
	example.init()
	output(t, example.tofu("plan", "-var=project="+project, "-var=admin=root@example.com"))
}

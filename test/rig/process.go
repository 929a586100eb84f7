package rig

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Programs are the paths of the built programs.
type Programs struct{ Function, CLI string }

// Build compiles the function and the CLI into dir, with the tag that a
// deployment uses.
func Build(ctx context.Context, dir string) (Programs, error) {
	build := exec.CommandContext(ctx, "go", "build", "-tags=disable_grpc_modules", "-o", dir, "example.com/draftsnap/test/function", "example.com/draftsnap/cmd/draftsnap")
	if out, err := build.CombinedOutput(); err != nil {
		return Programs{}, fmt.Errorf("go build: %w\n%s", err, out)
	}
	return Programs{Function: filepath.Join(dir, "function"), CLI: filepath.Join(dir, "draftsnap")}, nil
}

// Instance is a process that serves the function.
type Instance struct {
	*exec.Cmd
	URL string
	// Output may be read once the process has been waited for.
	Output bytes.Buffer
}

// Start runs a command that serves on $PORT, and waits until it listens.
func Start(ctx context.Context, env []string, command ...string) (*Instance, error) {
	l, err := listen(ctx)
	if err != nil {
		return nil, err
	}
	address := l.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	if err := l.Close(); err != nil {
		return nil, err
	}
	i := &Instance{Cmd: exec.CommandContext(ctx, command[0], command[1:]...), URL: "http://" + address}
	i.Env = slices.Concat(env, []string{"PORT=" + port, "FUNCTION_TARGET=ExportDrafts"})
	i.Stdout, i.Stderr = &i.Output, &i.Output
	if err := i.Start(); err != nil {
		return nil, err
	}
	for start := time.Now(); time.Since(start) < time.Minute && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
			return i, conn.Close()
		}
	}
	i.Kill()
	return nil, fmt.Errorf("%s never listened: %s", command[0], &i.Output)
}

// Kill sends SIGKILL, and waits for the process to end.
func (i *Instance) Kill() {
	_ = i.Process.Kill()
	_ = i.Wait()
}

// Post triggers the function. The status is 0 if there was no answer.
func (i *Instance) Post(ctx context.Context, body string, header http.Header) (status int, reply string) {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, i.URL, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	if header != nil {
		r.Header, r.Host = header, header.Get("Host")
	}
	resp, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text)
}

// PeakMemory returns the most bytes that a live process has had resident, or 0.
// The figure that wait4 gives would include its parent's.
func PeakMemory(p *os.Process) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	kib, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	n, _ := strconv.Atoi(kib)
	return n << 10
}

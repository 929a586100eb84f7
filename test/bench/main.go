// Command bench times the built function and CLI against the simulator, and
// prints a Markdown table. It needs Linux.
//
//	go run ./test/bench [REGEXP]
//
// Its folders and buckets lie in TMPDIR.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"example.com/draftsnap/test/rig"
)

func main() {
	log.SetFlags(0)
	run := bench
	if os.Getenv(bareVariable) != "" {
		run = bareLoop
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func bench(ctx context.Context) error {
	chosen, err := regexp.Compile(strings.Join(os.Args[1:], "|"))
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "draftsnap-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder
	built, err := build(ctx, dir)
	if err != nil {
		return err
	}
	fmt.Println("| Work | Through | Time | Floor | Gmail calls | All requests | Units | Connections | Objects | CPU | Peak memory |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, w := range workloads {
		for _, through := range w.through {
			if !chosen.MatchString(w.name + " " + string(through)) {
				continue
			}
			m, err := w.measure(ctx, built, through, dir)
			if err != nil {
				return fmt.Errorf("%s through %s: %w", w.name, through, err)
			}
			fmt.Printf("| %s | %s | %s | %s | %d | %d | %d | %d | %d | %s | %d MiB |\n", w.name, through,
				seconds(m.wall), seconds(m.floor), m.gmailCalls(), m.requests(), m.Units, m.Connections, m.objects, seconds(m.cpu), m.peak>>20)
		}
	}
	return nil
}

// programs are the paths of what is timed.
type programs struct {
	rig.Programs
	consumer string // a program that uses package export
}

func build(ctx context.Context, dir string) (programs, error) {
	built, err := rig.Build(ctx, dir)
	if err != nil {
		return programs{}, err
	}
	consumer := filepath.Join(dir, "consumer")
	cmd := exec.CommandContext(ctx, "go", "build", "-tags=disable_grpc_modules", "-o", consumer, "./test/process/testdata/consumer")
	cmd.Stderr = os.Stderr
	return programs{Programs: built, consumer: consumer}, cmd.Run()
}

func seconds(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

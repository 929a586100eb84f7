package main

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"example.com/draftsnap/internal/cli/term"
	"example.com/draftsnap/internal/store"
)

// readMeter is a store that counts its reads aloud on a terminal. A command
// that is quick shows nothing.
type readMeter struct {
	store.Store
	reads atomic.Int64
	// stop clears the line for good.
	stop func()
}

func newReadMeter(s store.Store, w io.Writer) *readMeter {
	m := &readMeter{Store: s, stop: func() {}}
	if !term.Is(w) {
		return m
	}
	var drawing sync.WaitGroup
	stopped := make(chan struct{})
	m.stop = sync.OnceFunc(func() {
		close(stopped)
		drawing.Wait()
	})
	drawing.Go(func() {
		for line, tick := "", time.Tick(300*time.Millisecond); ; {
			select {
			case <-tick:
				line = "Read " + term.Count(int(m.reads.Load()), "object", "objects")
				fmt.Fprint(w, "\r", line)
			case <-stopped:
				fmt.Fprintf(w, "\r%*s\r", len(line), "")
				return
			}
		}
	})
	return m
}

func (m *readMeter) Read(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	defer m.reads.Add(1)
	return m.Store.Read(ctx, name, offset, length)
}

// before returns w, made to stop the meter before anything is written to it.
func (m *readMeter) before(w io.Writer) io.Writer { return afterMeter{m, w} }

type afterMeter struct {
	meter *readMeter
	w     io.Writer
}

func (a afterMeter) Write(p []byte) (int, error) {
	a.meter.stop()
	return a.w.Write(p)
}

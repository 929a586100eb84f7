// Package draftsnap is the Cloud Function ExportDrafts, which snapshots the
// drafts of Gmail mailboxes to Cloud Storage. Package export is the job, and
// internal/server its HTTP contract.
package draftsnap

import (
	"context"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/GoogleCloudPlatform/functions-framework-go/functions"

	"example.com/draftsnap/export"
	"example.com/draftsnap/internal/server"
)

func init() {
	functions.HTTP(server.Target, ExportDrafts)
	// As the deployed target, start now: a bad setting then fails the
	// deployment, and not tonight's run.
	if os.Getenv("FUNCTION_TARGET") == server.Target {
		_ = instance()
	}
}

// ExportDrafts starts or continues a run, and answers with where it stands.
func ExportDrafts(w http.ResponseWriter, r *http.Request) { instance().ServeHTTP(w, r) }

// instance is this process's server. The framework owns main, so the process
// is ended from here.
var instance = sync.OnceValue(func() *server.Server {
	// Cloud Run sends SIGTERM 10 s before it kills.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	s, err := start(ctx)
	if err != nil {
		server.NewLogger(os.Stderr).Error(err.Error(), "event", "bad_settings")
		os.Exit(1)
	}
	go func() {
		s.Drain()
		stop()
		os.Exit(0)
	}()
	return s
})

func start(ctx context.Context) (*server.Server, error) {
	settings, err := export.SettingsFromEnv()
	if err != nil {
		return nil, err
	}
	return server.New(ctx, settings, export.Network{}, os.Stdout)
}

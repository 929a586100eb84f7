package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"

	"github.com/GoogleCloudPlatform/functions-framework-go/funcframework"
	"github.com/GoogleCloudPlatform/functions-framework-go/functions"

	"example.com/draftsnap/export"
	"example.com/draftsnap/internal/server"
)

const loopback = "127.0.0.1"

type serveCmd struct {
	Port uint16 `env:"PORT" default:"8080" help:"The port to listen on, at 127.0.0.1."`
}

func (c *serveCmd) Run(ctx context.Context, e *env) error {
	a, err := e.open(ctx)
	if err != nil {
		return err
	}
	function, err := server.New(ctx, export.Settings(a.Settings), export.Network(e.network), e.stdout)
	if err != nil {
		return err
	}
	functions.HTTP(server.Target, notFromBrowser(function))
	// The framework serves its target at "/".
	if err := os.Setenv("FUNCTION_TARGET", server.Target); err != nil {
		return err
	}
	fmt.Fprintf(e.stderr, "Trigger a run with: curl -X POST http://%s:%d/\n", loopback, c.Port)
	failed := make(chan error, 1)
	go func() { failed <- funcframework.StartHostPort(loopback, strconv.Itoa(int(c.Port))) }()
	select {
	case err := <-failed:
		return fmt.Errorf("%w; choose another port with --port", err)
	case <-ctx.Done():
		function.Drain()
		return nil
	}
}

// notFromBrowser keeps web pages out, since nothing else guards the port. A
// browser marks every POST with Origin, and a page that has pointed its own
// name at this machine still sends that name as Host.
func notFromBrowser(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if r.Header.Get("Origin") != "" || r.Header.Get("Sec-Fetch-Site") != "" || host != loopback && host != "localhost" {
			http.Error(w, "draftsnap takes no requests from web pages; use curl -X POST http://"+loopback+":PORT/", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	}
}

package server

import (
	"io"
	"log/slog"
	"net/http"
	"regexp"
)

// NewLogger returns a logger whose lines Cloud Logging understands.
func NewLogger(w io.Writer) *slog.Logger {
	return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		switch a.Key {
		case slog.MessageKey:
			a.Key = "message"
		case slog.LevelKey:
			a.Key = "severity"
			if a.Value.String() == slog.LevelWarn.String() {
				a.Value = slog.StringValue("WARNING")
			}
		}
		return a
	}}))
}

var traceID = regexp.MustCompile(`\b[0-9a-fA-F]{32}\b`)

// withTrace files a request's log lines under its trace.
func withTrace(log *slog.Logger, r *http.Request) *slog.Logger {
	id := traceID.FindString(r.Header.Get("X-Cloud-Trace-Context") + " " + r.Header.Get("Traceparent"))
	if id != "" {
		return log.With("logging.googleapis.com/trace", id)
	}
	return log
}

package app

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"cloud.google.com/go/auth/httptransport"

	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/retry"
)

// Network is how Google is reached. The zero value is the real network with
// Application Default Credentials. Only code can change it, never a setting.
type Network struct {
	Transport   http.RoundTripper
	Credentials auth.TokenProvider
}

// Clients returns a client that adds no credentials, for calls that carry a
// mailbox's token, and one that adds the caller's own, for Google Cloud.
// Neither follows a redirect, which could take a token elsewhere.
func (n Network) Clients() (plain, cloud *http.Client) {
	if n.Transport == nil {
		n.Transport = &sharedConnections{next: newTransport()}
	}
	n.Transport = retry.Timeouts(n.Transport)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	plain = &http.Client{Transport: n.Transport, CheckRedirect: stay}
	authorized := sync.OnceValues(func() (*http.Client, error) { return n.authorize(plain) })
	return plain, &http.Client{Transport: cloudTransport{n.Transport, authorized}, CheckRedirect: stay}
}

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{KeepAlive: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		TLSHandshakeTimeout: 20 * time.Second,
		IdleConnTimeout:     90 * time.Second, // outlasts a wait for the minute's quota
		MaxIdleConnsPerHost: maxConcurrency,
		HTTP2: &http.HTTP2Config{
			// Without pings, every retry would go down the same dead connection.
			SendPingTimeout: 15 * time.Second, PingTimeout: 10 * time.Second,
			// A reply that waits for memory still fills this.
			MaxReceiveBufferPerStream: 1 << 20,
		},
	}
}

func (n Network) authorize(plain *http.Client) (*http.Client, error) {
	creds := auth.NewCredentials(&auth.CredentialsOptions{TokenProvider: n.Credentials})
	if n.Credentials == nil {
		var err error
		creds, err = credentials.DetectDefault(&credentials.DetectOptions{Scopes: []string{cloudScope}, Client: plain})
		if err != nil {
			return nil, noCredentials(err)
		}
		// With no file, they come from a metadata server, which only Cloud Run is sure to have.
		creds.TokenProvider = explainedTokens{creds.TokenProvider, creds.JSON() == nil && !onCloudRun()}
	}
	return httptransport.NewClient(&httptransport.Options{BaseRoundTripper: n.Transport, DisableTelemetry: true, Credentials: creds})
}

const cloudScope = "https://www.googleapis.com/auth/cloud-platform"

func onCloudRun() bool { return os.Getenv("K_SERVICE") != "" }

func noCredentials(err error) error {
	return fault.New(fault.NoCredentials, "there are no Google Cloud credentials: %s", fault.Quote(err.Error()))
}

// explainedTokens tells credentials that are missing or dead from a passing fault.
type explainedTokens struct {
	auth.TokenProvider
	guessed bool // nothing shows that they exist
}

func (t explainedTokens) Token(ctx context.Context) (*auth.Token, error) {
	token, err := t.TokenProvider.Token(ctx)
	if refusal, ok := errors.AsType[*auth.Error](err); ok && refusal.Response != nil && !refusal.Temporary() {
		return nil, fault.New(fault.NoCredentials, "Google refused the Google Cloud credentials (HTTP %d); they may have expired", refusal.Response.StatusCode)
	} else if err != nil && t.guessed {
		return nil, noCredentials(err)
	}
	return token, err
}

// cloudTransport looks for credentials when they are first needed, and sends
// them only to Google, wherever STORAGE_EMULATOR_HOST may point a library.
type cloudTransport struct {
	plain      http.RoundTripper
	authorized func() (*http.Client, error)
}

func (t cloudTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != "https" || !strings.HasSuffix(r.URL.Hostname(), ".googleapis.com") {
		return t.plain.RoundTrip(r)
	}
	client, err := t.authorized()
	if err != nil {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, err
	}
	return client.Transport.RoundTrip(r)
}

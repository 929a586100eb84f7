package app

import (
	"crypto/tls"
	"net/http"
	"net/http/httptrace"
	"sync"
)

// sharedConnections lets one request to a host at a time look for a connection.
// HTTP/2 lets the others use the one that it finds or opens. Otherwise every
// mailbox in flight would begin with a TLS handshake of its own, and throw it
// away, and do so again whenever the connections are full.
type sharedConnections struct {
	next  http.RoundTripper
	hosts sync.Map // of *host
}

type host struct {
	looking chan struct{} // full while a request looks
	// http1 is closed once the host turns out not to speak HTTP/2.
	http1     chan struct{}
	markHTTP1 sync.Once
}

func (t *sharedConnections) RoundTrip(r *http.Request) (*http.Response, error) {
	known, _ := t.hosts.LoadOrStore(r.URL.Host, &host{looking: make(chan struct{}, 1), http1: make(chan struct{})})
	h := known.(*host)
	select {
	case h.looking <- struct{}{}:
	case <-h.http1:
		return t.next.RoundTrip(r)
	case <-r.Context().Done():
		return t.next.RoundTrip(r) // which fails it, and closes its body
	}
	found := sync.OnceFunc(func() { <-h.looking })
	defer found()
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		conn, isTLS := info.Conn.(*tls.Conn)
		if !isTLS || conn.ConnectionState().NegotiatedProtocol != "h2" {
			h.markHTTP1.Do(func() { close(h.http1) })
		}
		found()
	}}
	return t.next.RoundTrip(r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
}

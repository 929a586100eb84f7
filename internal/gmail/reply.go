package gmail

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/draftsnap/internal/fault"
)

const (
	// MaxReply is the largest reply that is read. It has room for one draft at
	// Gmail's size limit.
	MaxReply = 96 << 20
	// meterStep is how much is read between two requests for memory.
	meterStep = 64 << 10
)

var (
	errTooLarge  = errors.New("the reply is too large")
	errMalformed = errors.New("the reply is not JSON")
)

// meteredReader bounds a reply, and reads on only while there is memory for it.
type meteredReader struct {
	ctx        context.Context //nolint:containedctx // io.Reader takes none
	source     io.Reader
	gate       Gate
	read, held int64
}

func (m *meteredReader) Read(p []byte) (int, error) {
	if m.read > MaxReply {
		return 0, errTooLarge
	}
	// The first step is free, so that small replies never wait.
	if m.read-m.held >= meterStep {
		if err := m.gate.Hold(m.ctx, m.read-m.held); err != nil {
			return 0, err
		}
		m.held = m.read
	}
	n, err := m.source.Read(p)
	m.read += int64(n)
	return n, err
}

func (m *meteredReader) release() { m.gate.Release(m.held) }

// readMessage returns the JSON of a reply: its body, or the event of a stream
// that answers the call. hangUp ends the request.
func readMessage(contentType string, body io.Reader, hangUp func()) ([]byte, error) {
	if !strings.HasPrefix(strings.ToLower(contentType), "text/event-stream") {
		return io.ReadAll(body)
	}
	message, err := readAnswer(bufio.NewReader(body))
	if err == nil {
		// A stream that is read to its end leaves a connection to reuse, but a
		// server need not end it.
		defer time.AfterFunc(20*time.Millisecond, hangUp).Stop()
		_, _ = io.Copy(io.Discard, body)
	}
	return message, err
}

// readAnswer returns the first server-sent event that is not a notification.
// The SSE libraries rescan an unfinished event at every read, which is
// quadratic in a page of megabytes.
func readAnswer(stream *bufio.Reader) ([]byte, error) {
	var data []byte
	for {
		line, err := stream.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		line = bytes.TrimRight(line, "\r\n")
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok && data == nil {
			data = value
		} else if ok {
			data = append(append(data, '\n'), value...)
		}
		if len(line) > 0 && err == nil {
			continue
		}
		if len(bytes.TrimSpace(data)) > 0 && !isNotification(data) {
			return data, nil
		}
		if err != nil {
			return nil, io.ErrUnexpectedEOF
		}
		data = nil
	}
}

func isNotification(data []byte) bool {
	var message struct {
		Method string `json:"method"`
	}
	return decode(data, &message) == nil && message.Method != ""
}

// decodeOptions let a lone surrogate in a draft become U+FFFD, and take both of
// protobuf's spellings: nextPageToken and next_page_token.
var decodeOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.MatchCaseInsensitiveNames(true))

// decode reads JSON from Google. The decoder's own errors quote what they
// read, so they go no further.
func decode[T any](data []byte, into *T) error {
	err := json.Unmarshal(data, into, decodeOptions)
	if _, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return errMalformed
	} else if err != nil {
		return badReply("a field of the reply has the wrong type")
	}
	return nil
}

func badReply(why string) error { return fault.New(fault.BadReply, "%s", why) }

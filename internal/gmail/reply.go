package gmail

import (
	"context"
	"errors"
	"io"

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

// decodeOptions let a lone surrogate in a draft become U+FFFD, and take both of
// protobuf's spellings: nextPageToken and next_page_token.
var decodeOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.MatchCaseInsensitiveNames(true))

// decode reads JSON from Google. The decoder's own errors quote what they
// read, so they go no further.
func decode[T any](data []byte, into *T) error {
	err := json.Unmarshal(data, into, decodeOptions)
	if _, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return errMalformed
	}
	if err != nil {
		return badReply("a field of the reply has the wrong type")
	}
	return nil
}

func badReply(why string) error { return fault.New(fault.BadReply, "%s", why) }

// Package archive is the stored format, version 1: the only code that knows
// what lies where in a store. docs/format.md describes it for other readers.
//
// Every object is created once and never changed, and a run's state is derived
// from them. A snapshot's existence decides that its mailbox is exported.
package archive

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/store"
)

// Format is the version of the stored format that this package writes.
const Format = 1

// parallel is how many requests one operation sends to the store at a time.
const parallel = 16

// Archive reads and writes runs in a store. It asks only once what has been
// forgotten, so each attempt or command makes its own.
type Archive struct {
	store     store.Store
	forgotten atomic.Pointer[Tombstones] // nil until they are read
}

// New returns the archive in s.
func New(s store.Store) *Archive { return &Archive{store: s} }

// lineOptions make equal values give equal bytes. Broken UTF-8 becomes U+FFFD
// rather than costing the draft.
var lineOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// appendLine appends v to an NDJSON buffer.
func appendLine[T draft.Row | Entry | Plan | Receipt | Event | tombstone](buf *bytes.Buffer, v *T) error {
	if err := json.MarshalWrite(buf, v, lineOptions); err != nil {
		return err
	}
	return buf.WriteByte('\n')
}

// decodeLines decodes the NDJSON of the named object.
func decodeLines[T draft.Row | Entry | Receipt](name string, data []byte) ([]T, error) {
	values := make([]T, bytes.Count(data, []byte("\n")))
	for i := range values {
		var line []byte
		line, data, _ = bytes.Cut(data, []byte("\n"))
		if json.Unmarshal(line, &values[i]) != nil {
			return nil, damaged(name, "has a line that cannot be read")
		}
	}
	if len(data) > 0 {
		return nil, damaged(name, "ends in the middle of a line")
	}
	return values, nil
}

// digest returns the SHA-256 of the concatenated parts, in hex.
func digest(parts ...[]byte) string {
	h := sha256.New()
	for _, p := range parts {
		h.Write(p)
	}
	return hex.EncodeToString(h.Sum(nil))
}

func damaged(name, how string) error { return fault.New(fault.StoreDamaged, "%s %s", name, how) }

// Unreadable reports whether err means that an object is damaged or gone,
// rather than that the store could not be reached.
func Unreadable(err error) bool {
	return fault.Is(err, fault.StoreDamaged) || errors.Is(err, fs.ErrNotExist)
}

// ignoreExist is for objects whose name says all that is in them.
func ignoreExist(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// each calls do for every item, several at a time, until one fails.
func each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(parallel)
	for _, item := range items {
		g.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, item)
		})
	}
	return g.Wait()
}

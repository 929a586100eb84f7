// Package store says what a place for create-only objects must do. Packages gcs
// and folder, beneath it, are the two places.
package store

import (
	"bufio"
	"context"
	"hash/crc32"
	"io"
	"iter"
)

// All is the length that makes Read go on to the end.
const All = -1

// Store holds objects under slash-separated names. An absent object is
// fs.ErrNotExist; any other failure has been retried and classified.
type Store interface {
	// Create stores the concatenation of body, and a note of up to 8 KiB that
	// travels with it. The object appears whole or not at all. If the name is
	// taken the error is fs.ErrExist, and the winner may be this very call,
	// whose first try lost its reply. After any other error the object may
	// exist or not.
	Create(ctx context.Context, name, note string, body ...[]byte) error
	// Read returns up to length bytes of an object, from offset on.
	Read(ctx context.Context, name string, offset, length int64) ([]byte, error)
	// Note returns the note that an object was created with.
	Note(ctx context.Context, name string) (string, error)
	// List yields the names that start with prefix, those of one directory in
	// ascending order. Stopping early saves the rest of the work.
	List(ctx context.Context, prefix string) iter.Seq2[string, error]
	// Delete removes an object, if it exists. An export never calls it.
	Delete(ctx context.Context, name string) error
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// CRC32C returns the checksum that Google Cloud uses, of the concatenated parts.
func CRC32C(parts ...[]byte) (sum uint32) {
	for _, p := range parts {
		sum = crc32.Update(sum, castagnoli, p)
	}
	return sum
}

// Size returns the length of the concatenated parts.
func Size(parts ...[]byte) (n int64) {
	for _, p := range parts {
		n += int64(len(p))
	}
	return n
}

const writeBuffer = 64 << 10

// Write sends many small parts to w in few calls.
func Write(w io.Writer, parts [][]byte) error {
	buf := bufio.NewWriterSize(w, int(min(Size(parts...)+1, writeBuffer)))
	for _, p := range parts {
		if _, err := buf.Write(p); err != nil {
			return err
		}
	}
	return buf.Flush()
}

// Package folder keeps a store in a directory.
package folder

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/store"
)

// The folder's own files lie in one hidden directory, which List leaves out.
const (
	hiddenDir = ".draftsnap"
	tempDir   = hiddenDir + "/tmp"
	notesDir  = hiddenDir + "/notes"
)

// maxWriters is enough to overlap the waits for the disk. Each holds a thread.
const maxWriters = 8

// abandonedAfter is the age of a temporary file that nobody can still be writing.
const abandonedAfter = time.Hour

// Store is a store in a directory that only its owner can read. The file
// system must support hard links: linking is how a name is won.
type Store struct {
	root    string
	swept   sync.Once
	writers *semaphore.Weighted
}

// New returns the store in root, which the first write creates.
func New(root string) *Store {
	return &Store{root: root, writers: semaphore.NewWeighted(maxWriters)}
}

// Create implements store.Store.
func (f *Store) Create(ctx context.Context, name, note string, body ...[]byte) error {
	if err := f.writers.Acquire(ctx, 1); err != nil {
		return err
	}
	defer f.writers.Release(1)
	f.swept.Do(f.sweep)
	if note != "" {
		err := f.create(noteName(name, body...), []byte(note))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return failed(err)
		}
	}
	err := f.create(name, body...)
	if errors.Is(err, fs.ErrExist) {
		return fs.ErrExist
	}
	return failed(err)
}

// create makes the bytes durable under a temporary name, then links them.
func (f *Store) create(name string, body ...[]byte) error {
	temp, final := f.path(tempDir+"/"+rand.Text()), f.path(name)
	var file *os.File
	err := withParent(temp, func() (err error) {
		file, err = os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		return err
	})
	if err != nil {
		return err
	}
	defer os.Remove(temp)
	if err := errors.Join(store.Write(file, body), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := withParent(final, func() error { return os.Link(temp, final) }); err != nil {
		return err
	}
	return syncDir(filepath.Dir(final))
}

// withParent runs op, making the directory of file if op finds it missing.
func withParent(file string, op func() error) error {
	err := op()
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(file) == file {
		return err
	}
	if err := makeDir(filepath.Dir(file)); err != nil {
		return err
	}
	return op()
}

// makeDir makes a directory and its parents, each of them durably.
func makeDir(dir string) error {
	err := withParent(dir, func() error { return os.Mkdir(dir, 0o700) })
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(filepath.Dir(dir))
}

// syncDir makes the names in a directory outlast a power cut.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot flush a directory that is open for reading
	}
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// noteName depends on the body, so that of two racing writers' notes the one
// that is found belongs to the bytes that won.
func noteName(name string, body ...[]byte) string {
	return fmt.Sprintf("%s/%s.%08x", notesDir, strings.TrimSuffix(name, path.Ext(name)), store.CRC32C(body...))
}

// sweep removes, as far as it can, the temporary files of killed processes.
func (f *Store) sweep() {
	entries, _ := os.ReadDir(f.path(tempDir))
	for _, e := range entries {
		info, err := e.Info()
		if err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(f.path(tempDir + "/" + e.Name()))
		}
	}
}

// Read implements store.Store.
func (f *Store) Read(_ context.Context, name string, offset, length int64) ([]byte, error) {
	file, err := os.Open(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, failed(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, failed(err)
	}
	rest := max(0, info.Size()-offset)
	if length == store.All || length > rest {
		length = rest
	}
	data := make([]byte, length)
	_, err = io.ReadFull(io.NewSectionReader(file, offset, length), data)
	return data, failed(err)
}

// Note implements store.Store.
func (f *Store) Note(ctx context.Context, name string) (string, error) {
	body, err := f.Read(ctx, name, 0, store.All)
	if err != nil {
		return "", err
	}
	note, err := f.Read(ctx, noteName(name, body), 0, store.All)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(note), err
}

// List implements store.Store.
func (f *Store) List(_ context.Context, prefix string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		dir, start := path.Split(prefix)
		f.walk(dir, start, yield)
	}
}

func (f *Store) walk(dir, start string, yield func(string, error) bool) bool {
	entries, err := os.ReadDir(f.path(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		yield("", failed(err))
		return false
	}
	for _, e := range entries {
		name := dir + e.Name()
		switch {
		case !strings.HasPrefix(e.Name(), start), name == hiddenDir:
		case e.IsDir():
			if !f.walk(name+"/", "", yield) {
				return false
			}
		case !yield(name, nil):
			return false
		}
	}
	return true
}

// Delete implements store.Store.
func (f *Store) Delete(ctx context.Context, name string) error {
	f.swept.Do(f.sweep)
	body, err := f.Read(ctx, name, 0, store.All)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, name := range []string{name, noteName(name, body)} {
		if err := os.Remove(f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return failed(err)
		}
	}
	return nil
}

// path never leads out of the root, whatever the name.
func (f *Store) path(name string) string {
	return filepath.Join(f.root, filepath.FromSlash(path.Clean("/"+name)))
}

func failed(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.StoreFailed, "%v", err)
}

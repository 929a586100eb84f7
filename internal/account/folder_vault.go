package account

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/draftsnap/internal/address"
	"example.com/draftsnap/internal/fault"
)

func (f Folder) create(ctx context.Context, mailbox string, payload []byte, _ []string) (string, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return "", unwritable(err)
	}
	id := address.Escape(mailbox) + tokenExt
	return id, f.replace(ctx, id, payload)
}

func (f Folder) replace(_ context.Context, id string, payload []byte) error {
	// The new file is private, and List passes over its name.
	file, err := os.CreateTemp(string(f), ".token-")
	if err != nil {
		return unwritable(err)
	}
	defer os.Remove(file.Name())
	_, err = file.Write(payload)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return unwritable(err)
	}
	return unwritable(os.Rename(file.Name(), filepath.Join(string(f), id)))
}

// Delete implements Vault.
func (f Folder) Delete(_ context.Context, id string) error {
	err := os.Remove(filepath.Join(string(f), filepath.Base(id)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return unwritable(err)
}

func unwritable(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.SecretsDenied, "%v", err).WithFix("Give --secrets a folder that has free space and that you may write to.")
}

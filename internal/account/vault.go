package account

import (
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Vault is Secrets that can be changed. The job only reads them.
type Vault interface {
	Secrets
	// create makes a secret for a mailbox, and returns its id.
	create(ctx context.Context, mailbox string, payload []byte, locations []string) (id string, err error)
	// replace gives a secret a new payload, whole or not at all.
	replace(ctx context.Context, id string, payload []byte) error
	// Delete removes a secret, if it exists.
	Delete(ctx context.Context, id string) error
}

// ErrOldVersions says that a token was stored, but that the tokens before it remain.
var ErrOldVersions = errors.New("its old versions are still billed")

// find returns the ids of a mailbox's secrets. The job uses the first.
func find(ctx context.Context, secrets Secrets, mailbox string) ([]string, error) {
	all, err := secrets.List(ctx)
	var ids []string
	for _, s := range all {
		if s.Mailbox == mailbox {
			ids = append(ids, s.ID)
		}
	}
	slices.Sort(ids)
	return ids, err
}

// Save stores c where the job will look for the mailbox's token. Locations are
// where Secret Manager keeps a new secret; with none, Google chooses.
func Save(ctx context.Context, v Vault, mailbox string, c Credential, locations []string) (id string, replaced bool, err error) {
	payload, err := json.Marshal(c, jsontext.Multiline(true))
	if err != nil {
		return "", false, err
	}
	payload = append(payload, '\n')
	ids, err := find(ctx, v, mailbox)
	switch {
	case err != nil:
		return "", false, err
	case len(ids) > 0:
		return ids[0], true, v.replace(ctx, ids[0], payload)
	}
	id, err = v.create(ctx, mailbox, payload, locations)
	return id, false, err
}

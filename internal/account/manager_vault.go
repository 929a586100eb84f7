package account

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strconv"

	"cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"

	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/retry"
	"example.com/draftsnap/internal/store"
)

var notInID = regexp.MustCompile(`[^a-z0-9]+`)

// secretID is readable, and has a hash for what an id cannot spell: a.b@ and
// a-b@ are two people.
func secretID(mailbox string) string {
	return fmt.Sprintf("%s%.64s-%.8x", secretPrefix, notInID.ReplaceAllString(mailbox, "-"), sha256.Sum256([]byte(mailbox)))
}

func (m *Manager) create(ctx context.Context, mailbox string, payload []byte, locations []string) (string, error) {
	id := secretID(mailbox)
	secret := &secretmanagerpb.Secret{Annotations: map[string]string{mailboxAnnotation: mailbox}, Replication: replication(locations)}
	err := m.change(ctx, "creating secret "+id, func(ctx context.Context) error {
		_, err := m.client.CreateSecret(ctx, &secretmanagerpb.CreateSecretRequest{Parent: m.project, SecretId: id, Secret: secret})
		return err
	})
	made := err == nil
	switch {
	case fault.HasStatus(err, http.StatusConflict): // a lost reply, or another login
		err = m.checkOwner(ctx, id, mailbox)
	case fault.HasStatus(err, http.StatusBadRequest):
		err = fault.From(err).WithFix("Give --secret-location a region that Secret Manager and your organisation allow, such as europe-west1.")
	}
	if err != nil {
		return "", err
	}
	err = m.replace(ctx, id, payload)
	if made && err != nil && !errors.Is(err, ErrOldVersions) {
		// A secret with no version would fail every run.
		err = errors.Join(err, m.Delete(context.WithoutCancel(ctx), id))
	}
	return id, err
}

func replication(locations []string) *secretmanagerpb.Replication {
	if len(locations) == 0 {
		return &secretmanagerpb.Replication{Replication: &secretmanagerpb.Replication_Automatic_{Automatic: &secretmanagerpb.Replication_Automatic{}}}
	}
	chosen := new(secretmanagerpb.Replication_UserManaged)
	for _, location := range locations {
		chosen.Replicas = append(chosen.Replicas, &secretmanagerpb.Replication_UserManaged_Replica{Location: location})
	}
	return &secretmanagerpb.Replication{Replication: &secretmanagerpb.Replication_UserManaged_{UserManaged: chosen}}
}

func (m *Manager) checkOwner(ctx context.Context, id, mailbox string) error {
	return m.change(ctx, "reading secret "+id, func(ctx context.Context) error {
		secret, err := m.client.GetSecret(ctx, &secretmanagerpb.GetSecretRequest{Name: m.name(id)})
		if err == nil && newSecret(id, secret.GetAnnotations()[mailboxAnnotation]).Mailbox != mailbox {
			return fault.New(fault.SecretInvalid, "secret %s exists, and is not annotated %s=%s", id, mailboxAnnotation, mailbox).
				WithFix("Correct its annotation or delete it, then try again.")
		}
		return err
	})
}

func (m *Manager) replace(ctx context.Context, id string, payload []byte) error {
	var added *secretmanagerpb.SecretVersion
	request := &secretmanagerpb.AddSecretVersionRequest{
		Parent:  m.name(id),
		Payload: &secretmanagerpb.SecretPayload{Data: payload, DataCrc32C: new(int64(store.CRC32C(payload)))},
	}
	err := m.change(ctx, "adding a version to secret "+id, func(ctx context.Context) (err error) {
		added, err = m.client.AddSecretVersion(ctx, request)
		return err
	})
	if err != nil || versionNumber(added) == 1 {
		return err
	}
	if err := m.destroyBefore(ctx, id, versionNumber(added)); err != nil {
		return fmt.Errorf("%w: %w", ErrOldVersions, err)
	}
	return nil
}

// destroyBefore spares later versions, which another login may have added.
// Disabling would not do: a disabled version is billed too.
func (m *Manager) destroyBefore(ctx context.Context, id string, keep int) error {
	return m.change(ctx, "destroying old versions of secret "+id, func(ctx context.Context) error {
		lister, err := m.lister(ctx)
		if err != nil {
			return err
		}
		for v, err := range lister.ListSecretVersions(ctx, &secretmanagerpb.ListSecretVersionsRequest{Parent: m.name(id)}).All() {
			destroyed := v.GetState() == secretmanagerpb.SecretVersion_DESTROYED || v.GetScheduledDestroyTime() != nil
			if err == nil && !destroyed && versionNumber(v) < keep {
				_, err = m.client.DestroySecretVersion(ctx, &secretmanagerpb.DestroySecretVersionRequest{Name: v.GetName()})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func versionNumber(v *secretmanagerpb.SecretVersion) int {
	n, _ := strconv.Atoi(path.Base(v.GetName()))
	return n
}

// Delete implements Vault.
func (m *Manager) Delete(ctx context.Context, id string) error {
	err := m.change(ctx, "deleting secret "+id, func(ctx context.Context) error {
		return m.client.DeleteSecret(ctx, &secretmanagerpb.DeleteSecretRequest{Name: m.name(id)})
	})
	if fault.HasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// change makes a call for which the job's roles are not enough.
func (m *Manager) change(ctx context.Context, doing string, op func(context.Context) error) error {
	err := retry.Cloud(ctx, fault.SecretsDenied, doing, op)
	if fault.Is(err, fault.SecretsDenied) {
		return fault.From(err).WithFix("To sign mailboxes in or out, you need roles/secretmanager.admin on %s.", m.project)
	}
	return err
}

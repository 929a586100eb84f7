package account

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"

	secretmanager "cloud.google.com/go/secretmanager/apiv1"
	"cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/retry"
	"example.com/draftsnap/internal/store"
)

const (
	secretPrefix      = "draftsnap-"
	mailboxAnnotation = "mailbox"
	// secretsPage is the most that one list call returns; a project may make
	// only 600 such calls a minute.
	secretsPage = 25_000
)

// Manager keeps tokens in Secret Manager: every secret whose id starts with
// draftsnap- is a mailbox.
type Manager struct {
	http    *http.Client
	client  *secretmanager.Client
	project string // projects/ID
}

// NewManager opens the secrets of projects/ID. client must add the credentials.
func NewManager(ctx context.Context, client *http.Client, project string) (*Manager, error) {
	c, err := newClient(ctx, client)
	if err != nil {
		return nil, err
	}
	return &Manager{http: client, client: c, project: project}, nil
}

func newClient(ctx context.Context, client *http.Client) (*secretmanager.Client, error) {
	c, err := secretmanager.NewRESTClient(ctx, option.WithHTTPClient(client))
	if err != nil {
		return nil, fmt.Errorf("opening Secret Manager: %w", err)
	}
	*c.CallOptions = secretmanager.CallOptions{} // retry.Cloud does the retrying
	return c, nil
}

// lister returns a client that is bound to ctx. The library's list calls ignore
// their context, and would wait for ever.
func (m *Manager) lister(ctx context.Context) (*secretmanager.Client, error) {
	bound := *m.http
	bound.Transport = transportFunc(func(r *http.Request) (*http.Response, error) {
		return m.http.Transport.RoundTrip(r.WithContext(ctx))
	})
	return newClient(ctx, &bound)
}

func (m *Manager) listPage(ctx context.Context, token string) (page []*secretmanagerpb.Secret, next string, err error) {
	client, err := m.lister(ctx)
	if err != nil {
		return nil, "", err
	}
	request := &secretmanagerpb.ListSecretsRequest{Parent: m.project, Filter: "name:" + secretPrefix}
	next, err = iterator.NewPager(client.ListSecrets(ctx, request), secretsPage, token).NextPage(&page)
	return page, next, err
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// List implements Secrets.
func (m *Manager) List(ctx context.Context) ([]Secret, error) {
	var secrets []Secret
	token := ""
	for {
		var page []*secretmanagerpb.Secret
		var next string
		err := retry.Cloud(ctx, fault.SecretsDenied, "listing the secrets of "+m.project, func(ctx context.Context) (err error) {
			page, next, err = m.listPage(ctx, token)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, s := range page {
			id := path.Base(s.GetName())
			if strings.HasPrefix(id, secretPrefix) { // the filter matches anywhere in a name
				secrets = append(secrets, newSecret(id, s.GetAnnotations()[mailboxAnnotation]))
			}
		}
		if next == "" {
			return secrets, nil
		}
		token = next
	}
}

func (m *Manager) name(id string) string { return m.project + "/secrets/" + id }

// Read implements Secrets.
func (m *Manager) Read(ctx context.Context, id string) (payload []byte, err error) {
	doing := "reading secret " + id
	request := &secretmanagerpb.AccessSecretVersionRequest{Name: m.name(id) + "/versions/latest"}
	err = retry.Cloud(ctx, fault.SecretsDenied, doing, func(ctx context.Context) error {
		version, err := m.client.AccessSecretVersion(ctx, request)
		if err != nil {
			return err
		}
		p := version.GetPayload()
		if p == nil || p.DataCrc32C != nil && p.GetDataCrc32C() != int64(store.CRC32C(p.GetData())) {
			return fault.New(fault.Unavailable, "%s: the payload was damaged on the way", doing)
		}
		payload = p.GetData()
		return nil
	})
	// The secret has no version, or its newest is disabled or destroyed.
	if fault.HasStatus(err, http.StatusNotFound) || fault.HasStatus(err, http.StatusBadRequest) {
		return nil, fault.New(fault.SecretInvalid, "%v", err)
	}
	return payload, err
}

package account

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/time/rate"
	"google.golang.org/api/iamcredentials/v1"
	"google.golang.org/api/option"

	"example.com/draftsnap/internal/address"
	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/retry"
)

const (
	// SignsPerMinute is a project's quota for signJwt.
	SignsPerMinute = 60_000
	// assertionLife outlasts the retries of one exchange. Google allows an hour.
	assertionLife = 15 * time.Minute
)

// Delegation acts as a Workspace's users through a service account. No key
// exists: IAM signs each assertion.
type Delegation struct {
	Account string // the service account's address
	Admin   string // as whom the directory is read
	Users   Users
	// Cloud carries the caller's own Google Cloud credentials.
	Cloud *http.Client
	// Signs paces the calls to signJwt.
	Signs *rate.Limiter

	connect   sync.Once
	signer    *iamcredentials.Service
	signerErr error
}

func (d *Delegation) grant(client *http.Client, user, scope string) *Grant {
	// A grant is made per Workspace, and one list may span several.
	clientKey := d.Account + " " + address.Domain(user)
	return newGrant(user, clientKey, archive.Delegated, func(ctx context.Context) (*oauth2.Token, error) {
		token, err := d.exchange(ctx, client, user, scope)
		if fault.Is(err, fault.DelegationMissing) {
			return nil, d.explainMissing(ctx, client, user, err)
		}
		if failure, ok := errors.AsType[*fault.Error](err); ok {
			return nil, failure.ForDelegated()
		}
		return token, err
	})
}

// explainMissing says what the admin must grant. But Google says the same of a
// single address, such as a group's, and that must stop nobody else.
func (d *Delegation) explainMissing(ctx context.Context, client *http.Client, user string, refusal error) error {
	if d.grantedToOther(ctx, client, user) {
		return fault.New(fault.NoMailbox, "%v", refusal)
	}
	return fault.New(fault.DelegationMissing, "%s has not granted %s the scopes %s: %v", address.Domain(user), d.Account, d.scopes(), refusal).
		WithFix("Print the client id: gcloud iam service-accounts describe %s --format='value(oauth2ClientId)'. %s", d.Account, fault.Explain(refusal, "", "").Fix)
}

// grantedToOther reports whether another typed address of user's domain gets a
// token. The directory lists only real users, so they need no such check.
func (d *Delegation) grantedToOther(ctx context.Context, client *http.Client, user string) bool {
	i := slices.IndexFunc(d.Users.Typed, func(other string) bool {
		return other != user && address.Domain(other) == address.Domain(user)
	})
	if i < 0 {
		return false
	}
	_, err := d.exchange(ctx, client, d.Users.Typed[i], GmailScope)
	return err == nil
}

func (d *Delegation) exchange(ctx context.Context, client *http.Client, user, scope string) (*oauth2.Token, error) {
	assertion, err := d.sign(ctx, user, scope)
	if err != nil {
		return nil, err
	}
	config := clientcredentials.Config{
		TokenURL:  Endpoint.TokenURL,
		AuthStyle: Endpoint.AuthStyle,
		EndpointParams: url.Values{
			"grant_type": {"urn:ietf:params:oauth:grant-type:jwt-bearer"},
			"assertion":  {assertion},
		},
	}
	return exchange(ctx, client, config.Token, classifyDelegated, assertion)
}

func (d *Delegation) sign(ctx context.Context, user, scope string) (assertion string, err error) {
	d.connect.Do(func() { d.signer, d.signerErr = iamcredentials.NewService(ctx, option.WithHTTPClient(d.Cloud)) })
	if d.signerErr != nil {
		return "", d.signerErr
	}
	if d.Signs.Wait(ctx) != nil {
		return "", context.DeadlineExceeded // it fails early when the wait would outlast ctx
	}
	now := time.Now()
	claims, err := json.Marshal(struct {
		Issuer   string `json:"iss"`
		Subject  string `json:"sub"`
		Scope    string `json:"scope"`
		Audience string `json:"aud"`
		Issued   int64  `json:"iat"`
		Expires  int64  `json:"exp"`
	}{d.Account, user, scope, Endpoint.TokenURL, now.Unix(), now.Add(assertionLife).Unix()})
	if err != nil {
		return "", err
	}
	err = retry.Cloud(ctx, fault.SigningDenied, "signing as "+d.Account, func(ctx context.Context) error {
		request := &iamcredentials.SignJwtRequest{Payload: string(claims)}
		signed, err := d.signer.Projects.ServiceAccounts.SignJwt("projects/-/serviceAccounts/"+d.Account, request).Context(ctx).Do()
		if err == nil {
			assertion = signed.SignedJwt
		}
		return err
	})
	return assertion, err
}

// scopes returns what the Admin console must grant, as it is pasted there.
func (d *Delegation) scopes() string {
	if d.Admin == "" {
		return GmailScope
	}
	return GmailScope + "," + DirectoryScope
}

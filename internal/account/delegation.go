package account

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
	"google.golang.org/api/iam/v1"
	"google.golang.org/api/iamcredentials/v1"
	"google.golang.org/api/option"

	"example.com/draftsnap/internal/address"
	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/retry"
)

// SignsPerMinute is a project's quota for signJwt.
const SignsPerMinute = 60_000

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

	lookups singleflight.Group
}

func (d *Delegation) grant(client *http.Client, user, scope string) *Grant {
	// A grant is made per Workspace, and one list may span several.
	share := d.Account + " " + address.Domain(user)
	return newGrant(user, share, archive.Delegated, func(ctx context.Context) (*oauth2.Token, error) {
		token, err := d.exchange(ctx, client, user, scope)
		switch {
		// These are invalid_grant and unauthorized_client. The second may be said
		// of one address, such as a group's, and must then stop nobody else.
		case fault.Is(err, fault.TokenRevoked), fault.Is(err, fault.SecretInvalid) && d.grantedToOther(ctx, client, user):
			return nil, fault.New(fault.NoMailbox, "%v", err)
		case fault.Is(err, fault.SecretInvalid):
			return nil, fault.New(fault.DelegationMissing, "%s has not granted client id %s the scopes %s: %v",
				address.Domain(user), d.describeClient(ctx), d.scopes(), err)
		}
		return token, err
	})
}

// grantedToOther reports whether another typed address of user's domain gets a
// token. The directory lists only real users, so they need no such witness.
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
	return Exchange(ctx, client, config.Token, assertion)
}

func (d *Delegation) sign(ctx context.Context, user, scope string) (assertion string, err error) {
	service, err := iamcredentials.NewService(ctx, option.WithHTTPClient(d.Cloud))
	if err != nil {
		return "", err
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
	}{d.Account, user, scope, Endpoint.TokenURL, now.Unix(), now.Add(15 * time.Minute).Unix()})
	if err != nil {
		return "", err
	}
	err = retry.Cloud(ctx, fault.SigningDenied, "signing as "+d.Account, func(ctx context.Context) error {
		request := &iamcredentials.SignJwtRequest{Payload: string(claims)}
		signed, err := service.Projects.ServiceAccounts.SignJwt(d.resource(), request).Context(ctx).Do()
		if err == nil {
			assertion = signed.SignedJwt
		}
		return err
	})
	return assertion, err
}

func (d *Delegation) resource() string { return "projects/-/serviceAccounts/" + d.Account }

// scopes returns what the Admin console must grant, as it is pasted there.
func (d *Delegation) scopes() string {
	if d.Admin == "" {
		return GmailScope
	}
	return GmailScope + "," + DirectoryScope
}

// describeClient returns the service account's client id, or how to find it.
// The mailboxes in flight all ask at once, and share one call.
func (d *Delegation) describeClient(ctx context.Context) string {
	found, err, _ := d.lookups.Do("", func() (any, error) {
		service, err := iam.NewService(ctx, option.WithHTTPClient(d.Cloud))
		if err != nil {
			return nil, err
		}
		return service.Projects.ServiceAccounts.Get(d.resource()).Context(ctx).Do()
	})
	if account, ok := found.(*iam.ServiceAccount); ok && err == nil {
		return account.Oauth2ClientId
	}
	return "$(gcloud iam service-accounts describe " + d.Account + " --format='value(oauth2ClientId)')"
}

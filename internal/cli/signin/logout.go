package signin

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"

	"example.com/draftsnap/internal/account"
	"example.com/draftsnap/internal/app"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/retry"
)

const (
	revokeURL      = "https://oauth2.googleapis.com/revoke"
	maxRevokeReply = 64 << 10
	// Connections is where people end a grant themselves.
	Connections = "https://myaccount.google.com/connections"
)

// Revoke ends the grant behind a secret. If there is nothing that it may or can
// ever revoke, it says why not. After an error the secret must be kept, since
// it is the only means to try again.
func Revoke(ctx context.Context, a *app.App, s account.Secret) (whyNot string, err error) {
	payload, err := a.Vault.Read(ctx, s.ID)
	if err != nil && !fault.Is(err, fault.SecretInvalid) {
		return "", err
	}
	c, err := account.ParseCredential(payload)
	if err != nil {
		return "it holds no token that can be read", nil //nolint:nilerr // and never will
	}
	// Revoking a misfiled token would sign its real owner out.
	_, _, err = identify(ctx, a.Accounts.HTTP, c, s.Mailbox)
	if fault.Is(err, fault.WrongAccount) {
		return err.Error(), nil
	}
	return "", retry.Do(ctx, func() error { return revoke(ctx, a.Accounts.HTTP, c.RefreshToken) })
}

func revoke(ctx context.Context, client *http.Client, token string) error {
	const doing = "revoking the token"
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, revokeURL, strings.NewReader(url.Values{"token": {token}}.Encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := client.Do(req)
	if err != nil {
		return retry.Network(doing, err)
	}
	defer resp.Body.Close()
	var reply struct {
		Error string `json:"error"`
	}
	_ = json.UnmarshalRead(io.LimitReader(resp.Body, maxRevokeReply), &reply) // without a body, the status decides
	if resp.StatusCode == http.StatusOK || reply.Error == "invalid_token" {   // revoked already
		return nil
	}
	code := fault.Rejected
	if retry.Transient(resp.StatusCode) {
		code = fault.Unavailable
	}
	return fault.New(code, "%s: %s", doing, fault.Refusal(resp.StatusCode, fault.Quote(reply.Error, token)))
}

package account

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strings"

	"golang.org/x/oauth2"

	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/retry"
)

// The scopes that draftsnap asks for. All are read-only.
const (
	GmailScope     = "https://www.googleapis.com/auth/gmail.readonly"
	DirectoryScope = "https://www.googleapis.com/auth/admin.directory.user.readonly"
)

// Endpoint is Google's OAuth server. No token file can name another.
var Endpoint = oauth2.Endpoint{
	AuthURL:   "https://accounts.google.com/o/oauth2/v2/auth",
	TokenURL:  "https://oauth2.googleapis.com/token",
	AuthStyle: oauth2.AuthStyleInParams, // left unset, every failure is sent twice
}

// Exchange makes a request to the token endpoint, retried and
// classified. No error will quote any of secrets.
func Exchange(ctx context.Context, client *http.Client, request func(context.Context) (*oauth2.Token, error), secrets ...string) (token *oauth2.Token, err error) {
	err = retry.Do(ctx, func() error {
		token, err = request(context.WithValue(ctx, oauth2.HTTPClient, client))
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
			// Its Error method can print the whole reply.
			text := fault.Quote(strings.Trim(refusal.ErrorCode+": "+refusal.ErrorDescription, ": "), secrets...)
			return fault.New(classify(refusal), "getting a token: %s", fault.Refusal(refusal.Response.StatusCode, text))
		} else if err != nil {
			return retry.Network("getting a token", err)
		}
		return nil
	})
	return token, err
}

func classify(refusal *oauth2.RetrieveError) fault.Code {
	switch status := refusal.Response.StatusCode; {
	case status == http.StatusTooManyRequests:
		return fault.RateLimited
	case retry.Transient(status):
		return fault.Unavailable
	}
	switch refusal.ErrorCode {
	case "invalid_grant":
		if bytes.Contains(refusal.Body, []byte("_rapt")) {
			return fault.ReauthRequired
		}
		return fault.TokenRevoked
	case "unauthorized_client": // the token was issued to another client
		return fault.SecretInvalid
	case "invalid_client", "deleted_client", "disabled_client":
		return fault.ClientInvalid
	case "admin_policy_enforced":
		return fault.AdminBlocked
	case "invalid_scope":
		return fault.ScopeMissing
	case "internal_failure", "temporarily_unavailable":
		return fault.Unavailable
	case "":
		return fault.BadReply
	}
	return fault.PermissionDenied
}

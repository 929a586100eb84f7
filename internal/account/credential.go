package account

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/oauth2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/draftsnap/internal/archive"
)

// Credential is the payload of a mailbox's secret.
type Credential struct {
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	RefreshToken string `json:"refresh_token"`
}

// ParseCredential reads a payload. Its error completes a sentence that starts
// with the payload's name, and never quotes the payload.
func ParseCredential(payload []byte) (Credential, error) {
	c, err := Decode[Credential](payload, "a JSON object with client_id, client_secret and refresh_token")
	if err != nil {
		return c, err
	}
	return c.Check()
}

// Decode reads a small JSON file that may have been through an editor. Its
// error is worded like ParseCredential's, and says what was expected.
func Decode[T any](payload []byte, expected string) (v T, err error) {
	if len(payload) > MaxPayload {
		return v, errors.New("is over 64 KiB, too large to be a token")
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), payload)
	if err == nil && len(bytes.TrimSpace(text)) == 0 {
		return v, errors.New("is empty")
	}
	if err == nil {
		err = json.Unmarshal(text, &v, json.MatchCaseInsensitiveNames(true))
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(text[:min(syntax.ByteOffset, int64(len(text)))], []byte("\n"))
		return v, fmt.Errorf("is not %s: the syntax is wrong in line %d", expected, line)
	}
	if err != nil {
		return v, errors.New("is not " + expected)
	}
	return v, nil
}

// Check returns c without stray spaces, and an error that names what it lacks.
func (c Credential) Check() (Credential, error) {
	var missing []string
	for _, field := range []struct {
		key   string
		value *string
	}{{"client_id", &c.ClientID}, {"client_secret", &c.ClientSecret}, {"refresh_token", &c.RefreshToken}} {
		*field.value = strings.TrimSpace(*field.value)
		if *field.value == "" {
			missing = append(missing, field.key)
		}
	}
	if missing != nil {
		return c, fmt.Errorf("has no %s", strings.Join(missing, " or "))
	}
	return c, nil
}

// Grant returns the grant that refreshes c. It fails if Google says that the
// token belongs to an account other than mailbox, unless that is empty.
func (c Credential) Grant(client *http.Client, mailbox string) *Grant {
	config := oauth2.Config{ClientID: c.ClientID, ClientSecret: c.ClientSecret, Endpoint: Endpoint}
	clientKey := fmt.Sprintf("%x", sha256.Sum256([]byte(c.ClientID+"\x00"+c.ClientSecret)))
	return newGrant(mailbox, clientKey, archive.Unverified, func(ctx context.Context) (*oauth2.Token, error) {
		return Exchange(ctx, client, func(ctx context.Context) (*oauth2.Token, error) {
			return config.TokenSource(ctx, &oauth2.Token{RefreshToken: c.RefreshToken}).Token()
		}, c.RefreshToken, c.ClientSecret)
	})
}

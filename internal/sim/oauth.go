package sim

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Scopes.
const (
	EmailScope     = "https://www.googleapis.com/auth/userinfo.email"
	ReadScope      = "https://www.googleapis.com/auth/gmail.readonly"
	DraftsScope    = "https://www.googleapis.com/auth/gmail.drafts.readonly"
	DirectoryScope = "https://www.googleapis.com/auth/admin.directory.user.readonly"
)

const (
	// CloudToken is the access token that Google Cloud's APIs accept.
	CloudToken   = "ya29." + Canary + "-cloud"
	cloudRefresh = "1//" + Canary + "-cloud"
)

// Client is an OAuth client.
type Client struct {
	ID, Secret string
	// Agent is the mark without which the MCP server refuses the client's tokens.
	Agent bool
	// APIOff is set when the client's project has not enabled Gmail.
	APIOff bool
	// Testing is set while the consent screen is, and refresh tokens last a week.
	Testing bool
	// Redirects are those of a web client. A desktop client has none.
	Redirects []string
}

// access is what an access token allows.
type access struct {
	mailbox *Mailbox
	client  *Client
	scopes  []string
	expires time.Time
}

func (a *access) allows(scopes ...string) bool {
	return slices.ContainsFunc(scopes, func(s string) bool { return slices.Contains(a.scopes, s) })
}

// CloudCredentials returns a file of Application Default Credentials.
func (g *Google) CloudCredentials() []byte { return tokenFile(g.Client, cloudRefresh) }

func tokenFile(c *Client, refresh string) []byte {
	return encode(struct {
		Type         string `json:"type"`
		ClientID     string `json:"client_id"`
		ClientSecret string `json:"client_secret"`
		RefreshToken string `json:"refresh_token"`
	}{"authorized_user", c.ID, c.Secret, refresh})
}

// caller returns whose token a call carries or asks for. The caller holds g.mu.
func (g *Google) caller(c *Call) *Mailbox {
	if c.Op == Token {
		form, _ := url.ParseQuery(string(c.Body))
		if form.Has("assertion") {
			return g.mailboxes[readClaims(form.Get("assertion")).Subject]
		}
		return g.refresh[form.Get("refresh_token")]
	}
	a := g.access[bearer(c.Request)]
	if a == nil {
		return nil
	}
	if time.Now().Before(a.expires) {
		c.access = a
	}
	return a.mailbox
}

type tokenReply struct {
	AccessToken  string `json:"access_token"`
	ExpiresIn    int    `json:"expires_in"`
	Scope        string `json:"scope,omitempty"`
	TokenType    string `json:"token_type"`
	IDToken      string `json:"id_token,omitempty"`
	RefreshToken string `json:"refresh_token,omitempty"`
	RefreshLife  int    `json:"refresh_token_expires_in,omitzero"`
}

func (g *Google) token(c *Call) Reply {
	form, _ := url.ParseQuery(string(c.Body))
	if id, secret, ok := c.Request.BasicAuth(); ok {
		form.Set("client_id", id)
		form.Set("client_secret", secret)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch form.Get("grant_type") {
	case "authorization_code":
		return g.codeGrant(form)
	case "refresh_token":
		return g.refreshGrant(form)
	case "urn:ietf:params:oauth:grant-type:jwt-bearer":
		return g.delegatedGrant(form.Get("assertion"))
	}
	return OAuthError(http.StatusBadRequest, "unsupported_grant_type", "Invalid grant_type")
}

func (g *Google) refreshGrant(form url.Values) Reply {
	s := g.signInOf(form.Get("refresh_token"))
	switch {
	case form.Get("refresh_token") == cloudRefresh:
		return ok(tokenReply{AccessToken: CloudToken, ExpiresIn: 3599, TokenType: "Bearer"})
	case s == nil:
		return OAuthError(http.StatusBadRequest, "invalid_grant", "Token has been expired or revoked.")
	case form.Get("client_id") != s.client.ID:
		return OAuthError(http.StatusUnauthorized, "unauthorized_client", "Unauthorized")
	case form.Get("client_secret") != s.client.Secret:
		return OAuthError(http.StatusUnauthorized, "invalid_client", "The provided client secret is invalid.")
	default:
		return ok(g.issue(s.mailbox, s.client, s.scopes))
	}
}

// issue makes an access token. The caller holds g.mu.
func (g *Google) issue(m *Mailbox, client *Client, scopes []string) tokenReply {
	reply := tokenReply{
		AccessToken: fmt.Sprintf("ya29.%s-%d", Canary, g.next()),
		ExpiresIn:   3599, Scope: strings.Join(scopes, " "), TokenType: "Bearer",
	}
	g.access[reply.AccessToken] = &access{mailbox: m, client: client, scopes: scopes, expires: time.Now().Add(g.TokenLife)}
	if client.Testing {
		reply.RefreshLife = 604799
	}
	if slices.Contains(scopes, "openid") {
		reply.IDToken = sign(encode(claims{Issuer: "https://accounts.google.com", Audience: client.ID, Email: m.Address}))
	}
	return reply
}

type claims struct {
	Issuer   string `json:"iss"`
	Audience string `json:"aud"`
	Subject  string `json:"sub,omitempty"`
	Scope    string `json:"scope,omitempty"`
	Email    string `json:"email,omitempty"`
	Issued   int64  `json:"iat,omitzero"`
	Expires  int64  `json:"exp,omitzero"`
}

const jwtHeader, jwtSignature = "eyJhbGciOiJSUzI1NiJ9.", "." + Canary

func sign(payload []byte) string {
	return jwtHeader + base64.RawURLEncoding.EncodeToString(payload) + jwtSignature
}

// readClaims returns no claims for a JWT that sign did not make.
func readClaims(jwt string) (c claims) {
	payload, _ := base64.RawURLEncoding.DecodeString(strings.TrimSuffix(strings.TrimPrefix(jwt, jwtHeader), jwtSignature))
	if sign(payload) != jwt || json.Unmarshal(payload, &c) != nil {
		return claims{}
	}
	return c
}

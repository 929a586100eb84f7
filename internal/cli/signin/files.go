package signin

import (
	"cmp"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/draftsnap/internal/account"
	"example.com/draftsnap/internal/fault"
)

// Clients is where OAuth clients are made and downloaded.
const Clients = "https://console.cloud.google.com/auth/clients"

const getClient = "Download the file of a Desktop app client from " + Clients

// Client is an OAuth client. The endpoints in its file are ignored, so that no
// file can change where a token is sent.
type Client struct {
	ID        string   `json:"client_id"`
	Secret    string   `json:"client_secret"`
	Redirects []string `json:"redirect_uris"`

	web bool
}

// file is any of the JSON files that people have from Google.
type file struct {
	account.Credential
	Type      string  `json:"type"`
	Installed *Client `json:"installed"`
	Web       *Client `json:"web"`
	// Others may hold the token, one level down.
	Others map[string]jsontext.Value `json:",embed"`
}

func read(r io.Reader, name, expected, fix string) (file, error) {
	payload, err := io.ReadAll(io.LimitReader(r, account.MaxPayload+1))
	if err != nil {
		return file{}, err
	}
	f, err := account.Decode[file](payload, expected)
	switch {
	case err != nil:
		return f, invalid("%s %v", name, err).WithFix("%s", fix)
	case f.Type == "service_account":
		return f, invalid("%s is a service account's key, not %s", name, expected).
			WithFix("Delegation needs no key: set DRAFTSNAP_DELEGATE and DRAFTSNAP_USERS, or run ./deploy.sh --users.")
	}
	return f, nil
}

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.SecretInvalid, format, args...)
}

// ReadClient reads a client_secret.json.
func ReadClient(r io.Reader, name string) (*Client, error) {
	f, err := read(r, name, "an OAuth client's JSON file", getClient)
	if err != nil {
		return nil, err
	}
	c := f.client()
	c.ID = strings.TrimSpace(c.ID)
	c.Secret = strings.TrimSpace(c.Secret)
	c.web = c == f.Web
	if c.ID == "" || c.Secret == "" {
		return nil, invalid("%s does not hold an OAuth client's client_id and client_secret", name).WithFix(getClient)
	}
	return c, nil
}

// tokens returns the file's own token or else, as many tools nest it, those of
// the objects in it. They take the file's client unless they have their own.
func (f *file) tokens() []account.Credential {
	if f.RefreshToken != "" {
		return []account.Credential{f.Credential}
	}
	var found []account.Credential
	for _, value := range f.Others {
		c, err := account.Decode[account.Credential](value, "a token")
		if err != nil || c.RefreshToken == "" {
			continue
		}
		outer := f.client()
		c.ClientID = cmp.Or(c.ClientID, outer.ID)
		c.ClientSecret = cmp.Or(c.ClientSecret, outer.Secret)
		found = append(found, c)
	}
	return found
}

func (f *file) client() *Client {
	return cmp.Or(f.Installed, f.Web, &Client{ID: f.ClientID, Secret: f.ClientSecret})
}

// ReadToken reads the token file of another tool. client, which may be nil,
// stands in where the file does not hold its own.
func ReadToken(r io.Reader, name string, client *Client) (account.Credential, error) {
	const fix = "Give a JSON file that has a refresh_token, or sign in: {login}"
	f, err := read(r, name, "a token's JSON file", fix)
	if err != nil {
		return account.Credential{}, err
	}
	tokens := f.tokens()
	if len(tokens) > 1 {
		return account.Credential{}, invalid("%s holds %d tokens", name, len(tokens)).WithFix("Save each in a file of its own, and import those.")
	}
	c := f.Credential
	if len(tokens) == 1 {
		c = tokens[0]
	}
	c, err = c.Check()
	if client != nil && c.ClientSecret == "" && slices.Contains([]string{"", client.ID}, c.ClientID) {
		c.ClientID, c.ClientSecret = client.ID, client.Secret
		c, err = c.Check()
	}
	switch {
	case err == nil:
		return c, nil
	case f.Installed != nil || f.Web != nil:
		return c, invalid("%s is an OAuth client, and holds no token", name).WithFix("Sign in with it: {login}")
	case c.RefreshToken == "":
		return c, invalid("%s has no refresh_token", name).WithFix(fix)
	}
	return c, invalid("%s %v", name, err).WithFix("Add --client client_secret.json, the file of the OAuth client that the token was issued to.")
}

// redirect returns where Google is to send the browser. Port 0 is any port. A
// web client may use only an address that is registered, to the letter.
func (c *Client) redirect() (*url.URL, error) {
	if !c.web {
		return &url.URL{Scheme: "http", Host: "127.0.0.1:0", Path: "/"}, nil
	}
	for _, registered := range c.Redirects {
		u, err := url.Parse(registered)
		if err == nil && u.Scheme == "http" && u.Port() != "" && slices.Contains([]string{"localhost", "127.0.0.1"}, u.Hostname()) {
			return u, nil
		}
	}
	return nil, invalid("this is a web client with no redirect URI on this machine").
		WithFix("%s, or add http://localhost:8085/ to this client and download it again.", getClient)
}

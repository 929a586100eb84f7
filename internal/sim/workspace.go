package sim

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Delegate is the service account with domain-wide delegation.
const (
	Delegate         = "delegate@" + Project + ".iam.gserviceaccount.com"
	DelegateClientID = "104729000000000000001"
)

// delegateClient stands for delegation, which needs no agent mark.
var delegateClient = &Client{ID: DelegateClientID, Agent: true}

func signJWT(c *Call) Reply {
	var request struct {
		Payload string `json:"payload"`
	}
	if c.Request.PathValue("account") != Delegate+":signJwt" || json.Unmarshal(c.Body, &request) != nil {
		return APIError(http.StatusForbidden, "forbidden", "Permission 'iam.serviceAccounts.signJwt' denied on resource (or it may not exist).")
	}
	return JSON(http.StatusOK, `{"keyId":"1","signedJwt":"`+sign([]byte(request.Payload))+`"}`)
}

// delegatedGrant is the JWT-bearer grant. The caller holds g.mu.
func (g *Google) delegatedGrant(assertion string) Reply {
	c := readClaims(assertion)
	m, scopes := g.mailboxes[c.Subject], strings.Fields(c.Scope)
	switch {
	case c.Issuer != Delegate, c.Audience != "https://oauth2.googleapis.com/token", c.Expires < time.Now().Unix(), c.Expires-c.Issued > 3600:
		return OAuthError(http.StatusBadRequest, "invalid_grant", "Invalid JWT")
	case m == nil:
		return OAuthError(http.StatusBadRequest, "invalid_grant", "Invalid email or User ID")
	case slices.ContainsFunc(scopes, func(s string) bool { return !slices.Contains(g.Granted, s) }):
		return OAuthError(http.StatusUnauthorized, "unauthorized_client",
			"Client is unauthorized to retrieve access tokens using this method, or client not authorized for any of the scopes requested.")
	}
	return ok(g.issue(m, delegateClient, scopes))
}

func (g *Google) usersList(c *Call) Reply {
	query := c.Request.URL.Query()
	unit, byUnit := strings.CutPrefix(query.Get("query"), "orgUnitPath=")
	switch {
	case c.access == nil:
		return APIError(http.StatusUnauthorized, "authError", noAuth)
	case !c.access.allows(DirectoryScope):
		return APIError(http.StatusForbidden, "insufficientPermissions", noScope)
	case query.Get("customer") != "my_customer", query.Has("query") && !byUnit:
		return APIError(http.StatusBadRequest, "invalid", "Invalid Input")
	}
	type user struct {
		Address   string `json:"primaryEmail"`
		Suspended bool   `json:"suspended"`
		Archived  bool   `json:"archived"`
		Mailbox   bool   `json:"isMailboxSetup"`
	}
	var page struct {
		Users         []user `json:"users,omitempty"`
		NextPageToken string `json:"nextPageToken,omitempty"`
	}
	size, _ := strconv.Atoi(query.Get("maxResults"))
	at, _ := strconv.Atoi(query.Get("pageToken"))
	g.mu.Lock()
	defer g.mu.Unlock()
	for ; at < len(g.users) && len(page.Users) < restPageSize(size); at++ {
		m := g.users[at]
		if strings.HasPrefix(m.OrgUnit, unit) {
			page.Users = append(page.Users, user{m.Address, m.Suspended, m.Archived, !m.NoLicence})
		}
	}
	if at < len(g.users) {
		page.NextPageToken = strconv.Itoa(at)
	}
	return ok(page)
}

package sim

import "net/http"

func userinfo(c *Call) Reply {
	if c.access == nil || !c.access.allows(EmailScope) {
		return APIError(http.StatusUnauthorized, "unauthorized", "Request is missing required authentication credential.")
	}
	return JSON(http.StatusOK, `{"id":"1","verified_email":true,"email":`+string(encode(c.Mailbox))+`}`)
}

func getProfile(c *Call) Reply {
	refusal := restRefusal(c)
	if refusal != nil {
		return *refusal
	}
	if !c.access.allows(wideScopes...) {
		return APIError(http.StatusForbidden, "insufficientPermissions", noScope)
	}
	return JSON(http.StatusOK, `{"emailAddress":`+string(encode(c.Mailbox))+`,"messagesTotal":1}`)
}

// draftsListOf is drafts.list with an address in the place of "me".
func (g *Google) draftsListOf(c *Call) Reply {
	if c.access != nil && c.Request.PathValue("user") != c.Mailbox {
		return APIError(http.StatusForbidden, "forbidden", "Delegation denied for "+c.Mailbox)
	}
	return g.draftsList(c)
}

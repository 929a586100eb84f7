package cloud

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/api/iam/v1"
)

// Grant is one member's role on one resource.
type Grant struct {
	// Resource is "project", "function", "queue", "gs://BUCKET" or an account's address.
	Resource, Member, Role string
	// Title and Expression are those of its condition.
	Title, Expression string
}

func (g Grant) String() string {
	return strings.TrimSpace(fmt.Sprintln(g.Resource, g.Member, g.Role, g.Title, g.Expression))
}

// policy is an IAM policy, with the fields that Cloud Storage adds.
type policy struct {
	Bindings   []*iam.Binding `json:"bindings,omitempty"`
	Etag       string         `json:"etag"`
	Version    int            `json:"version"`
	Kind       string         `json:"kind,omitempty"`
	ResourceID string         `json:"resourceId,omitempty"`
}

type getPolicyRequest struct {
	Options *iam.GetPolicyOptions `json:"options"`
}

type setPolicyRequest struct {
	Policy     policy `json:"policy"`
	UpdateMask string `json:"updateMask"`
}

// routePolicy serves the policy of the resource that find names. get is the
// HTTP method that reads it, which differs from API to API.
func (c *Cloud) routePolicy(collection, get, path string, find func(*http.Request) (string, error)) {
	route(c, collection+".getIamPolicy", get+" "+path+"/getIamPolicy", func(r *http.Request, _ *getPolicyRequest) (policy, error) {
		resource, err := find(r)
		return c.policy(resource), err
	})
	route(c, collection+".setIamPolicy", "POST "+path+"/setIamPolicy", func(r *http.Request, in *setPolicyRequest) (policy, error) {
		resource, err := find(r)
		if err != nil {
			return policy{}, err
		}
		return in.Policy, c.setPolicy(resource, in.Policy)
	})
}

func (c *Cloud) policy(resource string) policy {
	p := policy{Etag: "ACAB", Version: 1}
	for _, g := range c.Grants {
		if g.Resource != resource {
			continue
		}
		binding := &iam.Binding{Role: g.Role, Members: []string{g.Member}}
		if g.Expression != "" {
			binding.Condition = &iam.Expr{Title: g.Title, Expression: g.Expression}
			p.Version = 3
		}
		p.Bindings = append(p.Bindings, binding)
	}
	return p
}

func (c *Cloud) setPolicy(resource string, p policy) error {
	var grants []Grant
	for _, binding := range p.Bindings {
		for _, member := range binding.Members {
			account, isAccount := strings.CutPrefix(member, "serviceAccount:")
			if isAccount && c.Accounts[account] == nil {
				return invalid("Service account %s does not exist.", account)
			}
			grant := Grant{Resource: resource, Member: member, Role: binding.Role}
			if binding.Condition != nil {
				grant.Title = binding.Condition.Title
				grant.Expression = binding.Condition.Expression
			}
			grants = append(grants, grant)
		}
	}
	c.dropPolicy(resource)
	c.Grant(grants...)
	return nil
}

// Grant adds grants.
func (c *Cloud) Grant(grants ...Grant) {
	c.Grants = append(c.Grants, grants...)
	slices.SortFunc(c.Grants, func(a, b Grant) int { return strings.Compare(a.String(), b.String()) })
	c.Grants = slices.Compact(c.Grants)
}

func (c *Cloud) dropPolicy(resource string) {
	c.Grants = slices.DeleteFunc(c.Grants, func(g Grant) bool { return g.Resource == resource })
}

// Allows reports whether an account has a role on a resource, under any condition.
func (c *Cloud) Allows(resource, account, role string) bool {
	return slices.ContainsFunc(c.Grants, func(g Grant) bool {
		return g.Resource == resource && g.Member == "serviceAccount:"+account && g.Role == "roles/"+role
	})
}

package cloud

import (
	"net/http"
	"strings"

	"google.golang.org/api/iam/v1"

	"example.com/draftsnap/internal/sim"
)

const mostDescriptionBytes = 256

func (c *Cloud) routeAccounts() {
	const accounts = "/iam/v1/projects/{project}/serviceAccounts"
	route(c, "iam.accounts.list", "GET "+accounts, c.listAccounts)
	route(c, "iam.accounts.create", "POST "+accounts, c.createAccount)
	route(c, "iam.accounts.get", "GET "+accounts+"/{account}", func(r *http.Request, _ *none) (*iam.ServiceAccount, error) {
		return c.findAccount(r)
	})
	route(c, "iam.accounts.patch", "PATCH "+accounts+"/{account}", c.patchAccount)
	route(c, "iam.accounts.delete", "DELETE "+accounts+"/{account}", c.deleteAccount)
	c.routePolicy("iam.accounts", http.MethodPost, accounts+"/{account}", func(r *http.Request) (string, error) {
		_, err := c.findAccount(r)
		return r.PathValue("account"), err
	})
}

// AddAccount adds a service account, of the project that its address names.
func (c *Cloud) AddAccount(address string) *iam.ServiceAccount {
	_, domain, _ := strings.Cut(address, "@")
	project, _, _ := strings.Cut(domain, ".")
	c.Accounts[address] = &iam.ServiceAccount{
		Name:      "projects/" + project + "/serviceAccounts/" + address,
		Email:     address,
		ProjectId: project,
		UniqueId:  sim.DelegateClientID,
	}
	return c.Accounts[address]
}

// findAccount looks in the project of the path, and in every project only for "-".
func (c *Cloud) findAccount(r *http.Request) (*iam.ServiceAccount, error) {
	account := c.Accounts[r.PathValue("account")]
	anywhere := r.PathValue("project") == "-"
	switch {
	case account == nil && anywhere:
		return nil, Error{http.StatusForbidden, "PERMISSION_DENIED", "Permission 'iam.serviceAccounts.get' denied on resource (or it may not exist)."}
	case account == nil, !anywhere && account.ProjectId != c.Project:
		return nil, Error{http.StatusNotFound, "NOT_FOUND", "Unknown service account"}
	}
	return account, nil
}

func (c *Cloud) listAccounts(*http.Request, *none) (*iam.ListServiceAccountsResponse, error) {
	var list iam.ListServiceAccountsResponse
	for _, account := range sortedValues(c.Accounts) {
		if account.ProjectId == c.Project {
			list.Accounts = append(list.Accounts, account)
		}
	}
	return &list, nil
}

func (c *Cloud) createAccount(_ *http.Request, in *iam.CreateServiceAccountRequest) (*iam.ServiceAccount, error) {
	address := in.AccountId + "@" + c.Project + ".iam.gserviceaccount.com"
	if c.Accounts[address] != nil {
		return nil, exists("Service account " + in.AccountId)
	}
	return c.AddAccount(address), nil
}

func (c *Cloud) patchAccount(r *http.Request, in *iam.PatchServiceAccountRequest) (*iam.ServiceAccount, error) {
	account, err := c.findAccount(r)
	if err != nil {
		return nil, err
	}
	if len(in.ServiceAccount.Description) > mostDescriptionBytes {
		return nil, invalid("The description is too long.")
	}
	*account = *patched(account, in.ServiceAccount, in.UpdateMask)
	return account, nil
}

// deleteAccount leaves the account's roles behind, as Google does.
func (c *Cloud) deleteAccount(r *http.Request, _ *none) (none, error) {
	account, err := c.findAccount(r)
	if err != nil {
		return none{}, err
	}
	delete(c.Accounts, account.Email)
	c.dropPolicy(account.Email)
	for i, grant := range c.Grants {
		if grant.Member == "serviceAccount:"+account.Email {
			c.Grants[i].Member = "deleted:" + grant.Member
		}
	}
	return none{}, nil
}

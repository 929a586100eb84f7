package account

import (
	"context"
	"net/http"
	"strings"

	admin "google.golang.org/api/admin/directory/v1"
	"google.golang.org/api/option"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/retry"
)

const usersPage = 500 // the most that the Directory returns

// list returns the delegated mailboxes: all of them, or an error.
func (d *Delegation) list(ctx context.Context, client *http.Client) ([]archive.Entry, error) {
	var entries []archive.Entry
	for _, mailbox := range d.Users.Typed {
		entries = append(entries, archive.Entry{Mailbox: mailbox})
	}
	if !d.Users.Directory {
		return entries, nil
	}
	service, err := admin.NewService(ctx, option.WithHTTPClient(client))
	if err != nil {
		return nil, err
	}
	grant := d.grant(client, d.Admin, DirectoryScope)
	seen := map[string]bool{}
	token := ""
	for !seen[token] {
		seen[token] = true
		page, err := d.usersPage(ctx, service, grant, token)
		if err != nil {
			return nil, err
		}
		for _, user := range page.Users {
			entries = append(entries, archive.Entry{Mailbox: strings.ToLower(user.PrimaryEmail), Skipped: skipReason(user)})
		}
		token = page.NextPageToken
		// Past the limit the plan is refused, so the rest is not worth asking for.
		if token == "" || len(entries) > archive.MaxMailboxes {
			return entries, nil
		}
	}
	return nil, fault.New(fault.BadReply, "the directory gave the same page token twice")
}

func (d *Delegation) usersPage(ctx context.Context, service *admin.Service, grant *Grant, token string) (page *admin.Users, err error) {
	const doing = "listing the directory"
	access, err := grant.Token(ctx, "")
	if fault.Is(err, fault.NoMailbox) {
		return nil, fault.New(fault.DirectoryFailed, "%s as %s: %v", doing, d.Admin, err)
	}
	if err != nil {
		return nil, err
	}
	call := service.Users.List().Customer("my_customer").MaxResults(usersPage).
		Fields("nextPageToken", "users(primaryEmail,suspended,archived,isMailboxSetup)")
	call.Header().Set("Authorization", "Bearer "+access)
	if d.Users.Query != "" {
		call.Query(d.Users.Query)
	}
	if token != "" {
		call.PageToken(token)
	}
	err = retry.Cloud(ctx, fault.DirectoryFailed, doing, func(ctx context.Context) (err error) {
		page, err = call.Context(ctx).Do()
		return err
	})
	return page, err
}

func skipReason(user *admin.User) string {
	switch {
	case user.Suspended:
		return "suspended"
	case user.Archived:
		return "archived"
	case !user.IsMailboxSetup:
		return "no_mailbox"
	}
	return ""
}

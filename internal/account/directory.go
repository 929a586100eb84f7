package account

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"unicode"

	admin "google.golang.org/api/admin/directory/v1"
	"google.golang.org/api/option"

	"example.com/draftsnap/internal/address"
	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/retry"
)

const usersPage = 500 // the most that the Directory returns

// Users says which mailboxes delegation reads. The zero value is nobody.
type Users struct {
	// Directory is set when the users are those who match Query, or all users.
	Directory bool
	Query     string
	Typed     []string
}

var directoryQuery = regexp.MustCompile(`^[\w.]+\s*(=|:|[<>]=?\s*\d)`)

// ParseUsers reads "all", a Directory query, or a list of addresses.
func ParseUsers(s string) (Users, error) {
	switch s = strings.TrimSpace(s); {
	case strings.EqualFold(s, "all"):
		return Users{Directory: true}, nil
	case directoryQuery.MatchString(s):
		return Users{Directory: true, Query: s}, nil
	}
	var users Users
	for field := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
		mailbox, err := address.Parse(field)
		if err != nil {
			return Users{}, fmt.Errorf("%w; give all, a Directory query such as orgUnitPath=/Sales, or a list of addresses", err)
		}
		users.Typed = append(users.Typed, mailbox)
	}
	return users, nil
}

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
	for token := ""; !seen[token]; {
		seen[token] = true
		page, err := d.usersPage(ctx, service, grant, token)
		if err != nil {
			return nil, err
		}
		for _, user := range page.Users {
			entries = append(entries, archive.Entry{Mailbox: strings.ToLower(user.PrimaryEmail), Skipped: skipReason(user)})
		}
		// Past the limit the plan is refused, so the rest is not worth asking for.
		if token = page.NextPageToken; token == "" || len(entries) > archive.MaxMailboxes {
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
	} else if err != nil {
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

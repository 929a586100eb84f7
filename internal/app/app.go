// Package app is the one wiring, from settings to parts, that package export and
// the CLI share. Opening an app makes no request.
package app

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"path/filepath"
	"time"

	"golang.org/x/time/rate"

	"example.com/draftsnap/internal/account"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/gmail"
	"example.com/draftsnap/internal/store"
	"example.com/draftsnap/internal/store/folder"
	"example.com/draftsnap/internal/store/gcs"
)

// App is the parts of draftsnap, wired to one set of settings.
type App struct {
	// Settings have their defaults filled in, and folders as absolute paths.
	Settings Settings
	Scope    draft.Scope
	Quota    gmail.Quota
	Watch    draft.Watch
	// Internal is empty unless the settings name the internal domains.
	Internal draft.Domains
	// Flags are what a suggested command needs to see the same store and
	// secrets, each after a space.
	Flags string

	Store    store.Store
	Accounts *account.Accounts
	Gmail    *gmail.Client
	// Vault is the accounts' secrets, for the commands that change them.
	Vault account.Vault
	// Cloud carries the caller's Google Cloud credentials.
	Cloud *http.Client
}

// Open checks the settings and wires the parts.
func Open(ctx context.Context, s Settings, n Network) (*App, error) {
	c, err := s.check()
	if err != nil {
		return nil, err
	}
	plain, cloud := n.Clients()
	a := &App{
		Settings: c.Settings, Scope: c.scope, Quota: c.quota, Watch: c.watch, Internal: c.internal,
		Accounts: &account.Accounts{HTTP: plain, Exclude: c.exclude},
		Gmail:    &gmail.Client{Scope: c.scope, HTTP: plain},
		Cloud:    cloud,
	}
	if err := cmp.Or(a.openStore(ctx), a.openSecrets(ctx)); err != nil {
		return nil, err
	}
	a.Accounts.Secrets = a.Vault
	if c.Delegate != "" {
		a.Accounts.Delegation = &account.Delegation{Account: c.Delegate, Admin: c.Admin, Users: c.users, Cloud: cloud, Signs: c.signLimit()}
	}
	return a, nil
}

func (a *App) openStore(ctx context.Context) (err error) {
	parts := bucketURL.FindStringSubmatch(a.Settings.Store)
	if parts != nil {
		a.Store, err = gcs.New(ctx, a.Cloud, parts[1], parts[2])
		return err
	}
	a.Settings.Store, err = filepath.Abs(a.Settings.Store)
	a.Store = folder.New(a.Settings.Store)
	return err
}

func (a *App) openSecrets(ctx context.Context) (err error) {
	if projectName.MatchString(a.Settings.Secrets) {
		a.Flags = " --project " + path.Base(a.Settings.Secrets)
		a.Vault, err = account.NewManager(ctx, a.Cloud, a.Settings.Secrets)
		return err
	}
	a.Settings.Secrets, err = filepath.Abs(a.Settings.Secrets)
	a.Vault = account.Folder(a.Settings.Secrets)
	return err
}

// signMargin keeps signJwt a little under its quota.
const signMargin = 0.9

// signLimit paces signJwt, with a second's worth of burst.
func (c *config) signLimit() *rate.Limiter {
	if c.quota == (gmail.Quota{}) {
		return rate.NewLimiter(rate.Inf, 0)
	}
	perSecond := account.SignsPerMinute / time.Minute.Seconds()
	if c.Queue != "" {
		perSecond /= float64(c.Workers)
	}
	return rate.NewLimiter(rate.Limit(perSecond*signMargin), max(int(perSecond), 1))
}

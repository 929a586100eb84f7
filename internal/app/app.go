// Package app is the one wiring, from settings to a job, that the function and
// the CLI share. Opening an app makes no request.
package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"path/filepath"

	"golang.org/x/time/rate"

	"example.com/draftsnap/export"
	"example.com/draftsnap/internal/account"
	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/gmail"
	"example.com/draftsnap/internal/memory"
	"example.com/draftsnap/internal/queue"
	"example.com/draftsnap/internal/store"
	"example.com/draftsnap/internal/store/folder"
	"example.com/draftsnap/internal/store/gcs"
)

// poolBytes is the memory that the mailboxes in flight share.
const poolBytes = 160 << 20

// App is the parts of draftsnap, wired to one set of settings.
type App struct {
	// Settings have their defaults filled in, and folders as absolute paths.
	Settings Settings
	Scope    draft.Scope
	Quota    gmail.Quota
	// Flags are what a suggested command needs to see the same store and
	// secrets, each after a space.
	Flags string

	Store    store.Store
	Archive  *archive.Archive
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
	a := &App{Settings: c.Settings, Scope: c.scope, Quota: c.quota, Cloud: cloud, Accounts: &account.Accounts{HTTP: plain}}
	if err := cmp.Or(a.openStore(ctx), a.openSecrets(ctx)); err != nil {
		return nil, err
	}
	a.Archive, a.Accounts.Secrets = archive.New(a.Store), a.Vault
	a.Gmail = &gmail.Client{Scope: c.scope, HTTP: plain, Pacer: gmail.NewPacer(c.quota, 0), Memory: memory.NewPool(poolBytes)}
	if c.Delegate != "" {
		a.Accounts.Delegation = &account.Delegation{Account: c.Delegate, Admin: c.Admin, Users: c.users, Cloud: cloud, Signs: c.signLimit()}
	}
	return a, nil
}

func (a *App) openStore(ctx context.Context) (err error) {
	if parts := bucketURL.FindStringSubmatch(a.Settings.Store); parts != nil {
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

// signLimit paces signJwt a little under its quota, with a second's worth of burst.
func (c *config) signLimit() *rate.Limiter {
	if c.quota == (gmail.Quota{}) {
		return rate.NewLimiter(rate.Inf, 0)
	}
	share := account.SignsPerMinute
	if c.Queue != "" {
		share /= c.Workers
	}
	return rate.NewLimiter(rate.Limit(share)*0.9/60, max(share/60, 1))
}

// Job returns the job as the terminal runs it: all in this process.
func (a *App) Job(log *slog.Logger) *export.Job {
	s := a.Settings
	accounts := sha256.Sum256(fmt.Appendf(nil, "%q", []string{s.Secrets, s.Delegate, s.Admin, s.Users}))
	return &export.Job{
		Accounts: a.Accounts, Gmail: a.Gmail, Archive: a.Archive, Log: log,
		Settings: archive.Settings{Scope: a.Scope, Accounts: fmt.Sprintf("%.8x", accounts)},
		Flags:    a.Flags, RetentionDays: s.RetentionDays,
		Budget: s.Budget, Concurrency: s.Concurrency, DailyCalls: a.Quota.DailyCalls(),
	}
}

// FunctionJob returns the job as the function runs it: always with a budget,
// and on Cloud Tasks if there is a queue.
func (a *App) FunctionJob(ctx context.Context, log *slog.Logger) (*export.Job, error) {
	s, job := a.Settings, a.Job(log)
	job.Budget = cmp.Or(s.Budget, DefaultBudget)
	if s.Queue == "" {
		return job, nil
	}
	tasks, err := queue.New(ctx, a.Cloud, s.Queue, s.URL, s.Invoker)
	if err != nil {
		return nil, err
	}
	worker := *a.Gmail
	worker.Pacer = gmail.NewPacer(a.Quota, s.Workers)
	job.Gmail, job.Queue, job.Workers = &worker, tasks, s.Workers
	return job, nil
}

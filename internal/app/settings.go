package app

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"reflect"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/caarlos0/env/v11"

	"example.com/draftsnap/internal/account"
	"example.com/draftsnap/internal/address"
	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/gmail"
)

// Settings is the one definition of the function's variables and the CLI's
// flags. A zero value means the default. export.Settings converts to it, so the
// compiler keeps the two in step.
type Settings struct {
	Store         string        `env:"DRAFTSNAP_STORE" placeholder:"PLACE" help:"Where snapshots go: gs://bucket[/prefix], or a folder (default: ./snapshots)."`
	Secrets       string        `env:"DRAFTSNAP_SECRETS" placeholder:"PLACE" help:"Where tokens are: projects/ID for Secret Manager, or a folder (default: in your config folder)."`
	Source        string        `env:"DRAFTSNAP_SOURCE" placeholder:"mcp|rest" predictor:"source" help:"How Gmail is read (default: mcp)."`
	View          string        `env:"DRAFTSNAP_VIEW" placeholder:"metadata|full" predictor:"view" help:"Whether subjects and bodies are kept (default: metadata, which keeps neither)."`
	Query         string        `env:"DRAFTSNAP_QUERY" help:"A Gmail search that filters the drafts."`
	Budget        time.Duration `env:"DRAFTSNAP_BUDGET" placeholder:"DURATION" help:"Time for one attempt (default: 25m for the function, no limit for export)."`
	Concurrency   int           `env:"DRAFTSNAP_CONCURRENCY" placeholder:"N" help:"Mailboxes in flight (default: 200, all of up to 400, or 32 in the full view)."`
	Quota         string        `env:"DRAFTSNAP_QUOTA" placeholder:"LIMITS" help:"The project's limits, if not Google's standard ones: user=N,project=N,daily=N, or off."`
	Delegate      string        `env:"DRAFTSNAP_DELEGATE" placeholder:"ADDRESS" help:"Service account with domain-wide delegation."`
	Admin         string        `env:"DRAFTSNAP_ADMIN" placeholder:"ADDRESS" help:"Workspace admin as whom the directory is read."`
	Users         string        `env:"DRAFTSNAP_USERS" help:"Delegated mailboxes: all, a Directory query, or a list of addresses."`
	Exclude       string        `env:"DRAFTSNAP_EXCLUDE" placeholder:"ADDRESSES" help:"Mailboxes to skip."`
	Watch         string        `env:"DRAFTSNAP_WATCH" placeholder:"DOMAINS" help:"Report a draft when it first has a recipient in these domains, or outside."`
	Internal      string        `env:"DRAFTSNAP_INTERNAL" placeholder:"DOMAINS" help:"Domains that are not outside, with their subdomains (default: the mailboxes' own, unless public)."`
	Queue         string        `env:"DRAFTSNAP_QUEUE" help:"projects/P/locations/L/queues/Q, to spread the function's work over Cloud Tasks."`
	URL           string        `env:"DRAFTSNAP_URL" help:"The function's own URL, which tasks call."`
	Invoker       string        `env:"DRAFTSNAP_INVOKER" placeholder:"ADDRESS" help:"Service account that tasks call the function as."`
	Workers       int           `env:"DRAFTSNAP_WORKERS" placeholder:"N" help:"Tasks that the queue runs at once, which share the quota (default: 4)."`
	RetentionDays int           `env:"DRAFTSNAP_RETENTION_DAYS" placeholder:"N" help:"Days after which the bucket's lifecycle rule deletes snapshots (default: never)."`
}

// DefaultBudget is the function's time for one attempt.
const DefaultBudget = 25 * time.Minute

const (
	maxConcurrency = 2048
	defaultWorkers = 4
)

var (
	bucketURL   = regexp.MustCompile(`^gs://([a-z0-9][a-z0-9._-]{1,220}[a-z0-9])(?:/([^\x00-\x1f*?\[\]#]*))?$`)
	projectName = regexp.MustCompile(`^projects/[a-z0-9][a-z0-9.:-]*$`)
	queueName   = regexp.MustCompile(`^projects/[a-z0-9.:-]+/locations/[a-z0-9-]+/queues/[A-Za-z0-9-]+$`)
	misspeltURL = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]+:/`)
)

// FromEnvironment reads the settings from environment variables.
func FromEnvironment() (Settings, error) { return FromVariables(env.ToMap(os.Environ())) }

// FromVariables reads the settings from variables, which must not be nil.
func FromVariables(variables map[string]string) (Settings, error) {
	s, err := env.ParseAsWithOptions[Settings](env.Options{Environment: variables})
	if bad, ok := errors.AsType[env.ParseError](err); ok {
		field, _ := reflect.TypeFor[Settings]().FieldByName(bad.Name)
		return s, fmt.Errorf("%s: %w", field.Tag.Get("env"), bad.Err)
	}
	return s, err
}

// config is Settings, checked and with the defaults filled in.
type config struct {
	Settings
	scope    draft.Scope
	quota    gmail.Quota
	users    account.Users
	exclude  []string
	watch    draft.Watch
	internal draft.Domains
}

// check reports every bad setting by name.
func (s Settings) check() (config, error) {
	var errs []error
	need := func(ok bool, name, format string, args ...any) {
		if !ok {
			flag := strings.ReplaceAll(strings.ToLower(name), "_", "-")
			errs = append(errs, fmt.Errorf("DRAFTSNAP_%s (--%s): %s", name, flag, fmt.Sprintf(format, args...)))
		}
	}
	c := config{Settings: s.withDefaults()}
	c.scope = draft.Scope{Source: draft.Source(c.Source), View: draft.View(c.View), Query: c.Query}

	need(c.Store != "", "STORE", "give gs://bucket[/prefix], or a folder")
	need(c.Store == "" || bucketURL.MatchString(c.Store) || !misspeltURL.MatchString(c.Store), "STORE", "%q is neither gs://bucket[/prefix] nor a folder", c.Store)
	need(c.Store == "" || strings.HasPrefix(c.Store, "gs://") || !onCloudRun(), "STORE", "a folder on Cloud Run is memory, and would be lost; give gs://bucket")
	need(c.Secrets != "", "SECRETS", "give projects/ID, or a folder of token files")
	need(projectName.MatchString(c.Secrets) || !strings.HasPrefix(c.Secrets, "projects/") && !misspeltURL.MatchString(c.Secrets), "SECRETS", "%q is neither projects/ID nor a folder", c.Secrets)
	need(c.scope.Source == draft.MCP || c.scope.Source == draft.REST, "SOURCE", "%q is neither mcp nor rest", c.Source)
	need(c.scope.View == draft.Metadata || c.scope.View == draft.Full, "VIEW", "%q is neither metadata nor full", c.View)
	need(len(c.Query) <= archive.MaxQuery && utf8.ValidString(c.Query) && !strings.ContainsFunc(c.Query, unicode.IsControl), "QUERY", "give one line of at most %d bytes", archive.MaxQuery)
	need(c.Budget >= 0, "BUDGET", "give a time such as 25m")
	need(c.Concurrency >= 0 && c.Concurrency <= maxConcurrency, "CONCURRENCY", "give a number from 1 to %d", maxConcurrency)
	need(c.Workers > 0, "WORKERS", "give a number from 1 up")
	need(c.RetentionDays >= 0, "RETENTION_DAYS", "give a number of days, or 0 for ever")

	var err error
	c.quota, err = gmail.ParseQuota(c.Quota, c.scope.Source)
	need(err == nil, "QUOTA", "%v", err)
	c.users, err = account.ParseUsers(c.Users)
	need(err == nil, "USERS", "%v", err)
	c.exclude, err = account.ParseAddresses(c.Exclude)
	need(err == nil, "EXCLUDE", "%v", err)
	c.watch, err = draft.ParseWatch(c.Watch)
	need(err == nil, "WATCH", "%v", err)
	c.internal, err = draft.ParseDomains(c.Internal)
	need(err == nil, "INTERNAL", "%v", err)
	for _, setting := range [][2]string{{"DELEGATE", c.Delegate}, {"ADMIN", c.Admin}, {"INVOKER", c.Invoker}} {
		_, err := address.Parse(setting[1])
		need(setting[1] == "" || err == nil, setting[0], "%v", err)
	}
	need(c.Delegate != "" || c.Users == "" && c.Admin == "", "DELEGATE", "DRAFTSNAP_USERS and DRAFTSNAP_ADMIN need a service account with domain-wide delegation")
	need(c.Admin != "" || !c.users.Directory, "ADMIN", "DRAFTSNAP_USERS needs an admin as whom to read the directory")

	if c.Queue != "" {
		u, err := url.Parse(c.URL)
		need(queueName.MatchString(c.Queue), "QUEUE", "%q is not projects/P/locations/L/queues/Q", c.Queue)
		need(err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http"), "URL", "a queue needs the function's own URL")
		need(c.Invoker != "", "INVOKER", "a queue needs a service account to call the function as")
	}
	return c, errors.Join(errs...)
}

func (s Settings) withDefaults() Settings {
	for _, text := range []*string{&s.Store, &s.Secrets, &s.Query, &s.Users, &s.Exclude, &s.Queue, &s.URL} {
		*text = strings.TrimSpace(*text)
	}
	for _, name := range []*string{&s.Source, &s.View, &s.Delegate, &s.Admin, &s.Invoker} {
		*name = strings.ToLower(strings.TrimSpace(*name))
	}
	s.Source = cmp.Or(s.Source, string(draft.MCP))
	s.View = cmp.Or(s.View, string(draft.Metadata))
	s.Workers = cmp.Or(s.Workers, defaultWorkers)
	return s
}

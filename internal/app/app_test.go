package app

import (
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/gmail"
	"example.com/draftsnap/internal/sim"
)

// open sets variables on top of a good deployment. Without a transport, no test
// can reach anything.
func open(t *testing.T, transport roundTripFunc, variables ...string) (*App, error) {
	t.Helper()
	for _, variable := range append([]string{"STORE=gs://bucket", "SECRETS=projects/p"}, variables...) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv("DRAFTSNAP_"+name, value)
	}
	s, err := FromEnvironment()
	if err != nil {
		return nil, err
	}
	return Open(t.Context(), s, Network{Transport: transport, Credentials: sim.Credentials{}})
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestBadSettingIsNamed(t *testing.T) {
	for variables, name := range map[string]string{
		"STORE=s3://bucket": "STORE", "STORE=gs:/bucket": "STORE", "STORE=gs://": "STORE", "STORE=gs://Bucket": "STORE",
		"SECRETS=": "SECRETS", "SECRETS=projects/p/secrets/s": "SECRETS",
		"SOURCE=imap": "SOURCE", "VIEW=all": "VIEW", "QUERY=a\nb": "QUERY", "QUERY=" + strings.Repeat("x", 3000): "QUERY",
		"BUDGET=25": "BUDGET", "BUDGET=-1s": "BUDGET", "CONCURRENCY=many": "CONCURRENCY", "CONCURRENCY=-1": "CONCURRENCY",
		"QUOTA=hourly=1": "QUOTA", "QUOTA=user=599": "QUOTA", "QUOTA=daily=-5": "QUOTA",
		"USERS=a@b.c": "DELEGATE", "DELEGATE=robot": "DELEGATE", "DELEGATE=a@b.c USERS=all": "ADMIN", "DELEGATE=a@b.c USERS=everyone": "USERS",
		"QUEUE=q": "QUEUE", "QUEUE=" + sim.Queue: "URL", "QUEUE=" + sim.Queue + " URL=https://f": "INVOKER",
		"WORKERS=-1": "WORKERS", "RETENTION_DAYS=forever": "RETENTION_DAYS",
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := open(t, nil, strings.Split(variables, " ")...); err == nil || !strings.Contains(err.Error(), "DRAFTSNAP_"+name) {
				t.Errorf("%.40s: got %v", variables, err)
			}
		})
	}
}

func TestSettingsAsPeopleTypeThem(t *testing.T) {
	a, err := open(t, nil, "STORE= gs://bucket/a/b/\r", "SOURCE=REST ", "VIEW=", "BUDGET=", "QUOTA=User=15000, daily=10")
	if err != nil {
		t.Fatal(err)
	}
	if a.Scope != (draft.Scope{Source: draft.REST, View: draft.Metadata}) || a.Quota != (gmail.Quota{User: 15_000, Project: 1_200_000}) {
		t.Errorf("got %+v and %+v", a.Scope, a.Quota)
	}
}

func TestCloudTokenGoesOnlyToGoogle(t *testing.T) {
	for emulator, want := range map[string]string{"": "Bearer " + sim.CloudToken, "https://emulator.example.com": ""} {
		t.Setenv("STORAGE_EMULATOR_HOST", emulator)
		sent := "nothing"
		a, err := open(t, func(r *http.Request) (*http.Response, error) {
			sent = r.Header.Get("Authorization")
			return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := a.Store.Note(t.Context(), "name"); !errors.Is(err, fs.ErrNotExist) || sent != want {
			t.Errorf("with emulator %q: sent %q, got %v", emulator, sent, err)
		}
	}
}

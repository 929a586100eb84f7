package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"

	"example.com/draftsnap/internal/sim"
)

// newClient writes the file of a new OAuth client, which later mailboxes and
// sign-ins then use.
//
//	client FILE [-agent=false] [-api-off] [-testing] [-web REDIRECT]
func newClient(w *world, args []string) {
	c := &sim.Client{ID: args[0] + ".apps.googleusercontent.com", Secret: w.google.Client.Secret}
	flags := flag.NewFlagSet("client", flag.ContinueOnError)
	flags.BoolVar(&c.Agent, "agent", true, "")
	flags.BoolVar(&c.APIOff, "api-off", false, "")
	flags.BoolVar(&c.Testing, "testing", false, "")
	flags.Func("web", "", func(s string) error {
		c.Redirects = []string{s}
		return nil
	})
	w.Check(flags.Parse(args[1:]))
	w.google.Client = c
	w.write(args[0], c.File())
}

// writeToken fills a template's $ID, $SECRET and $REFRESH with a mailbox's.
//
//	token ADDRESS TEMPLATE FILE [crlf] [bom] [utf16]
func writeToken(w *world, args []string) {
	m := w.mailbox(args[0])
	values := map[string]string{"ID": m.Client.ID, "SECRET": m.Client.Secret, "REFRESH": m.RefreshToken}
	text := os.Expand(w.ReadFile(args[1]), func(name string) string { return values[name] })
	for _, variant := range args[3:] {
		var err error
		switch variant {
		case "crlf":
			text = strings.ReplaceAll(text, "\n", "\r\n")
		case "bom":
			text, err = unicode.UTF8BOM.NewEncoder().String(text)
		case "utf16":
			text, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		default:
			w.Fatalf("there is no variant %q", variant)
		}
		w.Check(err)
	}
	w.write(args[2], []byte(text))
}

// setScopes sets those of a mailbox's first token, or what delegation is granted.
//
//	scopes ADDRESS|delegation [SCOPE...]
func setScopes(w *world, args []string) {
	var scopes []string
	for _, name := range args[1:] {
		if name != "openid" {
			name = "https://www.googleapis.com/auth/" + name
		}
		scopes = append(scopes, name)
	}
	if args[0] == "delegation" {
		w.google.Granted = scopes
	} else {
		w.mailbox(args[0]).Scopes = scopes
	}
}

// putSecret stores a file in Secret Manager, as someone would by hand.
//
//	secret ID ANNOTATION FILE
func putSecret(w *world, args []string) {
	w.google.PutSecret(args[0], args[1], []byte(w.ReadFile(args[2])))
}

// listSecrets prints each secret's id, mailbox, locations and the states of its versions.
func listSecrets(w *world, _ []string) {
	out, secrets := w.Stdout(), w.google.Secrets()
	for _, id := range slices.Sorted(maps.Keys(secrets)) {
		fmt.Fprint(out, id, " ", secrets[id].Annotations["mailbox"], " ", secrets[id].Locations)
		for _, v := range secrets[id].Versions {
			fmt.Fprint(out, " ", v.State)
		}
		fmt.Fprintln(out)
	}
}

// deploy replaces the deployment with a sound one, changed as the flags say.
//
//	deploy [FLAG...] [VARIABLE=VALUE...]
func deploy(w *world, args []string) {
	d := w.google.Deploy(map[string]string{"DRAFTSNAP_STORE": "gs://snapshots", "DRAFTSNAP_SECRETS": "projects/" + sim.Project})
	flags := flag.NewFlagSet("deploy", flag.ContinueOnError)
	for name, field := range map[string]*string{"state": &d.State, "job": &d.JobState, "schedule": &d.Schedule, "target": &d.Target, "queue": &d.QueueState} {
		flags.StringVar(field, name, *field, "")
	}
	flags.DurationVar(&d.Timeout, "timeout", d.Timeout, "")
	flags.DurationVar(&d.Deadline, "deadline", d.Deadline, "")
	flags.IntVar(&d.Outcome, "outcome", 0, "")
	flags.IntVar(&d.Dispatches, "dispatches", d.Dispatches, "")
	fired := flags.Bool("fired", false, "")
	w.Check(flags.Parse(args))
	if *fired {
		d.Attempted = time.Now()
	}
	for _, pair := range flags.Args() {
		name, value, _ := strings.Cut(pair, "=")
		d.Variables[name] = value
	}
}

// refuse has Google refuse one kind of call, in that API's own way, until the
// next refuse. At the token endpoint, TEXT is the error's code.
//
//	refuse [OP STATUS TEXT]
func refuse(w *world, args []string) {
	w.google.Inject(nil)
	if len(args) == 0 {
		return
	}
	op, status, text := sim.Op(args[0]), w.number(args[1]), args[2]
	reply := sim.APIError(status, "refused", text)
	switch op {
	case sim.ListDrafts:
		reply = sim.ToolError(status, text)
	case sim.Token, sim.Revoke:
		reply = sim.OAuthError(status, text, "")
	}
	w.google.Inject(func(c *sim.Call) sim.Fault {
		if c.Op != op {
			return nil
		}
		return sim.Answer(reply)
	})
}

// assertMode checks a file's permissions.
//
//	mode -rw------- FILE
func assertMode(w *world, args []string) {
	info, err := os.Stat(w.MkAbs(args[1]))
	w.Check(err)
	if got := info.Mode().String(); got != args[0] {
		w.Fatalf("%s is %s, want %s", args[1], got, args[0])
	}
}

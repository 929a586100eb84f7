package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"example.com/draftsnap/internal/account"
	"example.com/draftsnap/internal/draft"
)

// bareVariable makes this program the bare loop, so that its CPU is counted alone.
const bareVariable = "BENCH_BARE_LOOP"

// bareLoop gets a token for each mailbox and decodes its pages, with the JSON
// library and the concurrency that draftsnap uses. It checks and stores nothing.
func bareLoop(ctx context.Context) error {
	files, err := filepath.Glob(filepath.Join(os.Getenv("DRAFTSNAP_SECRETS"), "*"))
	if err != nil {
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(200)
	for _, file := range files {
		g.Go(func() error { return bareMailbox(ctx, file) })
	}
	return g.Wait()
}

func bareMailbox(ctx context.Context, file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var c account.Credential
	if err := json.Unmarshal(data, &c); err != nil {
		return err
	}
	form := url.Values{"grant_type": {"refresh_token"}, "client_id": {c.ClientID}, "client_secret": {c.ClientSecret}, "refresh_token": {c.RefreshToken}}
	token, err := post[struct {
		Access string `json:"access_token"`
	}](ctx, account.Endpoint.TokenURL, form.Encode(), http.Header{"Content-Type": {"application/x-www-form-urlencoded"}})
	if err != nil {
		return err
	}
	header := http.Header{
		"Authorization": {"Bearer " + token.Access}, "Accept": {"application/json, text/event-stream"}, "Content-Type": {"application/json"},
		"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"list_drafts"},
	}
	for next, more := "", true; more; more = next != "" {
		call := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_drafts",`+
			`"arguments":{"pageSize":50,"view":"DRAFT_VIEW_METADATA_ONLY","pageToken":%q},"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`, next)
		reply, err := post[struct {
			Result struct {
				Page struct {
					Drafts []draft.Row `json:"drafts"`
					Next   string      `json:"nextPageToken"`
				} `json:"structuredContent"`
			} `json:"result"`
		}](ctx, "https://gmailmcp.googleapis.com/mcp/v1", call, header)
		if err != nil {
			return err
		}
		next = reply.Result.Page.Next
	}
	return nil
}

func post[T any](ctx context.Context, url, body string, header http.Header) (reply T, err error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return reply, err
	}
	r.Header = header
	resp, err := http.DefaultClient.Do(r)
	if err != nil {
		return reply, err
	}
	defer resp.Body.Close()
	err = json.UnmarshalRead(resp.Body, &reply)
	return reply, err
}

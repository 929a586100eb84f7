package gmail

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/sim"
)

type fixedToken struct{}

func (fixedToken) Token(context.Context, string) (string, error) { return "token", nil }
func (fixedToken) Delegated() bool                               { return false }

// The simulator and the client come from one reading of MCP. The official SDK
// is another.
func TestAgainstTheOfficialSDK(t *testing.T) {
	type wireDraft struct {
		ID string `json:"id"`
	}
	type page struct {
		Drafts []wireDraft `json:"drafts,omitempty"`
		Next   string      `json:"nextPageToken,omitempty"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "gmail"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "list_drafts"},
		func(_ context.Context, _ *mcp.CallToolRequest, in listArguments) (*mcp.CallToolResult, page, error) {
			switch in.PageToken {
			case "":
				return nil, page{Drafts: []wireDraft{{fmt.Sprint(in.PageSize, " ", in.View, " ", in.Query)}}, Next: "last"}, nil
			case "last":
				return nil, page{}, nil
			}
			return nil, page{}, errors.New("The caller does not have permission")
		})
	type getInput struct {
		DraftID       string `json:"draftId"`
		MessageFormat string `json:"messageFormat"`
	}
	type labelled struct {
		ID       string   `json:"id"`
		LabelIDs []string `json:"labelIds"`
		To       []string `json:"toRecipients"`
	}
	mcp.AddTool(server, &mcp.Tool{Name: "get_draft"},
		func(_ context.Context, _ *mcp.CallToolRequest, in getInput) (*mcp.CallToolResult, labelled, error) {
			if in.DraftID != "s:1" {
				return nil, labelled{}, errors.New("Requested entity was not found")
			}
			return nil, labelled{in.DraftID, []string{"DRAFT"}, []string{in.MessageFormat}}, nil
		})

	for _, asJSON := range []bool{true, false} {
		web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
			&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: asJSON, DisableLocalhostProtection: true}))
		defer web.Close()
		client := &Client{
			Scope: draft.Scope{Source: draft.MCP, View: draft.Metadata, Query: `to:"ü"`},
			HTTP:  &http.Client{Transport: sim.Loopback(web.Listener.Addr().String())},
		}
		gate := new(countingGate)
		session := client.Open(fixedToken{}, gate)

		first, err := session.Page(t.Context(), "")
		if err != nil || len(first.Drafts) != 1 || first.Drafts[0].ID != `50 DRAFT_VIEW_METADATA_ONLY to:"ü"` {
			t.Fatalf("JSON %v: first page %+v, %v", asJSON, first, err)
		}
		if last, err := session.Page(t.Context(), first.Next); err != nil || len(last.Drafts) != 0 || last.Next != "" {
			t.Errorf("JSON %v: last page %+v, %v", asJSON, last, err)
		}
		if _, err := session.Page(t.Context(), "other"); !fault.Is(err, fault.PermissionDenied) || !strings.Contains(err.Error(), "The caller") {
			t.Errorf("JSON %v: refusal %v", asJSON, err)
		}
		row, err := session.Get(t.Context(), "s:1")
		if err != nil || !slices.Equal(row.To, []string{"METADATA_ONLY"}) {
			t.Errorf("JSON %v: draft %+v, %v", asJSON, row, err)
		}
		_, err = session.Get(t.Context(), "other")
		if _, gone := errors.AsType[*GoneError](err); !gone {
			t.Errorf("JSON %v: missing draft %v", asJSON, err)
		}
		if gate.calls != 5 {
			t.Errorf("JSON %v: %d calls", asJSON, gate.calls)
		}
	}
}

type countingGate struct {
	OpenGate
	calls int
}

func (g *countingGate) Admit(context.Context, Cost) (func(error), error) {
	return func(error) { g.calls++ }, nil
}

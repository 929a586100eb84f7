package gmail

import (
	"context"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/fault"
)

// This version of MCP is stateless: a call is one POST, with no handshake.
const (
	mcpURL     = "https://gmailmcp.googleapis.com/mcp/v1"
	mcpVersion = "2026-07-28"
	mcpMethod  = "tools/call"
	mcpTool    = "list_drafts"
	mcpCallID  = 1
)

var (
	mcpHeader = http.Header{
		"Accept":               {"application/json, text/event-stream"},
		"Content-Type":         {"application/json"},
		"Mcp-Protocol-Version": {mcpVersion},
		"Mcp-Method":           {mcpMethod},
		"Mcp-Name":             {mcpTool},
	}
	mcpMeta = jsontext.Value(`{
		"io.modelcontextprotocol/protocolVersion": "` + mcpVersion + `",
		"io.modelcontextprotocol/clientInfo": {"name": "draftsnap", "version": "1"},
		"io.modelcontextprotocol/clientCapabilities": {}}`)
	mcpViews = map[draft.View]string{draft.Metadata: "DRAFT_VIEW_METADATA_ONLY", draft.Full: "DRAFT_VIEW_FULL"}
)

type toolCall struct {
	JSONRPC string     `json:"jsonrpc"`
	ID      int        `json:"id"`
	Method  string     `json:"method"`
	Params  toolParams `json:"params"`
}

type toolParams struct {
	Name      string         `json:"name"`
	Arguments toolArguments  `json:"arguments"`
	Meta      jsontext.Value `json:"_meta"`
}

type toolArguments struct {
	PageSize  int    `json:"pageSize"`
	PageToken string `json:"pageToken,omitempty"`
	Query     string `json:"query,omitempty"`
	View      string `json:"view"`
}

// listDrafts calls the tool. A page too large to read is asked for again in
// smaller pieces: 50 drafts, then 7, then 1.
func (s *Session) listDrafts(ctx context.Context, token string) (page Page, err error) {
	for ; ; s.pageSize /= 7 {
		arguments := toolArguments{s.pageSize, token, s.client.Query, mcpViews[s.client.View]}
		body, err := json.Marshal(toolCall{"2.0", mcpCallID, mcpMethod, toolParams{mcpTool, arguments, mcpMeta}})
		if err != nil {
			return Page{}, err
		}
		err = s.call(ctx, request{
			name: mcpTool, method: http.MethodPost, url: mcpURL, header: mcpHeader, body: body,
			cost: ListDraftsCost, resumed: token != "", page: true,
			decode: func(status int, body []byte) (err error) {
				page, err = decodeToolReply(status, body)
				return err
			},
		})
		if !fault.Is(err, fault.OverLimit) || s.pageSize == 1 {
			return page, err
		}
	}
}

// toolReply is what a good reply needs. It leaves out the text content, which
// may repeat the whole page.
type toolReply struct {
	ID     int        `json:"id"`
	Error  *errorBody `json:"error"`
	Result struct {
		ResultType        string       `json:"resultType"`
		IsError           bool         `json:"isError"`
		StructuredContent *pagePayload `json:"structuredContent"`
		Meta              struct {
			Error *errorBody `json:"google.com/error"`
		} `json:"_meta"`
	} `json:"result"`
}

func decodeToolReply(status int, body []byte) (Page, error) {
	var reply toolReply
	err := decode(body, &reply)
	switch result := &reply.Result; {
	case reply.Error != nil:
		return Page{}, reply.Error.refusal(status)
	case result.ResultType == "input_required":
		return Page{}, fault.New(fault.ApprovalRequired, "%s: Google wants a person to approve the call", mcpTool)
	case status != http.StatusOK, result.IsError, result.Meta.Error != nil:
		no := result.Meta.Error.refusal(status)
		// Under an error status the text is the error, unless it looks like a page.
		text := textContent(body)
		if text != "" && !strings.Contains(text, `"drafts"`) && (result.IsError || status >= http.StatusBadRequest) {
			no.text, no.reasons = text, no.reasons+" "+no.text
		}
		return Page{}, no
	case err != nil:
		return Page{}, err
	case reply.ID != mcpCallID, result.ResultType != "" && result.ResultType != "complete":
		return Page{}, badReply("the reply is not the answer to the call")
	case result.StructuredContent != nil:
		return result.StructuredContent.page()
	}
	var payload *pagePayload
	if decode([]byte(textContent(body)), &payload) != nil || payload == nil {
		return Page{}, badReply("the reply holds no page of drafts")
	}
	return payload.page()
}

// textContent returns the text of a tool's result, if it has any.
func textContent(body []byte) string {
	var reply struct {
		Result struct {
			Content []struct {
				Text string `json:"text"`
			} `json:"content"`
		} `json:"result"`
	}
	if decode(body, &reply) != nil {
		return ""
	}
	var texts []string
	for _, content := range reply.Result.Content {
		texts = append(texts, content.Text)
	}
	return strings.Join(texts, "\n")
}

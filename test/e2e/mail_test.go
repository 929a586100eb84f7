package e2e

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"example.com/draftsnap/internal/sim"
)

func TestDraftThatEndsBetweenListAndGetIsLeftOut(t *testing.T) {
	for _, view := range []string{"metadata", "full"} {
		t.Run(view, func(t *testing.T) {
			scenario(t, func(_ *testing.T, w *world) {
				w.settings.Source, w.settings.View = "rest", view
				drafts := sim.Generate(1, 4)
				drafts[3].ID = "s:123" // as after an undone send
				m := w.AddMailbox(ana, drafts...)
				w.Observe = func(c *sim.Call) {
					if c.Op == sim.DraftsList {
						m.Send(drafts[0].ID)
						m.Trash(drafts[1].ID)
					}
				}
				w.whole(w.complete().Run, m)
			})
		})
	}
}

func TestRepliesWithoutLabelsDoNotEmptyAMailbox(t *testing.T) {
	scenario(t, func(_ *testing.T, w *world) {
		w.settings.Source = "rest"
		m := w.AddMailbox(ana, sim.Generate(1, 3)...)
		w.failOn(sim.DraftsGet, ana, func(rw http.ResponseWriter, r *http.Request, serve func() sim.Reply) {
			sim.Answer(sim.JSON(http.StatusOK, strings.Replace(string(serve().Body), "labelIds", "other", 1)))(rw, r, nil)
		})
		w.whole(w.complete().Run, m)
	})
}

func TestProtobufSpellingLosesNothing(t *testing.T) {
	respell := strings.NewReplacer("nextPageToken", "next_page_token", "Recipients", "_recipients", "threadId", "thread_id")
	scenario(t, func(_ *testing.T, w *world) {
		m := w.AddMailbox(ana, sim.Generate(1, 120)...)
		w.failOn(sim.ListDrafts, ana, func(rw http.ResponseWriter, r *http.Request, serve func() sim.Reply) {
			sim.Answer(sim.JSON(http.StatusOK, respell.Replace(string(serve().Body))))(rw, r, nil)
		})
		w.whole(w.complete().Run, m)
	})
}

func TestMessageThatCannotBeReadWholeSaysSo(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.settings.Source, w.settings.View = "rest", "full"
		w.AddMailbox(ana, sim.Draft{ID: "a", MessageID: "1", To: []string{"bo@example.org"}, Body: "not UTF-8: \xfc"})
		contains(t, w.snapshots(w.complete().Run)[ana], `"bo@example.org"`, `"plaintextBody":"not UTF-8: `, `"incomplete":true`)
	})
}

func TestUnreadableMessageKeepsItsRecipients(t *testing.T) {
	scenario(t, func(t *testing.T, w *world) {
		w.settings.Source, w.settings.View = "rest", "full"
		w.AddMailbox(ana, sim.Draft{ID: "a", MessageID: "1", To: []string{"pat@outside.test"}})
		raw := base64.URLEncoding.EncodeToString([]byte("not a header\r\nTo: pat@outside.test\r\n\r\nText"))
		w.failOn(sim.DraftsGet, ana, sim.Answer(sim.JSON(http.StatusOK, `{"id":"a","message":{"id":"1","raw":"`+raw+`"}}`)), 1)
		contains(t, w.snapshots(w.complete().Run)[ana], `"toRecipients":["pat@outside.test"]`, `"incomplete":true`)
	})
}

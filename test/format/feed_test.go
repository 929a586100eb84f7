package format

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/store/folder"
)

func TestVersion1WithAFeedTellsTheSameEvents(t *testing.T) {
	const dir, mailbox = "testdata/v1-feed", "ana@example.com"
	a := archive.New(folder.New(dir))
	verify(t, a)
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	var told []string
	for run, err := range a.Runs(t.Context()) {
		must(err)
		r, err := a.CarriedReceipt(t.Context(), run, mailbox)
		must(err)
		before, err := a.Read(t.Context(), mailbox, r.Previous)
		must(err)
		after, err := a.Read(t.Context(), mailbox, r.Ref(run))
		must(err)
		feed, err := os.ReadFile(dir + strings.Replace("/"+archive.SnapshotName(run, mailbox), "/drafts/", "/changes/", 1))
		must(err)
		for event, err := range archive.Events(before, after, r) {
			must(err)
			told = append(told, strings.TrimSpace(fmt.Sprint(event.Kind, " ", event.ID, " ", event.Fate)))
			// Readers deduplicate on the id, so a later release must make the same one.
			if !strings.Contains(string(feed), `"event":"`+event.Key+`"`) {
				t.Errorf("the stored feed lacks %+v", event)
			}
		}
	}
	want := []string{
		"changed r-1", "gone r-2 sent", "gone r-3 discarded", "gone r-4 unknown", "added r-5",
		"seen r-1", "seen r-2", "seen r-3", "seen r-4",
	}
	if diff := cmp.Diff(want, told); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

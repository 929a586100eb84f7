package draft

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func listOf(rows map[string]Row) List {
	var sorted []Row
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		sorted = append(sorted, rows[id])
	}
	return List{Drafts: slices.Values(sorted), Source: MCP, View: Metadata}
}

func TestChangesTurnOneListIntoTheOther(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var lists [2]map[string]Row
		for i := range lists {
			lists[i] = map[string]Row{}
			for range random.IntN(12) {
				id := fmt.Sprint(random.IntN(12))
				lists[i][id] = Row{ID: id, MessageID: fmt.Sprint(random.IntN(2))}
			}
		}
		got := maps.Clone(lists[0])
		for c := range Compare(listOf(lists[0]), listOf(lists[1])) {
			was, had := got[c.ID]
			if had == (c.Kind == Added) || c.Kind == Changed && was.MessageID == c.Draft.MessageID {
				t.Errorf("seed %d: %+v, of %+v", seed, c, was)
			}
			got[c.ID] = *c.Draft
			if c.Kind == Gone {
				delete(got, c.ID)
			}
		}
		if !maps.EqualFunc(got, lists[1], func(a, b Row) bool { return a.MessageID == b.MessageID }) {
			t.Errorf("seed %d: got %v, want %v", seed, got, lists[1])
		}
	}
}

func TestKeyComesFromMetadataAlone(t *testing.T) {
	key := func(kind Kind, row Row) string { return (&Change{Kind: kind, Draft: &row}).Key() }
	plain := key(Added, Row{To: []string{"a", "b"}})
	if key(Added, Row{To: []string{"a", "b"}, Content: Content{Subject: "s"}}) != plain {
		t.Error("the subject is in the key")
	}
	for _, other := range []string{
		key(Gone, Row{To: []string{"a", "b"}}),
		key(Added, Row{To: []string{"ab"}}),
		key(Added, Row{To: []string{"a"}, Cc: []string{"b"}}),
		key(Added, Row{To: []string{"a", "b"}, MessageID: "m"}),
	} {
		if other == plain {
			t.Error("two changes have one key")
		}
	}
}

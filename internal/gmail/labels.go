package gmail

import (
	"slices"

	"example.com/draftsnap/internal/draft"
)

const (
	labelDraft = "DRAFT"
	labelSent  = "SENT"
	labelTrash = "TRASH"
)

// checkLiving returns nil if the labels are a living draft's. Gmail goes on
// answering for one that was sent or discarded, and only its labels tell.
// Without any, the reply proves neither that it lives nor that it is gone.
func checkLiving(labels []string) error {
	switch {
	case slices.Contains(labels, labelSent):
		return &GoneError{Fate: draft.Sent}
	case slices.Contains(labels, labelTrash):
		return &GoneError{Fate: draft.Discarded}
	case slices.Contains(labels, labelDraft):
		return nil
	case len(labels) == 0:
		return badReply("the draft has no labels")
	}
	return &GoneError{Fate: draft.Unknown}
}

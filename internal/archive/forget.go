package archive

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/draftsnap/internal/address"
)

const forgottenDir = "forgotten/"

func tombstonesPrefix(mailbox string) string { return forgottenDir + address.Escape(mailbox) + "/" }

// tombstone records that a mailbox's snapshots were deleted on purpose. Its
// name holds the mailbox and the run, so that a listing tells readers enough.
type tombstone struct {
	Mailbox   string    `json:"mailbox"`
	Through   RunID     `json:"through"`
	Forgotten time.Time `json:"forgotten"`
}

// Tombstones gives, by mailbox, the newest run that it was taken out of.
type Tombstones map[string]RunID

// Cover reports whether the mailbox's snapshot in a run was forgotten.
func (t Tombstones) Cover(mailbox string, run RunID) bool { return run <= t[mailbox] }

// Tombstones returns what has been forgotten.
func (a *Archive) Tombstones(ctx context.Context) (Tombstones, error) {
	known := a.forgotten.Load()
	if known != nil {
		return *known, nil
	}
	found := Tombstones{}
	for name, err := range a.store.List(ctx, forgottenDir) {
		if err != nil {
			return nil, err
		}
		mailbox := address.Unescape(path.Base(path.Dir(name)))
		id, _, _ := strings.Cut(path.Base(name), "_")
		run, err := ParseRunID(id)
		if err == nil {
			found[mailbox] = max(found[mailbox], run)
		}
	}
	a.forgotten.Store(&found)
	return found, nil
}

// Holdings are the names of the objects that hold a mailbox's drafts.
type Holdings struct {
	Mailbox                       string
	Snapshots, Feeds, Checkpoints []string

	newest RunID // of all runs
}

// Holdings finds them by listing, so that it misses none: not those of another
// query, nor those whose plan or receipt is gone.
func (a *Archive) Holdings(ctx context.Context, mailbox string) (*Holdings, error) {
	inv, err := a.inventory(ctx, draftsDir, changesDir, checkpointsPrefix(mailbox), plansDir)
	if err != nil {
		return nil, err
	}
	h := &Holdings{Mailbox: mailbox, Checkpoints: inv.sealed}
	for run, objects := range inv.runs {
		h.newest = max(h.newest, run)
		if slices.Contains(objects.snapshots, mailbox) {
			h.Snapshots = append(h.Snapshots, SnapshotName(run, mailbox))
		}
		if slices.Contains(objects.feeds, mailbox) {
			h.Feeds = append(h.Feeds, feedName(run, mailbox))
		}
	}
	return h, nil
}

// Forget deletes h, and takes the mailbox out of every run so far: no later
// attempt at one of them exports it again. One that is under way still may,
// which Verify then reports. The tombstone is written first, so that an
// interruption leaves nothing that looks like damage, and a second try
// finishes the work.
func (a *Archive) Forget(ctx context.Context, h *Holdings) error {
	if h.newest != "" {
		err := a.writeTombstone(ctx, tombstone{Mailbox: h.Mailbox, Through: h.newest, Forgotten: time.Now().UTC()})
		if err != nil {
			return err
		}
	}
	return each(ctx, slices.Concat(h.Snapshots, h.Feeds, h.Checkpoints), a.store.Delete)
}

func (a *Archive) writeTombstone(ctx context.Context, t tombstone) error {
	var line bytes.Buffer
	if err := appendLine(&line, &t); err != nil {
		return err
	}
	defer a.forgotten.Store(nil)
	name := sealedName(tombstonesPrefix(t.Mailbox)+string(t.Through)+"_", line.Bytes())
	return ignoreExist(a.store.Create(ctx, name, "", line.Bytes()))
}

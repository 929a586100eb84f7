package archive

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"example.com/draftsnap/internal/address"
)

const (
	draftsDir      = "drafts/"
	changesDir     = "changes/"
	receiptsDir    = "receipts/"
	plansDir       = "runs/plans/"
	marksDir       = "runs/marks/"
	checkpointsDir = "checkpoints/"
	ext            = ".ndjson"
)

func partition(dir string, run RunID) string {
	return dir + "dt=" + run.Time().Format(time.DateOnly) + "/run=" + string(run) + "/"
}

// SnapshotName returns where in a store a snapshot lies.
func SnapshotName(run RunID, mailbox string) string {
	return partition(draftsDir, run) + snapshotBase(mailbox)
}

func feedName(run RunID, mailbox string) string {
	return partition(changesDir, run) + snapshotBase(mailbox)
}

func snapshotBase(mailbox string) string { return address.Escape(mailbox) + ext }

func receiptsPrefix(run RunID, batch int) string {
	return fmt.Sprintf("%s%04d-", partition(receiptsDir, run), batch)
}

// receiptsBatch returns the batch in the name of a receipts file.
func receiptsBatch(name string) (batch int, ok bool) {
	digits, _, _ := strings.Cut(path.Base(name), "-")
	batch, err := strconv.Atoi(digits)
	return batch, err == nil && strings.HasSuffix(name, ext)
}

func planName(run RunID) string {
	return plansDir + countdown(run.Time()) + fmt.Sprintf("%06x_%s", maxSerial-run.serial(), run) + ext
}

// planRun returns the run whose plan has the given name.
func planRun(name string) (RunID, bool) {
	_, id, _ := strings.Cut(strings.TrimSuffix(name, ext), "_")
	run, err := ParseRunID(id)
	return run, err == nil && name == planName(run)
}

func markName(run RunID, mark string) string { return marksDir + string(run) + "/" + mark }

func checkpointsPrefix(mailbox string) string { return checkpointsDir + address.Escape(mailbox) + "/" }

// countdown sorts later seconds first. A listing only ascends, and the newest
// objects must be found without reading past all the old ones.
func countdown(t time.Time) string {
	const lastSecond = 1<<40 - 1
	return fmt.Sprintf("%010x", lastSecond-t.Unix())
}

// sealedName ends a name with the checksum of the object's body. That lets a
// reader check the body, and makes a repeated write harmless.
func sealedName(prefix string, body ...[]byte) string {
	const digits = 32
	return prefix + digest(body...)[:digits] + ext
}

// checkSeal reports whether an object with a sealedName is as it was written.
func checkSeal(name string, body []byte) error {
	if !strings.HasSuffix(name, sealedName("", body)) {
		return damaged(name, "does not match the checksum in its name")
	}
	return nil
}

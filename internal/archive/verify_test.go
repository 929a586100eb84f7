package archive_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/store/folder"
)

// keptStore is a folder with an object of every kind.
type keptStore struct {
	*archive.Archive
	dir  string
	runs []archive.RunID // oldest first
}

// newKeptStore makes runs that are 40, 20 and 1 days old. Mailbox gone is
// forgotten, and mailbox late is always pending.
func newKeptStore(t *testing.T, retentionDays int) *keptStore {
	t.Helper()
	s := &keptStore{dir: t.TempDir()}
	s.Archive = archive.New(folder.New(s.dir))
	entries := []archive.Entry{{Mailbox: "empty@example.com"}, {Mailbox: "o'neil@example.com"}, {Mailbox: "gone@example.com"}, {Mailbox: "late@example.com"}}
	for _, age := range []int{40, 20, 1} {
		p := &archive.Plan{Run: archive.NewRunID(time.Now().AddDate(0, 0, -age), 1), RetentionDays: retentionDays}
		p.Scope = draft.Scope{Source: draft.MCP, View: draft.Metadata}
		succeed(t, s.CreatePlan(t.Context(), p, entries))
		b, err := s.Claim(t.Context(), p, 0)
		succeed(t, err)
		for i := range 3 {
			m := b.Mailboxes[i]
			rows := archive.NewRowSet(m.Mailbox, p.Scope)
			for n := range i {
				id := fmt.Sprint("r-", age+n)
				succeed(t, errors.Join(rows.Add(draft.Row{ID: id}), s.Checkpoint(t.Context(), rows, []string{id})))
			}
			snapshot, feed := rows.Snapshot(p.Run), new(archive.Feed)
			r := &archive.Receipt{Mailbox: m.Mailbox, Scope: p.Scope}
			for event, err := range archive.Events(new(archive.Snapshot), snapshot, r) {
				succeed(t, errors.Join(err, feed.Add(*event)))
			}
			r.Changes = feed.Changes()
			succeed(t, errors.Join(s.Commit(t.Context(), snapshot, r), s.WriteFeed(t.Context(), p.Run, m.Mailbox, feed)))
			m.Take(r)
			entries[i].Last = r.Ref(p.Run)
		}
		succeed(t, s.Record(t.Context(), p.Run, b))
		s.runs = append(s.runs, p.Run)
	}
	held, err := s.Holdings(t.Context(), "gone@example.com")
	succeed(t, err)
	succeed(t, s.Forget(t.Context(), held))
	return s
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// names returns the objects whose names contain part.
func (s *keptStore) names(t *testing.T, part string) (names []string) {
	t.Helper()
	for name, err := range folder.New(s.dir).List(t.Context(), "") {
		succeed(t, err)
		if strings.Contains(name, part) {
			names = append(names, name)
		}
	}
	return names
}

func (s *keptStore) verdict(t *testing.T, run archive.RunID) *archive.Verdict {
	t.Helper()
	v, err := archive.New(folder.New(s.dir)).Verify(t.Context(), run)
	succeed(t, err)
	return v
}

func TestVerifyPassesASoundStore(t *testing.T) {
	s := newKeptStore(t, 0)
	if v := s.verdict(t, ""); v.Problems != nil || v.Runs != 3 || v.Snapshots != 6 || v.Drafts != 3 || v.Forgotten != 3 {
		t.Errorf("whole store: %+v", v)
	}
	if v := s.verdict(t, s.runs[1]); v.Problems != nil || v.Runs != 1 || v.Snapshots != 2 {
		t.Errorf("one run: %+v", v)
	}
	if _, err := s.Verify(t.Context(), s.runs[1].Next()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("unknown run: %v", err)
	}
}

func TestVerifyCatchesEveryCorruption(t *testing.T) {
	s := newKeptStore(t, 0)
	random := rand.New(rand.NewPCG(6, 6))
	tried := 0
	for _, name := range s.names(t, "") {
		file := filepath.Join(s.dir, name)
		sound, err := os.ReadFile(file)
		succeed(t, err)
		caught := func(how, object string) {
			tried++
			problems := s.verdict(t, "").Problems
			if !slices.ContainsFunc(problems, func(p archive.Problem) bool { return strings.HasPrefix(p.Object, object) }) {
				t.Errorf("%s %s: got %v", name, how, problems)
			}
		}
		corruptions := map[string][]byte{"extended": append(bytes.Clone(sound), '\n')}
		for range min(len(sound), 12) {
			flipped, at := bytes.Clone(sound), random.IntN(len(sound))
			flipped[at] ^= 1 << random.IntN(8)
			corruptions[fmt.Sprint("flipped at ", at)] = flipped
			corruptions[fmt.Sprint("cut at ", at)] = sound[:at]
			corruptions["without its last line"] = sound[:bytes.LastIndexByte(sound[:len(sound)-1], '\n')+1]
		}
		for how, data := range corruptions {
			succeed(t, os.WriteFile(file, data, 0o600))
			caught(how, name)
		}
		succeed(t, os.Remove(file))
		// Nothing refers to a checkpoint or a mark, and no reader needs one.
		if !strings.HasPrefix(name, "checkpoints/") && !strings.HasPrefix(name, "runs/marks/") {
			caught("deleted", "")
		}
		succeed(t, os.WriteFile(file, sound, 0o600))

		succeed(t, os.WriteFile(file+".bak", sound, 0o600))
		if !strings.HasPrefix(name, "runs/marks/") {
			caught("copied", name+".bak")
		}
		succeed(t, os.Remove(file+".bak"))
	}
	t.Logf("%d corruptions", tried)
}

func TestVerifyNamesTheProblem(t *testing.T) {
	s := newKeptStore(t, 0)
	plan := filepath.Join(s.dir, s.names(t, "_"+string(s.runs[2]))[0])
	data, err := os.ReadFile(plan)
	succeed(t, err)
	succeed(t, os.WriteFile(plan, bytes.Replace(data, []byte(`"format":1`), []byte(`"format":2`), 1), 0o600))
	succeed(t, os.Remove(filepath.Join(s.dir, s.names(t, string(s.runs[1])+"/0000-")[0])))
	for _, name := range s.names(t, string(s.runs[0])) {
		succeed(t, os.Remove(filepath.Join(s.dir, name)))
	}
	snapshot := s.names(t, string(s.runs[1])+"/empty")[0]
	succeed(t, os.WriteFile(filepath.Join(s.dir, strings.Replace(snapshot, "empty", "other", 1)), nil, 0o600))

	got := s.verdict(t, "").Problems
	want := []string{"not of a mailbox in the run's plan", "running or was killed", "has format version 2", "gone with its whole run"}
	if !slices.EqualFunc(got, want, func(p archive.Problem, text string) bool { return strings.Contains(p.String(), text) }) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestVerifyAllowsForRetention(t *testing.T) {
	for _, deleted := range []string{"_RUN", "RUN/0000-", "RUN/empty", "RUN"} {
		s := newKeptStore(t, 30)
		for age, run := range s.runs[:2] {
			for _, name := range s.names(t, strings.Replace(deleted, "RUN", string(run), 1)) {
				succeed(t, os.Remove(filepath.Join(s.dir, name)))
			}
			if problems, expired := s.verdict(t, "").Problems, age == 0; expired != (problems == nil) {
				t.Errorf("without %s, expired %t: got %v", deleted, expired, problems)
			}
		}
	}
}

func TestForgetLeavesNoDraftOfTheMailbox(t *testing.T) {
	s := newKeptStore(t, 0)
	succeed(t, filepath.WalkDir(s.dir, func(file string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && strings.Contains(file, "gone@") && !strings.Contains(file, "forgotten") {
			t.Errorf("%s is left", file)
		}
		return err
	}))
	tombstones, err := s.Tombstones(t.Context())
	succeed(t, err)
	if last := s.runs[2]; !tombstones.Cover("gone@example.com", last) || tombstones.Cover("gone@example.com", last.Next()) || len(tombstones) != 1 {
		t.Errorf("tombstones %v, want only one, through %s", tombstones, last)
	}
}

func TestShortRetentionExcusesNoLaterRun(t *testing.T) {
	dir := t.TempDir()
	a := archive.New(folder.New(dir))
	entries := []archive.Entry{{Mailbox: "ana@example.com"}}
	var runs []archive.RunID
	for _, run := range []struct{ age, retentionDays int }{{40, 7}, {39, 0}, {20, 0}, {1, 0}} {
		p := &archive.Plan{Run: archive.NewRunID(time.Now().AddDate(0, 0, -run.age), 1), RetentionDays: run.retentionDays}
		succeed(t, a.CreatePlan(t.Context(), p, entries))
		b, r := archive.NewBatches(entries)[0], &archive.Receipt{Mailbox: entries[0].Mailbox}
		succeed(t, a.Commit(t.Context(), archive.NewRowSet(r.Mailbox, p.Scope).Snapshot(p.Run), r))
		b.Mailboxes[0].Take(r)
		succeed(t, a.Record(t.Context(), p.Run, b))
		entries[0].Last = r.Ref(p.Run)
		runs = append(runs, p.Run)
	}
	s := &keptStore{dir: dir}
	for _, name := range s.names(t, string(runs[2])) {
		succeed(t, os.Remove(filepath.Join(dir, name)))
	}
	// The rule of 7 days ended before it could have reached its own run, too.
	succeed(t, os.Remove(filepath.Join(dir, archive.SnapshotName(runs[0], "ana@example.com"))))
	problems := s.verdict(t, "").Problems
	if len(problems) != 2 || problems[0].Kind != archive.Missing || problems[1].Kind != archive.Missing {
		t.Errorf("got %v, want a snapshot and a run missing", problems)
	}
}

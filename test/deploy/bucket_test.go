//go:build deploy

package deploy

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"google.golang.org/api/storage/v1"

	"example.com/draftsnap/test/deploy/cloud"
)

const ourRun = "dt=2027-01-02/run=20270102T030000Z-5f2c1a/"

// foreignRules look like draftsnap's own in every way but one.
var foreignRules = []string{
	`{"action":{"storageClass":"COLDLINE","type":"SetStorageClass"},"condition":{"age":7,"matchesPrefix":["mail/checkpoints/","mail/drafts/","mail/receipts/","mail/runs/"]}}`,
	`{"action":{"type":"Delete"},"condition":{"age":5,"matchesPrefix":["checkpoints/","drafts/","receipts/","runs/"]}}`,
	`{"action":{"type":"Delete"},"condition":{"age":3,"matchesPrefix":["mail/checkpoints/"]}}`,
	`{"action":{"type":"Delete"},"condition":{"age":1,"isLive":false,"matchesPrefix":["mail/checkpoints/","mail/drafts/","mail/receipts/","mail/runs/"]}}`,
	`{"action":{"type":"Delete"},"condition":{"age":0,"createdBefore":"2026-01-01","matchesSuffix":["} a\\b\", {","é $x"]}}`,
}

// addBucket adds a bucket of another project.
func (s *site) addBucket(name string, rules ...string) *storage.Bucket {
	s.t.Helper()
	bucket := &storage.Bucket{Name: name, ProjectNumber: 999}
	check(s.t, json.Unmarshal([]byte(`{"rule": [`+strings.Join(rules, ",")+`]}`), &bucket.Lifecycle))
	s.AddBucket(bucket)
	return bucket
}

func (s *site) addObjects(bucket string, names ...string) {
	for _, name := range names {
		s.google.GCS.CreateObject(fakestorage.Object{ObjectAttrs: fakestorage.ObjectAttrs{BucketName: bucket, Name: name}})
	}
}

// upToRetention runs deploy.sh as far as the lifecycle rule, to save time.
func (s *site) upToRetention(args ...string) string {
	s.t.Helper()
	s.deny("cloudresourcemanager.projects.getIamPolicy")
	defer s.deny("")
	return s.fails("failed: gcloud projects add-iam-policy-binding", append(args, "--alert-email", "none")...)
}

func TestASharedBucketKeepsItsRulesAndMembers(t *testing.T) {
	t.Parallel()
	const beforeTheFeed = `{"action":{"type":"Delete"},"condition":{"age":30,"matchesPrefix":["mail/checkpoints/","mail/drafts/","mail/receipts/","mail/runs/"]}}`
	s := newSite(t)
	bucket := s.addBucket("team", append([]string{beforeTheFeed}, foreignRules...)...)
	bucket.Labels = map[string]string{"cost-centre": "42"}
	viewers := []cloud.Grant{{Resource: "gs://team", Member: "projectViewer:" + project, Role: "roles/storage.legacyObjectReader"}}
	s.Grant(viewers...)

	contains(t, s.upToRetention("--bucket", "team/mail", "--retention-days", "7"), "does not enforce public access prevention")
	equal(t, "rules", rules(t, bucket), append(slices.Clone(foreignRules), ourRule("mail/", 7)))
	s.upToRetention("--bucket", "team/mail", "--retention-days", "forever")
	equal(t, "rules for ever", rules(t, bucket), foreignRules)
	equal(t, "labels", bucket.Labels, map[string]string{"cost-centre": "42", "draftsnap-mail": project})
	s.hasGrants(viewers)
}

func TestForeverRemovesTheOnlyRule(t *testing.T) {
	t.Parallel()
	s := minimal.site(t)
	s.upToRetention("--retention-days", "forever")
	equal(t, "rules", rules(t, s.Buckets[defaultBucket]), nil)
}

func TestRetentionNeverCoversOthersObjects(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	bucket := s.addBucket("team")
	s.addObjects("team", "drafts/", "drafts/"+ourRun+"ana@example.com.ndjson", "runs/model/weights.bin", "notes.txt")
	printed := s.refuses("would delete gs://team/runs/model/weights.bin", "--bucket", "team", "--retention-days", "30")
	contains(t, printed, "--bucket team/draftsnap")
	s.upToRetention("--bucket", "team/draftsnap", "--retention-days", "30")
	equal(t, "rules", rules(t, bucket), []string{ourRule("draftsnap/", 30)})
}

func TestTheFeedJoinsAnEarlierRule(t *testing.T) {
	t.Parallel()
	const foreign = "changes/dt=2027-01-03/part-0.parquet"
	s := minimal.site(t)
	condition := s.Buckets[defaultBucket].Lifecycle.Rule[0].Condition
	condition.MatchesPrefix = slices.DeleteFunc(condition.MatchesPrefix, func(folder string) bool { return folder == "changes/" })
	s.addObjects(defaultBucket, "changes/"+ourRun+"o%27neil@example.com.ndjson", foreign)
	s.refuses(foreign)

	check(t, s.google.GCS.Backend().DeleteObject(defaultBucket, foreign))
	s.upToRetention()
	equal(t, "rules", rules(t, s.Buckets[defaultBucket]), []string{ourRule("", 30)})
}

func TestSquattedBucket(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addBucket(defaultBucket)
	s.refuses("belongs to another project", minimal.flags...)
}

func TestTwoProjectsCannotShareAStore(t *testing.T) {
	t.Parallel()
	first := everything.site(t)
	second := newSite(t)
	second.Project = "second-project"
	second.Number = "2000"
	second.AddBucket(first.Buckets["archive"])

	second.refuses("the project simulated already exports to gs://archive/mail", "--bucket", "archive/mail", "--retention-days", "7")
	second.upToRetention("--bucket", "archive/second", "--retention-days", "7")
	equal(t, "labels", first.Buckets["archive"].Labels, map[string]string{"draftsnap-mail": project, "draftsnap-second": "second-project"})
}

package report_test

import (
	"context"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"example.com/draftsnap/internal/archive"
	"example.com/draftsnap/internal/cli/report"
	"example.com/draftsnap/internal/draft"
	"example.com/draftsnap/internal/simtest"
)

const markup = `</td><img src=/leak><script>fetch('/leak')</script>`

// frame is what testdata/frames.html measures of a page at one width.
type frame struct {
	Page     string `json:"page"`
	Width    int    `json:"width"`
	Overflow int    `json:"overflow"`
	// Active counts the elements that could run or fetch something.
	Active     int    `json:"active"`
	Background string `json:"background"`
	First      string `json:"first"`
	Text       string `json:"text"`
}

func TestThePageInChromium(t *testing.T) {
	chromium := simtest.Program(t, "chromium")

	small := newStory(t)
	small.View = draft.Full
	hostile := edit(dated("r-1", "2020-01-01"), func(r *draft.Row) {
		r.To, r.Subject = []string{`"><img src=/leak>`, "x@" + strings.Repeat("long", 60) + ".example"}, markup+"\u202e"
	})
	small.run(fleet(3, 0)...)
	small.run(append(fleet(2, 1), exported(ana, hostile))...)
	// A fleet with one shared failure makes the longest page.
	large, turns := newStory(t), fleet(5000, 0)
	for i := range turns[50:] {
		turns[50+i].outcome = archive.Failed
	}
	large.run(turns...)
	audits := map[string]*report.Audit{"/small": small.audit(small.criteria()), "/large": large.audit(large.criteria())}

	var (
		mu     sync.Mutex
		others []string
	)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if audit := audits[r.URL.Path]; audit != nil {
			if err := audit.WriteHTML(w); err != nil {
				t.Error(err)
			}
		} else if r.URL.Path == "/" {
			http.ServeFile(w, r, "testdata/frames.html")
		} else {
			others = append(others, r.URL.String())
		}
	}))
	frames := measure(t, chromium, web.URL)
	web.Close()

	if len(frames) != 4 || others != nil {
		t.Fatalf("measured %d frames, want 4; the pages asked for %q", len(frames), others)
	}
	for _, f := range frames {
		if f.Overflow > 0 || f.Active > 0 || f.First != "coverage" {
			t.Errorf("%s at %d px: %d px too wide, %d active elements, first section %q", f.Page, f.Width, f.Overflow, f.Active, f.First)
		}
		for _, want := range map[string][]string{
			"/small": {markup + `\u202e`, `"><img src=/leak>`, "From 60 to 61."},
			"/large": {"4,950 of 5,000 mailboxes", "4,950 mailboxes missing (failed: token_revoked)", "and 4,947 more"},
		}[f.Page] {
			if !strings.Contains(f.Text, want) {
				t.Errorf("%s at %d px lacks %q in:\n%s", f.Page, f.Width, want, f.Text)
			}
		}
	}
	if frames[0].Background == frames[1].Background {
		t.Errorf("light and dark are both %s", frames[0].Background)
	}
}

func measure(t *testing.T, chromium, url string) (frames []frame) {
	t.Helper()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--dump-dom", url,
	}
	if os.Geteuid() == 0 {
		args = slices.Insert(args, 0, "--no-sandbox") // Chromium will not start as root without it
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, chromium, args...).Output()
	result := regexp.MustCompile(`<output>(.+)</output>`).FindSubmatch(dom)
	if err != nil || result == nil {
		t.Fatalf("Chromium: %v\n%s", err, dom)
	}
	if err := json.Unmarshal([]byte(html.UnescapeString(string(result[1]))), &frames); err != nil {
		t.Fatal(err)
	}
	return frames
}

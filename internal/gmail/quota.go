package gmail

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"example.com/draftsnap/internal/draft"
)

// Cost is what one call spends, whether it succeeds or not.
type Cost struct {
	Units int // of the quotas by the minute
	Daily int // of the project's free daily requests
}

// What Google charges. It says that these may change, so they stand only here.
var (
	ListDraftsCost = Cost{Units: 600, Daily: 10}
	GetDraftCost   = Cost{Units: 45, Daily: 1}
	ListCost       = Cost{Units: 5}
	GetCost        = Cost{Units: 20}
	GetFullCost    = Cost{Units: 60}
)

// The most drafts that a page holds.
const (
	MCPPageSize  = 50
	RESTPageSize = 500
)

// Quota is a project's limits. Zero means no limit.
type Quota struct {
	User    int // units a minute for each user
	Project int // units a minute
	Daily   int // free MCP requests a day
}

// DailyCalls returns how many calls of list_drafts a day allows, or 0 for any.
func (q Quota) DailyCalls() int { return q.Daily / ListDraftsCost.Daily }

// fastestPaging is the most pages a minute to count on from one mailbox, since
// each takes time as well as quota.
const fastestPaging = 100

// MailboxCallsPerMinute returns how fast one mailbox can call list_drafts.
func (q Quota) MailboxCallsPerMinute() int {
	if q.User == 0 {
		return fastestPaging
	}
	return min(max(q.User/ListDraftsCost.Units, 1), fastestPaging)
}

// QuotaDay numbers the days of the daily cap. They begin at midnight Pacific
// time, which in summer is an hour earlier than this takes it to be.
func QuotaDay(t time.Time) int64 {
	const pacific, day = -8 * time.Hour, 24 * time.Hour
	return t.Add(pacific).Unix() / int64(day.Seconds())
}

// standardQuota is what Google gives a new project.
var standardQuota = map[draft.Source]Quota{
	draft.MCP:  {User: 15_000, Project: 1_200_000, Daily: 5_000},
	draft.REST: {User: 6_000, Project: 1_200_000},
}

// ParseQuota reads "off", or pairs such as "user=15000,daily=0" that replace
// Google's standard limits for the source.
func ParseQuota(s string, source draft.Source) (Quota, error) {
	s = strings.ToLower(strings.TrimSpace(s))
	if s == "off" {
		return Quota{}, nil
	}
	q := standardQuota[source]
	dearest := ListDraftsCost
	if source == draft.REST {
		dearest = GetFullCost
	}
	limits := map[string]struct {
		value *int
		least int
	}{"user": {&q.User, dearest.Units}, "project": {&q.Project, dearest.Units}, "daily": {&q.Daily, dearest.Daily}}
	for pair := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		key, value, _ := strings.Cut(pair, "=")
		limit, known := limits[key]
		n, err := strconv.Atoi(value)
		if !known || err != nil {
			return Quota{}, fmt.Errorf("cannot read %q; give off, or any of user=N,project=N,daily=N", pair)
		}
		if n != 0 && n < limit.least {
			return Quota{}, fmt.Errorf("%s allows not even one call; give at least %d, or 0 for no limit", pair, limit.least)
		}
		*limit.value = n
	}
	if source == draft.REST {
		q.Daily = 0
	}
	return q, nil
}

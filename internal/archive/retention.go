package archive

import (
	"slices"
	"time"
)

// ruleDelay is how long Cloud Storage may go on applying a lifecycle rule after
// it has been changed.
const ruleDelay = 24 * time.Hour

// retention tells from the plans which runs a lifecycle rule may have deleted.
// A plan's rule applies to its own run and to those before it, and was in force
// until the next run at the latest.
type retention struct {
	rules []rule
	next  RunID // the run of the plan that was added last
}

// rule may have deleted the runs up to through that began before horizon.
type rule struct {
	through RunID
	horizon time.Time
}

// add takes the plans, newest first.
func (r *retention) add(p *Plan) {
	until := time.Now()
	if r.next != "" && time.Since(r.next.Time()) > ruleDelay {
		until = r.next.Time().Add(ruleDelay)
	}
	r.next = p.Run
	if p.RetentionDays > 0 {
		r.rules = append(r.rules, rule{through: p.Run, horizon: until.AddDate(0, 0, -p.RetentionDays)})
	}
}

func (r *retention) expired(run RunID) bool {
	began := run.Time()
	return slices.ContainsFunc(r.rules, func(rule rule) bool { return run <= rule.through && began.Before(rule.horizon) })
}

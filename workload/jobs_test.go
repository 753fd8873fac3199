package workload

import (
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

var backup = &Target{ID: "backup.service", App: appOf("backup")}

// endJob states a run that has just ended, after three seconds.
func (r *rig) endJob(who runs.Who, result runs.Result) (ended time.Time) {
	ended = r.now.Wall.UTC()
	r.reports = append(r.reports, runs.Report{
		Who: who, Source: testSource, Run: ended.String(), At: ended, Started: ended.Add(-3 * time.Second), Ended: ended, Result: result, Stop: runs.StopRuledOut,
	})
	return ended
}

func (r *rig) pastOf(name string) (runs.Past, bool) {
	for _, app := range r.sampler.Snapshot().Apps {
		if app.Appname == name {
			return app.Past, true
		}
	}
	return runs.Past{}, false
}

func TestAJobsResultIsThatOfItsLatestStart(t *testing.T) {
	r := newRig(t)
	r.timers = []Timer{{Target: backup, Timer: "backup.timer"}}
	equal(t, "before any run", r.step().Jobs[0].Result, "")

	var succeeded time.Time
	for _, one := range []struct {
		stated runs.Result
		want   JobResult
	}{{runs.Succeeded, JobCompleted}, {runs.Failed, JobFailed}, {runs.Skipped, JobSkipped}, {runs.NotStarted, JobFailed}, {runs.Skipped, JobSkipped}} {
		r.pass(time.Hour)
		r.timers[0].LastTrigger, r.timers[0].Running = r.now.Wall, true
		equal(t, "at first", r.step().Jobs[0].Result, JobRunning)
		r.timers[0].Running = false
		equal(t, "until its end is known", r.step().Jobs[0].Result, "")
		if ended := r.endJob(backup.Who(), one.stated); one.want == JobCompleted {
			succeeded = ended
		}
		for _, when := range []string{"at once", "after a month's downtime"} {
			job := r.step().Jobs[0]
			equal(t, string(one.stated)+" "+when, []any{job.Result, job.LastSuccess, job.LastRun.Duration()}, []any{one.want, succeeded, procfs.Some(3 * time.Second)})
			timers := r.timers
			r.timers = nil // systemd takes a moment to answer.
			r.restart(func() { r.pass(30 * 24 * time.Hour) })
			r.steps(2)
			r.timers = timers
		}
	}
}

func TestHowLongAJobsAppStays(t *testing.T) {
	r := newRig(t)
	r.timers = []Timer{{Target: backup, Timer: "backup.timer"}}
	r.steps(2)
	r.endJob(backup.Who(), runs.Succeeded)
	r.endJob(runs.Who{ID: "a", App: appOf("cron"), OwnerKind: "CronJob"}, runs.Succeeded)
	r.endJob(runs.Who{ID: "b", App: appOf("plain")}, runs.Succeeded)
	r.step()
	keptAfter := func(d time.Duration) (kept []string) {
		r.stepAfter(d)
		for _, name := range []string{"backup", "cron", "plain"} {
			if past, ok := r.pastOf(name); ok && !past.LastSuccess().IsZero() {
				kept = append(kept, name)
			}
		}
		return kept
	}
	equal(t, "after a minute", keptAfter(time.Minute), []string{"backup", "cron", "plain"})
	equal(t, "after a week", keptAfter(7*24*time.Hour), []string{"backup", "cron"})
	equal(t, "after two", keptAfter(7*24*time.Hour), []string{"backup"})
	r.timers = []Timer{}
	equal(t, "without its timer", keptAfter(time.Hour), nil)
}

func TestASuccessThatIsCorrectedIsTakenBack(t *testing.T) {
	r := newRig(t)
	r.steps(2)
	first := r.endJob(backup.Who(), runs.Succeeded)
	r.step()
	r.endJob(backup.Who(), runs.Succeeded)
	late := r.reports[0]
	r.step()
	late.Stop = runs.StopAsked
	r.reports = append(r.reports, late)
	r.step()
	past, _ := r.pastOf("backup")
	equal(t, "the last success", past.LastSuccess(), first)
}

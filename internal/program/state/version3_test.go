package state

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/workload"
)

// Every later release must open this file, whole. Never write it again. It is what 44 seconds of --demo left.
const stateV3 = "../../../workload/testdata/state-v3.db"

type noWorkloads struct{}

func (noWorkloads) Discover() workload.Discovery { return workload.Discovery{} }

func TestVersion3Opens(t *testing.T) {
	data, err := os.ReadFile(stateV3)
	must(t, err)
	path := t.TempDir() + "/state"
	must(t, os.WriteFile(path, data, 0o600))
	node := simnode.New(t.TempDir(), func(err error) { must(t, err) })
	node.Remove("proc/sys/kernel/random/boot_id") // Or what ran then would have ended.

	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2026, 12, 30, 10, 2, 0, 0, time.UTC)))
		sampler, err := workload.NewSampler(workload.Config{
			Paths: node.Paths(), Source: noWorkloads{}, Step: time.Second, Signals: []workload.Signal{workload.LifecycleSignal}, LifecycleRetention: time.Hour,
		})
		must(t, err)
		defer sampler.Close()
		var logged bytes.Buffer
		defer Open(path, sampler.Restore, log.NewLogfmtLogger(&logged)).Close()
		snapshot := sampler.Step()

		var got []string
		for _, a := range snapshot.Apps {
			for _, c := range a.Causes {
				got = append(got, fmt.Sprintf("%s=%d/%d/%d:%s:%d", a.Appname, a.Starts.Value, c.Count, a.OOMKills.Value, c.Cause, a.LastExit.ExitCode.Value))
			}
		}
		ended := 0
		for _, run := range snapshot.Runs {
			if run.Cause != "" && len(run.Evidence) > 0 {
				ended++
			}
		}
		const want = "backup=0/1/0:completed:0 ci=1/1/0:completed:0 mailer=1/1/0:error:1 report=0/1/1:oom_parent_limit:137 thumbnailer=1/1/1:oom_own_limit:137"
		if strings.Join(got, " ") != want || ended != 16 || len(snapshot.Incidents) != 8 || logged.Len() > 0 {
			t.Errorf("got %v, %d runs that have ended and %d incidents, and logged %q", got, ended, len(snapshot.Incidents), &logged)
		}
	})
}

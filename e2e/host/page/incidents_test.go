package page_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

const reasons = "#incidents .why"

// tell makes /incidents list these, each a minute before the last. Each is the JSON of the fields that it sets.
func (p *proxy) tell(incidents ...string) {
	now := time.Now()
	p.edit("/incidents", func(content document) error {
		list := make([]document, len(incidents))
		for i, fields := range incidents {
			list[i] = document{}
			list[i].set("time", now.Add(-time.Duration(i)*time.Minute))
			list[i].set("first_time", now.Add(-time.Duration(i+5)*time.Minute))
			const usual = `"count":1,"troubles":[],"kind":"exit","id":"","appname":"","entrypoint":"","orchestrator":"","namespace":"",`
			if err := json.Unmarshal([]byte("{"+usual+fields+"}"), &list[i]); err != nil {
				return err
			}
		}
		content.set("incidents", list)
		return nil
	})
}

// ofUnit has the names of an incident of NAME.service.
func ofUnit(name string) string {
	return fmt.Sprintf(`"id":"%s.service","appname":%[1]q,"orchestrator":"systemd",`, name)
}

func TestIncidentsAreToldInTheExportersWords(t *testing.T) {
	const pod = "/kubepods.slice/kubepods-pod0c5a1b9e_7d52_4c0f_9a51_3f6f2a8e4d10.slice"
	var incidents, want []string
	for i := range 10 {
		fields, words := `"cause":"error","summary":"exited with status 3"`, "Exited with status 3"
		if i < 6 {
			fields, words = `"cause":"oom_parent_limit","memory_limit_cgroup":"`+pod+`","summary":"was killed for memory"`, "Killed for memory"
		}
		incidents, want = append(incidents, ofUnit(fmt.Sprint("job", i))+fields), append(want, words)
	}
	proxy := startProxy(t, fourUnits(t).Serve())
	proxy.tell(incidents...)
	p := open(t, proxy.url, "404")
	p.await(reasons, want[:5]...)
	p.await("#incidents .link", "+5 more")
	p.click("#incidents .link")
	p.await(reasons, want...)

	// None of them is on the node any more, and each can still be found and opened.
	p.pressSlash()
	p.press("is:killed job")
	p.await(titles, "job0.service", "job1.service", "job2.service", "job3.service", "job4.service", "job5.service")
	p.click(`#rows tr[data-open="job1.service"]`)
	p.awaitParts("#details", "job1.service gone", want[1], pod, "None is kept")

	proxy.tell(`"cause":"oom","count":7`)
	p.awaitParts("#incidents li", "No name", "before the exporter could learn its name", "7 times since")
	proxy.tell(`"kind":"node_down","cause":"node_down"`, `"kind":"oom_kill","cgroup":"/user.slice/session-7.scope","troubles":["oom_killed"]`)
	p.await("#incidents .who", "The node", "session-7.scope")
	p.await(".trouble.oom p", "A process in no workload")
}

func TestAnIncidentOpensItsOwnPodAmongNamesakes(t *testing.T) {
	proxy := startProxy(t, fourUnits(t).Serve())
	proxy.edit("/state", editEach("workloads", func(i int, w document) {
		w.set("kind", "container")
		w.set("orchestrator", "kubernetes")
		w.set("appname", "db")
		w.set("pod", "db-0")
		w.set("entrypoint", "postgres")
		w.set("namespace", []string{"prod", "staging", "test", "dev"}[i])
	}))
	proxy.tell(`"id":"cache.service","appname":"db","pod":"db-0","entrypoint":"postgres","orchestrator":"kubernetes","namespace":"staging",` +
		`"kind":"oom_kill","cause":"oom_own_limit","summary":"lost a process"`)
	p := open(t, proxy.url)
	p.click("#incidents .incident")
	p.await("#details h2", "staging/db-0/postgres")
	p.awaitParts("#details", "Lost a process", "95 MiB of 100 MiB")
	p.await("#rows tr:has(.incident .bad) .who", "staging/db-0/postgres")
}

func TestTheKillOfTheOnlyWorkloadIsShown(t *testing.T) {
	t.Parallel()
	n := harness.NewNode(t)
	n.AddUnit("only", 60, 64)
	proxy := startProxy(t, n.Serve())
	p := open(t, proxy.url)
	p.await(titles, "only.service")
	proxy.tell(ofUnit("only") + `"cause":"oom_own_limit","summary":"was killed"`)
	n.StopUnit("only")
	p.await("#no-match", "The node has no workload now.")
	p.click("#incidents .incident")
	p.awaitParts("#details", "Killed", "History, up to its last reading", "working set 60 MiB")
}

func TestNoIncidentsIsSaidOnlyOfTheTimeThatIsKnown(t *testing.T) {
	t.Parallel()
	exporter := fourUnits(t).Serve()
	var log struct{ Since time.Time }
	harness.Must(t, json.Unmarshal(exporter.Get(t, "/incidents"), &log))
	proxy := startProxy(t, exporter)
	p := open(t, proxy.url, "503")
	p.awaitParts("#incidents strong", "None since ", log.Since.Local().Format("15:04"))

	proxy.answer("/incidents", unavailable)
	p.await("#incidents strong", "Not known")
}

func TestWorkloadsThatAreNotRunningHaveReasonsAndFilters(t *testing.T) {
	t.Parallel()
	p := open(t, startDemo(t).URL("/"))
	p.awaitParts(".trouble.down", "failed")
	for _, state := range []string{"failed", "stopped"} {
		p.click(`#states [data-filter="is:` + state + `"]`)
		p.awaitTrue(`[...document.querySelectorAll('#rows tr')].map((row) => row.querySelector('.badge')?.innerText).every((s) => s === '` + state + `')`)
		p.awaitParts("#rows .ending", " ago")
	}
	p.click(`#states [aria-pressed=true]`)
	p.awaitParts(titles, "transcoder")
}

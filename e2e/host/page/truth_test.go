package page_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func unavailable(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusServiceUnavailable)
}

// serve makes a route answer with this text.
func (p *proxy) serve(route, body string) {
	p.answer(route, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(body)) })
}

func TestTheThrottledChartHasWhatTheHeaderSays(t *testing.T) {
	t.Parallel()
	p := open(t, startDemo(t).URL("/?open=orders.service"))
	p.awaitParts("#details .pair", "Throttled by the shared limit")
	p.awaitTrue(`{
		const header = document.querySelector('#details .pair dd').innerText;
		const chart = [...document.querySelectorAll('.chart')].find((chart) => chart.innerText.startsWith('Throttled'));
		parseInt(header) > 50 && chart?.querySelector('.readout').innerText === 'shared limit ' + header
	}`)
	p.awaitLimits("shared limit 0.3 cores", "shared limit 512 MiB")
}

func TestAChartHasTheLimitOfEachTime(t *testing.T) {
	t.Parallel()
	n := fourUnits(t)
	p := open(t, n.Serve("--web.history=2m").URL("/?open=db.service"))
	p.awaitLimits("limit 4 GiB")
	n.AddUnit("db", 2048, 8192)
	p.awaitLimits("limit 4 GiB", "limit 8 GiB")
	p.awaitTrue(`{
		const [before, after] = [...document.querySelectorAll('.limit line')].map((line) => line.getBoundingClientRect());
		before.right <= after.left + 1 && before.top > after.top && after.width > 0
	}`)
}

func TestWhatIsDownIsNotKnownWhileARuntimeCannotBeAsked(t *testing.T) {
	t.Parallel()
	proxy := startProxy(t, fourUnits(t).Serve())
	sourceIs := func(condition string) {
		proxy.edit("/state", func(state document) error {
			state["sources"] = json.RawMessage(`[{"name":"docker","state":"` + condition + `","reason":"the socket refuses","cure":""}]`)
			return nil
		})
	}
	sourceIs("down")
	proxy.tell(`"id":"0123456789abcdef","appname":"shop","orchestrator":"compose","cause":"error"`)
	p := open(t, proxy.url+"?filter=shop")
	p.await(".trouble.down p", "Not known")
	p.await("#rows .badge", "not known")
	p.await("#rows .origin", "compose")
	p.awaitParts("#states", "Failed –")

	sourceIs("up")
	p.await(".trouble.down p", "None")
	p.await("#rows .badge", "gone")
}

func TestARouteThatFailsIsANoticeWhereItsDataWouldBe(t *testing.T) {
	t.Parallel()
	proxy := startProxy(t, startDemo(t))
	p := open(t, proxy.url+"?open=nginx.service", "503")
	p.awaitParts("#details", "working set", "1 process")
	for route, heading := range map[string]string{"/history": "History", "/processes": "1 process", "/runs": "Earlier runs of nginx"} {
		proxy.answer(route, unavailable)
		p.await("#details section:has(.notice.bad) h3", heading)
		p.awaitParts("#details .notice.bad", "Not up to date", "503")
		proxy.answer(route, nil)
	}
	p.await("#details .notice.bad")
}

func TestACollectorIsCalledOffOnlyIfItsFiguresAreMissing(t *testing.T) {
	t.Parallel()
	p := open(t, startDemo(t, "--no-collector.network", "--no-collector.io", "--no-collector.pids").URL("/"))
	p.awaitParts("#usage .network", "transcoder")
	p.awaitParts("#notices", "Collectors off: pids.")
}

func TestAKillHasALineAndCanBeSearched(t *testing.T) {
	proxy := startProxy(t, fourUnits(t).Serve())
	var incidents []string
	for i := range 5 {
		incidents = append(incidents, ofUnit(fmt.Sprint("job", i))+`"cause":"error"`)
	}
	proxy.tell(append(incidents, ofUnit("victim")+`"cause":"oom_own_limit","troubles":["oom_killed"]`)...)
	p := open(t, proxy.url)
	p.await("#incidents .link", "+1 more")
	p.await(".trouble.oom p", "victim.service 5 min ago")
	for _, word := range []string{"oom", "killed", "is:oom"} {
		p.do(chromedp.Navigate(proxy.url + "?filter=" + word))
		p.await(titles, "victim.service")
	}
}

func TestVolumesSayWhoMountsThem(t *testing.T) {
	t.Parallel()
	exporter := startDemo(t, "--collector.disk")
	p := open(t, exporter.URL("/?filter=db-data"))
	p.await(titles, "shop-db-1")
	p.click("#usage .disk [data-node]")
	p.awaitParts("#details", "Volume shop_db-data mounted by shop-db-1", "Volume shop_db-data-old unused")
	p.saveScreenshots("node")
	p.click("#details th .muted [data-open]")
	p.await("#details h2", "shop-db-1")

	p.do(chromedp.Navigate(exporter.URL("/?filter=failed")))
	p.awaitNone("#rows tr", `!/failed/i.test(e.innerText)`)
}

func TestAnEmptyNodeHasItsRestAndSaysHowToGetSizes(t *testing.T) {
	p := open(t, harness.NewNode(t).Serve().URL("/"))
	p.awaitParts("#usage .memory", "Rest of the node")
	p.click("#usage .disk [data-node]")
	p.awaitParts("#details", "--collector.disk to see the sizes")
}

const hostileText = "<img src=x onerror=alert(1)>) \n"

func TestEarlierRunsHaveTheirEvidenceAndTheirMarks(t *testing.T) {
	t.Parallel()
	now := time.Now().Unix()
	ago := func(seconds int64) string { return time.Unix(now-seconds, 0).Format(time.RFC3339) }
	const killed = "Killed for memory"
	summaries := map[string]string{"oom_own_limit": "was killed for memory", "stopped": "was stopped"}
	run := func(id, entrypoint, cause string, ended int64) string {
		return fmt.Sprintf(`{"id":%q,"appname":"api","entrypoint":%q,"orchestrator":"systemd","namespace":"","started":%q,"ended":%q,"cause":%q,
			"summary":%q,"memory_limit_bytes":1073741824,"memory_peak_bytes":1073741824,"evidence":["Its cgroup counted 1 OOM kill.",%q]}`,
			id, entrypoint, ago(ended+9), ago(ended), cause, summaries[cause], hostileText)
	}
	proxy := startProxy(t, fourUnits(t).Serve())
	proxy.serve("/runs", fmt.Sprintf(`{"runs":[%s,%s,%s,%s,%s]}`,
		run("api.service", "", "oom_own_limit", 10), run("api@2.service", "2", "error", 15), run("api.service", "", "oom_own_limit", 20),
		run("api.service", "", "stopped", 30), run("api.service", "", "oom_own_limit", 40)))
	p := open(t, proxy.url+"?open=api.service")
	p.await(".runs strong", killed, killed, "Stopped")
	p.awaitParts(".runs li:first-child", "ran 9 s · peak 1 GiB of 1 GiB", `Its cgroup counted 1 OOM kill. <img src=x onerror=alert(1)>) \u000a`)
	p.awaitTrue(`document.querySelectorAll('` + memoryChart + ` .mark').length === 3`)

	// What the reader has unfolded stays so.
	p.click("#details summary")
	proxy.awaitPolls(t, 2)
	p.await(".runs strong", killed, killed, "Stopped", killed)
}

func TestProcessesOfAWorkloadAndOfTheRest(t *testing.T) {
	proxy := startProxy(t, startDemo(t))
	p := open(t, proxy.url+"?filter=transcoder")
	p.click(titles)
	p.awaitParts("#details", "2 processes", "Age ffmpeg")
	p.press(kb.Escape)
	p.await("#details")

	p.click("#usage .cpu [data-node]")
	p.click(`#details [data-cgroup$="session-7.scope"]`)
	p.awaitParts("#details", "In no workload", "3 processes", "Age pg_restore")

	proxy.edit("/processes", editEach("processes", func(_ int, process document) { process.set("name", hostileText) }))
	p.awaitParts("#details", `<img src=x onerror=alert(1)>) \u000a`)
	proxy.serve("/processes", `{"count":null,"processes":[],"reason":"procfs hides them","cure":"Join the group"}`)
	p.awaitParts("#details .notice", "Not known: procfs hides them.", "Join the group.")
}

func TestAVictimHasItsLastMinutesAfterTheExportersRestart(t *testing.T) {
	t.Parallel()
	n := fourUnits(t)
	events := func(kills int) {
		for _, name := range []string{"memory.events", "memory.events.local"} {
			n.Write(harness.CgroupDir+"system.slice/cache.service/"+name, fmt.Sprintf("low 0\nhigh 0\nmax 0\noom %d\noom_kill %[1]d\n", kills))
		}
	}
	events(0)
	n.Write("proc/sys/kernel/random/boot_id", "0c5a1b9e-7d52-4c0f-9a51-3f6f2a8e4d10\n")
	flags := []string{"--state.file=" + n.Path("state"), "--web.history=2m"}
	exporter := n.Serve(flags...)
	p := open(t, exporter.URL("/?open=cache.service"), "net::ERR_")
	p.await(memoryReadout, "working set 95 MiB")
	events(1)
	p.awaitParts("#details .story", "OOM killer")
	harness.Must(t, exporter.Stop())

	n.AddUnit("cache", 10, 100)
	exporter = n.Serve(flags...)
	p.do(chromedp.Navigate(exporter.URL("/?open=cache.service")))
	p.await(memoryReadout, "working set 10 MiB")
	p.click("#details .story [data-minutes]")
	p.await(memoryReadout, "working set 95 MiB")
	p.click("#details section [data-minutes]")
	p.await(memoryReadout, "working set 10 MiB")
	harness.Must(t, exporter.Stop())

	n.StopUnit("cache")
	p.do(chromedp.Navigate(n.Serve(flags...).URL("/?open=cache.service")))
	p.await(memoryReadout, "working set 95 MiB")
}

func TestTheNodeListsItsJobs(t *testing.T) {
	t.Parallel()
	p := open(t, startDemo(t).URL("/"))
	p.awaitParts("#census button", "jobs", "failed")
	p.click("#census button")
	p.awaitParts("#details", "Job Last result When Took Peak memory Next run", "completed", "skipped")
	p.await("#details section:nth-child(2) tr:nth-child(2) .bad", "failed")
	p.saveScreenshots("jobs")
}

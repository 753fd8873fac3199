package page_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

const titles = "#rows .title button"

func fourUnits(t *testing.T) harness.Node {
	n := harness.NewNode(t)
	n.AddUnit("api", 300, 1024)
	n.AddUnit("cache", 95, 100)
	n.AddUnit("cron", 0, 0)
	n.AddUnit("db", 2048, 4096)
	return n
}

func TestPageSortsFiltersAndKeepsBothInTheURL(t *testing.T) {
	proxy := startProxy(t, fourUnits(t).Serve("--web.telemetry-path=/prom", "--node.hostname=node-7.example.com"))
	p := open(t, proxy.url)
	p.await("h1", "node-7.example.com")
	p.awaitParts("#usage .memory", "1 not measured", "db.service 2 GiB api.service 300 MiB cache.service 95 MiB")
	p.await(".trouble.full p", "cache.service 5 MiB left")
	p.await(".trouble.stalled p", "Not known")
	if got := evaluate[string](p, `document.getElementById('metrics').href`); got != proxy.url+"prom" {
		t.Errorf("the link to the metrics is %s, want it below %s", got, proxy.url)
	}

	// cron's memory is unknown, so it is a dash and comes last either way.
	p.click("th.memory button")
	p.await("#rows .memory", "2 GiB of 4 GiB", "300 MiB of 1 GiB", "95 MiB of 100 MiB", "–")
	p.click("th.memory button")
	p.await(titles, "cache.service", "api.service", "db.service", "cron.service")

	p.pressSlash()
	p.press("systemd CR")
	p.await(titles, "cron.service")
	p.await("#count", "1 of 4 workloads")
	p.press("x")
	p.await("#no-match", "No workload matches the filter.")
	p.press(strings.Repeat(kb.Backspace, 3) + "a")
	p.await(titles, "cache.service", "api.service")

	again := open(t, run(p, chromedp.Location()))
	again.await(titles, "cache.service", "api.service")
	again.await("th[aria-sort=ascending]", "Memory")
	again.do(chromedp.Navigate(proxy.url + "?sort=nonsense&filter=is:full"))
	again.await(titles, "cache.service")
}

func TestPageOpensARowAndSeesItVanish(t *testing.T) {
	n := fourUnits(t)
	p := open(t, n.Serve().URL("/?sort=name"))
	p.click(`#rows tr[data-open="cron.service"] .disk`)
	p.awaitParts("#details", "cron.service", "/system.slice/cron.service", "What is missing", "Memory:")
	p.click("#details .close")
	p.await("#details")

	// By keyboard alone: the filter, four states, eight headings, then the rows.
	p.pressSlash()
	p.press(strings.Repeat(kb.Tab, 13) + kb.End + kb.Home + kb.ArrowDown + kb.Enter)
	p.awaitParts("#details", "cache.service", "95 MiB of 100 MiB")
	p.press(kb.Escape)
	p.await("#details")
	p.await(":focus", "cache.service")
	p.press(kb.Enter)
	p.awaitTrue(`location.search === '?sort=name&open=cache.service'`)

	n.StopUnit("cache")
	p.await(titles, "api.service", "cron.service", "db.service")
	p.awaitParts("#details", "No longer on the node", "working set 95 MiB", "limit 100 MiB")
	p.await(".trouble.full p", "None")
}

func TestPageSaysWhenItIsStale(t *testing.T) {
	exporter := fourUnits(t).Serve()
	direct := open(t, exporter.URL("/"), "net::ERR_")
	proxy := startProxy(t, exporter)
	proxy.tell(ofUnit("api") + `"cause":"error"`)
	proxied := open(t, proxy.url, "502")
	direct.awaitParts("#freshness", "Live")
	proxied.awaitParts("#freshness", "Live")

	proxy.edit("/state", func(state document) error {
		state["stale"], state["workloads"] = json.RawMessage("true"), json.RawMessage("[]")
		return nil
	})
	proxied.awaitParts("#notices", "Stale data", "steps have stopped")
	proxied.await(".outdated #count", "4 workloads")
	proxy.edit("/state", nil)
	proxied.await("#notices .bad, .outdated")

	harness.Must(t, exporter.Stop())
	direct.awaitParts("#notices", "Stale data", "does not answer")
	direct.awaitParts("#freshness", "Stale")
	direct.await(".outdated #count", "4 workloads")
	proxied.awaitParts("#notices", "Stale data", "502")

	// Every age goes on.
	proxied.await("#incidents .who", "api.service")
	for _, age := range []string{"#freshness [data-since]", "#incidents [data-since]", "#rows [data-since]"} {
		call(proxied, page.BringToFront, struct{}{})
		then := proxied.texts(age)[0]
		proxied.awaitTrue(fmt.Sprintf("document.querySelector(%q).innerText !== %q", age, then))
	}
}

func TestPageStopsPollingWhileHidden(t *testing.T) {
	proxy := startProxy(t, fourUnits(t).Serve())
	p := open(t, proxy.url)
	p.await("#count", "4 workloads")

	// A tab in front of it, in the same window.
	cover, uncover := chromedp.NewContext(p.ctx, chromedp.WithNewWindow(false))
	defer uncover()
	call(&tab{t, cover}, page.BringToFront, struct{}{})
	p.awaitTrue(`document.hidden`)
	before := proxy.polls()
	time.Sleep(4 * time.Second)
	// One may have been on its way.
	if polls := proxy.polls() - before; polls > 1 {
		t.Errorf("the hidden page polled %d times in four steps", polls)
	}

	call(p, page.BringToFront, struct{}{})
	proxy.awaitPolls(t, 2)
}

func TestPageShowsOutsideTextAsText(t *testing.T) {
	const (
		hostile = "<img src=x onerror=alert(1)>\"'&amp;\x1b[31m\u202e"
		shown   = `<img src=x onerror=alert(1)>"'&amp;\u001b[31m\u202e`
	)
	n := harness.NewNode(t)
	n.AddUnit("pod", 10, 20)
	meta, err := json.Marshal(struct {
		ID      string            `json:"id"`
		Kind    string            `json:"kind"`
		Appname string            `json:"appname"`
		Cgroup  string            `json:"cgroup"`
		Labels  map[string]string `json:"labels"`
	}{hostile, "process", hostile, "/sys/fs/cgroup/system.slice/pod.service", map[string]string{"</dt>": hostile, "__proto__": "x"}})
	harness.Must(t, err)
	n.Write("run/eru/workloads/pod.json", string(meta))

	proxy := startProxy(t, n.Serve("--node.hostname=<b>node</b>"))
	quoted, err := json.Marshal(hostile)
	harness.Must(t, err)
	proxy.tell(fmt.Sprintf(`"id":%s,"cause":"oom_parent_limit","memory_limit_cgroup":%[1]s,"summary":%[1]s`, quoted))
	p := open(t, proxy.url)
	p.await("#incidents .who", shown)
	p.await("h1", "<b>node</b>")
	p.await(titles, shown)
	p.click(titles)
	p.do(chromedp.Reload())
	p.await("#details h2", shown)
	p.awaitParts("#details", "</dt> "+shown, "__proto__ x")
	p.awaitTrue(fmt.Sprintf("Boolean(document.querySelector('.mark title')?.textContent.endsWith(%q))", ": "+shown))
	if got := evaluate[int](p, `document.querySelectorAll('img, b').length`); got != 1 {
		t.Errorf("the page has %d img and b elements, want only its icon", got)
	}
}

func TestPageSaysWhyItIsEmpty(t *testing.T) {
	empty := harness.NewNode(t).Serve()
	p := open(t, harness.NewV1Node(t).Serve().URL("/"))
	p.awaitParts("#notices", "No workloads", "cgroup v2", "systemd.unified_cgroup_hierarchy=1")
	p.await("#picture")

	p.do(chromedp.Navigate(empty.URL("/")))
	p.awaitParts("#notices", "No workloads", "mount the host’s /sys/fs/cgroup", "workload_exporter check")
}

func TestPageWorksWithCollectorsOff(t *testing.T) {
	t.Parallel()
	proxy := startProxy(t, fourUnits(t).Serve("--no-collector.memory", "--no-collector.lifecycle", "--no-collector.node"))
	p := open(t, proxy.url+"?open=db.service")
	p.awaitParts("#notices", "Collectors off: memory, lifecycle")
	p.await("#rows .memory", "–", "–", "–", "–")
	p.await("#incidents strong, .trouble.full p", "Not known", "Not known")
	// Rates come with the second step, by when the page asks for chosen collectors.
	p.awaitParts("#details", "0.00 no limit")
	proxy.awaitPolls(t, 2)
}

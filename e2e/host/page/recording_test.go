package page_test

import (
	"encoding/json"
	"net/http"
	"os"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// play answers with what TestRecordANodeInTrouble got from a real kernel, Docker and systemd.
func (p *proxy) play(t *testing.T) {
	recording, err := os.ReadFile("testdata/node-in-trouble.json")
	harness.Must(t, err)
	var replies document
	harness.Must(t, json.Unmarshal(recording, &replies))
	for _, route := range []string{"/state", "/incidents", "/history/sparklines"} {
		p.serve(route, string(replies[route]))
	}
	for _, route := range []string{"/history", "/runs", "/processes"} {
		p.answer(route, func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(replies[route+"?"+r.URL.RawQuery]) })
	}
}

func TestARealNodeInTrouble(t *testing.T) {
	proxy := startProxy(t, harness.NewNode(t).Serve())
	proxy.play(t)
	p := open(t, proxy.url+"?sort=name&filter=failed")
	p.await("#incidents .who", "shop-web-1", "shop-web-2", "mailer.service")
	p.await(titles, "mailer.service", "shop-web-1", "shop-web-2")
	p.awaitParts(".trouble.down", "+2 more")
	p.awaitParts(".trouble.oom", "shop-web-1", "+1 more")
	p.saveScreenshots("recorded")

	// Each replica leaks until it is killed at its own limit.
	for _, victim := range []struct{ line, name, limit string }{{"1", "shop-web-1", "96 MiB"}, {"2", "shop-web-2", "64 MiB"}} {
		p.click("#incidents li:nth-child(" + victim.line + ") .incident")
		p.await("#details h2", victim.name)
		p.awaitParts("#details .story", "its own "+victim.limit+" limit", "Exit status 137")
		p.awaitLimits("limit 0.5 cores", "limit "+victim.limit)
		p.awaitParts(".runs", "shop-web-1", "shop-web-2", "OOM kill")
		// The working set climbs to the limit's line, and the one mark comes after its end.
		p.awaitTrue(`{
			const [[line], [limit], marks] = ['.line', '.limit line', '.mark line'].map((part) =>
				[...document.querySelectorAll('.chart:nth-child(2) ' + part)].map((shape) => shape.getBoundingClientRect()));
			line.top - limit.top < line.height / 3 && marks.length === 1 && marks[0].right >= line.right - 2
		}`)
		p.await("#details .notice:not(.story *)")
		p.saveScreenshots("recorded-" + victim.name)
		p.press(kb.Escape)
		p.await("#details")
	}

	p.click(`#incidents [data-open="mailer.service"]`)
	p.awaitParts(".runs", "Exited with status 3", "systemd")
	p.press(kb.Escape)
	p.await("#details")

	p.click(`.trouble.throttled [data-open="orders.service"]`)
	p.awaitParts("#details", "It shares the limit of queue.slice", "Throttled by the shared limit", "1 process")
	p.awaitLimits("shared limit 0.1 cores")
	p.saveScreenshots("recorded-slice")
}

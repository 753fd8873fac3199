package page_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// play answers with what TestRecordAKilledReplica got from a real kernel and Docker at one moment.
func (p *proxy) play(t *testing.T, moment string) {
	recorded := func(name string) []byte {
		body, err := os.ReadFile(filepath.Join("testdata/killed-replica", moment, name+".json"))
		harness.Must(t, err)
		return body
	}
	histories := map[string][]byte{}
	for _, body := range [][]byte{recorded("history-1"), recorded("history-2")} {
		var past struct{ ID string }
		harness.Must(t, json.Unmarshal(body, &past))
		histories[past.ID] = body
	}
	p.answer("/history", func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(histories[r.FormValue("id")]) })
	for route, name := range map[string]string{"/state": "state", "/incidents": "incidents", "/history/sparklines": "sparklines"} {
		body := recorded(name)
		p.answer(route, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) })
	}
}

// shop-web-1 has a limit of 96 MiB, and shop-web-2 leaks until it is killed at its 64.
func TestARealKillOpensTheVictimAndNotItsReplica(t *testing.T) {
	proxy := startProxy(t, harness.NewNode(t).Serve())
	proxy.play(t, "before")
	p := open(t, proxy.url+"?sort=name&filter=shop")
	p.awaitParts("#incidents", "None since")
	p.await("#rows .memory .muted", "of 96 MiB", "of 64 MiB")

	proxy.play(t, "after")
	p.await("#incidents .who", "shop-web-2")
	p.await(reasons, "Killed at its own 64 MiB limit")
	p.await(".trouble.down p", "shop-web-2 failed")
	p.click("#incidents .incident")
	p.await("#details h2", "shop-web-2")
	p.awaitParts("#details", "Exit status 137", "History, up to its last reading")
	p.awaitLimits("limit 0.5 cores", "limit 64 MiB")
	// The working set climbs to the limit's line, and the mark comes after its end.
	p.awaitTrue(`{
		const [line, limit, mark] = ['.line', '.limit line', '.mark line'].map((part) =>
			document.querySelector('.chart:nth-child(2) ' + part).getBoundingClientRect());
		line.top - limit.top < line.height / 3 && mark.right >= line.right - 2
	}`)
	p.saveScreenshots("recorded")

	p.press(kb.Escape)
	p.click("#rows tr:first-child")
	p.await("#details h2", "shop-web-1")
	p.awaitLimits("limit 0.5 cores", "limit 96 MiB")
	p.await("#details :is(.mark, .story .notice)")
}

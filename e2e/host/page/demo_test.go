package page_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func startDemo(t testing.TB) *harness.Exporter {
	return harness.StartExporter(t, "--demo", "--node.hostname=node-7.example.com")
}

// With OUT set, this also saves screenshots there.
func TestPageOfTheDemo(t *testing.T) {
	p := open(t, startDemo(t).URL("/"))
	p.await("#demo", "Demo data")
	p.awaitParts("#usage .cpu li:first-child", "transcoder")
	p.awaitParts("#usage .disk li:first-child", "backup.service")
	p.awaitParts(".trouble.throttled", "transcoder")
	p.awaitParts(".trouble.stalled", "shop-db-1", "io")
	p.awaitParts(".trouble.killed", "thumbnailer", "s ago")
	p.awaitTrue(`document.querySelector('#rows .sparkline .line').getBBox().width >= 3`)

	if out := os.Getenv("OUT"); out != "" {
		saveScreenshots(p, out)
	}
	for _, width := range []int64{360, 561, 801, 1081, 1241, 1920} {
		p.do(chromedp.EmulateViewport(width, 900))
		if spill := evaluate[int](p, `document.documentElement.scrollWidth - innerWidth`); spill > 0 {
			t.Errorf("at a width of %d the page spills over by %d", width, spill)
		}
	}
	const background = `getComputedStyle(document.documentElement).backgroundColor`
	p.prefer("light")
	light := evaluate[string](p, background)
	p.prefer("dark")
	if evaluate[string](p, background) == light {
		t.Errorf("the background is %s in the dark too", light)
	}
}

func (p *tab) prefer(scheme string) {
	call(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
}

func saveScreenshots(p *tab, dir string) {
	harness.Must(p.t, os.MkdirAll(dir, 0o755))
	// Until the sparklines are full and the demo is eventful again.
	p.awaitTrue(`document.querySelector('#rows .sparkline .line').getBBox().width >= 29`)
	p.awaitParts("#usage .disk li:first-child", "backup.service")
	p.awaitParts(".trouble.stalled", "shop-db-1")
	for size, width := range map[string]int64{"wide": 1360, "medium": 900, "narrow": 390} {
		for _, scheme := range []string{"light", "dark"} {
			save := func(view string) {
				name := filepath.Join(dir, fmt.Sprintf("%s-%s-%s.png", view, size, scheme))
				harness.Must(p.t, os.WriteFile(name, run(p, chromedp.CaptureScreenshot()), 0o644))
			}
			p.prefer(scheme)
			p.do(chromedp.EmulateViewport(width, 900))
			save("page")
			p.click("#usage .memory li:nth-child(2) button")
			save("details")
			p.click("#details .close")
		}
	}
}

package page_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func startDemo(t testing.TB, flags ...string) *harness.Exporter {
	return harness.StartExporter(t, append(flags, "--demo", "--node.hostname=node-7.example.com")...)
}

func TestPageOfTheDemo(t *testing.T) {
	url := startDemo(t).URL("/")
	p := open(t, url)
	p.await("#demo", "Demo data")
	p.awaitParts("#usage .cpu li:first-child", "transcoder")
	p.awaitParts("#usage .disk li:first-child", "backup.service")
	p.awaitParts(".trouble.throttled", "%")
	p.awaitParts(".trouble.stalled", "shop-db-1", "io")
	p.awaitParts("#incidents", "thumbnailer", "Killed for memory (its own 256 MiB limit)", "s ago")
	p.awaitTrue(`document.querySelector('#rows .sparkline .line').getBBox().width > 0`)
	p.await("#notices .notice")
	p.saveScreenshots("demo")
	p.pressSlash()
	p.press("thumbnailer" + kb.ArrowDown + kb.Enter)
	p.awaitParts("#details", "Its largest processes before the kill", "convert", "gone", "Earlier runs of thumbnailer", "It hit its own limit")
	p.awaitParts("#details .charts", "working set")
	p.saveScreenshots("demo-details")
	p.do(chromedp.Navigate(url))

	for _, width := range []int64{360, 561, 801, 1081} {
		p.do(chromedp.EmulateViewport(width, 900))
		// It must not spill over between the widths that other tests try.
		p.awaitTrue(fmt.Sprintf(`innerWidth === %d && document.documentElement.scrollWidth <= innerWidth`, width))
		p.awaitGap("#rows .reading", "bottom", "#rows .bar", "top", 0, 10)
		p.awaitGap("th:last-child", "right", "#workloads thead", "right", -1, 1)
	}
	const background = `getComputedStyle(document.documentElement).backgroundColor`
	p.prefer("light")
	light := evaluate[string](p, background)
	p.prefer("dark")
	if evaluate[string](p, background) == light {
		t.Errorf("the background is %s in the dark too", light)
	}
}

// awaitGap measures both edges in one layout, since the table is laid out anew at each step and each width.
func (p *tab) awaitGap(from, fromEdge, to, toEdge string, least, most int) {
	p.t.Helper()
	const edge = "document.querySelector(%q)?.getBoundingClientRect().%s"
	p.awaitTrue(fmt.Sprintf("(gap => gap >= %d && gap <= %d)("+edge+" - "+edge+")", least, most, to, toEdge, from, fromEdge))
}

func (p *tab) prefer(scheme string) {
	call(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
}

// saveScreenshots saves what the page shows in $OUT, if that is set: wide and on a phone, light and dark.
func (p *tab) saveScreenshots(name string) {
	dir := os.Getenv("OUT")
	if dir == "" {
		return
	}
	harness.Must(p.t, os.MkdirAll(dir, 0o755))
	for _, size := range [][2]int64{{phoneWidth, 1500}, {1360, 1000}} {
		for _, scheme := range []string{"dark", "light"} {
			p.prefer(scheme)
			p.do(chromedp.EmulateViewport(size[0], size[1]))
			file := filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, size[0], scheme))
			harness.Must(p.t, os.WriteFile(file, run(p, chromedp.CaptureScreenshot()), 0o644))
		}
	}
}

package page_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// atEachWidth calls check in a window of each width, from a small phone to a large screen.
func (p *tab) atEachWidth(check func(width int64)) {
	p.t.Helper()
	for _, width := range []int64{320, phoneWidth, 1200, 1280, 1920} {
		p.do(chromedp.EmulateViewport(width, 800))
		p.awaitTrue(fmt.Sprintf(`new Promise(requestAnimationFrame).then(() => innerWidth === %d)`, width))
		check(width)
	}
}

// awaitNone waits until no visible match of selector is at fault, which is a condition on the element e.
func (p *tab) awaitNone(selector, fault string) {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		all := fmt.Sprintf(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility())`, selector)
		if evaluate[int](p, all+".length") == 0 {
			return fmt.Errorf("nothing matches %s", selector)
		}
		if found := evaluate[[]string](p, all+`.filter((e) => `+fault+`).map((e) => e.textContent)`); len(found) > 0 {
			return fmt.Errorf("at %d px, %s holds for %q", evaluate[int](p, "innerWidth"), fault, found)
		}
		return nil
	})
}

const (
	isCut       = `e.scrollWidth > e.clientWidth`
	isOutOfView = `((box) => box.top < 0 || box.left < 0 || box.bottom > innerHeight || box.right > innerWidth)(e.getBoundingClientRect())`
)

func TestANameGivesWayLastAtEveryWidth(t *testing.T) {
	for _, disk := range []string{"--collector.disk", "--no-collector.disk"} {
		t.Run(disk, func(t *testing.T) {
			p := open(t, startDemo(t, disk).URL("/?sort=name"))
			p.awaitParts(".trouble.throttled", "%")
			p.atEachWidth(func(width int64) {
				p.scrollTo("#listing")
				p.awaitNone("html, .who > span, #rows td, #rows .name .note:has(.badge) .badge", isCut)
				p.awaitNone("#rows .badge", `e.getBoundingClientRect().right > e.closest('td').getBoundingClientRect().right`)
				p.awaitNone("#count", isOutOfView)
				p.awaitParts("#workloads th", "CPU", "Memory")
				if width <= phoneWidth {
					p.awaitNone("#picture button:not(#rows *)", `e.offsetHeight < 24`)
				}
			})
			p.awaitNone("#rows .sparkline", `e.clientWidth < 50`)

			for _, opener := range []string{"#usage .disk [data-node]", "#usage .memory .first button"} {
				p.click(opener)
				p.atEachWidth(func(int64) { p.awaitNone("#details", isCut) })
				p.press(kb.Escape)
				p.await("#details")
			}
		})
	}
}

func TestBadgesHaveEnoughContrast(t *testing.T) {
	p := open(t, startDemo(t).URL("/?sort=name"))
	// A canvas paints the badge's colours over each other as the page does.
	p.do(chromedp.Evaluate[chromedp.Void](`window.contrast = (e) => {
		const pen = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
		const luminance = (...colours) => {
			for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
			const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((n) => ((n / 255 + 0.055) / 1.055) ** 2.4);
			return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
		};
		const {color, backgroundColor} = getComputedStyle(e);
		const ratio = luminance(color) / luminance(getComputedStyle(document.documentElement).backgroundColor, backgroundColor);
		return Math.max(ratio, 1 / ratio);
	}`))
	p.await("#demo", "Demo data")
	for _, scheme := range []string{"light", "dark"} {
		p.prefer(scheme)
		p.awaitNone(".badge", `contrast(e) < 4.5`)
	}
}

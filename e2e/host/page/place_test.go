package page_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func (p *tab) execute(script string) {
	p.t.Helper()
	p.do(chromedp.Evaluate[chromedp.Void](script))
}

// awaitFocusInSight waits until the focus is on a row's name, which nothing covers.
func (p *tab) awaitFocusInSight() {
	p.t.Helper()
	p.awaitNone("#rows :focus", `((box) => !e.contains(document.elementFromPoint(box.left + 4, box.top + 2)))(e.getBoundingClientRect())`)
}

func TestTabFindsTheNextRowBeforeTheNextFrame(t *testing.T) {
	proxy := startProxy(t, fourUnits(t).Serve())
	proxy.edit("/state", multiply(1000))
	p := open(t, proxy.url+"?sort=name")
	p.await("#count", "1,000 workloads")
	p.pressSlash()
	p.press(kb.ArrowDown + kb.End)
	p.await(":focus", "copy-1000")

	// A busy browser handles many keys before it tells of the scrolling that they caused.
	p.execute(`addEventListener('scroll', (event) => event.stopImmediatePropagation(), {capture: true})`)
	for range 60 {
		p.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(kb.ModifierShift)))
	}
	harness.Must(t, p.reads(":focus", "copy-940")())
	p.press(strings.Repeat(kb.Tab, 60))
	harness.Must(t, p.reads(":focus", "copy-1000")())
}

func TestTheFocusKeepsItsPlaceAmongManyRows(t *testing.T) {
	proxy := startProxy(t, fourUnits(t).Serve())
	proxy.edit("/state", multiply(1000))
	p := open(t, proxy.url+"?sort=name", "404") // The exporter has no details of the copies.
	p.await("#count", "1,000 workloads")
	p.atEachWidth(func(int64) {
		p.pressSlash()
		p.press(kb.ArrowDown)
		p.await(":focus", "copy-1")
		p.press(strings.Repeat(kb.PageDown, 3))
		p.awaitFocusInSight()
		p.awaitTrue(`document.activeElement.closest('tr').ariaRowIndex > 20`)
		for range 14 {
			p.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(kb.ModifierShift)))
			p.awaitFocusInSight()
		}
	})

	// The row ceases to exist while it is far from the window.
	p.press(kb.Home + kb.ArrowDown)
	p.execute(`scrollBy(0, 20000)`)
	p.await(`#rows [data-open="copy-2"]`)
	p.press(kb.ArrowDown)
	p.await(":focus", "copy-3")

	// The order turns round while its details are open.
	p.press(kb.Enter)
	p.await("#details h2", "copy-3")
	p.execute(`document.querySelector('th.name button').click()`)
	p.await(`#rows [data-open="copy-3"]`)
	p.click("#details .close")
	p.await(":focus", "copy-3")
	p.awaitFocusInSight()

	p.execute(`scrollTo(0, 30000)`)
	p.await(`#rows [data-open="copy-3"]`)
	p.click("th.memory button")
	p.awaitNone(`#rows tr[aria-rowindex="2"]`, isOutOfView)
}

func TestClosingTheDetailsReturnsToTheWorkloadThatOpenedThem(t *testing.T) {
	n := fourUnits(t)
	p := open(t, n.Serve().URL("/"))
	p.click(`#usage .memory [data-open="db.service"]`)
	p.await("#details h2", "db.service")
	n.AddUnit("api", 3072, 4096)
	p.await("#usage .memory .who", "api.service", "db.service", "cache.service")
	p.press(kb.Escape)
	p.await("#usage .memory :focus", "db.service")

	n.AddUnit("api", 300, 4096)
	p.await("#usage .memory .who", "db.service", "api.service", "cache.service")
	p.await("#usage .memory :focus", "db.service")
}

func TestADoubleClickOpensTheDetailsOnce(t *testing.T) {
	p := open(t, fourUnits(t).Serve().URL("/?sort=name"))
	name := p.box(titles)
	for clicks := range int64(2) {
		for _, kind := range []input.DispatchMouseEventType{input.DispatchMouseEventTypeMousePressed, input.DispatchMouseEventTypeMouseReleased} {
			call(p, input.DispatchMouseEvent, input.DispatchMouseEventParams{
				Type: kind, X: name.Left + 5, Y: name.Top + 5, Button: input.MouseButtonLeft, ClickCount: clicks + 1,
			})
		}
	}
	p.await("#details h2", "api.service")
}

func TestWhatIsHeldSaysSo(t *testing.T) {
	n := fourUnits(t)
	p := open(t, n.Serve().URL("/?sort=memory"))
	card := p.box("#usage .memory")
	p.pointAt(card.Left+20, card.Top+20)
	p.await(".held, #held")
	n.AddUnit("heavy", 3000, 4096)
	p.await("#usage .memory .held", "order held")
	p.pointAt(1, 1)
	p.await(".held, #held")

	p.atEachWidth(func(width int64) {
		p.click("th.name button")
		p.click("th.memory button")
		p.pressSlash()
		p.press(kb.ArrowDown + kb.ArrowDown)
		p.await("#held")
		n.AddUnit(fmt.Sprint("new-", width), 3000+int(width), 8192)
		p.await("#held", "Order held while you aim")
		p.awaitNone("#held", isOutOfView)
	})
}

func TestStaleIsSaidInViewAndInTheTitle(t *testing.T) {
	proxy := startProxy(t, fourUnits(t).Serve())
	proxy.edit("/state", multiply(100))
	p := open(t, proxy.url, "503")
	p.await("#count", "100 workloads")
	proxy.answer("/state", unavailable)
	p.atEachWidth(func(int64) {
		p.scrollTo("footer")
		p.awaitParts("#stale", "Stale data, from ")
		p.awaitNone("#stale", isOutOfView)
	})
	p.awaitTrue(`document.title.startsWith('Stale · ')`)
	proxy.answer("/state", nil)
	p.await("#stale")
	p.awaitTrue(`!document.title.includes('Stale')`)
}

func TestAStatesButtonKeepsTheTypedWords(t *testing.T) {
	t.Parallel()
	p := open(t, startDemo(t).URL("/?filter=Shop"))
	p.awaitParts("#states", "Stopped 1")
	p.click(`#states [data-filter$="is:stopped"]`)
	p.await(titles, "shop-migrate-1")
	p.awaitTrue(`filter.value === 'Shop is:stopped'`)
	p.click(`#states [aria-pressed=true]`)
	p.awaitTrue(`filter.value === 'Shop'`)
}

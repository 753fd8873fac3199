package page_test

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

const phoneWidth = 390

func openOnAPhone(t *testing.T, url string) *tab {
	p := open(t, url)
	p.do(chromedp.EmulateViewport(phoneWidth, 800))
	return p
}

func TestBackClosesTheDialogAndOnlyThat(t *testing.T) {
	p := openOnAPhone(t, fourUnits(t).Serve().URL("/?sort=name"))
	travel := func(script string) { p.do(chromedp.Evaluate[chromedp.Void](script)) }
	p.click(titles)
	p.await("#details h2", "api.service")
	travel(`history.back()`)
	p.await("#details")
	p.await(titles, "api.service", "cache.service", "cron.service", "db.service")
	travel(`history.forward()`)
	p.await("#details h2", "api.service")

	// Closing it by hand leaves no entry that Back would open again.
	p.click("#details .close")
	p.awaitTrue(`location.search === '?sort=name' && navigation.currentEntry.index === 0`)
}

func TestAPhoneShowsTheColumnThatIsSortedBy(t *testing.T) {
	p := openOnAPhone(t, startDemo(t).URL("/"))
	p.await("#workloads th", "Workload", "CPU", "Memory")
	for key, heading := range map[string]string{"throttled": "Throttled", "pressure": "Stalled", "network": "Network", "disk": "Disk", "incident": "Incident"} {
		p.do(chromedp.Evaluate[chromedp.Void](`{ const sort = document.getElementById('sort'); sort.value = '` + key + `'; sort.dispatchEvent(new Event('change')) }`))
		p.await("#workloads th", "Workload", "Memory", heading)
		p.awaitTrue(`/\d/.test(document.querySelector('#rows tr:first-child > :last-child').innerText)`)
	}
}

func TestLongNamesShowWhereTheyDiffer(t *testing.T) {
	const start = "checkout-payments-reconciliation-worker-7d9f8b6c5d-"
	n := harness.NewNode(t)
	n.AddUnit(start+"x2x4z", 98, 100)
	n.AddUnit(start+"q9r7k", 97, 100)
	proxy := startProxy(t, n.Serve())
	proxy.tell(ofUnit(start+"x2x4z") + `"cause":"error","summary":"exited with an error"`)
	p := openOnAPhone(t, proxy.url)
	p.await("#incidents .why", "Exited with an error")
	p.saveScreenshots("long-names")
	p.do(chromedp.EmulateViewport(phoneWidth, 800))
	// In the incidents, the troubles, the summary and the table, the first letter that differs is in view.
	p.awaitTrue(`{
		const names = [...document.querySelectorAll('.who')];
		names.length === 6 && names.every((name) => {
			const text = name.lastChild.firstChild, at = text.data.search(/x2x4z|q9r7k/), letter = new Range();
			letter.setStart(text, at);
			letter.setEnd(text, at + 1);
			const ellipsis = name.lastChild.scrollWidth > name.lastChild.clientWidth ? 10 : 0;
			return letter.getBoundingClientRect().right + ellipsis <= name.getBoundingClientRect().right;
		})
	}`)
}

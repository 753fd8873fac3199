package page_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// multiply makes so many workloads out of copies of the node's.
func multiply(count int) func(document) error {
	return func(state document) error {
		var originals []document
		if err := json.Unmarshal(state["workloads"], &originals); err != nil || len(originals) == 0 {
			return err
		}
		copies := make([]document, count)
		for i := range copies {
			name := json.RawMessage(fmt.Sprintf(`"copy-%d"`, i+1))
			copies[i] = maps.Clone(originals[i%len(originals)])
			copies[i]["id"], copies[i]["name"], copies[i]["appname"] = name, name, name
			copies[i].set("pod", "")
		}
		state.set("workloads", copies)
		state.set("inactive", []document{})
		return nil
	}
}

// What keeps the page smooth is that its size does not grow with the workloads.
func TestPageDrawsOnlyWhatIsInView(t *testing.T) {
	proxy := startProxy(t, fourUnits(t).Serve())
	proxy.edit("/state", multiply(2000))
	p := open(t, proxy.url+"?sort=name")
	p.await("#count", "2,000 workloads")
	if elements := evaluate[int](p, `document.querySelectorAll('*').length`); elements > 2500 {
		t.Errorf("the page has %d elements", elements)
	}

	// The row in the middle of the window is the one that would be there if all of them existed.
	p.do(chromedp.Evaluate[chromedp.Void](`scrollBy(0, document.querySelector('#rows tr').getBoundingClientRect().top + 1000 * 48 - 440)`))
	p.awaitTrue(`document.elementFromPoint(200, 450).closest('#rows tr')?.dataset.open === 'copy-1001'`)

	p.do(chromedp.Focus(chromedp.CSS(`#rows button[data-open="copy-1001"]`)))
	p.press(kb.End)
	p.await(":focus", "copy-2000")
	p.press(kb.Home)
	p.await(":focus", "copy-1")
}

func TestATableOf1000WithSparklinesTakesThreeRequests(t *testing.T) {
	n := harness.NewNode(t)
	for i := range 1000 {
		n.AddUnit(fmt.Sprint("unit-", i), 10, 100)
	}
	proxy := startProxy(t, harness.StartExporter(t, append(n.Flags(), "--metrics.step=1h")...))
	p := open(t, proxy.url)
	p.await("#count", "1,000 workloads")
	p.scrollTo("footer")
	p.awaitLinesAndADot(`tr[data-open="unit-999.service"] .memory .sparkline`, 0)
	// On a slow machine the page may have polled again.
	requests := proxy.dataRequests()
	if len(requests) > 3 || slices.Max(slices.Collect(maps.Values(requests))) > requests["/state"] {
		t.Errorf("the requests are %v, want three for each snapshot", requests)
	}
}

// BenchmarkPage reports the cpu time of the page's main thread for one action and the frame after it.
func BenchmarkPage(b *testing.B) {
	for _, count := range []int{200, 2000} {
		proxy := startProxy(b, startDemo(b))
		proxy.edit("/state", multiply(count))
		p := open(b, proxy.url)
		p.awaitParts("#usage .cpu", "copy-")
		// From here on a poll ends only when the benchmark says so.
		p.do(chromedp.Evaluate[chromedp.Void](`{
			const fetchNow = fetch;
			window.fetch = async (url) => {
				if (!url.pathname.endsWith('/state')) return fetchNow(url);
				await new Promise((resolve) => { window.release = resolve; });
				window.release = null;
				return fetchNow(url);
			};
			window.nextPoll = async () => { while (!window.release) await new Promise((resolve) => setTimeout(resolve, 200)); };
			nextPoll();
		}`, chromedp.EvalAwaitPromise))
		call(p, performance.Enable, performance.EnableParams{TimeDomain: performance.EnableTimeDomainThreadTicks})

		for _, action := range [][2]string{
			{"scroll", `scrollTo(0, (scrollY + 100) % 8000)`},
			{"sort", `document.querySelector('th:is(.name, .cpu):not([aria-sort]) button').click()`},
			{"filter", `{ const f = document.getElementById('filter'); f.value = f.value ? '' : 'copy-1'; f.dispatchEvent(new Event('input')); }`},
			{"snapshot", `release(); await new Promise(setTimeout); await nextPoll()`},
		} {
			b.Run(fmt.Sprint(action[0], "/", count), func(b *testing.B) {
				before := p.busySeconds()
				for b.Loop() {
					evaluate[float64](p, `(async () => { `+action[1]+`; return new Promise(requestAnimationFrame); })()`)
				}
				b.ReportMetric((p.busySeconds()-before)*1e9/float64(b.N), "ns/op")
			})
		}
	}
}

func (p *tab) busySeconds() float64 {
	metrics := call(p, performance.GetMetrics, struct{}{}).Metrics
	return metrics[slices.IndexFunc(metrics, func(m *performance.Metric) bool { return m.Name == "TaskDuration" })].Value
}

// BenchmarkFirstUse reports, with a real exporter of 1000 workloads, how long the page takes from the start of loading to
// its first rows, and from a key to the next frame.
func BenchmarkFirstUse(b *testing.B) {
	exporter := startDemo(b, "--demo.workloads=1000", "--metrics.step=15s")
	p := open(b, exporter.URL("/"))
	p.awaitParts("#count", "1,00")
	call(p, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: `
		const afterFrame = (then) => requestAnimationFrame(() => setTimeout(then));
		window.usable = new Promise((resolve) => new MutationObserver((_, observer) => {
			if (!document.querySelector('#rows tr')) return;
			observer.disconnect();
			afterFrame(() => resolve(performance.now()));
		}).observe(document, {subtree: true, childList: true}));
		window.answered = new Promise((resolve) =>
			addEventListener('input', ({timeStamp}) => afterFrame(() => resolve(performance.now() - timeStamp))));`})
	var usable, answered float64
	for b.Loop() {
		p.do(chromedp.Navigate(exporter.URL("/")))
		usable += evaluate[float64](p, "usable")
		p.pressSlash()
		p.press("7")
		answered += evaluate[float64](p, "answered")
	}
	b.ReportMetric(usable/float64(b.N), "ms-to-rows")
	b.ReportMetric(answered/float64(b.N), "ms/key")
}

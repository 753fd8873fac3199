package page_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	memoryChart   = ".chart:has(.limit)"
	memoryReadout = memoryChart + " .readout"
)

func (p *tab) awaitLimits(want ...string) {
	p.t.Helper()
	p.await(".chart .limit text", want...)
}

// plot makes /history give a working set of so many MiB at each of the last seconds, and no other value. Zero is a gap.
func (p *proxy) plot(mebibytes ...int) {
	now := time.Now().Unix()
	p.edit("/history", func(past document) error {
		times, values := make([]int64, len(mebibytes)), make([]*int, len(mebibytes))
		for name, series := range past {
			if series[0] == '[' {
				past.set(name, values)
			}
		}
		for i, n := range mebibytes {
			times[i] = now - int64(5*(len(mebibytes)-i))
			if n > 0 {
				values[i] = new(n << 20)
			}
		}
		past.set("times", times)
		past.set("memory_limit_bytes", slices.Repeat([]int{1 << 30}, len(times)))
		past.set("workload_memory_working_set_bytes", values)
		return nil
	})
}

// awaitLinesAndADot waits until a drawing has so many unbroken lines, and one point that stands alone.
func (p *tab) awaitLinesAndADot(selector string, lines int) {
	p.t.Helper()
	want, _ := json.Marshal([]int{lines, 1})
	p.awaitTrue(`JSON.stringify(['line', 'dots'].map((shape) =>
		document.querySelector('` + selector + ` .' + shape)?.getAttribute('d').split('M').length - 1)) === '` + string(want) + `'`)
	if drawn := evaluate[string](p, `document.body.innerHTML`); strings.Contains(drawn, "NaN") || strings.Contains(drawn, "Infinity") {
		p.t.Error("the page has a figure that is no number")
	}
}

func TestAChartHasAxesALimitAndAReadout(t *testing.T) {
	proxy := startProxy(t, fourUnits(t).Serve())
	proxy.plot(100, 200, 300, 400, 500, 600, 700, 800)
	p := open(t, proxy.url+"?open=api.service")
	p.await(memoryReadout, "working set 800 MiB")
	p.await(memoryChart+" .y text", "0", "512 MiB", "1 GiB")
	p.awaitLimits("limit 1 GiB")
	p.awaitTrue(`/^\d\d:\d\d:\d\d$/.test(document.querySelector('.chart .x text').textContent)`)

	line := p.box(memoryChart + " .line")
	p.pointAt(line.Left+line.Width*2/7, line.Top+line.Height/2)
	p.await(memoryReadout, "working set 300 MiB")
	p.do(chromedp.Focus(chromedp.CSS(memoryChart + " .plot")))
	p.press(kb.Home + kb.ArrowRight)
	p.await(memoryReadout, "working set 200 MiB")
	p.do(chromedp.Focus(chromedp.CSS("#details .close")))
	p.await(memoryReadout, "working set 800 MiB")
}

func TestNoLineCrossesAGapAndALonePointIsADot(t *testing.T) {
	t.Parallel()
	proxy := startProxy(t, fourUnits(t).Serve())
	proxy.plot(100)
	p := open(t, proxy.url+"?open=api.service")
	p.awaitLinesAndADot(memoryChart, 0)
	proxy.plot(1, 2, 0, 3, 0, 4, 5, 6)
	p.awaitLinesAndADot(memoryChart, 2)
}

func TestARestartPartsTheChartAndTheSparkline(t *testing.T) {
	t.Parallel()
	const sparkline = `tr[data-open="api.service"] .memory .sparkline`
	n := fourUnits(t)
	proxy := startProxy(t, n.Serve("--web.history=2m"))
	p := open(t, proxy.url+"?sort=name&open=api.service")
	p.awaitTrue(`document.querySelector('` + memoryChart + ` .line')?.getBBox().width > 0`)
	n.StopUnit("api")
	p.awaitParts("#details", "up to its last reading")
	n.AddUnit("api", 10, 1024)
	// The first run is all above the second, so a line between them would be the only one with a height.
	for _, drawing := range []string{memoryChart, sparkline} {
		p.awaitTrue(`{
			const runs = document.querySelector('` + drawing + ` .line')?.getAttribute('d').split('M').slice(1) ?? [];
			const levels = runs.map((run) => new Set(run.split(' ').map((point) => point.split(',')[1])));
			levels.every((level) => level.size === 1) && new Set(levels.flatMap((level) => [...level])).size === 2
		}`)
	}
}

func TestThePageWorksWithoutHistory(t *testing.T) {
	p := open(t, fourUnits(t).Serve("--web.history=0").URL("/?open=api.service"))
	p.awaitParts("#details", "300 MiB of 1 GiB", "--web.history is 0")
	p.await(".sparkline, .chart")
}

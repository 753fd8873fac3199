package page_test

import (
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func TestWhatIsAimedAtStaysPut(t *testing.T) {
	for name, target := range map[string]string{
		"a row":           `#rows tr[data-open="db.service"]`,
		"a heavy user":    `#usage .memory [data-open="db.service"]`,
		"one in trouble":  `.trouble.full [data-open="cache.service"]`,
		"an incident":     `#incidents [data-open="old.service"]`,
		"a link":          "#metrics",
		"a state's count": `#states [data-filter="is:gone"]`,
	} {
		t.Run(name, func(t *testing.T) {
			n := fourUnits(t)
			proxy := startProxy(t, n.Serve())
			old := ofUnit("old") + `"cause":"error","first_time":"2020-01-01T00:00:00Z"`
			proxy.tell(old)
			p := open(t, proxy.url+"?sort=memory")
			p.await("#rows .memory", "2 GiB of 4 GiB", "300 MiB of 1 GiB", "95 MiB of 100 MiB", "–")
			before := p.box(target)
			p.pointAt(before.Left+before.Width/2, before.Top+before.Height/2)

			n.AddUnit("api", 3072, 3072)
			n.AddUnit("new", 4000, 8000)
			n.StopUnit("cron")
			proxy.tell(ofUnit("young")+`"cause":"error"`, old)
			p.awaitParts("#rows", "3 GiB of 3 GiB", "new.service")
			p.awaitParts("#incidents", "young.service")
			if after := p.box(target); after.Left != before.Left || after.Top != before.Top {
				t.Errorf("it moved from %+v to %+v", before, after)
			}

			p.pointAt(1, 1)
			p.await(titles, "new.service", "api.service", "db.service", "cache.service")
			p.await("#usage .memory .who", "new.service", "api.service", "db.service")
			p.await(".trouble.full .who", "api.service")
			p.await("#incidents .who", "young.service", "old.service")
		})
	}
}

func TestANewNoticeDoesNotMoveTheRowThatIsAimedAt(t *testing.T) {
	const row = `#rows tr[data-open="db.service"]`
	exporter := fourUnits(t).Serve()
	p := open(t, exporter.URL("/?sort=memory"), "net::ERR_")
	p.await("#count", "4 workloads")
	p.scrollTo(row)
	before := p.box(row)
	p.pointAt(before.Left+50, before.Top+10)
	harness.Must(t, exporter.Stop())
	p.awaitParts("#notices", "does not answer")
	harness.Must(t, harness.Between("the row's top", p.box(row).Top, before.Top-1, before.Top+1))
}

func TestTheTableGoesOnSortingAfterADialog(t *testing.T) {
	n := fourUnits(t)
	p := open(t, n.Serve().URL("/?sort=memory"))
	p.click(`#rows button[data-open="db.service"]`)
	p.await("#details h2", "db.service")
	p.press(kb.Escape)
	p.await("#details")
	n.AddUnit("api", 3072, 4096)
	// Well before an aim would lapse by itself.
	harness.Within(t, 20*time.Second, p.reads(titles, "api.service", "db.service", "cache.service", "cron.service"))
	p.await(":focus", "db.service")
}

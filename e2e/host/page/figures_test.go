package page_test

import (
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

func TestASharedLimitFlagsAllWhoShareIt(t *testing.T) {
	t.Parallel()
	n := harness.NewNode(t)
	n.AddCgroup("batch.slice", 990, 1000)
	for name, used := range map[string]int{"a": 490, "b": 500} {
		cgroup := "batch.slice/" + name + ".service"
		n.AddCgroup(cgroup, used, 0)
		n.Write(harness.CgroupDir+cgroup+"/memory.max", "max\n")
	}
	p := open(t, n.Serve().URL("/?sort=name"))
	p.await(".trouble.full p", "a.service 10 MiB left")
	p.click(".trouble.full .link")
	p.await("#rows .memory:has(.warn)", "490 MiB of 1000 MiB shared", "500 MiB of 1000 MiB shared")
	p.click(titles)
	p.await("#details .shared", "It shares the limit of batch.slice, which is 99% full: 990 MiB of 1000 MiB.")
}

func TestLimitsReadAsTheyAre(t *testing.T) {
	t.Parallel()
	n := harness.NewNode(t)
	n.AddUnit("a", 1000, 1024)
	n.AddUnit("b", 4090, 4096)
	n.AddUnit("c", 64, 64)
	n.Write(harness.CgroupDir+"system.slice/a.service/cpu.max", "200000 100000\n") // The node has two CPUs.
	n.Write(harness.CgroupDir+"system.slice/b.service/cpu.max", "1000 1000000\n")
	p := open(t, n.Serve().URL("/?sort=name"))
	p.await("#rows .memory", "1000 MiB of 1 GiB", "3.99 GiB of 4 GiB", "64 MiB of 64 MiB")
	p.await("#rows .cpu .muted", "of 2 cores", "of 0.001 cores", "no limit")
}

func TestTheFirstStepSaysWhyItHasNoRates(t *testing.T) {
	n := fourUnits(t)
	p := open(t, harness.StartExporter(t, append(n.Flags(), "--metrics.step=1h")...).URL("/?open=db.service"))
	p.await("#rows .cpu", "first reading", "first reading", "first reading", "first reading")
	p.await(".trouble.throttled p", "Known at the next step")
	for _, part := range []string{"#usage .cpu", "#details"} {
		p.awaitParts(part, "A rate needs two readings")
	}
	p.awaitLinesAndADot(memoryChart, 0)
}

func TestTheSummaryAddsUpToTheNode(t *testing.T) {
	n := harness.NewNode(t)
	n.AddCgroup("system.slice", 1500, 8192)
	for i, name := range []string{"a", "b", "c", "d", "e"} {
		n.AddUnit(name, 100*(5-i), 1024)
	}
	n.AddCgroup("user.slice", 1024, 8192)
	p := open(t, n.Serve().URL("/"))
	p.await("#usage .memory", "Memory 3 GiB of 8 GiB a.service 500 MiB b.service 400 MiB c.service 300 MiB 2 others 300 MiB Rest of the node 1.5 GiB")
	p.saveScreenshots("quiet")
	p.click("#usage .memory [data-node]")
	p.awaitParts("#details", "Memory headroom 5 GiB", "/user.slice", "1 GiB", "--workload.cgroup=/user.slice")
	p.press(kb.Escape)
	p.await("#details")
}

func TestTheFilterKnowsCgroupsAndOffersItsWords(t *testing.T) {
	n := fourUnits(t)
	n.AddCgroup("batch.slice/report.service", 1, 100)
	p := open(t, n.Serve().URL("/?filter=batch.sl"))
	p.await(titles, "report.service")

	p = open(t, n.Serve().URL("/?filter=is:nonsense"))
	p.awaitParts("#words", "is:killed 0", "is:full 1", "is:running 5")
	p.pressSlash()
	p.press(kb.End)
	for range len("nonsense") {
		p.press(kb.Backspace)
	}
	p.awaitParts("#words", "is:killed 0", "is:full 1", "is:running 5")
	p.press("f")
	p.await("#words button", "is:full 1", "is:forks 0", "is:failed 0")
	p.click("#words button")
	p.await(titles, "cache.service")
	p.await("#words")
}

//go:build guest && full

package core

import (
	"fmt"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

const tries = 20

func TestOOMKillsOfTwentyServices(t *testing.T) {
	before := kernelKills(t)
	e := watch(t, ".", "--collector.lifecycle.hold=1s")
	for i := range tries {
		kill := startHungryService(t, fmt.Sprint("hungry@", i))
		e.until(t, func(s snapshot) error { return present(s, "workload_info", id, fmt.Sprintf("hungry@%d.service", i)) })
		kill()
	}
	check(t, harness.Near("the kernel's kills", kernelKills(t)-before, tries, 0))
	s := settledKills(t, e, tries)
	named := s.Select(oomKills, "appname", "hungry")
	t.Logf("%v of %d kills had the service's name", named.Sum(), tries)
	for _, app := range named {
		check(t, harness.Between(app.Series(), app.Value, 0, 1))
	}
	check(t,
		harness.Between("named kills", named.Sum(), tries/2, tries),
		s.Equal(tries-named.Sum(), oomKills, nameless...),
	)
}

func TestOOMKillsOfTwentyContainers(t *testing.T) {
	inguest.StartDocker(t)
	before := kernelKills(t)
	e := watch(t, ".", "--metrics.step=5s", "--collector.lifecycle.hold=1s")
	for range tries {
		runHog(t, "hog")
	}
	check(t, harness.Near("the kernel's kills", kernelKills(t)-before, tries, 0))
	s := settledKills(t, e, tries)
	check(t,
		s.Equal(tries, oomKills, "appname", "hog"),
		s.Equal(tries, "workload_starts_total", "appname", "hog"),
		s.Equal(tries, "workload_exits_total", "appname", "hog"),
	)
	e.checkQuiet(t)
}

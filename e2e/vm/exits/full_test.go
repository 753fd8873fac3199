//go:build guest && full

package exits

import (
	"errors"
	"fmt"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/inguest"
)

func TestSlowCausesAreFoundOnce(t *testing.T) {
	checkEndings(t, true)
}

func TestSlowEpisodesAtTheDefaultStep(t *testing.T) {
	checkEpisodes(t, setUp(t, docker, containerd),
		episode{"eight groups are killed", groupsAreKilled}, episode{"twenty short containers use CPU", shortContainersUseCPU})
}

// groupsAreKilled sets memory.oom.group as the kubelet does, under which the kernel counts each process.
func groupsAreKilled(t *testing.T) func(report) error {
	const count = 8
	for i := range count {
		name := fmt.Sprint("group-", i)
		before := kernelKills(t)
		containerd.start(t, job{name: name, memoryLimit: smallLimit, script: "sleep 9999 & until [ -e /" + name + " ]; do sleep 0.2; done; " + hog})
		inguest.WriteFile(t, inguest.CgroupRoot+"/default/"+name+"/memory.oom.group", "1")
		inguest.WriteFile(t, taskRoot+"/"+name, "")
		awaitKills(t, before, 2)
	}
	return func(r report) (err error) {
		for i := range count {
			err = errors.Join(err, r.ended(fmt.Sprint("group-", i), 1, "oom_own_limit"))
		}
		return err
	}
}

func shortContainersUseCPU(t *testing.T) func(report) error {
	var printed []string
	for range shortJobs {
		printed = append(printed, inguest.Docker(t, "run", "--rm", "--network=none", "--name=ci-job", inguest.Busybox, "sh", "-c", spin))
	}
	return usedCPU(t, "ci-job", printed)
}

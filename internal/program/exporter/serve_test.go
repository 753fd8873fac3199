package exporter

import (
	"bytes"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/internal/program/config"
)

func TestAContainersIDForAHostnameGetsOneWarning(t *testing.T) {
	for isID, want := range map[bool]int{true: 1, false: 0} {
		var logged bytes.Buffer
		logStart(&config.Config{HostnameIsContainerID: isID}, log.NewLogfmtLogger(&logged))
		for _, part := range []string{"level=warn", "--node.hostname", "--uts=host"} {
			if got := strings.Count(logged.String(), part); got != want {
				t.Errorf("%s is there %d times, want %d:\n%s", part, got, want, &logged)
			}
		}
	}
}

func TestAJobThatHangsDoesNotHoldTheStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var jobs sync.WaitGroup
		jobs.Go(func() { <-t.Context().Done() })
		start := time.Now()
		awaitStop(&jobs, log.NewNopLogger())
		if took := time.Since(start); took >= 5*time.Second {
			t.Errorf("the stop took %v", took)
		}
	})
}

package runs

import (
	"testing"

	"github.com/workloadexporter/workload_exporter/procfs"
)

func TestSummaries(t *testing.T) {
	const pod = "/kubepods.slice/kubepods-pod0c5a1b9e_7d52_4c0f_9a51_3f6f2a8e4d10.slice"
	limit := procfs.Some[uint64](64 << 20)
	for want, one := range map[string]Incident{
		"exited with status 3":                                    {Cause: ErrorCause, ExitCode: procfs.Some(3)},
		"exited with an error":                                    {Cause: ErrorCause},
		"was ended by SIGSEGV":                                    {Cause: SignalCause, Signal: procfs.Some(11)},
		"was killed for memory":                                   {Cause: OOMCause, MemoryLimit: limit},
		"was killed for memory (its own 64 MiB limit)":            {Cause: OOMOwnLimitCause, MemoryLimit: limit},
		"was killed for memory (its pod's 64 MiB limit)":          {Cause: OOMParentLimitCause, MemoryLimit: limit, MemoryLimitCgroup: pod},
		"was killed for memory (the limit of b.slice)":            {Cause: OOMParentLimitCause, MemoryLimitCgroup: "/a.slice/b.slice"},
		"was killed for memory pressure by systemd-oomd":          {Cause: OOMDaemonCause, MemoryLimit: limit},
		"lost a process to the OOM killer (the node ran out)":     {Kind: OOMKillIncident, Cause: OOMNodeCause},
		"lost a process to the OOM killer (its own 64 MiB limit)": {Kind: OOMKillIncident, Cause: OOMOwnLimitCause, MemoryLimit: limit},
	} {
		if got := one.Summary(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

package demo

import (
	"fmt"
	"math"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/workload"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

const (
	systemSlice  = "/system.slice"
	machineSlice = "/machine.slice"
	batchSlice   = "/batch.slice"
)

var (
	disk = device{259, 0, "nvme0n1"}
	// volume sits on disk, which counts its io again.
	volume = device{253, 0, "dm-0"}

	// backups keep the disk so busy that the database stalls.
	backups = schedule{elapsed: 4, length: 36, pause: 44}

	shopLabels  = []workload.Label{{Key: "env", Value: "production"}, {Key: "team", Value: "storefront"}}
	mediaLabels = []workload.Label{{Key: "env", Value: "production"}, {Key: "team", Value: "media"}}
)

// parentSlices are the workloads' parents. The batch units have no limits but their slice's.
func parentSlices() map[string]simnode.Cgroup {
	return map[string]simnode.Cgroup{
		systemSlice:  {},
		machineSlice: {},
		batchSlice:   {Quota: 200_000, MemoryMax: 3 * gib, TasksMax: 512},
		queueSlice:   {Quota: 30_000, MemoryMax: 512 * mib},
		userSlice:    {},
		podsSlice:    {},
		podSlice:     {Quota: 100_000, MemoryMax: 640 * mib},
	}
}

func roles() []role {
	return append([]role{
		web(1), web(2), database(), cache(), cacheSidecar(), transcoder(), thumbnailer(), buildJob(),
		proxy(), sshd(), backup(), indexer(), virtualMachine(), queueWorker("orders"), queueWorker("invoices"),
		podServer(), podProxy(),
	}, troubledRoles()...)
}

// visits is how busy the shop is, around 1.
func visits(now float64) float64 {
	return wave(now, 53, 0.45)
}

func web(replica int) role {
	name := fmt.Sprint("shop-web-", replica)
	return role{
		target:   container(name, "shop", "web", "registry.example.com/shop/web:4.12.1", shopLabels...),
		schedule: schedule{elapsed: 5 * hour},
		quota:    1, memoryMax: 768 * mib, tasks: 24, tasksMax: 256, network: name, devices: []device{disk},
		load: func(now, _ float64) load {
			busy := visits(now) * wave(now, 11+3*float64(replica), 0.2)
			return load{
				cores: 0.38 * busy, heap: 290 * mib * wave(now, 29+8*float64(replica), 0.12), cache: 80 * mib,
				received: 420 * kib * busy, sent: 2.6 * mib * busy, written: 24 * kib * busy, health: "healthy",
			}
		},
	}
}

// database fills its limit with cache, which the kernel can take back at any time.
func database() role {
	return role{
		target:   container("shop-db-1", "shop", "db", "postgres:17", shopLabels...),
		schedule: schedule{elapsed: 8 * day},
		quota:    2, memoryMax: 4 * gib, tasks: 41, network: "db", devices: []device{volume, disk},
		load: func(now, _ float64) load {
			busy := visits(now)
			l := load{
				cores: 0.62 * busy, heap: 1.1 * gib * wave(now, 97, 0.04), cache: 2.8 * gib, hot: true,
				received: 310 * kib * busy, sent: 1.2 * mib * busy, read: 3 * mib * wave(now, 17, 0.6), written: 7 * mib * busy,
				ioWait: 0.012 * busy, health: "healthy",
			}
			if _, _, backingUp := backups.at(now); backingUp {
				l.cores, l.ioWait = 0.7*l.cores, 0.27*wave(now, 13, 0.3)
			}
			return l
		},
	}
}

// cache lives just under its memory limit.
func cache() role {
	return role{
		target:   container("shop-cache-1", "shop", "cache", "redis:7.4", shopLabels...),
		schedule: schedule{elapsed: 8 * day},
		quota:    0.5, memoryMax: 1 * gib, tasks: 6, network: "cache", devices: []device{disk},
		load: func(now, _ float64) load {
			busy := visits(now)
			return load{
				cores: 0.07 * busy, heap: 950 * mib * wave(now, 71, 0.015), cache: 12 * mib,
				received: 180 * kib * busy, sent: 740 * kib * busy, written: 90 * kib * busy, health: "healthy",
			}
		},
	}
}

func cacheSidecar() role {
	return role{
		target:    container("shop-cache-metrics-1", "shop", "cache-metrics", "registry.example.com/shop/cache-metrics:1.3.0", shopLabels...),
		schedule:  schedule{elapsed: 7 * day},
		memoryMax: 64 * mib, tasks: 8, network: "cache", sidecar: true,
		load: func(now, _ float64) load {
			return load{cores: 0.004 * wave(now, 15, 0.8), heap: 13 * mib * wave(now, 40, 0.1), cache: 6 * mib}
		},
	}
}

// transcoder mostly wants more than its quota.
func transcoder() role {
	return role{
		target:   container("transcoder", "transcoder", "", "registry.example.com/media/transcoder:2.8.0", mediaLabels...),
		schedule: schedule{elapsed: 31 * hour},
		quota:    2, memoryMax: 2 * gib, tasks: 19, network: "transcoder", devices: []device{disk},
		load: func(now, _ float64) load {
			busy := wave(now, 83, 0.35)
			return load{
				cores: 2.3 * busy, heap: 620 * mib * wave(now, 37, 0.25), cache: 400 * mib,
				received: 9 * mib * busy, sent: 3 * mib * busy, read: 2 * mib * busy, written: 4 * mib * busy,
			}
		},
	}
}

// thumbnailer leaks until it is killed, and is then restarted.
func thumbnailer() role {
	const life, limit = 48, 256 * mib
	return role{
		target:   container("thumbnailer", "thumbnailer", "", "registry.example.com/media/thumbnailer:0.9.4", mediaLabels...),
		schedule: schedule{elapsed: life - 12, length: life, pause: 4},
		endings:  []ending{{runs.OOMOwnLimitCause, killed, runs.RestartingState}},
		quota:    1, memoryMax: limit, tasks: 11, tasksMax: 64, network: "thumbnailer", devices: []device{disk},
		load: func(now, age float64) load {
			squeeze := between(age, life-9, life)
			l := load{
				cores: 0.2*wave(now, 19, 0.4) + 0.4*squeeze, heap: limit * (0.2 + 0.79*age/life), cache: 20 * mib * (1 - squeeze),
				received: 800 * kib * wave(now, 19, 0.4), sent: 95 * kib, read: 6 * mib * squeeze,
				memoryWait: 0.45 * squeeze, health: "healthy",
			}
			if age < 4 {
				l.health = "starting"
			} else if squeeze > 0.4 {
				l.health = "unhealthy"
			}
			return l
		},
	}
}

// buildJob is a new container each time.
func buildJob() role {
	return role{
		target: func(run int) workload.Target {
			return container(fmt.Sprint("ci-build-", 4810+run), "ci", "build", "golang:1.26")(run)
		},
		schedule: schedule{elapsed: 20, length: 26, pause: 14},
		tasks:    37, network: "build", devices: []device{disk},
		load: func(now, age float64) load {
			compiling := between(age, 3, 7)
			return load{
				cores: 0.2 + 1.1*compiling*wave(now, 9, 0.3), heap: (60 + 22*age) * mib, cache: 14 * age * mib,
				received: 18 * mib * (1 - compiling), sent: 60 * kib, read: 1 * mib * compiling, written: 11 * mib * wave(now, 7, 0.5),
				ioWait: 0.02,
			}
		},
	}
}

func proxy() role {
	return role{
		target:   unit(systemSlice, "nginx"),
		schedule: schedule{elapsed: uptime - 14},
		tasks:    9, tasksMax: 19000, network: simnode.HostNamespace, devices: []device{disk},
		load: func(now, _ float64) load {
			busy := visits(now)
			return load{cores: 0.11 * busy, heap: 46 * mib * wave(now, 53, 0.05), cache: 130 * mib, written: 140 * kib * busy}
		},
	}
}

// sshd is idle.
func sshd() role {
	return role{
		target:   unit(systemSlice, "ssh"),
		schedule: schedule{elapsed: uptime - 11},
		tasks:    1, tasksMax: 19000, network: simnode.HostNamespace,
		load: func(_, _ float64) load { return load{heap: 2 * mib, cache: 5 * mib} },
	}
}

func backup() role {
	return role{
		target:   unit(batchSlice, "backup"),
		schedule: backups,
		tasks:    14, network: simnode.HostNamespace, devices: []device{volume, disk},
		load: func(now, age float64) load {
			busy := wave(now, 13, 0.2)
			return load{cores: 0.55 * busy, heap: 180 * mib, cache: 30 * age * mib, read: 210 * mib * busy, written: 2 * mib, ioWait: 0.07 * busy}
		},
	}
}

// indexer grows for two minutes, and then writes out what it has gathered.
func indexer() role {
	return role{
		target:     unit(batchSlice, "search-indexer"),
		schedule:   schedule{elapsed: 2 * day},
		memoryHigh: 2 * gib, tasks: 52, network: simnode.HostNamespace, devices: []device{disk},
		load: func(now, _ float64) load {
			phase := math.Mod(now+45, 130)
			l := load{cores: 0.24 * wave(now, 23, 0.5), heap: (500 + 7*phase) * mib, cache: 220 * mib, read: 900 * kib}
			if phase > 120 {
				l.heap, l.written = (500+84*(130-phase))*mib, 84*mib
			}
			return l
		},
	}
}

func virtualMachine() role {
	return role{
		target:   vm("billing"),
		schedule: schedule{elapsed: uptime - 40},
		quota:    2, memoryMax: 4 * gib, tasks: 7, network: simnode.HostNamespace, tap: "vnet0", devices: []device{volume, disk},
		load: func(now, _ float64) load {
			busy := wave(now, 67, 0.7)
			return load{
				cores: 0.3 * busy, heap: 0.6 * gib, hugePages: 2 * gib, cache: 40 * mib,
				received: 64 * kib * busy, sent: 210 * kib * busy, read: 120 * kib, written: 1.4 * mib * busy,
			}
		},
	}
}

package kubernetes_test

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/workloadexporter/workload_exporter/internal/simnode"
	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/workload/runs"
)

// A watchedPod is a pod on a node with a whole exporter. Only its sandbox runs at first.
type watchedPod struct {
	podNode
	*sourcetest.Exporter
	// folders become its cgroups, in the order of their inode numbers.
	folders []string
}

func watch(n podNode) *watchedPod {
	w := &watchedPod{podNode: n, Exporter: n.StartExporter()}
	inodes := map[string]uint64{}
	for i := range 10 {
		folder := fmt.Sprint(n.Root, "/folder", i)
		var st unix.Stat_t
		sourcetest.Must(n.TB, os.Mkdir(folder, 0o755))
		sourcetest.Must(n.TB, unix.Stat(folder, &st))
		w.folders, inodes[folder] = append(w.folders, folder), st.Ino
	}
	slices.SortFunc(w.folders, func(a, b string) int { return cmp.Compare(inodes[a], inodes[b]) })
	w.Mkdir(strings.TrimSuffix(scope, "/cri-containerd-%s.scope"))
	w.fill(sandbox)
	w.steps(2)
	return w
}

func watchByLinks(t *testing.T) *watchedPod {
	n := podNode{sourcetest.NewNode(t), "api", scope}
	n.WriteFile(linkDir+"/stray.log", "")
	return watch(n)
}

func (w *watchedPod) fill(id string) {
	sourcetest.Must(w.TB, os.Rename(w.folders[0], w.Root+"/cgroup"+w.cgroup(id)))
	w.folders = w.folders[1:]
	w.Kernel.WriteCgroup(w.cgroup(id), simnode.Cgroup{Procs: []int{1}})
}

func (w *watchedPod) empty(id string) {
	w.Kernel.WriteCgroup(w.cgroup(id), simnode.Cgroup{Empty: true})
	w.Kernel.RemoveCgroup(w.cgroup(id))
}

func (w *watchedPod) steps(count int) sourcetest.Seen {
	return w.Until("the steps", func(sourcetest.Seen) bool { count--; return count == 0 })
}

// wantCounts waits for "entrypoint starts/exits" of each app that has had any, and sees that they then stay.
func (w *watchedPod) wantCounts(want string) sourcetest.Seen {
	w.TB.Helper()
	counts := func(s sourcetest.Seen) string {
		var all []string
		for _, app := range s.Apps {
			if app.Starts.Value+app.Exits.Value > 0 {
				all = append(all, fmt.Sprintf("%s/%s %d/%d", app.Appname, app.Entrypoint, app.Starts.Value, app.Exits.Value))
			}
		}
		return strings.Join(all, ", ")
	}
	w.Until(want, func(s sourcetest.Seen) bool { return counts(s) == want })
	seen := w.steps(3)
	sourcetest.Equal(w.TB, "starts and exits", counts(seen), want)
	return seen
}

func runID(restarts int) string { return fmt.Sprintf("%064x", restarts+1) }

func TestSixRunsAreSixExitsWithTheLinksAlone(t *testing.T) {
	w := watchByLinks(t)
	// A step sees the first run whole.
	w.fill(runID(0))
	links := []string{w.link("app", runID(0), 0)}
	w.steps(2)
	w.empty(runID(0))
	// The second is over before its link comes.
	w.fill(runID(1))
	w.steps(2)
	w.empty(runID(1))
	w.steps(2)
	links = append(links, w.link("app", runID(1), 1))
	w.steps(2)
	// The third fails to start, and gets no link. The fourth leaves no trace, and the fifth only its link.
	w.fill(runID(2))
	w.steps(2)
	w.empty(runID(2))
	links = append(links, w.link("app", runID(4), 4))
	w.steps(2)
	w.fill(runID(5))
	links = append(links, w.link("app", runID(5), 5))
	w.wantCounts("api/app 6/5")

	w.Restart(func() {})
	w.wantCounts("api/app 6/5")
	w.empty(runID(5))
	w.empty(sandbox)
	w.steps(1)
	for _, link := range links {
		sourcetest.Must(t, os.Remove(link))
	}
	sourcetest.Equal(t, "causes", w.wantCounts("api/app 6/6").Counts(), "api unknown 6")
}

func TestAFirstContainerIsCountedOnlyUnderItsName(t *testing.T) {
	w := watchByLinks(t)
	w.fill(first)
	w.wantCounts("")
	w.link("app", first, 0)
	w.wantCounts("api/app 1/0")
}

func TestAKataContainerEndsWhenTheNextBeginsOrItsLinkGoes(t *testing.T) {
	n := podNode{sourcetest.NewNode(t), "api", strings.Replace(scope, "cri-containerd-%s.scope", "kata_%s", 1)}
	n.WriteFile(linkDir+"/stray.log", "")
	w := watch(n)
	w.link("app", first, 0)
	w.wantCounts("api/app 1/0")
	link := w.link("app", second, 1)
	sourcetest.Equal(t, "states", w.wantCounts("api/app 2/1").States(), "")
	sourcetest.Must(t, os.Remove(link))
	w.wantCounts("api/app 2/2")
}

func TestTheLinksShowABackOffButNotAFinishedInitContainer(t *testing.T) {
	w := watchByLinks(t)
	link := w.link("init", first, 0)
	sourcetest.Equal(t, "after one run", w.wantCounts("api/init 1/1").States(), "")
	sourcetest.Must(t, os.Remove(link))
	w.link("init", second, 1)
	waiting := w.wantCounts("api/init 2/2").Inactive
	if len(waiting) != 1 || waiting[0].State != runs.RestartingState || waiting[0].Restarts.Value != 1 || waiting[0].RestartsID != uid+".init" {
		t.Errorf("after a restart: %+v", waiting)
	}
	w.fill(third)
	w.link("app", third, 0)
	sourcetest.Equal(t, "once the app runs", w.wantCounts("api/app 1/0, api/init 2/2").States(), "")
}

// watchByAPI starts the pod's containers once the exporter knows of it.
func watchByAPI(t *testing.T, p *apiPod) (*watchedPod, *apiServer) {
	node, s := newAPINode(t)
	s.setObject("backup-1", ownerObject("backup-1", ownedBy("batch/v1", "CronJob", "backup"), ""))
	w := watch(podNode{node, p.name, scope})
	s.put(p)
	all := slices.Concat(p.initContainers, p.containers)
	for _, c := range all {
		w.fill(c.id)
		w.link(c.name, c.id, 0)
	}
	w.Until("the pod", func(s sourcetest.Seen) bool {
		return len(s.Runs) == len(all) && !slices.ContainsFunc(s.Runs, func(r *runs.Run) bool { return r.Unnamed || r.Started.IsZero() })
	})
	return w, s
}

func podEvent(reason, message string) string {
	return fmt.Sprintf(`{"items": [{"reason": %q, "message": %q, "involvedObject": {"fieldPath": "spec.containers{app}"}, "firstTimestamp": %s, "lastTimestamp": %[3]s}]}`,
		reason, message, stamp(-10*time.Second))
}

func TestTheAPITellsWhyAContainerEnded(t *testing.T) {
	const probe, smallVolume = `"livenessProbe": {"exec": {"command": ["hunter2"]}},`, `"volumes": [{"emptyDir": {"sizeLimit": "2Mi"}}],`
	statefulSet := ownedBy("apps/v1", "StatefulSet", "web")
	for name, c := range map[string]struct {
		owner, policy, podSpec, spec, events string
		deleted                              bool
		code                                 int
		reason, phase, status                string
		ending, states, evidence             string
	}{
		"a crash":                      {code: 1, ending: "web error 1", states: "restarting"},
		"a rollout":                    {owner: statefulSet, deleted: true, code: 1, phase: "Failed", ending: "web stopped 1", evidence: "deleted"},
		"a rollout that ignores TERM":  {owner: statefulSet, deleted: true, spec: probe, code: 137, phase: "Failed", ending: "web stopped 137"},
		"a drain":                      {deleted: true, phase: "Succeeded", ending: "web stopped 0", evidence: "drain", status: `"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI"}],`},
		"a failed probe":               {spec: probe, events: podEvent("Killing", "Container app failed liveness probe, will be restarted"), ending: "web unhealthy 0", states: "restarting"},
		"a probe and no event":         {spec: probe, code: 143, ending: "web unknown 143", states: "restarting"},
		"a probe and a crash":          {spec: probe, code: 2, ending: "web error 2", states: "restarting"},
		"a missing command":            {code: 128, reason: "StartError", ending: "web start_failed", states: "restarting"},
		"a container that was lost":    {code: 137, reason: "ContainerStatusUnknown", policy: "Never", phase: "Failed", ending: "web unknown", states: "stopped"},
		"an eviction":                  {phase: "Failed", status: `"reason": "Evicted", "message": "The node was low on resource: memory. hunter2",`, ending: "web evicted 0", states: "failed", evidence: "low on memory"},
		"the eviction of a replica":    {owner: statefulSet, phase: "Failed", status: `"reason": "Evicted",`, ending: "web evicted 0"},
		"an eviction called a success": {policy: "Never", podSpec: smallVolume, events: podEvent("Evicted", `Usage of EmptyDir volume "hunter2" exceeds the limit "2Mi".`), phase: "Succeeded", ending: "web evicted 0", states: "failed", evidence: "emptyDir"},
		"a success within its limit":   {policy: "Never", podSpec: smallVolume, phase: "Succeeded", ending: "web completed 0", states: "stopped"},
		"a server that is taken down":  {owner: statefulSet, phase: "Succeeded", ending: "web unknown 0"},
		"a deadline":                   {policy: "Never", code: 143, phase: "Failed", status: `"reason": "DeadlineExceeded",`, ending: "web timeout 143", states: "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newAPIPod("web")
			app := p.containers[0]
			p.metadata, p.policy, p.spec, app.spec = c.owner, cmp.Or(c.policy, p.policy), c.podSpec, c.spec
			w, s := watchByAPI(t, p)
			s.setObject("events", cmp.Or(c.events, `{"items": []}`))
			if c.deleted {
				p.beginDeletion()
				s.put(p)
			}
			w.empty(first)
			sourcetest.Equal(t, "before the API hears of it", w.steps(3).Counts(), "")
			app.end(c.code, c.reason)
			p.sandboxDown = c.phase != ""
			s.put(p)
			w.steps(3)
			p.phase, p.status = cmp.Or(c.phase, p.phase), c.status
			s.put(p)

			w.Await(c.ending, c.states)
			seen := w.wantCounts("web/app 1/1")
			sourcetest.Equal(t, "the count", seen.Counts(), strings.Join(strings.Fields(c.ending)[:2], " ")+" 1")
			if evidence := strings.Join(seen.Runs[0].Evidence, " "); !strings.Contains(evidence, c.evidence) || strings.Contains(evidence, "hunter2") {
				t.Errorf("the evidence is %q, want %q in it", evidence, c.evidence)
			}
			w.Restart(func() {})
			w.Await(c.ending, c.states)
			w.wantCounts("web/app 1/1")
		})
	}
}

// These are the two statuses that kubelet 1.34 gave.
func TestAnEvictionThatLosesTheContainersID(t *testing.T) {
	const lost = `"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown", "startedAt": null, "finishedAt": null}`
	p := newAPIPod("web")
	p.policy = "Never"
	w, s := watchByAPI(t, p)
	w.empty(first)
	p.phase, p.status, p.sandboxDown = "Failed", `"reason": "Evicted", "message": "Usage of EmptyDir volume",`, true
	for _, state := range []string{`"waiting": {"reason": "ContainerCreating"}`, lost} {
		p.containers[0] = &apiContainer{name: "app", restarts: 1, state: state, last: lost}
		s.put(p)
		w.Await("web evicted", "failed")
		w.wantCounts("web/app 1/1")
	}
	w.Restart(func() {})
	w.Await("web evicted", "failed")
	w.wantCounts("web/app 1/1")
}

func TestALoopKeepsItsCountOfRestartsAndItsCrashesAfterADeletion(t *testing.T) {
	p := newAPIPod("web")
	app := p.containers[0]
	w, s := watchByAPI(t, p)
	w.empty(first)
	app.end(1, "Error")
	app.restart(second)
	s.put(p)
	app.end(1, "Error")
	app.backOff()
	s.put(p)
	waiting := w.Await("web error 1, web error 1", "restarting").Inactive[0]
	sourcetest.Equal(t, "restarts", fmt.Sprint(waiting.RestartsID, " ", waiting.Restarts.Value), uid+".app 1")
	sourcetest.Equal(t, "requests", s.asked(), "pods watch")

	p.beginDeletion()
	s.remove(p)
	sourcetest.Equal(t, "counts", w.Await("web error 1, web error 1", "").Counts(), "web error 2")
}

// Kubelet 1.34 did this.
func TestAStatusThatSkipsAnEndLeavesItToTheEvents(t *testing.T) {
	for events, cause := range map[string]string{podEvent("Killing", "Container app failed liveness probe"): "unhealthy", `{"items": []}`: "unknown"} {
		p := newAPIPod("web")
		p.containers[0].spec = `"livenessProbe": {},`
		w, s := watchByAPI(t, p)
		s.setObject("events", events)
		w.empty(first)
		w.fill(second)
		w.link("app", second, 1)
		p.containers[0].restart(second)
		s.put(p)
		s.put(p)
		sourcetest.Equal(t, "counts", w.wantCounts("web/app 2/1").Counts(), "web "+cause+" 1")
	}
}

func TestWithoutTheRightToEventsAProbedExitIsUnknown(t *testing.T) {
	p := newAPIPod("web")
	p.containers[0].spec = `"startupProbe": {},`
	w, s := watchByAPI(t, p)
	s.setFault("events", answering(http.StatusForbidden))
	w.empty(first)
	p.containers[0].end(0, "Completed")
	s.put(p)
	w.Await("web unknown 0", "restarting")
}

func newJobPod() *apiPod {
	p := newAPIPod("backup-1-x")
	p.metadata, p.policy = ownedBy("batch/v1", "Job", "backup-1"), "Never"
	return p
}

func TestASidecarIsStoppedWhenItsJobIsDone(t *testing.T) {
	p := newJobPod()
	p.initContainers = []*apiContainer{running("proxy", second)}
	p.initContainers[0].spec = `"restartPolicy": "Always",`
	w, s := watchByAPI(t, p)
	w.empty(first)
	p.containers[0].end(0, "Completed")
	s.put(p)
	w.empty(second)
	p.initContainers[0].end(1, "Error")
	p.phase, p.sandboxDown = "Succeeded", true
	s.put(p)
	seen := w.wantCounts("backup/app 1/1, backup/proxy 1/1")
	sourcetest.Equal(t, "counts", seen.Counts(), "backup completed 1, backup stopped 1")
	sourcetest.Equal(t, "incidents", len(seen.Incidents), 0)
}

func failJob(s *apiServer) {
	s.setObject("backup-1", ownerObject("backup-1", ownedBy("batch/v1", "CronJob", "backup"), `{"type": "FailureTarget", "status": "True"}`))
}

func TestAJobHasFailedOnlyWhenItGivesUpAndUntilTheNextSucceeds(t *testing.T) {
	for _, givesUp := range []bool{false, true} {
		p := newJobPod()
		owner := p.metadata
		p.metadata += `"finalizers": ["batch.kubernetes.io/job-tracking"],`
		w, s := watchByAPI(t, p)
		w.empty(first)
		p.containers[0].end(1, "Error")
		p.phase = "Failed"
		s.put(p)
		w.Await("backup error 1", "")
		if givesUp {
			failJob(s)
		}
		p.metadata = owner
		s.put(p)
		w.Until("the second request", func(sourcetest.Seen) bool { return s.asked() == "pods watch jobs jobs" })
		if !givesUp {
			sourcetest.Equal(t, "while it tries again", w.steps(3).States(), "")
			continue
		}
		w.Await("backup error 1", "failed")

		next := newJobPod()
		next.uid, next.phase, next.containers[0].id = "next", "Succeeded", second
		next.metadata = ownedBy("batch/v1", "Job", "backup-2") + `"creationTimestamp": ` + stamp(0) + ","
		next.containers[0].end(0, "Completed")
		s.setObject("backup-2", ownerObject("backup-2", ownedBy("batch/v1", "CronJob", "backup"), ""))
		s.put(next)
		w.Await("backup error 1, backup completed 0", "stopped")
	}
}

func TestAJobThatDeletesItsOwnPodStaysFailed(t *testing.T) {
	p := newJobPod()
	p.policy, p.metadata = "OnFailure", p.metadata+`"finalizers": ["batch.kubernetes.io/job-tracking"],`
	w, s := watchByAPI(t, p)
	failJob(s)
	p.beginDeletion()
	w.empty(first)
	p.containers[0].end(143, "Error")
	p.phase = "Failed"
	s.remove(p)
	w.Await("backup stopped 143", "failed")
}

// quietPods starts an exporter on a node of pods that the API has, and returns its step and the memory that it holds.
func quietPods(n *sourcetest.Node, count int) (step func(), heap float64) {
	before := liveHeap()
	e := n.StartExporter()
	for i := range count {
		name, uid, id := fmt.Sprint("web-7d9-", i), fmt.Sprint("uid-", i), fmt.Sprintf("%064x", 2*i+1)
		for _, member := range []string{fmt.Sprintf("%064x", 2*i), id} {
			e.Kernel.WriteCgroup("/kubepods/pod"+uid+"/"+member, simnode.Cgroup{Procs: []int{1}})
		}
		sourcetest.Must(n.TB, os.Symlink("/var/log/pods/shop_"+name+"_"+uid+"/app/0.log", n.Root+linkDir+"/"+name+"_shop_app-"+id+".log"))
	}
	sourcetest.Must(n.TB, os.Chtimes(n.Root+linkDir, sourcetest.LongAgo, sourcetest.LongAgo))
	step = func() { e.Until("the pods", func(s sourcetest.Seen) bool { return len(s.Workloads) == 2*count }) }
	for range 5 {
		step()
	}
	return step, liveHeap() - before
}

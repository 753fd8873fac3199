package rollup

import "regexp"

// podCgroup matches the kubelet's names for a pod's cgroup, under its cgroupfs driver and under its systemd driver.
//
//	/kubepods/burstable/podUID
//	/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-podUID.slice
var podCgroup = regexp.MustCompile(`kubepods(/burstable|/besteffort)?/pod[^/]+$|kubepods(-burstable|-besteffort)?-pod[^/]+\.slice$`)

func isPod(cgroup string) bool {
	return podCgroup.MatchString(cgroup)
}

// Hold notes that a workload is reported in this step. A container of a pod passes the pod's names, and others none.
func (t *Tree) Hold(w *Workload, namespace, pod string) {
	for a := w.parent; a != nil; a = a.parent {
		a.heldAt = t.reader.Step.Number
		if a.isPod && pod != "" {
			a.Namespace, a.Pod, pod = namespace, pod, ""
		}
	}
}

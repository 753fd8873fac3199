package netns

// OldestPID is zero unless some collector has needed a process of the workload.
func (w *Workload) OldestPID() int {
	return w.presence.own.pid
}

// WholeNamespace returns the network namespace that the workload reports, and a process in it. Both are zero where it
// reports none, or only some of its interfaces.
func (w *Workload) WholeNamespace() (namespace uint64, pid int) {
	if w.Owner != Own || !w.location.shareable {
		return 0, 0
	}
	return w.location.namespace, w.location.pid
}

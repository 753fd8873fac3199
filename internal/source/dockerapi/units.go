package dockerapi

// traits are what a container's labels say about who runs it.
type traits struct {
	isSwarmTask bool
	// unit is the systemd unit that has had Podman make it.
	unit string
}

func traitsOf(labels map[string]string) traits {
	const maxUnitName = 255
	t := traits{isSwarmTask: labels["com.docker.swarm.task.id"] != ""}
	// podman-compose names a unit whether or not there is one.
	if unit := labels["PODMAN_SYSTEMD_UNIT"]; len(unit) <= maxUnitName && labels["com.docker.compose.project"] == "" {
		t.unit = unit
	}
	return t
}

// unitMembers has the names of each unit's containers. A unit that exists to run one container gives it the same name
// each time, and one that plays a pod has several at once.
type unitMembers map[string]map[string]bool

func (u unitMembers) add(r *record) {
	if r.unit == "" {
		return
	}
	if u[r.unit] == nil {
		u[r.unit] = map[string]bool{}
	}
	if len(u[r.unit]) < 2 {
		u[r.unit][r.Name] = true
	}
}

// remove forgets a unit with its only container, which may come back under another name.
func (u unitMembers) remove(r *record) {
	if len(u[r.unit]) == 1 {
		delete(u, r.unit)
	}
}

// UnitID returns the workload id of a unit of the system's systemd, or of a user's.
func UnitID(uid, unit string) string {
	if uid == "" || uid == RootUID {
		return unit
	}
	return uid + "/" + unit
}

func (cl *client) slotOf(r *record) string {
	if !cl.Libpod || r.unit == "" || len(cl.units[r.unit]) > 1 {
		return ""
	}
	return UnitID(cl.uid, r.unit)
}

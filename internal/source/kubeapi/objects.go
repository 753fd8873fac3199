package kubeapi

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// These types have only the fields that are used, so a pod's environment, commands and annotations are never decoded.

type metadata struct {
	UID, Name, Namespace, ResourceVersion string
	CreationTimestamp, DeletionTimestamp  time.Time
	DeletionGracePeriodSeconds            int64
	Finalizers                            []string
	OwnerReferences                       []ownerReference
	Annotations                           struct {
		// StaticUID is the UID by which the kubelet knows a static pod. The API has only a mirror of it.
		StaticUID string `json:"kubernetes.io/config.mirror"`
	}
}

type ownerReference struct {
	APIVersion, Kind, Name, UID string
	Controller                  bool
}

// controller is the zero value for an object that nothing controls.
func (m *metadata) controller() ownerReference {
	for _, owner := range m.OwnerReferences {
		if owner.Controller {
			return owner
		}
	}
	return ownerReference{}
}

type podObject struct {
	Metadata metadata
	Spec     struct {
		RestartPolicy                 string
		TerminationGracePeriodSeconds int64
		InitContainers, Containers    []containerSpec
		EphemeralContainers           []containerSpec
		Volumes                       []struct{ EmptyDir struct{ SizeLimit quantity } }
	}
	Status struct {
		Phase, Reason                            string
		Message                                  shortage
		Conditions                               conditions
		InitContainerStatuses, ContainerStatuses []containerStatus
		EphemeralContainerStatuses               []containerStatus
	}
}

func (p *podObject) hasEnded() bool {
	return p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed"
}

func (p *podObject) isStatic() bool {
	return p.Metadata.Annotations.StaticUID != ""
}

func (p *podObject) limitsStorage() bool {
	for _, volume := range p.Spec.Volumes {
		if volume.EmptyDir.SizeLimit.OK {
			return true
		}
	}
	return slices.ContainsFunc(slices.Concat(p.Spec.InitContainers, p.Spec.Containers), func(c containerSpec) bool {
		return c.Resources.Limits.Storage.OK
	})
}

type containerSpec struct {
	Name, Image, RestartPolicy  string
	Resources                   resources
	LivenessProbe, StartupProbe *struct{}
	Lifecycle                   struct{ PostStart *struct{} }
	ResizePolicy                []struct{ RestartPolicy string }
}

// mayBeKilled reports whether the kubelet may stop the container while its pod goes on.
func (c *containerSpec) mayBeKilled() bool {
	return c.LivenessProbe != nil || c.StartupProbe != nil || c.Lifecycle.PostStart != nil ||
		slices.Contains(c.ResizePolicy, struct{ RestartPolicy string }{"RestartContainer"})
}

type resources struct {
	Requests struct{ CPU, Memory quantity }
	Limits   struct {
		Storage quantity `json:"ephemeral-storage"`
	}
}

type containerStatus struct {
	Name, Image      string
	ContainerID      containerID
	RestartCount     uint32
	State, LastState struct {
		Running    *struct{ StartedAt time.Time }
		Terminated *termination
	}
	// Resources are those in force, which lag behind the spec during a resize.
	Resources *resources
}

type termination struct {
	ContainerID           containerID
	ExitCode              int
	Reason                string
	StartedAt, FinishedAt time.Time
	// replacedAt is when the next run began, for an end that is not on record.
	replacedAt time.Time
}

// lostReason is the kubelet's for a container that it cannot find.
const lostReason = "ContainerStatusUnknown"

// overBy is zero where nothing tells.
func (t *termination) overBy() time.Time {
	return cmp.Or(t.FinishedAt, t.replacedAt)
}

type conditions []condition

type condition struct{ Type, Status, Reason string }

// holds returns the condition's reason, and whether it is true.
func (c conditions) holds(conditionType string) (reason string, ok bool) {
	for _, one := range c {
		if one.Type == conditionType && one.Status == "True" {
			return one.Reason, true
		}
	}
	return "", false
}

// An ownerObject is a ReplicaSet's metadata, or a Job.
type ownerObject struct {
	Metadata metadata
	Status   struct{ Conditions conditions }
}

type event struct {
	InvolvedObject                struct{ FieldPath string }
	Reason, Message               string
	FirstTimestamp, LastTimestamp time.Time
}

// A containerID comes as RUNTIME://ID, and keeps the id.
type containerID string

func (c *containerID) UnmarshalText(text []byte) error {
	_, id, _ := strings.Cut(string(text), "://")
	*c = containerID(id)
	return nil
}

// A quantity comes as "250m", "64Mi" or "1e3". Any other form is unknown.
type quantity procfs.Maybe[float64]

var multiples = map[string]float64{
	"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15, "E": 1e18,
	"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50, "Ei": 1 << 60,
}

var fractions = map[string]float64{"m": 1e3, "u": 1e6, "n": 1e9}

func (q *quantity) UnmarshalText(text []byte) error {
	whole := string(text)
	digits := strings.TrimRight(whole, "numkKMGTPEi")
	suffix := whole[len(digits):]
	value, err := strconv.ParseFloat(digits, 64)
	if multiple, ok := multiples[suffix]; ok {
		value *= multiple
	} else {
		value /= fractions[suffix]
	}
	if err == nil && value >= 0 && value < math.MaxInt64 {
		*q = quantity(procfs.Some(value))
	}
	return nil
}

// A shortage is what the message of an eviction says that there was too little of, in our own words.
type shortage string

func (s *shortage) UnmarshalText(message []byte) error {
	*s = shortageIn(string(message))
	return nil
}

func shortageIn(message string) shortage {
	for _, known := range [...]struct{ phrase, words string }{
		{"low on resource: memory", "the node was low on memory"},
		{"low on resource: ephemeral-storage", "the node was low on ephemeral storage"},
		{"low on resource: inodes", "the node was low on inodes"},
		{"low on resource: pids", "the node was low on process ids"},
		{"Usage of EmptyDir volume", "an emptyDir volume had passed its limit of ephemeral storage"},
		{"local ephemeral storage limit", "a container had passed its limit of ephemeral storage"},
		{"ephemeral local storage usage", "the pod had passed its limit of ephemeral storage"},
	} {
		if strings.Contains(message, known.phrase) {
			return shortage(known.words)
		}
	}
	return ""
}

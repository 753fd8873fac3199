package adapter

import (
	"errors"
	"strings"

	"github.com/workloadexporter/workload_exporter/workload"
)

// ErrNoAnswer is the reason of a daemon that is being called for the first time, which is not logged as a fault.
var ErrNoAnswer = errors.New("the daemon has not answered yet")

// IsUnanswered reports whether a source is down for ErrNoAnswer.
func IsUnanswered(status workload.SourceStatus) bool {
	return status.Reason == ErrNoAnswer.Error()
}

// Up is the status of a source that works.
var Up = workload.SourceStatus{State: workload.SourceUp}

// Absent is the status of a runtime that the node shows no sign of.
func Absent(reason string) workload.SourceStatus {
	return workload.SourceStatus{State: workload.SourceAbsent, Reason: reason}
}

// Down is the status of a source that fails, with what the operator can do about it.
func Down(err error, cure string) workload.SourceStatus {
	return workload.SourceStatus{State: workload.SourceDown, Reason: err.Error(), Cure: cure}
}

// Forbidden is Down for a socket or folder that the exporter may not open. Its cure starts with the command that lets
// the packaged service in. otherwise says what to do for any other exporter, as a sentence that starts in lower case.
func Forbidden(err error, path, otherwise string) workload.SourceStatus {
	grant := "all"
	if strings.HasSuffix(path, "/run/docker.sock") {
		grant = "docker"
	}
	return Down(err, grantCure+grant+
		"`, which gives it root's power. Otherwise, "+otherwise)
}

const grantCure = "For the packaged service, run `sudo /usr/share/workload_exporter/systemd/grant-names "

// IsForbidden reports whether a status is of Forbidden.
func IsForbidden(status workload.SourceStatus) bool {
	return strings.HasPrefix(status.Cure, grantCure)
}

package gaps

import (
	"errors"
	"io/fs"
	"path"

	"github.com/workloadexporter/workload_exporter/procfs"
)

// A Cause is a known reason for a gap. It is an error that does not count as a failed read.
type Cause struct {
	Reason, Cure string
	Level        Level
	Once         Scope
	// AbsentFile says that it explains a file that the kernel does not offer. With WholeSubject, it explains the
	// subject's other absent files too.
	AbsentFile, WholeSubject bool
}

func (c *Cause) Error() string {
	return c.Reason
}

// Level is how a cause is logged.
type Level int

// The levels.
const (
	Expected Level = iota // Not logged.
	Hint
	Warning
)

// Scope is for what a cause is logged once.
type Scope int

// The scopes.
const (
	PerWorkload Scope = iota
	PerTopLevelCgroup
	PerNode
)

// Absent reports whether err is about a file that the kernel does not offer.
func Absent(err error) bool {
	return err != nil && errors.Is(err, fs.ErrNotExist)
}

// explain turns an error into a cause. Its key is the same for the same trouble in any cgroup.
func explain(err error) (cause *Cause, key string) {
	if errors.As(err, &cause) {
		return cause, cause.Reason
	}
	cause = &Cause{Reason: err.Error(), Level: Warning, AbsentFile: Absent(err)}
	var pathErr *fs.PathError
	if !errors.As(err, &pathErr) {
		return cause, cause.Reason
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		cause.Cure, cause.Once = "Let the exporter's user read it", PerTopLevelCgroup
	case errors.Is(err, procfs.ErrTooLarge):
		cause.Cure = "See the limits in docs/reference/limits.md"
	}
	return cause, path.Base(pathErr.Path) + ": " + pathErr.Err.Error()
}

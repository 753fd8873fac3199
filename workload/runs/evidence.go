package runs

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"golang.org/x/sys/unix"
)

// evidence words the facts behind a verdict, from known reasons and numbers alone.
func (r *record) evidence(v *Verdict) (sentences []string) {
	say := func(holds bool, format string, values ...any) {
		if holds {
			sentences = append(sentences, fmt.Sprintf(format, values...))
		}
	}
	report := &r.report
	runtime, _, _ := strings.Cut(report.Source, ":")

	say(r.life.Reboot == Crashed, "It ran when the node went down without a shutdown.")
	say(r.life.Reboot == ShutDown, "It ran when the node was shut down.")
	say(r.life.Reboot == Unwatched, "It ran when the exporter stopped, and the node has booted since.")
	say(report.Result == LostToCrash, "%s lost it when the node went down.", runtime)

	var own, inferred uint64
	for _, k := range r.kills {
		if k.Departed {
			inferred += k.Count
		} else {
			own += k.Count
		}
	}
	say(own > 0, "Its cgroup counted %s.", kills(own))
	if k := clearest(r.kills); inferred > 0 {
		say(true, "%s counted %s in a cgroup that is gone.", k.Cgroup, kills(inferred))
		say(k.Eliminated, "No other cgroup there can have been the victim.")
	}
	say(v.Cause == OOMDaemonCause, "systemd-oomd killed its cgroup.")
	say(v.MemoryLimitCgroup != "" && v.Cause == OOMOwnLimitCause, "It hit its own limit of %s.", size(v.MemoryLimit.Value))
	say(v.MemoryLimitCgroup != "" && v.Cause == OOMParentLimitCause, "%s hit its limit of %s.", v.MemoryLimitCgroup, size(v.MemoryLimit.Value))
	say(v.Cause == OOMNodeCause, "No cgroup above it hit a limit, so the node ran out of memory.")
	say(v.Cause.IsOOM() && (report.OOMKilled || !report.OOMAt.IsZero()), "%s reported an OOM kill.", runtime)

	say(report.Stop == StopAsked, "%s was asked to stop it.", runtime)
	say(report.Stop == StopForHealth, "It was stopped for failing its health check.")
	say(report.Stop == StopForEviction, "It was evicted.")
	say(report.Stop < StopAsked && r.endedAtSentSignal(), "%s was sent through %s.", cmp.Or(signalName(report.Sent), "A signal"), runtime)
	say(report.Result == NotStarted, "%s could not start it.", runtime)
	say(report.Reason != "", "%s", report.Reason)
	say(report.Result == OutOfMemory || report.Result == TimedOut, "%s gave the result %s.", runtime, report.Result)
	sweptUp := report.Result == OutOfMemory && report.Signal.Value == int(unix.SIGTERM)
	say(sweptUp, "%s then stopped what was left of it.", runtime)
	say(report.Signal.OK && !sweptUp, "It died of %s.", signalName(report.Signal.Value))
	say(report.ExitCode.OK && !report.Signal.OK, "%s gave the exit code %d.", runtime, report.ExitCode.Value)
	say(report.Result == Expected, "Its settings call that a success.")

	if v.Cause == UnknownCause && r.life.Reboot == "" {
		say(!report.ExitCode.OK, "No runtime has said how it ended.")
		say(report.ExitCode.OK && (r.unheard || report.Stop == StopPossible), "A stop may have been asked for without the exporter hearing of it.")
	}
	return sentences
}

func kills(count uint64) string {
	if count == 1 {
		return "1 OOM kill"
	}
	return fmt.Sprint(count, " OOM kills")
}

// signalName is empty for zero.
func signalName(signal int) string {
	if name := unix.SignalName(unix.Signal(signal)); name != "" || signal == 0 {
		return name
	}
	return fmt.Sprint("signal ", signal)
}

func size(bytes uint64) string {
	value, units := float64(bytes), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for ; value >= 1024 && len(units) > 1; units = units[1:] {
		value /= 1024
	}
	return fmt.Sprintf("%g %s", math.Round(value*10)/10, units[0])
}

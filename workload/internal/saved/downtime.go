package saved

import (
	"time"

	"github.com/workloadexporter/workload_exporter/workload/internal/clock"
)

// shortRestart is the longest downtime across which there are rates. An average over more would not be current.
const shortRestart = 5 * time.Minute

// Downtime is how the present stands to the moment at which a state was saved.
type Downtime struct {
	SameBoot, Short bool
	// Continued says that starts, exits and kills go on from the saved ones. After a reboot all that runs has
	// started, and every kill is new. When a reboot cannot be told, this is a first start.
	Continued bool
	// Shift turns a saved uptime into one of this boot.
	Shift time.Duration
}

// Downtime takes an empty bootID for one that is not known.
func (s *Node) Downtime(bootID string, now clock.Instant) Downtime {
	bootsKnown := bootID != "" && s.BootID != ""
	d := Downtime{SameBoot: bootsKnown && bootID == s.BootID && now.Uptime >= s.Uptime}
	if !d.SameBoot {
		d.Shift = now.Uptime - max(0, now.Wall.Sub(s.Time)) - s.Uptime
	}
	d.Short = d.SameBoot && now.Uptime-s.Uptime <= shortRestart
	d.Continued = s.Counting && (d.SameBoot || bootsKnown && bootID != s.BootID)
	return d
}

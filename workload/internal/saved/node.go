package saved

import "time"

// The keys of the records that are not those of runs.
const (
	NodeKey = "n"
	// ReadingsKey is there only from a clean stop until the next start.
	ReadingsKey = "s"
)

// Node is the record that every save writes. It says when that was, and has the kills that had been counted by then.
type Node struct {
	BootID string        `json:"boot_id"`
	Uptime time.Duration `json:"uptime"`
	Time   time.Time     `json:"time"`
	// Counting says that starts, exits and kills were being counted, so that the next start can go on from here.
	Counting    bool    `json:"counting"`
	LocalEvents bool    `json:"local_events,omitzero"`
	Tallies     []Tally `json:"tallies,omitzero"`
}

// A Tally is how far the memory.events and memory.events.local of a cgroup have been counted.
type Tally struct {
	Path  string `json:"path"`
	Inode uint64 `json:"inode"`
	All   Counts `json:"all,omitzero"`
	Local Counts `json:"local,omitzero"`
	// Unread says that this tally is behind, and Shallow that those below it are.
	Unread  bool `json:"unread,omitzero"`
	Shallow bool `json:"shallow,omitzero"`
}

// Counts are oom, oom_kill and oom_group_kill.
type Counts struct {
	Hits   uint64 `json:"hits,omitzero"`
	Kills  uint64 `json:"kills,omitzero"`
	Groups uint64 `json:"groups,omitzero"`
}

// Plus adds each count.
func (c Counts) Plus(other Counts) Counts {
	return Counts{c.Hits + other.Hits, c.Kills + other.Kills, c.Groups + other.Groups}
}

// AtMost takes the lesser of each count.
func (c Counts) AtMost(other Counts) Counts {
	return Counts{min(c.Hits, other.Hits), min(c.Kills, other.Kills), min(c.Groups, other.Groups)}
}

// Less subtracts each count, down to zero.
func (c Counts) Less(other Counts) Counts {
	other = other.AtMost(c)
	return Counts{c.Hits - other.Hits, c.Kills - other.Kills, c.Groups - other.Groups}
}

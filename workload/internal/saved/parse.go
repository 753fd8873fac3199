package saved

import (
	"encoding/json"
	"errors"
	"fmt"
)

// ErrNewer is the cause when a later release has written the state.
var ErrNewer = errors.New("the state is in a newer format")

// Parse returns a state that is safe to restore.
func Parse(data []byte) (*State, error) {
	// The version alone first: a newer format need not fit these types.
	var header struct {
		Version int `json:"version"`
	}
	switch err := json.Unmarshal(data, &header); {
	case err != nil:
		return nil, fmt.Errorf("not a saved state: %w", err)
	case header.Version > Version:
		return nil, fmt.Errorf("%w: version %d, and this release knows up to %d", ErrNewer, header.Version, Version)
	case header.Version < 1:
		return nil, errors.New("not a saved state: it has no version")
	}
	state := &State{}
	err := json.Unmarshal(data, state)
	if err == nil {
		err = state.check()
	}
	if err != nil {
		return nil, fmt.Errorf("the saved state is damaged: %w", err)
	}
	if state.Version == 1 {
		state.migrateFromVersion1()
	}
	return state, nil
}

// migrateFromVersion1 gives exits the cause that they lacked. These counts are never held at zero, since a scraper
// would take their rise for new exits. The apps' namespaces come later, from their running workloads.
func (s *State) migrateFromVersion1() {
	const unknown = "unknown"
	for i := range s.Apps {
		if a := &s.Apps[i]; a.Exits > 0 {
			a.Causes = []Cause{{Cause: unknown, Count: a.Exits}}
		}
	}
	for i := range s.Unbooked {
		if u := &s.Unbooked[i]; u.Exits > 0 {
			u.Outcomes = []Incident{{Time: s.Time, Count: u.Exits, Kind: "exit", Cause: unknown}}
		}
	}
}

var errHistogram = errors.New("a histogram's counts do not add up")

func (s *State) check() error {
	for i := range s.Workloads {
		if h := s.Workloads[i].Histogram; h != nil && len(h.Counts) != len(h.Bounds)+1 {
			return errHistogram
		}
	}
	return errors.Join(s.CPU.check(), s.WorkingSet.check())
}

func (d *Distribution) check() error {
	// No float64 falls in a bucket further out, at any schema.
	const maxBucket = 1 << 19
	classic, native := uint64(0), d.Zeros
	for _, count := range d.Counts {
		classic += count
	}
	for bucket, count := range d.Native {
		if count < 0 || bucket < -maxBucket || bucket > maxBucket {
			return errHistogram
		}
		native += uint64(count)
	}
	if len(d.Counts) != len(d.Bounds)+1 || classic != native {
		return errHistogram
	}
	return nil
}

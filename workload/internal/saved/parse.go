package saved

import (
	"encoding/json"
	"errors"
	"fmt"
)

// ParseState returns readings that are safe to restore.
func ParseState(data []byte) (*State, error) {
	state := &State{}
	err := json.Unmarshal(data, state)
	if err == nil {
		err = state.check()
	}
	if err != nil {
		return nil, fmt.Errorf("the saved readings are damaged: %w", err)
	}
	return state, nil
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

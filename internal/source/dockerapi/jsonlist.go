package dockerapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/workloadexporter/workload_exporter/internal/source/limits"
)

// DecodeContainers calls each for the entries of a JSON array, one at a time: decoded whole, a list of tiny entries
// would take dozens of times its size.
func DecodeContainers[T any](list io.Reader, each func(*T)) error {
	message := &cappedReader{Reader: list, left: limits.MaxMessageBytes}
	decoder := json.NewDecoder(message)
	switch opening, err := decoder.Token(); {
	case err == nil && opening == nil: // Go's word for an empty list.
		return nil
	case opening != json.Delim('['):
		return cmp.Or(err, errors.New("not a JSON array"))
	}
	for count := 0; decoder.More(); count++ {
		if count == limits.MaxContainers {
			return limits.ErrTooManyContainers
		}
		var entry T
		if err := decoder.Decode(&entry); err != nil {
			return err
		}
		message.left = limits.MaxMessageBytes
		each(&entry)
	}
	_, err := decoder.Token()
	return err
}

// cappedReader fails once it has given left bytes. Setting left again allows the next message.
type cappedReader struct {
	io.Reader
	left int
}

func (r *cappedReader) Read(p []byte) (int, error) {
	if r.left <= 0 {
		return 0, fmt.Errorf("an entry or the whole is %w", limits.ErrTooLarge)
	}
	n, err := r.Reader.Read(p[:min(len(p), r.left)])
	r.left -= n
	return n, err
}

package saved

import (
	"fmt"

	"github.com/fxamacker/cbor/v2"
)

// Records are the store's values by key. In a set of changes, a nil value deletes its key.
type Records map[string][]byte

// Records are CBOR, which unlike JSON can hold a name that is not UTF-8. The options are fixed, so these cannot fail.
var (
	encoding, _ = cbor.EncOptions{Time: cbor.TimeRFC3339NanoUTC, String: cbor.StringToByteString, Sort: cbor.SortCanonical}.EncMode()
	decoding, _ = cbor.DecOptions{
		ByteStringToString: cbor.ByteStringToStringAllowed, ByteStringToTime: cbor.ByteStringToTimeAllowed,
		FieldNameByteString: cbor.FieldNameByteStringAllowed,
	}.DecMode()
)

// Put sets a record to a plain struct, which always encodes.
func (r Records) Put(key string, value any) {
	r[key], _ = encoding.Marshal(value)
}

// Delete marks a record for deletion.
func (r Records) Delete(key string) {
	r[key] = nil
}

// Get decodes a record.
func (r Records) Get(key string, into any) error {
	if err := decoding.Unmarshal(r[key], into); err != nil {
		return fmt.Errorf("the record %q is damaged: %w", key, err)
	}
	return nil
}

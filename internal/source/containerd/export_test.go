package containerd

var PlacesOf, PlaceOfProcess = placesOf, placeOfProcess

// DecodeEvent returns the id of the event's container.
func DecodeEvent(topic string, payload []byte) (string, error) {
	e, err := decodeEvent(topic, payload)
	return e.id, err
}

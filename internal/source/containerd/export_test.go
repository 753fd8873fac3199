package containerd

import "github.com/workloadexporter/workload_exporter/workload"

var PlacesOf, PlaceOfProcess = placesOf, placeOfProcess

func DecodeEvent(topic string, payload []byte) (workload.Event, error) {
	e, err := decodeEvent(topic, payload)
	return workload.Event{ID: e.id, Kind: e.kind, ExitCode: e.exitCode}, err
}

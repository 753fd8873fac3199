package otlp

import (
	"testing"

	"github.com/workloadexporter/workload_exporter/workload"
)

func TestAUsersUnitIsAServiceApartFromTheSystems(t *testing.T) {
	for namespace, want := range map[string]string{"": "", "k8s.io": "", "user-1000": "user-1000"} {
		var got string
		for _, a := range containerAttributes(&workload.Workload{Target: &workload.Target{ID: "dbus.service", Namespace: namespace}}, "node") {
			if a.GetKey() == "service.namespace" {
				got = a.GetValue().GetStringValue()
			}
		}
		if got != want {
			t.Errorf("the namespace %q gave a service.namespace of %q, want %q", namespace, got, want)
		}
	}
}

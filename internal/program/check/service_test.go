package check

import (
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestACheckBesideTheServicePointsToIt(t *testing.T) {
	const pointer = "run: sudo workload_exporter check --service\n"
	n := newNode(t, "cron")
	if r := n.check(); strings.Contains(r.report, pointer) {
		t.Errorf("with no service:\n%s", r.report)
	}
	n.add(unitCgroup("workload_exporter"))
	n.check().expect(true, 0, pointer)

	t.Setenv(asServiceEnv, "1")
	if r := n.check(); strings.Contains(r.report, pointer) {
		t.Errorf("as the service:\n%s", r.report)
	}
}

func TestTheServersFlagsBecomeTheChecks(t *testing.T) {
	for server, want := range map[string]string{
		"/usr/bin/workload_exporter":                "check",
		"/usr/bin/workload_exporter --demo":         "check --demo",
		"/opt/workload_exporter-0.1.0 serve --demo": "check --demo",
		"/usr/bin/workload_exporter --demo serve":   "check --demo",
		"/usr/lib/systemd/systemd-executor":         "",
		"/bin/sh -c /usr/bin/workload_exporter":     "",
		"":                                          "",
	} {
		got, err := checkArgs(strings.Fields(server))
		if !slices.Equal(got, strings.Fields(want)) || (err != nil) != (want == "") {
			t.Errorf("%q gives %q and %v, want %q", server, got, err, want)
		}
	}
}

func TestIdentityIsReadFromProc(t *testing.T) {
	const status = "Name:\tworkload_export\nUid:\t61876\t61876\t61876\t61876\nGid:\t61877\t61877\t61877\t61877\n" +
		"Groups:\t103 61877 \nCapBnd:\t0000000000000006\nCapAmb:\t0000000000000004\n"
	n := newNode(t)
	n.Write("service/cmdline", "/usr/bin/workload_exporter\x00--docker.socket\x00\x00")
	n.Write("service/environ", "")
	n.Write("service/status", status)
	got, err := readIdentity(n.Root + "/service")
	want := &identity{
		procDir: n.Root + "/service", args: []string{"/usr/bin/workload_exporter", "--docker.socket", ""},
		credential: syscall.Credential{Uid: 61876, Gid: 61877, Groups: []uint32{103, 61877}}, bounding: 6, ambient: 4,
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v and %v, want %#v", got, err, want)
	}

	// An unknown user must not become root.
	n.Write("service/status", strings.Replace(status, "Uid", "Other", 1))
	if _, err := readIdentity(n.Root + "/service"); err == nil {
		t.Error("a status without a user is accepted")
	}
}

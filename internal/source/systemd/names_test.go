package systemd_test

import (
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
	"github.com/workloadexporter/workload_exporter/internal/source/systemd"
)

func TestOneOffIDsAreNoPartOfAnApp(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.Step()
	for unit, want := range map[string]string{
		"run-r8f3a0c1d2e4b4f6a9b7c5d3e1f0a2b4c":                "run/",
		"run-p123-i456":                                        "run/",
		"run-u17":                                              "run/",
		"run-backup":                                           "run-backup/",
		"run-redface":                                          "run-redface/",
		"sshd@12-192.0.2.1:22-192.0.2.7:50312":                 "sshd/",
		"sshd@3-2001:db8::1:22-2001:db8::7:4011":               "sshd/",
		"sshd@4-8193-192.0.2.1:22-192.0.2.7:503":               "sshd/",
		"sshd@0-3:22-2:1025":                                   "sshd/",
		"cockpit-session@9-unknown":                            "cockpit-session/",
		"systemd-coredump@0-4711-0":                            "systemd-coredump/",
		"systemd-coredump@1-4097-4711_4712-0":                  "systemd-coredump/",
		"dbus-:1.2-org.example.Helper@0":                       "dbus-org.example.Helper/",
		"app-org.kde.konsole@0c1d2e4b4f6a9b7c5d3e1f0a2b4c8f3a": "app-org.kde.konsole/",
		"app-shop@blue":                                        "app-shop/blue",
		"postgresql@15-main":                                   "postgresql/15-main",
		"worker@1-2":                                           "worker/1-2",
		"user@1000":                                            "user/1000",
		sourcetest.IDA:                                         "none",
		sourcetest.IDA + "-5c1e0f3a9b7d2e48":                   "none",
		sourcetest.IDA + "-startup-5c1e0f3a":                   "none",
	} {
		for _, slice := range []string{"/system.slice/", sourcetest.UserManager + "/app.slice/"} {
			got := "none"
			if target, _ := n.Name(slice+unit+".service", true); target != nil {
				got = target.Appname + "/" + target.Entrypoint
			}
			sourcetest.Equal(t, slice+unit, got, want)
		}
	}
}

func TestWhereAUnitRuns(t *testing.T) {
	for _, test := range []struct{ slice, unit, want string }{
		{"", "a.service", "/system.slice/a.service"},
		{"", "serial-getty@ttyS0.service", `/system.slice/system-serial\x2dgetty.slice/serial-getty@ttyS0.service`},
		{"-.slice", "cpu.service", "/_cpu.service"},
		{"io-bulk.slice", "_a.service", "/_io.slice/io-bulk.slice/__a.service"},
	} {
		sourcetest.Equal(t, test.unit, systemd.CgroupOf(test.slice, test.unit), test.want)
	}
}

func TestObjectPaths(t *testing.T) {
	const unit, path = `1a_b@c\x2d9.service`, "/org/freedesktop/systemd1/unit/_31a_5fb_40c_5cx2d9_2eservice"
	sourcetest.Equal(t, "path", systemd.PathOf(unit), path)
	sourcetest.Equal(t, "unit", systemd.UnitAt(path), unit)
}

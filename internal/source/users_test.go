package source_test

import (
	"testing"

	"github.com/workloadexporter/workload_exporter/internal/source/sourcetest"
)

func TestAUsersWorkloadsHaveTheUsersNamespace(t *testing.T) {
	n := sourcetest.NewNode(t)
	n.WriteFile("/etc/passwd", "dev:x:1000:1000::/home/dev:/bin/sh\n")
	n.WriteFile("/home/dev/.local/share/containers/storage/overlay-containers/containers.json", `[{"id": "`+sourcetest.IDB+`", "names": ["wiki"]}]`)
	n.ServeEngine(n.Root+"/run/user/1000/docker.sock", sourcetest.Named(sourcetest.IDA, "db"))
	n.Mkdir("/system.slice/dbus.service", sourcetest.UserManager+"/session.slice/dbus.service",
		sourcetest.UserManager+"/user@0.service/cron.service", sourcetest.UserManager+"/systemd-nspawn@box.service",
		sourcetest.UserManager+"/user.slice/docker-"+sourcetest.IDA+".scope", sourcetest.UserManager+"/user.slice/libpod-"+sourcetest.IDB+".scope")
	n.Start()
	found := n.Until("the name", func(f sourcetest.Found) bool { return f.Target(sourcetest.IDA).Name == "db" })
	got := map[string]string{}
	for _, target := range found.Targets {
		got[target.Appname+" "+target.ID[:4]] = target.Namespace
	}
	sourcetest.Equal(t, "namespaces", got, map[string]string{
		"dbus dbus": "", "dbus 1000": "user-1000", "cron 1000": "user-1000", "box mach": "user-1000", "db a1a1": "user-1000", "wiki b2b2": "user-1000",
	})
}

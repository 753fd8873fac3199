package cgrouppath

import "testing"

func TestTopLevel(t *testing.T) {
	for cgroup, want := range map[string]string{"": "", "/": "/", "/a": "/a", "/a/b/c": "/a"} {
		if got := TopLevel(cgroup); got != want {
			t.Errorf("TopLevel(%q) = %q, want %q", cgroup, got, want)
		}
	}
}

func TestWithin(t *testing.T) {
	for paths, want := range map[[2]string]bool{{"/a/b", "/a"}: true, {"/a", "/a"}: true, {"/a", "/"}: true, {"/ab", "/a"}: false, {"/a", "/a/b"}: false, {"", "/a"}: false} {
		if got := Within(paths[0], paths[1]); got != want {
			t.Errorf("Within(%q, %q) = %v", paths[0], paths[1], got)
		}
	}
}

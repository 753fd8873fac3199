package adapter

import (
	"io/fs"
	"strings"
	"testing"
)

func TestAForbiddenPathGetsTheGrantThatOpensIt(t *testing.T) {
	for path, grant := range map[string]string{
		"/run/docker.sock":            "docker",
		"/var/run/docker.sock":        "docker",
		"/run/user/1000/docker.sock":  "all",
		"/var/lib/containers/storage": "all",
	} {
		if cure := Forbidden(fs.ErrPermission, path, "ask.").Cure; !strings.Contains(cure, "/grant-names "+grant+"`") {
			t.Errorf("the cure for %s is %q, want the grant %s", path, cure, grant)
		}
	}
}

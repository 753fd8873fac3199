package page_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// haproxyConfig passes on what is below one prefix, and refuses all else.
const haproxyConfig = `
global
  maxconn 100
defaults
  mode http
  timeout connect 1m
  timeout client 1m
  timeout server 1m
listen nodes
  bind %s
  http-request deny unless { path_beg /nodes/7/ }
  http-request replace-path /nodes/7(/.*) \1
  server exporter %s
`

func TestThePageWorksBehindARealProxyWithAPrefix(t *testing.T) {
	t.Parallel()
	address, config := harness.FreeAddress(t), filepath.Join(t.TempDir(), "haproxy.cfg")
	harness.Must(t, os.WriteFile(config, fmt.Appendf(nil, haproxyConfig, address, startDemo(t).Address), 0o644))
	harness.Start(t, exec.Command("/usr/sbin/haproxy", "-db", "-f", config)).AwaitListening(t, address)

	// A request that leaves the prefix is refused, and so shows on the console.
	p := open(t, "http://"+address+"/nodes/7/?filter=transcoder")
	p.click(titles)
	p.awaitParts("#details", "working set", "ffmpeg")
	p.await("#details .notice.bad")
	p.awaitTrue(`location.pathname === '/nodes/7/' && Promise.all([...document.querySelectorAll('nav a')].map((link) => fetch(link.href)))
		.then((replies) => replies.every((reply) => reply.ok))`)
}

package page_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// serveWithKey starts an exporter that asks for a token, and returns the path of its key.
func serveWithKey(n harness.Node) (*harness.Exporter, string) {
	n.Write("key", strings.Repeat("0123456789abcdef", 2))
	return n.Serve("--web.jwt.key-file=" + n.Path("key")), n.Path("key")
}

// signIn makes a token as the prompt says, and types it where the focus is.
func (p *tab) signIn(keyFile string) {
	p.t.Helper()
	p.await("#token:focus", "")
	command := strings.Fields(strings.Replace(p.texts("#token-command")[0], "FILE", keyFile, 1))
	p.press("Bearer " + harness.Run(p.t, harness.Binary(p.t), command[1:]...) + kb.Enter)
	p.await("#sign-in")
}

func TestPageAsksForATokenAndKeepsItInMemory(t *testing.T) {
	exporter, keyFile := serveWithKey(fourUnits(t))
	p := open(t, exporter.URL("/"), "401")
	p.await("#sign-in-reason", "This exporter needs a token.")
	p.press("wrong" + kb.Enter)
	p.awaitParts("#sign-in-reason", "refused")
	p.press("wrong" + kb.Enter)
	p.awaitParts("#sign-in-reason", "Attempt 2", "refused")
	p.press("two words" + kb.Enter)
	p.awaitParts("#sign-in-reason", "a token is one word")
	p.signIn(keyFile)
	p.await("#count", "4 workloads")

	if kept := evaluate[string](p, `location.search + location.hash + document.cookie + Object.keys(localStorage) + Object.keys(sessionStorage)`); kept != "" {
		t.Errorf("the page stored %q", kept)
	}
	p.do(chromedp.Reload())
	p.await("#sign-in-reason", "This exporter needs a token.")
}

func TestTheLinksCarryTheToken(t *testing.T) {
	exporter, keyFile := serveWithKey(fourUnits(t))
	p := open(t, exporter.URL("/"), "401")
	p.signIn(keyFile)
	p.do(chromedp.Evaluate[chromedp.Void](`{ const openNow = open; window.open = () => (window.opened = openNow()) }`))
	for link, part := range map[string]string{"#metrics": "workload_info{", "#json": `"workloads":[`} {
		p.click(link)
		p.awaitTrue(`window.opened?.document.contentType === 'text/plain' && Boolean(opened.document.body?.textContent.includes('` + part + `'))`)
		p.do(chromedp.Evaluate[chromedp.Void](`opened.close()`))
	}
}

func TestThePromptCanBeUsedWhileAWorkloadIsOpen(t *testing.T) {
	n := fourUnits(t)
	exporter, keyFile := serveWithKey(n)
	p := open(t, exporter.URL("/?open=db.service"), "401")
	p.signIn(keyFile)
	p.await("#details h2", "db.service")

	n.Write("key", strings.Repeat("another-key.", 4))
	p.awaitParts("#sign-in-reason", "refused")
	p.await("#details, #picture")
	p.awaitTrue(`!/\.service|GiB/.test(document.body.textContent) && document.title === 'workload_exporter'`)
	p.signIn(keyFile)
	p.await("#details h2", "db.service")
}

func TestAProxysOwnRefusalAsksToSignInAgainAndIsRetried(t *testing.T) {
	t.Parallel()
	proxy := startProxy(t, fourUnits(t).Serve())
	p := open(t, proxy.url, "401")
	p.await("#count", "4 workloads")
	for _, refuse := range []http.HandlerFunc{
		func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "who are you?", http.StatusUnauthorized) },
		func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, `{"error":"expired"}`, http.StatusUnauthorized)
		},
		func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
	} {
		proxy.answer("/state", refuse)
		p.awaitParts("#notices", "Sign in again")
		p.await("#sign-in")
		proxy.answer("/state", nil)
		p.awaitParts("#freshness", "Live")
	}
}

func TestAnAddressWithoutItsSlashSaysWhatToDo(t *testing.T) {
	proxy := startProxy(t, fourUnits(t).Serve())
	p := open(t, proxy.url)
	p.await("#count", "4 workloads")
	p.await("#unloaded")

	p = open(t, strings.TrimSuffix(proxy.url, "/"), "404", "MIME type")
	p.awaitParts("#unloaded", "does not end in a slash, add one")
}

package web

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"

	"github.com/workloadexporter/workload_exporter/internal/output/web/token"
)

// rightHash is bcrypt's of "right", at the least cost.
const rightHash = "$2a$04$Fyr5CKApSCYG/ts7WJAfBel8MNjmGrmeNtHndbL29.P6E0EjAOh6e"

const oneUser = "basic_auth_users:\n  prometheus: " + rightHash + "\n"

func basicAuth(password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("prometheus:"+password))
}

func TestAPasswordGuardsEveryRoute(t *testing.T) {
	withRig(t, Config{ConfigFile: writeFile(t, oneUser), EnablePprof: true}, func(t *testing.T, r *rig) {
		for path, route := range r.routes {
			expect(t, path+" with no password", statusOf(r.send(request(path))), 401)
			expect(t, path+" with a wrong one", statusOf(r.send(request(path, "Authorization: "+basicAuth("wrong")+"\r\n"))), 401)
			if route.kind != debugRoute {
				expect(t, path+" with the right one", statusOf(r.send(request(withQuery(path), "Authorization: "+basicAuth("right")+"\r\n"))), 200)
			}
		}
	})
}

func TestAPasswordThatWasRightIsStillChecked(t *testing.T) {
	config := Config{ConfigFile: writeFile(t, oneUser)}
	withRig(t, config, func(t *testing.T, r *rig) {
		right := request(healthyPath, "Authorization: "+basicAuth("right")+"\r\n")
		expect(t, "at first", statusOf(r.send(right)), 200)
		rewrite(t, config.ConfigFile, strings.Replace(oneUser, "prometheus", "grafana", 1))
		expect(t, "once the user is gone", statusOf(r.send(right)), 401)
	})
}

func TestWrongPasswordsDoNotLockOutTheRightOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const hashTime = 60 * time.Millisecond
		protection := &protectionWatch{config: Config{ConfigFile: writeFile(t, oneUser)}, logger: log.NewNopLogger()}
		gate := newPasswordGate(protection, 256, func() {})
		hashing := make(chan struct{}, 1)
		handler := gate.before(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			hashing <- struct{}{}
			time.Sleep(hashTime)
			<-hashing
			if _, password, _ := r.BasicAuth(); strings.HasPrefix(password, "right") {
				gate.after(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(w, r)
				return
			}
			w.WriteHeader(http.StatusUnauthorized)
		}))
		try := func(ctx context.Context, password string) int {
			reply := httptest.NewRecorder()
			handler.ServeHTTP(reply, newRequest(http.MethodGet, "/", "Authorization", basicAuth(password)).WithContext(ctx))
			return reply.Code
		}
		expectPrompt := func(when, password string) {
			start := time.Now()
			if status := try(t.Context(), password); status != http.StatusOK || time.Since(start) > 3*hashTime {
				t.Errorf("%s: status %d after %v", when, status, time.Since(start))
			}
		}
		expectPrompt("before the flood", "right")
		flood, end := context.WithTimeout(t.Context(), 8*time.Second)
		defer end()
		for client := range 200 {
			go func() {
				for flood.Err() == nil {
					try(flood, fmt.Sprint("wrong", client))
				}
			}()
		}
		time.Sleep(5 * time.Second)
		expectPrompt("a known password in the flood", "right")
		<-flood.Done()
		synctest.Wait()
		expectPrompt("a new password after the flood", "right too")
	})
}

func rewrite(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

const (
	withTLS       = "tls_server_config:\n  cert_file: a\n  key_file: b\n"
	verifiedCerts = withTLS + "  client_auth_type: RequireAndVerifyClientCert\n"
)

func TestProtection(t *testing.T) {
	const open = "anyone can read every route, over "
	for _, c := range []struct{ file, keyFile, access, gap string }{
		{"", "", open + "plain HTTP", "protects nothing"},
		{"# users\r\n", "", open + "plain HTTP", "protects nothing"},
		{"basic_auth_users:\n", "", open + "plain HTTP", "lists nobody"},
		{withTLS + "basic_auth_users: {}\n", "", open + "TLS", "lists nobody"},
		{withTLS, "", open + "TLS", ""},
		{withTLS + "  client_auth_type: RequireAnyClientCert\n", "", open + "TLS", "RequireAnyClientCert keeps nobody out"},
		{withTLS + "  min_version: TLS13\n", "key", "every route with data needs a bearer token, over TLS", ""},
		{oneUser + "rate_limit: {interval: 1s, burst: 5}\n", "", "every route needs a password (1 user), over plain HTTP", ""},
		{verifiedCerts + oneUser + "  b: c\n", "", "every route needs a client certificate and a password (2 users), over TLS", ""},
	} {
		p := must(Config{ConfigFile: writeFile(t, c.file), Tokens: token.Config{KeyFile: c.keyFile}}.Protection())
		if p.String() != c.access || !strings.Contains(p.Gap(), c.gap) || (p.Gap() == "") != (c.gap == "") {
			t.Errorf("%q: got %q with the gap %q, want %q and %q", c.file, p, p.Gap(), c.access, c.gap)
		}
	}
	expect(t, "the gap with no file", must(Config{}.Protection()).Gap(), "")
}

func TestALossOfProtectionIsLoggedOnce(t *testing.T) {
	for _, c := range []struct{ before, after, warning string }{
		{oneUser, "", "no longer asks for a password"},
		{oneUser, "basic_auth_users:\n", "no longer asks for a password"},
		{verifiedCerts + oneUser, verifiedCerts, "no longer asks for a password"},
		{verifiedCerts, withTLS, "no longer asks for a verified client certificate"},
		{withTLS, "", "new connections fail"},
		{oneUser, verifiedCerts + oneUser, "takes a restart"},
		{oneUser, oneUser + "  b: c\n", ""},
		{oneUser, "basic_auth_user: {}\n", ""}, // The toolkit refuses every request.
	} {
		var logged bytes.Buffer
		watch := &protectionWatch{config: Config{ConfigFile: writeFile(t, c.before)}, logger: log.NewLogfmtLogger(&logged)}
		watch.refresh()
		rewrite(t, watch.config.ConfigFile, c.after)
		watch.refresh()
		watch.refresh()
		if strings.Count(logged.String(), "level=warn") != min(1, len(c.warning)) || !strings.Contains(logged.String(), c.warning) {
			t.Errorf("from %q to %q: want %q, got\n%s", c.before, c.after, c.warning, &logged)
		}
	}
}

package web

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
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
		policies := must(newPolicyWatch(Config{ConfigFile: writeFile(t, oneUser+"  grafana: "+rightHash+"\n")}, log.NewNopLogger()))
		gate := newPasswordGate(policies, 256, func() {})
		hashing := make(chan struct{}, 1)
		handler := gate.before(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			hashing <- struct{}{}
			time.Sleep(hashTime)
			<-hashing
			if _, password, _ := r.BasicAuth(); password == "right" {
				gate.after(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(w, r)
				return
			}
			w.WriteHeader(http.StatusUnauthorized)
		}))
		try := func(ctx context.Context, user, password string) int {
			reply := httptest.NewRecorder()
			r := newRequest(http.MethodGet, "/").WithContext(ctx)
			r.SetBasicAuth(user, password)
			handler.ServeHTTP(reply, r)
			return reply.Code
		}
		expectPrompt := func(when, user string) {
			start := time.Now()
			if status := try(t.Context(), user, "right"); status != http.StatusOK || time.Since(start) > 3*hashTime {
				t.Errorf("%s: status %d after %v", when, status, time.Since(start))
			}
		}
		expectPrompt("before the flood", "prometheus")
		flood, end := context.WithTimeout(t.Context(), 8*time.Second)
		defer end()
		for client := range 200 {
			go func() {
				for flood.Err() == nil {
					try(flood, "prometheus", fmt.Sprint("wrong", client))
				}
			}()
		}
		time.Sleep(5 * time.Second)
		expectPrompt("a known password in the flood", "prometheus")
		<-flood.Done()
		synctest.Wait()
		expectPrompt("a new password after the flood", "grafana")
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

func TestAWebConfigThatAsksForLessIsRefusedAndLoggedOnce(t *testing.T) {
	const ownCA, sans = "  client_ca: pem\n", "  client_allowed_sans: [a]\n"
	for _, c := range []struct {
		before, after, logged string
		refused               bool
	}{
		{oneUser, "", "no longer asks for a password", true},
		{oneUser, "basic_auth_users:\n", "no longer asks for a password", true},
		{verifiedCerts + oneUser, verifiedCerts, "no longer asks for a password", true},
		{verifiedCerts, withTLS, "no longer asks for a client certificate", true},
		{verifiedCerts, withTLS + "  client_auth_type: RequireAnyClientCert\n", "no longer asks for a verified", true},
		{verifiedCerts + ownCA, verifiedCerts, "no longer asks for a client certificate from your CA", true},
		{verifiedCerts + sans, verifiedCerts, "no longer asks for one of client_allowed_sans", true},
		{oneUser, "basic_auth_user: {}\n", "basic_auth_user not found", true},
		{withTLS, "", "new connections fail", false},
		{oneUser, verifiedCerts + oneUser, "takes a restart", false},
		{oneUser, oneUser + "  b: c\n", "", false},
	} {
		var logged bytes.Buffer
		watch := must(newPolicyWatch(Config{ConfigFile: writeFile(t, c.before)}, log.NewLogfmtLogger(&logged)))
		rewrite(t, watch.config.ConfigFile, c.after)
		for range 2 {
			_, err := watch.refresh()
			expect(t, fmt.Sprintf("from %q to %q, refused", c.before, c.after), err != nil, c.refused)
		}
		complaints := strings.Count(logged.String(), "level=warn") + strings.Count(logged.String(), "level=error")
		if complaints != min(1, len(c.logged)) || !strings.Contains(logged.String(), c.logged) {
			t.Errorf("from %q to %q: want %q, got\n%s", c.before, c.after, c.logged, &logged)
		}
		rewrite(t, watch.config.ConfigFile, c.before)
		_, err := watch.refresh()
		expect(t, "once the file is back", err, nil)
	}
}

func TestAnEmptyWebConfigDoesNotStart(t *testing.T) {
	for _, content := range []string{"", "\n", "# users\r\n", "\ufeff"} {
		config := Config{ConfigFile: writeFile(t, content)}
		_, err := newPolicyWatch(config, log.NewNopLogger())
		if !errors.Is(err, errEmptyConfig) || !errors.Is(config.Validate(), errEmptyConfig) {
			t.Errorf("%q: got %v and %v", content, err, config.Validate())
		}
	}
}

// The toolkit reads the file for itself, and may find it empty a moment after the gate found it whole.
func TestAPasswordIsNeededThoughTheToolkitAsksForNone(t *testing.T) {
	gate := newPasswordGate(must(newPolicyWatch(Config{ConfigFile: writeFile(t, oneUser)}, log.NewNopLogger())), 8, func() {})
	handler := gate.before(gate.after(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	for header, want := range map[string]int{"": 401, basicAuth(""): 401, basicAuth("wrong"): 401, basicAuth("right"): 200} {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, newRequest(http.MethodGet, "/", "Authorization", header))
		expect(t, header, reply.Code, want)
	}
}

// A connection outlives the version of the file that its handshake went by.
func TestAConnectionNeedsTheCertificateThatIsAskedForNow(t *testing.T) {
	selfSigned := func(name string) *x509.Certificate {
		key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
		template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
		return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))))
	}
	allowed, otherName, otherIssuer := selfSigned("a"), selfSigned("b"), selfSigned("a")
	var issuers []byte
	for _, issuer := range []*x509.Certificate{allowed, otherName} {
		issuers = append(issuers, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Raw})...)
	}
	file := writeFile(t, verifiedCerts+"  client_ca_file: "+writeFile(t, string(issuers))+"\n  client_allowed_sans: [a]\n")
	policy := must(must(newPolicyWatch(Config{ConfigFile: file}, log.NewNopLogger())).refresh())
	verified := func(chain ...*x509.Certificate) *tls.ConnectionState {
		return &tls.ConnectionState{PeerCertificates: chain, VerifiedChains: [][]*x509.Certificate{chain}}
	}
	expect(t, "the right one", policy.admitsCertificate(verified(allowed)), true)
	for what, connection := range map[string]*tls.ConnectionState{
		"no TLS": nil, "none": {}, "not verified": {PeerCertificates: []*x509.Certificate{allowed}},
		"another name": verified(otherName), "another issuer": verified(otherIssuer),
	} {
		expect(t, what, policy.admitsCertificate(connection), false)
	}
}

package token

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
	"github.com/golang-jwt/jwt/v5"
)

const (
	secret      = "0123456789abcdef0123456789abcdef"
	otherSecret = "fedcba9876543210fedcba9876543210"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func keyFile(t *testing.T, content string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "key"), content)
}

func keeperOf(t *testing.T, content, audience string) *Keeper {
	t.Helper()
	keeper, err := Open(Config{keyFile(t, content), audience}, log.NewNopLogger())
	if err != nil {
		t.Fatal(err)
	}
	return keeper
}

func pemOf(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func publicPEM(private crypto.Signer) string {
	return pemOf("PUBLIC KEY", must(x509.MarshalPKIXPublicKey(private.Public())))
}

func edKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed([]byte(secret)) }

func reader(method jwt.SigningMethod, signer any) string {
	return must(jwt.NewWithClaims(method, jwt.MapClaims{"scope": permission}).SignedString(signer))
}

func TestClaims(t *testing.T) {
	keeper := keeperOf(t, secret, "metrics")
	hour := func(n int64) int64 { return time.Now().Unix() + n*3600 }
	for name, c := range map[string]struct {
		claims jwt.MapClaims
		want   error
	}{
		"permissions":       {jwt.MapClaims{"aud": "metrics", "permissions": []string{"x", permission}}, nil},
		"scope":             {jwt.MapClaims{"aud": []string{"x", "metrics"}, "scope": "openid " + permission}, nil},
		"odd scope":         {jwt.MapClaims{"aud": "metrics", "scope": 7, "permissions": []string{permission}}, nil},
		"within its times":  {jwt.MapClaims{"aud": "metrics", "scope": permission, "nbf": hour(-1), "exp": hour(1)}, nil},
		"expired":           {jwt.MapClaims{"aud": "metrics", "scope": permission, "exp": hour(-1)}, ErrInvalid},
		"expired in 1970":   {jwt.MapClaims{"aud": "metrics", "scope": permission, "exp": 0}, ErrInvalid},
		"expiry in words":   {jwt.MapClaims{"aud": "metrics", "scope": permission, "exp": "never"}, ErrInvalid},
		"not yet valid":     {jwt.MapClaims{"aud": "metrics", "scope": permission, "nbf": hour(1)}, ErrInvalid},
		"another audience":  {jwt.MapClaims{"aud": "billing", "scope": permission}, ErrInvalid},
		"no audience":       {jwt.MapClaims{"scope": permission}, ErrInvalid},
		"no grant":          {jwt.MapClaims{"aud": "metrics"}, ErrForbidden},
		"a longer scope":    {jwt.MapClaims{"aud": "metrics", "scope": permission + "2 un" + permission}, ErrForbidden},
		"other permissions": {jwt.MapClaims{"aud": "metrics", "permissions": []string{"write:metrics"}}, ErrForbidden},
	} {
		if got := keeper.Check(must(jwt.NewWithClaims(jwt.SigningMethodHS256, c.claims).SignedString([]byte(secret)))); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestTheKeyDecidesTheAlgorithm(t *testing.T) {
	rsaKey := must(rsa.GenerateKey(rand.Reader, 2048))
	p256, p384, p521 := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)), must(ecdsa.GenerateKey(elliptic.P521(), rand.Reader))
	tokens := map[string]string{
		"HS256":          reader(jwt.SigningMethodHS256, []byte(secret)),
		"HS512":          reader(jwt.SigningMethodHS512, []byte(secret)),
		"another secret": reader(jwt.SigningMethodHS256, []byte(otherSecret)),
		"RS256":          reader(jwt.SigningMethodRS256, rsaKey),
		"PS256":          reader(jwt.SigningMethodPS256, rsaKey),
		"ES256":          reader(jwt.SigningMethodES256, p256),
		"ES384":          reader(jwt.SigningMethodES384, p384),
		"ES512":          reader(jwt.SigningMethodES512, p521),
		"EdDSA":          reader(jwt.SigningMethodEdDSA, edKey()),
		"unsigned":       reader(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType),
		"PEM as secret":  reader(jwt.SigningMethodHS256, []byte(publicPEM(rsaKey))),
		"empty":          "",
		"no token":       "a.b.c",
	}
	for content, good := range map[string]string{
		secret: "HS256", secret + "\n": "HS256", "\ufeff" + secret + "\r\n": "HS256",
		publicPEM(rsaKey): "RS256", pemOf("RSA PUBLIC KEY", x509.MarshalPKCS1PublicKey(&rsaKey.PublicKey)): "RS256",
		publicPEM(p256): "ES256", publicPEM(p384): "ES384", publicPEM(p521): "ES512",
		publicPEM(edKey()): "EdDSA", "\ufeff" + strings.ReplaceAll(publicPEM(edKey()), "\n", "\r\n"): "EdDSA", "# ours\n" + publicPEM(edKey()): "EdDSA",
	} {
		keeper := keeperOf(t, content, "")
		for name, token := range tokens {
			if err := keeper.Check(token); name == good && err != nil || name != good && !errors.Is(err, ErrInvalid) {
				t.Errorf("a key for %s, a token %s: %v", good, name, err)
			}
		}
	}
}

// badKeys maps the content of a file to what its error must say.
func badKeys() map[string]string {
	public := publicPEM(edKey())
	return map[string]string{
		"":                           "is empty: the secret has 0 bytes",
		"\ufeff\r\n":                 "is empty",
		secret[:31] + "\n":           "has 31 bytes",
		strings.Repeat("\x00", 4096): "blank",
		strings.Repeat(" \n", 40):    "blank",
		secret + " \n":               "ends in white space",
		secret + "\n\n":              "ends in white space",
		public[:60]:                  "cut short",
		public[30:]:                  "cut short",
		public + public:              "more than one",
		"\xff\xfe" + strings.Join(strings.Split(public, ""), "\x00") + "\x00": "UTF-16",
		pemOf("PUBLIC KEY", []byte(secret)):                                   "no valid public key",
		pemOf("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(edKey()))):      "give a PUBLIC KEY",
		publicPEM(must(rsa.GenerateKey(rand.Reader, 1024))):                   "1024 bits",
		publicPEM(must(ecdsa.GenerateKey(elliptic.P224(), rand.Reader))):      "P-256",
		string(must(x509.MarshalPKIXPublicKey(edKey().Public()))):             "as PEM",
		"ssh-ed25519 " + secret:                                               "as PEM",
		`{"kty": "OKP", "x": "` + secret + `"}`:                               "as PEM",
		strings.Repeat(secret, 4096):                                          "at most",
	}
}

func TestABadKeyIsAnErrorAtStart(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	paths := map[string]string{fifo: "regular file", t.TempDir(): "regular file", fifo + "-absent": "no such file"}
	for content, want := range badKeys() {
		paths[keyFile(t, content)] = want
	}
	for path, want := range paths {
		_, err := Open(Config{KeyFile: path}, log.NewNopLogger())
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "--web.jwt.key-file") || strings.Contains(err.Error(), secret[:20]) {
			t.Errorf("got %v, want the flag and %q, and nothing of the key", err, want)
		}
	}
}

func TestReload(t *testing.T) {
	var logged bytes.Buffer
	path := keyFile(t, secret)
	keeper := must(Open(Config{KeyFile: path}, log.NewLogfmtLogger(&logged)))
	old, current := reader(jwt.SigningMethodHS256, []byte(secret)), reader(jwt.SigningMethodHS256, []byte(otherSecret))
	expectCurrentKey := func(when string, others ...string) {
		t.Helper()
		if err := keeper.Check(current); err != nil {
			t.Errorf("%.40q: the good token: %v", when, err)
		}
		for _, token := range append(others, old, "") {
			if keeper.Check(token) == nil {
				t.Errorf("%.40q: let in %q", when, token)
			}
		}
	}
	write(t, path, otherSecret)
	expectCurrentKey("changed")
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	expectCurrentKey("removed")
	if warnings := strings.Count(logged.String(), "level=warn"); warnings != 1 {
		t.Errorf("%d warnings for three requests, want 1:\n%s", warnings, &logged)
	}
	for content := range badKeys() {
		write(t, path, content)
		expectCurrentKey(content, reader(jwt.SigningMethodHS256, []byte(content+"\x00")))
	}
	for _, private := range []string{secret[:20], otherSecret, current} {
		if strings.Contains(logged.String(), private) {
			t.Errorf("the log has %s:\n%s", private, &logged)
		}
	}
}

func TestIssue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keeper := keeperOf(t, secret, "metrics")
		lasting, brief := must(keeper.Issue(0)), must(keeper.Issue(time.Hour))
		if err := errors.Join(keeper.Check(lasting), keeper.Check(brief)); err != nil {
			t.Error(err)
		}
		time.Sleep(time.Hour + time.Second)
		if lastingErr, briefErr := keeper.Check(lasting), keeper.Check(brief); lastingErr != nil || !errors.Is(briefErr, ErrInvalid) {
			t.Errorf("after an hour: the lasting token %v, the brief one %v", lastingErr, briefErr)
		}
		if token, err := keeperOf(t, publicPEM(edKey()), "").Issue(0); err == nil {
			t.Errorf("a public key signed %s", token)
		}
	})
}

func FuzzParseKey(f *testing.F) {
	f.Add([]byte(secret + "\r\n"))
	f.Add([]byte(publicPEM(edKey())))
	f.Add([]byte(publicPEM(edKey())[:50]))
	f.Fuzz(func(t *testing.T, content []byte) {
		parsed, err := parseKey(content)
		if err != nil {
			return
		}
		material, isSecret := parsed.material.([]byte)
		if isSecret != (parsed.method == jwt.SigningMethodHS256) || isSecret && (len(material) < minSecretBytes || bytes.Contains(material, []byte("-----BEGIN"))) {
			t.Fatalf("%q gave a key for %s: %q", content, parsed.method.Alg(), material)
		}
	})
}

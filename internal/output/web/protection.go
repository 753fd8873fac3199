package web

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"go.yaml.in/yaml/v3"
)

// Protection is what stands between a stranger and the data.
type Protection struct {
	// namedFile says that there is a web config.
	namedFile bool
	tls       bool
	// clientCertificates says that a client needs one, and that its issuer is checked.
	clientCertificates bool
	// weakClientAuth is a client_auth_type that looks at certificates, but keeps nobody out.
	weakClientAuth string
	// listsUsers says that the file has the key basic_auth_users, with or without anybody under it.
	listsUsers bool
	users      int
	tokens     bool
}

// Protection reads the web config, if there is one.
func (c Config) Protection() (Protection, error) {
	if c.ConfigFile == "" {
		return Protection{tokens: c.Tokens.KeyFile != ""}, nil
	}
	content, err := os.ReadFile(c.ConfigFile)
	if err != nil {
		return Protection{}, err
	}
	return c.parseProtection(content)
}

func (c Config) parseProtection(content []byte) (Protection, error) {
	var keys map[string]yaml.Node
	file, err := decodeWebConfig(content)
	if err := errors.Join(err, yaml.Unmarshal(content, &keys)); err != nil {
		return Protection{}, err
	}
	p := Protection{namedFile: true, tls: file.TLSConfig.IsEnabled(), users: len(file.Users), tokens: c.Tokens.KeyFile != ""}
	_, p.listsUsers = keys["basic_auth_users"]
	switch file.TLSConfig.ClientAuth {
	case "", "NoClientCert":
	case "RequireAndVerifyClientCert":
		p.clientCertificates = true
	default:
		p.weakClientAuth = file.TLSConfig.ClientAuth
	}
	return p, nil
}

// String says in one line what is protected, and how.
func (p Protection) String() string {
	var everyRoute, rules []string
	if p.clientCertificates {
		everyRoute = append(everyRoute, "a client certificate")
	}
	switch {
	case p.users == 1:
		everyRoute = append(everyRoute, "a password (1 user)")
	case p.users > 1:
		everyRoute = append(everyRoute, fmt.Sprintf("a password (%d users)", p.users))
	}
	if len(everyRoute) > 0 {
		rules = append(rules, "every route needs "+strings.Join(everyRoute, " and "))
	}
	if p.tokens {
		rules = append(rules, "every route with data needs a bearer token")
	}
	if len(rules) == 0 {
		rules = append(rules, "anyone can read every route")
	}
	if p.tls {
		return strings.Join(rules, ", and ") + ", over TLS"
	}
	return strings.Join(rules, ", and ") + ", over plain HTTP"
}

// Gap says how the web config protects less than it seems to. It is empty if it does not.
func (p Protection) Gap() string {
	switch {
	case !p.namedFile || p.users > 0 || p.clientCertificates || p.tokens:
		return ""
	case p.listsUsers:
		return "basic_auth_users lists nobody, so no password is asked for"
	case !p.tls:
		return "it sets neither tls_server_config nor basic_auth_users, so it protects nothing"
	case p.weakClientAuth != "":
		return "client_auth_type " + p.weakClientAuth + " keeps nobody out; only RequireAndVerifyClientCert does"
	}
	return ""
}

// A protectionWatch logs what becomes of the protection as the web config is edited.
type protectionWatch struct {
	config Config
	logger log.Logger

	mu      sync.Mutex
	content []byte
	// inForce is the zero Protection until the file has been read.
	inForce Protection
}

// refresh reads the file, as the toolkit does for every request. While the file is broken the toolkit refuses them all.
func (w *protectionWatch) refresh() Protection {
	w.mu.Lock()
	defer w.mu.Unlock()
	content, err := os.ReadFile(w.config.ConfigFile)
	if err != nil || w.inForce.namedFile && bytes.Equal(content, w.content) {
		return w.inForce
	}
	w.content = content
	if written, err := w.config.parseProtection(content); err == nil {
		w.adopt(written)
	}
	return w.inForce
}

func (w *protectionWatch) adopt(now Protection) {
	before, logger := w.inForce, log.With(w.logger, "file", w.config.ConfigFile)
	// The toolkit chooses between TLS and plain HTTP once, at its start.
	switch {
	case !before.namedFile:
	case now.tls && !before.tls:
		level.Warn(logger).Log("msg", "The web config now sets TLS, which takes a restart")
		now.tls, now.clientCertificates, now.weakClientAuth = false, false, ""
	case !now.tls && before.tls:
		level.Warn(logger).Log("msg", "The web config no longer sets TLS, so new connections fail until a restart")
		now.tls, now.clientCertificates = true, before.clientCertificates
	}
	w.inForce = now
	switch {
	case now == before:
	case before.users > 0 && now.users == 0:
		level.Warn(logger).Log("msg", "The web config no longer asks for a password", "access", now)
	case before.clientCertificates && !now.clientCertificates:
		level.Warn(logger).Log("msg", "The web config no longer asks for a verified client certificate", "access", now)
	case now.Gap() != "":
		level.Warn(logger).Log("msg", "The web config keeps nobody out", "reason", now.Gap(), "access", now)
	default:
		level.Info(logger).Log("msg", "Read the web config", "access", now)
	}
}

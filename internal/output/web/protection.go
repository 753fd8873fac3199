package web

import (
	"errors"
	"fmt"
	"os"
	"strings"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v2"
)

// Protection is what stands between a stranger and the data.
type Protection struct {
	// namedFile says that there is a web config, and empty that it has nothing but comments.
	namedFile, empty bool
	tls              bool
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
	protection, _, err := c.parseProtection(content)
	return protection, err
}

func (c Config) parseProtection(content []byte) (Protection, toolkit.Config, error) {
	var keys map[string]any
	file, err := decodeWebConfig(content)
	if err := errors.Join(err, yaml.Unmarshal(content, &keys)); err != nil {
		return Protection{}, file, err
	}
	p := Protection{namedFile: true, empty: keys == nil, tls: file.TLSConfig.IsEnabled(), users: len(file.Users), tokens: c.Tokens.KeyFile != ""}
	_, p.listsUsers = keys["basic_auth_users"]
	switch file.TLSConfig.ClientAuth {
	case "", "NoClientCert":
	case "RequireAndVerifyClientCert":
		p.clientCertificates = true
	default:
		p.weakClientAuth = file.TLSConfig.ClientAuth
	}
	return p, file, nil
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

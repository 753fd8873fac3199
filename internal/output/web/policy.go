package web

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	toolkit "github.com/prometheus/exporter-toolkit/web"
)

// A policy is one version of the web config. The toolkit reads the file anew for each handshake and request, and
// takes one that is half written for one that asks for nothing. So every request is also held to a policy.
type policy struct {
	toolkit.Config
	protection Protection
}

// demands lists what the policy asks of every client.
func (p *policy) demands() []string {
	var demands []string
	add := func(asked bool, demand string) {
		if asked {
			demands = append(demands, demand)
		}
	}
	add(len(p.Users) > 0, "a password")
	add(p.needsCertificate(), "a client certificate")
	add(p.protection.clientCertificates, "a verified client certificate")
	add(p.protection.clientCertificates && p.namesIssuers(), "a client certificate from your CA")
	add(p.needsCertificate() && p.TLSConfig.ClientAllowedSans != nil, "one of client_allowed_sans")
	return demands
}

func (p *policy) needsCertificate() bool {
	return slices.Contains([]string{"RequireAnyClientCert", "RequireClientCert", "RequireAndVerifyClientCert"}, p.TLSConfig.ClientAuth)
}

// namesIssuers is false where the system's roots are trusted.
func (p *policy) namesIssuers() bool {
	return p.TLSConfig.ClientCAs != "" || p.TLSConfig.ClientCAsText != ""
}

// admitsCertificate checks a connection, whose handshake may have gone by another version of the file.
func (p *policy) admitsCertificate(connection *tls.ConnectionState) bool {
	switch {
	case !p.needsCertificate():
		return true
	case connection == nil || len(connection.PeerCertificates) == 0:
		return false
	case p.TLSConfig.ClientAllowedSans != nil && p.TLSConfig.VerifyPeerCertificate([][]byte{connection.PeerCertificates[0].Raw}, nil) != nil:
		return false
	case !p.protection.clientCertificates:
		return true
	}
	return slices.ContainsFunc(connection.VerifiedChains, func(chain []*x509.Certificate) bool { return p.trusts(chain[len(chain)-1]) })
}

func (p *policy) trusts(root *x509.Certificate) bool {
	if !p.namesIssuers() {
		return true
	}
	issuers := []byte(p.TLSConfig.ClientCAsText)
	if p.TLSConfig.ClientCAs != "" {
		issuers, _ = os.ReadFile(p.TLSConfig.ClientCAs) // If it cannot be read, nobody is trusted.
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(issuers)
	_, err := root.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
	return err == nil
}

// A policyWatch follows the web config as it is edited. What has once been asked of clients stays so until a restart.
type policyWatch struct {
	config Config
	logger log.Logger

	mu sync.Mutex
	// inForce is the last version that could be used, and content its text.
	inForce *policy
	content []byte
	// fault is why requests are refused, as it was last logged.
	fault string
}

func newPolicyWatch(config Config, logger log.Logger) (*policyWatch, error) {
	w := &policyWatch{config: config, logger: log.With(logger, "file", config.ConfigFile)}
	return w, w.read()
}

// refresh returns the policy of the file as it is now, or why no request may be served.
func (w *policyWatch) refresh() (*policy, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.read()
	switch {
	case err != nil && err.Error() != w.fault:
		w.fault = err.Error()
		level.Error(w.logger).Log("msg", "Refusing every request until the web config is mended", "err", err)
	case err == nil && w.fault != "":
		w.fault = ""
		level.Info(w.logger).Log("msg", "The web config can be used again", "access", w.inForce.protection)
	}
	return w.inForce, err
}

func (w *policyWatch) read() error {
	content, err := os.ReadFile(w.config.ConfigFile)
	if err != nil || w.inForce != nil && bytes.Equal(content, w.content) {
		return err
	}
	next := &policy{}
	next.protection, next.Config, err = w.config.parseProtection(content)
	if err != nil {
		return err
	}
	next.TLSConfig.SetDirectory(filepath.Dir(w.config.ConfigFile))
	if w.inForce != nil {
		err = w.followOn(next)
	} else if next.protection.empty {
		err = errEmptyConfig
	}
	if err != nil {
		return err
	}

	switch now := next.protection; {
	case w.inForce != nil && now == w.inForce.protection:
	case now.Gap() != "":
		level.Warn(w.logger).Log("msg", "The web config keeps nobody out", "reason", now.Gap(), "access", now)
	default:
		level.Info(w.logger).Log("msg", "Read the web config", "access", now)
	}
	w.inForce, w.content = next, content
	return nil
}

// followOn fits next to the running server, or says why it cannot take the place of the policy in force.
func (w *policyWatch) followOn(next *policy) error {
	for _, demand := range w.inForce.demands() {
		if !slices.Contains(next.demands(), demand) {
			return fmt.Errorf("it no longer asks for %s; if that is meant, restart the exporter", demand)
		}
	}
	// The toolkit chooses between TLS and plain HTTP once, at its start.
	switch now := &next.protection; {
	case now.tls && !w.inForce.protection.tls:
		level.Warn(w.logger).Log("msg", "The web config now sets TLS, which takes a restart")
		now.tls, now.clientCertificates, now.weakClientAuth, next.TLSConfig = false, false, "", toolkit.TLSConfig{}
	case !now.tls && w.inForce.protection.tls:
		level.Warn(w.logger).Log("msg", "The web config no longer sets TLS, so new connections fail until a restart")
		now.tls = true
	}
	return nil
}

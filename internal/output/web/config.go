package web

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-kit/log"
	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v2"
	"golang.org/x/crypto/bcrypt"

	"github.com/workloadexporter/workload_exporter/internal/budget"
	"github.com/workloadexporter/workload_exporter/internal/output/web/token"
	"github.com/workloadexporter/workload_exporter/internal/text"
)

// Config is how the server is set up.
type Config struct {
	ListenAddresses []string
	SystemdSocket   bool
	// ConfigFile is exporter-toolkit's, for TLS and basic auth.
	ConfigFile    string
	TelemetryPath string
	MaxRequests   int
	EnablePprof   bool
	// Tokens are asked for if they have a key file.
	Tokens token.Config
	// Breakdown has the labels of the http collector, out of BreakdownLabels.
	Breakdown []string
	// Limits are those of the process, of which the server takes its share.
	Limits budget.Limits
}

var errEmptyConfig = errors.New("the file is empty, so it protects nothing; to serve everyone, leave the flag out")

// Enabled reports whether there is anywhere to listen.
func (c Config) Enabled() bool {
	return c.SystemdSocket || len(c.ListenAddresses) > 0
}

// Validate reads the web config, its certificates and the key file, and reports the first fault. It opens no port.
func (c Config) Validate() error {
	if err := toolkit.Validate(c.ConfigFile); err != nil {
		return fmt.Errorf("--web.config.file: %s: %w", c.ConfigFile, c.explain(err))
	}
	protection, err := c.Protection()
	if err == nil && protection.empty {
		err = errEmptyConfig
	}
	if err != nil {
		return fmt.Errorf("--web.config.file: %s: %w", c.ConfigFile, err)
	}
	if c.Tokens.KeyFile == "" {
		if c.Tokens.Audience != "" {
			return errors.New("--web.jwt.audience needs --web.jwt.key-file: without a key no token is asked for")
		}
		return nil
	}
	if protection.users > 0 {
		return errors.New("--web.jwt.key-file and basic_auth_users in --web.config.file both take the Authorization header; use one")
	}
	_, err = token.Open(c.Tokens, log.NewNopLogger())
	return err
}

// explain adds the cause to those of the toolkit's errors that do not name it.
func (c Config) explain(err error) error {
	content, _ := os.ReadFile(c.ConfigFile) // If it cannot be read, err says so.
	file, parseErr := decodeWebConfig(content)
	if parseErr != nil {
		return text.ExplainYAML(content, err)
	}
	for user, hash := range file.Users {
		if _, costErr := bcrypt.Cost([]byte(hash)); costErr != nil {
			return fmt.Errorf("the user %q needs the bcrypt hash of a password, which `htpasswd -nBC 10 USER` prints", user)
		}
	}
	file.TLSConfig.SetDirectory(filepath.Dir(c.ConfigFile))
	for _, path := range []string{file.TLSConfig.TLSKeyPath, file.TLSConfig.TLSCertPath} {
		if info, statErr := os.Stat(path); statErr == nil && info.Size() == 0 {
			return fmt.Errorf("%s is empty (%w)", path, err)
		}
	}
	return err
}

// decodeWebConfig reads a web config as the toolkit does, which does not export what it has read.
func decodeWebConfig(content []byte) (file toolkit.Config, err error) {
	err = yaml.UnmarshalStrict(content, &file)
	return file, err
}

// CheckTelemetryPath reports why the metrics cannot be served at a path. They may take the page's place at "/".
func CheckTelemetryPath(route string) error {
	if !strings.HasPrefix(route, "/") || strings.ContainsAny(route, "?#% ") || route != strings.ToValidUTF8(route, "") ||
		route != "/" && path.Clean(route) != strings.TrimSuffix(route, "/") {
		return errors.New("must be a plain path such as /metrics")
	}
	if _, taken := new(Server).fixedRoutes()[route]; taken && route != "/" || strings.HasPrefix(route, pprofPath) {
		return errors.New("must not be one of the other routes")
	}
	return nil
}

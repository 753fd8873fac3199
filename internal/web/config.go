package web

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/go-kit/log"
	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v3"

	"github.com/workloadexporter/workload_exporter/internal/page"
	"github.com/workloadexporter/workload_exporter/internal/web/token"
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
}

// Enabled reports whether there is anywhere to listen.
func (c Config) Enabled() bool {
	return c.SystemdSocket || len(c.ListenAddresses) > 0
}

// Validate reads the web config, its certificates and the key file, and reports the first fault. It opens no port.
func (c Config) Validate() error {
	if err := toolkit.Validate(c.ConfigFile); err != nil {
		return fmt.Errorf("--web.config.file: %s: %w", c.ConfigFile, err)
	}
	if c.Tokens.KeyFile == "" {
		if c.Tokens.Audience != "" {
			return errors.New("--web.jwt.audience needs --web.jwt.key-file: without a key no token is asked for")
		}
		return nil
	}
	if hasBasicAuth(c.ConfigFile) {
		return errors.New("--web.jwt.key-file and basic_auth_users in --web.config.file both take the Authorization header; use one")
	}
	_, err := token.Open(c.Tokens, log.NewNopLogger())
	return err
}

// hasBasicAuth looks into a web config that is known to be valid. The toolkit does not export what it has read.
func hasBasicAuth(configFile string) bool {
	var config struct {
		Users map[string]string `yaml:"basic_auth_users"`
	}
	content, err := os.ReadFile(configFile)
	return err == nil && yaml.Unmarshal(content, &config) == nil && len(config.Users) > 0
}

// CheckTelemetryPath reports why the metrics cannot be served at a path. They may take the page's place at "/".
func CheckTelemetryPath(route string) error {
	if !strings.HasPrefix(route, "/") || strings.ContainsAny(route, "?#% ") || route != strings.ToValidUTF8(route, "") ||
		route != "/" && path.Clean(route) != strings.TrimSuffix(route, "/") {
		return errors.New("must be a plain path such as /metrics")
	}
	taken := append(page.Paths(), varzPath, statePath, healthyPath, readyPath)
	if route != "/" && slices.Contains(taken, route) || strings.HasPrefix(route, pprofPath) {
		return errors.New("must not be one of the other routes")
	}
	return nil
}

// Package token checks and issues the bearer tokens of scrapers.
package token

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"github.com/golang-jwt/jwt/v5"

	"github.com/workloadexporter/workload_exporter/internal/logging"
)

const permission = "read:metrics"

// The reasons for a refusal. They say nothing of the token, so they may be shown and logged.
var (
	ErrInvalid   = errors.New("the bearer token is not valid")
	ErrForbidden = errors.New("the bearer token lacks the permission " + permission)
)

// Config says which tokens are good.
type Config struct {
	KeyFile string
	// Audience, if not empty, must be among the token's.
	Audience string
}

// claims keeps the grants raw, so that an issuer's odd shape in one does not void the other.
type claims struct {
	jwt.RegisteredClaims
	Permissions json.RawMessage `json:"permissions,omitempty"`
	Scope       json.RawMessage `json:"scope,omitempty"`
}

func (c *claims) mayRead() bool {
	var permissions []string
	var scope string
	return json.Unmarshal(c.Permissions, &permissions) == nil && slices.Contains(permissions, permission) ||
		json.Unmarshal(c.Scope, &scope) == nil && slices.Contains(strings.Fields(scope), permission)
}

// A Keeper holds the last good key of a key file.
type Keeper struct {
	config Config
	logger log.Logger

	mu      sync.Mutex
	key     key
	content []byte
	// warned has the faults since the file was last good.
	warned logging.Causes
}

// Open reads the key file.
func Open(config Config, logger log.Logger) (*Keeper, error) {
	k := &Keeper{config: config, logger: logger}
	if _, err := k.load(); err != nil {
		return nil, fmt.Errorf("--web.jwt.key-file: %w", err)
	}
	return k, nil
}

// Check returns nil, ErrInvalid or ErrForbidden.
func (k *Keeper) Check(token string) error {
	current := k.currentKey()
	options := []jwt.ParserOption{jwt.WithValidMethods([]string{current.method.Alg()})}
	if k.config.Audience != "" {
		options = append(options, jwt.WithAudience(k.config.Audience))
	}
	var claimed claims
	if _, err := jwt.ParseWithClaims(token, &claimed, func(*jwt.Token) (any, error) { return current.material, nil }, options...); err != nil {
		return ErrInvalid
	}
	if !claimed.mayRead() {
		return ErrForbidden
	}
	return nil
}

// Issue returns a token that Check accepts. With a lifetime of zero it never expires.
func (k *Keeper) Issue(lifetime time.Duration) (string, error) {
	current := k.currentKey()
	if current.method != jwt.SigningMethodHS256 {
		return "", fmt.Errorf("--web.jwt.key-file: %s has a public key, which cannot sign; ask its owner for a token", k.config.KeyFile)
	}
	now := time.Now()
	granted := claims{Permissions: json.RawMessage(`["` + permission + `"]`)}
	granted.IssuedAt = jwt.NewNumericDate(now)
	if lifetime > 0 {
		granted.ExpiresAt = jwt.NewNumericDate(now.Add(lifetime))
	}
	if k.config.Audience != "" {
		granted.Audience = jwt.ClaimStrings{k.config.Audience}
	}
	return jwt.NewWithClaims(current.method, granted).SignedString(current.material)
}

// currentKey reads the file each time: a modification time can miss a change, and a revoked key must not linger.
func (k *Keeper) currentKey() key {
	k.mu.Lock()
	defer k.mu.Unlock()
	changed, err := k.load()
	switch {
	case err == nil:
		k.warned = logging.Causes{}
	case k.warned.First(err.Error()):
		level.Warn(k.logger).Log("msg", "Cannot use the token key file; keeping the last good key", "err", err)
	}
	if changed {
		level.Info(k.logger).Log("msg", "Loaded a new token key", "algorithm", k.key.method.Alg())
	}
	return k.key
}

func (k *Keeper) load() (changed bool, err error) {
	content, err := readKeyFile(k.config.KeyFile)
	if err != nil || k.content != nil && bytes.Equal(content, k.content) {
		return false, err
	}
	parsed, err := parseKey(content)
	if err != nil {
		return false, fmt.Errorf("%s: %w", k.config.KeyFile, err)
	}
	k.key, k.content = parsed, content
	return true, nil
}

package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A parser turns a setting's text into its value. Its error says what is allowed, and is worded to follow that text.
type parser[T any] func(string) (T, error)

func anyText(s string) (string, error) { return s, nil }

func someText(s string) (string, error) {
	if s == "" {
		return "", errors.New("must not be empty")
	}
	return s, nil
}

// checked makes a parser of a check on text.
func checked(check func(string) error) parser[string] {
	return func(s string) (string, error) { return s, check(s) }
}

func oneOf(options []string) parser[string] {
	return func(s string) (string, error) {
		option := strings.ToLower(s)
		if !slices.Contains(options, option) {
			return "", fmt.Errorf("must be one of %s", strings.Join(options, ", "))
		}
		return option, nil
	}
}

func atLeast(least int) parser[int] {
	return func(s string) (int, error) {
		n, err := strconv.ParseInt(s, 10, 32)
		if err != nil || int(n) < least {
			return 0, fmt.Errorf("must be a whole number from %d to 2147483647", least)
		}
		return int(n), nil
	}
}

// share parses a percentage or a fraction.
func share(s string) (float64, error) {
	number, isPercentage := strings.CutSuffix(strings.TrimSpace(s), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if isPercentage {
		value /= 100
	}
	if err == nil && value >= 0.0001 && value <= 1 {
		return value, nil
	}
	return 0, errors.New("must be from 0.01% to 100%, or from 0.0001 to 1")
}

var (
	bareNumber = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?$`)
	octal      = regexp.MustCompile(`^0[0-9]+$`)
)

// between parses a duration. A bare number is seconds.
func between(least, most time.Duration) parser[time.Duration] {
	return func(s string) (time.Duration, error) {
		s = strings.TrimSpace(s)
		if octal.MatchString(s) {
			return 0, errors.New("must not start with 0, which the Eru agent reads as octal")
		}
		if bareNumber.MatchString(s) {
			s += "s"
		}
		d, err := time.ParseDuration(s)
		if err != nil || d < least || d > most {
			return 0, fmt.Errorf("must be seconds or a duration such as 90s or 1m30s, from %s to %.0fh", least, most.Hours())
		}
		return d, nil
	}
}

// pattern parses a regular expression. The empty one is nil.
func pattern(s string) (*regexp.Regexp, error) {
	if s == "" {
		return nil, nil
	}
	re, err := regexp.Compile(s)
	if err != nil {
		return nil, fmt.Errorf("must be a regular expression: %w", err)
	}
	return re, nil
}

func glob(s string) (string, error) {
	if _, err := path.Match(s, ""); err != nil || path.Clean("/"+s) == "/" || slices.Contains(strings.Split(s, "/"), "..") {
		return "", errors.New("must be a glob below the cgroup root, such as user.slice/*/session-*.scope")
	}
	return s, nil
}

// socket parses the path of a Unix socket, which other programs' settings spell as a URL.
func socket(s string) (string, error) {
	s = strings.TrimPrefix(s, "unix://")
	if strings.Contains(s, "://") {
		return "", errors.New("must be the path of a Unix socket, or empty for none")
	}
	return s, nil
}

func objectName(s string) (string, error) {
	if strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789.-") != "" {
		return "", errors.New("must be a name as kubectl shows it, of lower-case letters, digits, dots and dashes")
	}
	return s, nil
}

func serverURL(s string) (string, error) {
	u, err := url.Parse(s)
	if s != "" && (err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "") {
		return "", errors.New("must be a URL such as https://10.96.0.1:443, with no user, query or fragment")
	}
	if s == "" {
		return "", nil
	}
	return u.String(), nil
}

func splitAddress(s string) (host string, port uint64, ok bool) {
	host, digits, err := net.SplitHostPort(s)
	if err != nil || strings.ContainsFunc(host, func(r rune) bool {
		return r == '/' || r == ',' || r == ';' || unicode.IsSpace(r) || !unicode.IsGraphic(r)
	}) {
		return "", 0, false
	}
	port, err = strconv.ParseUint(digits, 10, 16)
	return host, port, err == nil
}

func listenAddress(s string) (string, error) {
	if _, _, ok := splitAddress(s); !ok && !strings.HasPrefix(s, "vsock://") {
		return "", errors.New("must be [host]:port, such as :9753 or 127.0.0.1:9753, or empty for no HTTP server")
	}
	return s, nil
}

func transfer(s string) (string, error) {
	if host, port, ok := splitAddress(s); !ok || host == "" || port == 0 {
		return "", errors.New("must be host:port, such as 127.0.0.1:8125")
	}
	return s, nil
}

// commaSeparated parses a list whose items hold no comma. Empty items are none.
func commaSeparated[T any](item parser[T]) parser[[]T] {
	return func(s string) ([]T, error) {
		var items []T
		for field := range strings.SplitSeq(s, ",") {
			field = strings.TrimSpace(field)
			if field == "" {
				continue
			}
			parsed, err := item(field)
			if err != nil && field != s {
				return nil, fmt.Errorf("has %q, which %w", field, err)
			}
			if err != nil {
				return nil, err
			}
			items = append(items, parsed)
		}
		return items, nil
	}
}

// single parses a list of one.
func single[T any](item parser[T]) parser[[]T] {
	return func(s string) ([]T, error) {
		parsed, err := item(s)
		return []T{parsed}, err
	}
}

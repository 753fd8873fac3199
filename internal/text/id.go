package text

import "strings"

// IsContainerID reports whether s is the 64 hex digits that most runtimes name a container by.
func IsContainerID(s string) bool {
	return len(s) == 64 && strings.Trim(s, "0123456789abcdef") == ""
}

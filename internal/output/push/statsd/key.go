package statsd

import (
	"crypto/sha256"
	"encoding/hex"
	"hash/fnv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/workloadexporter/workload_exporter/internal/text"
	"github.com/workloadexporter/workload_exporter/workload"
)

const shortIDLength = 7

// networkNames are the gauges that the Eru agent spells differently for statsd.
var networkNames = map[string]string{
	"bytes_send": "bytes.sent", "bytes_recv": "bytes.recv",
	"packets_send": "packets.sent", "packets_recv": "packets.recv",
	"err_in": "err.in", "err_out": "err.out",
	"drop_in": "drop.in", "drop_out": "drop.out",
}

// appendPrefix appends what all keys of a workload begin with.
func appendPrefix(key []byte, target *workload.Target, hostname string) []byte {
	key = append(key, "ERU."...)
	for _, part := range [...]string{valid(target.Appname), valid(target.Entrypoint), valid(hostname), shortID(target)} {
		key = appendPart(key, part)
	}
	return key
}

// valid is text.Valid for keys, where a NUL is a dash like any other control character.
func valid(name string) string {
	return text.Valid(strings.ReplaceAll(name, "\x00", "-"))
}

// appendPart appends valid UTF-8 as one level of a key, and the dot that ends it.
func appendPart(key []byte, part string) []byte {
	if part == "" {
		part = "none"
	}
	for _, r := range part {
		if isReserved(r) {
			r = '-'
		}
		key = utf8.AppendRune(key, r)
	}
	return append(key, '.')
}

func isReserved(r rune) bool {
	return r == '.' || r == ':' || r == '|' || r == '@' || r == '#' || unicode.IsSpace(r) || unicode.IsControl(r)
}

// separate takes the start of the keys of each name, and adds the name's hash to those that are not unique. None
// of them keeps the plain key, whose history could be another's.
func separate(names, keys []string) {
	uses := make(map[string]int, len(keys))
	for _, key := range keys {
		uses[key]++
	}
	for i, key := range keys {
		for clashes := uses[key] > 1; clashes; clashes = uses[keys[i]] > 1 {
			keys[i] = strings.TrimSuffix(keys[i], ".") + "-" + shortHash(names[i]) + "."
			uses[keys[i]]++
		}
	}
}

func shortHash(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:4])[:shortIDLength]
}

// shortID is the end of a container's id. Other ids are names, whose ends are alike (".service"), and are hashed.
func shortID(target *workload.Target) string {
	if target.Orchestrator != "ERU" && target.Orchestrator != "containerd" && !text.IsContainerID(target.ID) {
		return shortHash(target.ID)
	}
	id := valid(target.ID)
	start := len(id)
	for range shortIDLength {
		_, size := utf8.DecodeLastRuneInString(id[:start])
		start -= size
	}
	return id[start:]
}

// shardOf picks a workload's endpoint as the Eru agent does, so that no key moves to another server.
func shardOf(id string, shards int) int {
	hash := fnv.New32a()
	hash.Write([]byte(id))
	return int(uint64(hash.Sum32()) % uint64(shards))
}

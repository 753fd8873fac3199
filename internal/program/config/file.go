package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/workloadexporter/workload_exporter/internal/text"
)

const maxFileBytes = 1 << 20

// agentFile is the part of the Eru agent's YAML that the exporter reads.
type agentFile struct {
	path string
	// values has each wanted key that is there and not null, by its dotted name.
	values map[string]entry
}

// An entry is a value in a mapping, and the line of its key.
type entry struct {
	*yaml.Node
	line int
}

func readAgentFile(path string, keys []string) (*agentFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d bytes", path, maxFileBytes)
	}
	return parseAgentFile(path, content, keys)
}

func parseAgentFile(path string, content []byte, keys []string) (*agentFile, error) {
	f := &agentFile{path: path, values: map[string]entry{}}
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	for seen := false; ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return f, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, text.ExplainYAML(content, err))
		}
		root := document.Content[0]
		if isNull(root) {
			continue
		}
		if seen {
			return nil, fmt.Errorf("%s: line %d: a second YAML document starts; keep one", path, root.Line)
		}
		seen = true
		if err := f.readSection("", entry{root, root.Line}, keys); err != nil {
			return nil, text.ExplainYAML(content, err)
		}
	}
}

// readSection finds keys in the mapping at prefix, which is empty or ends in a dot.
func (f *agentFile) readSection(prefix string, section entry, keys []string) error {
	var known []string
	for _, key := range keys {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			name, _, _ := strings.Cut(rest, ".")
			known = append(known, name)
		}
	}
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	if section.Kind != yaml.MappingNode {
		name := strings.TrimSuffix(prefix, ".")
		if name == "" {
			name = "the file"
		}
		return fmt.Errorf("%s must be a mapping, with keys such as %s", f.origin(section.line, name), strings.Join(known, ", "))
	}
	entries, err := entriesOf(section.Node)
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		key, value := prefix+name, entries[name]
		// A key that is nearly ours was meant for us, and ignoring it would leave the default in place unnoticed.
		head, _, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(name), "-", "_"), ".")
		switch {
		case isFalselyIndented(name, keys):
			return fmt.Errorf("%s is not indented with plain spaces", f.origin(value.line, strings.TrimSpace(name)))
		case !slices.Contains(known, name) && (prefix == "metrics." || prefix == "api."):
			return fmt.Errorf("%s is unknown; allowed here: %s", f.origin(value.line, key), strings.Join(known, ", "))
		case !slices.Contains(known, name) && slices.Contains(known, head):
			return fmt.Errorf("%s is unknown; write %s, and nest keys rather than join them with dots", f.origin(value.line, key), head)
		case !slices.Contains(known, name) || isNull(value.Node):
		case slices.Contains(keys, key):
			f.values[key] = value
		default:
			if err := f.readSection(key+".", value, keys); err != nil {
				return err
			}
		}
	}
	return nil
}

// isFalselyIndented spots one of our keys behind no-break spaces, which YAML takes for the start of another name.
func isFalselyIndented(name string, keys []string) bool {
	word := strings.TrimSpace(name)
	return word != name && slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(strings.Split(key, "."), word) })
}

// entriesOf leaves merge keys and the search for duplicates to the library.
func entriesOf(mapping *yaml.Node) (map[string]entry, error) {
	var nodes map[string]yaml.Node
	if err := mapping.Decode(&nodes); err != nil {
		return nil, err
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		lines[pair[0].Value] = pair[0].Line
	}
	entries := map[string]entry{}
	for name, node := range nodes {
		line, direct := lines[name]
		if !direct {
			line = node.Line
		}
		entries[name] = entry{dealias(&node), line}
	}
	return entries, nil
}

// lookup returns the text of a key: none if it is not there, and one for each item of a list.
func (f *agentFile) lookup(key string, mayBeList bool) ([]input, error) {
	value, ok := f.values[key]
	if !ok {
		return nil, nil
	}
	items := []entry{value}
	if mayBeList && value.Kind == yaml.SequenceNode {
		items = nil
		for _, item := range value.Content {
			if !isNull(dealias(item)) {
				items = append(items, entry{dealias(item), item.Line})
			}
		}
	}
	var inputs []input
	for _, item := range items {
		if item.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("%s must be a plain value here, not a list or a mapping", f.origin(item.line, key))
		}
		inputs = append(inputs, input{f.origin(item.line, key), strings.TrimSpace(item.Value)})
	}
	return inputs, nil
}

func (f *agentFile) origin(line int, key string) string {
	return fmt.Sprintf("%s: line %d: %s", f.path, line, key)
}

func dealias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

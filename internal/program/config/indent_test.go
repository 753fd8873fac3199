package config

import (
	"strings"
	"testing"
)

func TestFalseIndentationIsShown(t *testing.T) {
	keys := []string{"metrics.step", "api.addr"}
	for content, want := range map[string]string{
		"api:\n  addr: x\nmetrics:\n\tstep: 10\n": `line 4 has a tab or a no-break space where YAML needs plain spaces: "\tstep: 10"`,
		// This is valid YAML, with a second key at the top.
		"metrics:\n\u00a0\u00a0step: 10\n": `line 2 has a tab or a no-break space where YAML needs plain spaces: "\u00a0\u00a0step: 10"`,
		"metrics:\n  \u00a0step: 10\n":     `"  \u00a0step: 10"`,
		"metrics:\n  step:\u00a010\n":      `"  step:\u00a010"`,
	} {
		if _, err := parseAgentFile("agent.yaml", []byte(content), keys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
	if _, err := parseAgentFile("agent.yaml", []byte("log:\n\u00a0\u00a0stdout: false\n"), keys); err != nil {
		t.Errorf("a key of the agent's other jobs: %v", err)
	}
}

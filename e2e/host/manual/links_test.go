package manual_test

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// follow says why a path in the checkout, with or without an anchor, leads nowhere.
func (m manual) follow(checkout fs.FS, target string) error {
	name, anchor, hasAnchor := strings.Cut(target, "#")
	if _, err := fs.Stat(checkout, name); err != nil {
		return err
	}
	if hasAnchor && !slices.Contains(m[name].anchors, anchor) {
		return fmt.Errorf("%s has no heading #%s", name, anchor)
	}
	return nil
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, linked := readManual(t), map[string]bool{"README.md": true}
	for name, p := range pages {
		for _, link := range p.links {
			if strings.Contains(link, "://") {
				continue
			}
			target := name + link
			if !strings.HasPrefix(link, "#") {
				target = path.Join(path.Dir(name), link)
				linked[strings.Split(target, "#")[0]] = true
			}
			if err := pages.follow(checkout(t), target); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	for _, name := range files(t) {
		if strings.HasPrefix(name, "docs/") && !linked[name] {
			t.Errorf("no page links to %s", name)
		}
	}
}

// Messages, comments, alerts and scripts name pages too. A path inside a URL is another project's.
func TestPagesThatOtherFilesNameExist(t *testing.T) {
	pages, mention := readManual(t), regexp.MustCompile(`(?:[^\w/]|\.\./)(docs/[\w/-]+\.md(?:#[\w-]+)?)`)
	for _, name := range files(t) {
		for _, match := range mention.FindAllStringSubmatch(read(t, name), -1) {
			if err := pages.follow(checkout(t), match[1]); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

// Package page_test drives the live page in Chromium.
package page_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/workloadexporter/workload_exporter/e2e/harness"
)

// browser is the one Chromium that all tests open their tabs in. Only one window has the keyboard, so a test that
// uses keys or the focus is not parallel.
var browser context.Context

func TestMain(m *testing.M) {
	status, err := withBrowser(m.Run)
	if err != nil {
		fmt.Fprintln(os.Stderr, "starting Chromium:", err)
		status = 1
	}
	os.Exit(status)
}

func withBrowser(run func() int) (int, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return 0, err
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.StartTimeout(harness.WaitLimit),
		chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		// The browser itself must reach nothing but the tests' servers.
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	defer release()
	ctx, closeBrowser := chromedp.NewContext(allocator)
	defer closeBrowser()
	if err := chromedp.Do(ctx); err != nil {
		return 0, err
	}
	browser = ctx
	return run(), nil
}

// A tab is one open page. Anything on its console fails the test.
type tab struct {
	t   testing.TB
	ctx context.Context
}

// open loads url in a wide window. Chromium logs each failed request, so a test that causes some names them.
func open(t testing.TB, url string, expectedErrors ...string) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	var reader sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		reader.Wait()
	})
	harness.Must(t, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	reader.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			expected := slices.ContainsFunc(expectedErrors, func(part string) bool { return strings.Contains(message.Text, part) })
			if !expected {
				t.Errorf("on the console: %v", message)
			}
		}
	})
	p := &tab{t, ctx}
	p.do(chromedp.EmulateViewport(1360, 1000), chromedp.Navigate(url))
	return p
}

func run[T any](p *tab, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, harness.WaitLimit)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	harness.Must(p.t, err)
	return result
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	run(p, chromedp.Steps(steps...))
}

func call[P, R any](p *tab, command cdp.Command[P, R], params P) R {
	p.t.Helper()
	result, err := chromedp.Call(p.ctx, command, params)
	harness.Must(p.t, err)
	return result
}

func evaluate[T any](p *tab, script string) T {
	p.t.Helper()
	return run(p, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

func (p *tab) click(selector string) {
	p.t.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func (p *tab) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// pressSlash sends one event, as a keyboard does. press would type the character whatever the page makes of the key.
func (p *tab) pressSlash() {
	p.t.Helper()
	call(p, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: "/", Text: "/"})
}

// A box is where an element is in the window.
type box struct{ Left, Top, Width, Height float64 }

func (p *tab) box(selector string) box {
	p.t.Helper()
	find := fmt.Sprintf("document.querySelector(%q)", selector)
	p.awaitTrue(find + " !== null")
	return evaluate[box](p, find+".getBoundingClientRect().toJSON()")
}

func (p *tab) scrollTo(selector string) {
	p.t.Helper()
	p.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("document.querySelector(%q).scrollIntoView()", selector)))
}

func (p *tab) pointAt(x, y float64) {
	p.t.Helper()
	call(p, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: input.DispatchMouseEventTypeMouseMoved, X: x, Y: y})
}

// texts returns what each visible match of selector reads, with white space made single spaces.
func (p *tab) texts(selector string) []string {
	p.t.Helper()
	quoted, err := json.Marshal(selector)
	harness.Must(p.t, err)
	return evaluate[[]string](p, `[...document.querySelectorAll(`+string(quoted)+`)]
		.filter((e) => e.checkVisibility()).map((e) => (e.innerText ?? e.textContent).replace(/\s+/g, ' ').trim())`)
}

// await waits until the visible matches of selector read exactly so. With no texts, it waits until there are none.
func (p *tab) await(selector string, want ...string) {
	p.t.Helper()
	harness.Eventually(p.t, p.reads(selector, want...))
}

func (p *tab) reads(selector string, want ...string) func() error {
	return func() error {
		if got := p.texts(selector); !slices.Equal(got, want) {
			return fmt.Errorf("%s reads %q, want %q", selector, got, want)
		}
		return nil
	}
}

// awaitParts waits until the visible matches of selector hold each of the parts.
func (p *tab) awaitParts(selector string, parts ...string) {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		got := strings.Join(p.texts(selector), "\n")
		for _, part := range parts {
			if !strings.Contains(got, part) {
				return fmt.Errorf("%s reads %q, which lacks %q", selector, got, part)
			}
		}
		return nil
	})
}

func (p *tab) awaitTrue(script string) {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		if !evaluate[bool](p, script) {
			return fmt.Errorf("not true: %s", script)
		}
		return nil
	})
}

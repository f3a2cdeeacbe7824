package page

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// patience bounds one answer from the browser. It is long because CI machines are busy.
const patience = time.Minute

func findChromium(t *testing.T) string {
	if path := os.Getenv("CHROMIUM"); path != "" {
		return path
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("no Chromium to test the page in: put chromium on PATH, or set $CHROMIUM")
	return ""
}

// tab is a page of a headless browser. An uncaught exception in it fails the test.
type tab struct {
	ctx context.Context
	t   *testing.T
}

// startChromium leaves --no-sandbox to chromedp, which passes it only as root.
func startChromium(t *testing.T) *tab {
	ctx, stop := chromedp.NewExecAllocator(t.Context(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(findChromium(t)), chromedp.WindowSize(1280, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
		chromedp.Flag("disable-features", "WebUIOmniboxPopup,WebUIOmniboxAimPopup"), // These only cost time.
	)...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		if thrown, ok := event.(*runtime.EventExceptionThrown); ok {
			t.Errorf("the page threw: %v", &chromedp.ExceptionError{ExceptionDetails: thrown.ExceptionDetails})
		}
	}))
	t.Cleanup(closeTab)
	// The browser lives as long as the context of its first action, so that has no deadline.
	must(t, chromedp.Do(ctx))
	return &tab{ctx, t}
}

func perform[T any](p *tab, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	must(p.t, err)
	return value
}

// open loads a file afresh.
func (p *tab) open(t *testing.T, file, anchor string) *tab {
	p.t = t
	perform(p, chromedp.Navigate((&url.URL{Scheme: "file", Path: file, Fragment: anchor}).String()))
	return p
}

// evaluate returns the value of a JavaScript expression, once it has settled.
func evaluate[T string | []string | float64 | bool](p *tab, expression string) T {
	p.t.Helper()
	return perform(p, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// do runs statements, and waits until their effect has been painted.
func (p *tab) do(statements string) {
	p.t.Helper()
	evaluate[bool](p, "{"+statements+"}; new Promise(done => requestAnimationFrame(() => setTimeout(done, 0, true)))")
}

// texts returns the text of the elements that match a selector and are not hidden.
func (p *tab) texts(selector string) []string {
	p.t.Helper()
	return evaluate[[]string](p, "[...document.querySelectorAll(`"+selector+"`)].filter(e => e.checkVisibility()).map(e => e.textContent)")
}

// press sends keys as a keyboard would.
func (p *tab) press(keys ...string) {
	p.t.Helper()
	perform(p, chromedp.KeyEvent(strings.Join(keys, "")))
	p.do("")
}

package page

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/podproof/podproof/framework/application"
	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/report"
)

// TestInChromium shares one browser, which takes longer to start than any check takes to run.
func TestInChromium(t *testing.T) {
	p := startChromium(t)
	t.Run("hostile names", func(t *testing.T) { checkHostileNames(t, p.open(t, hostileRun(t).write(t), hostile)) })
	t.Run("policy", func(t *testing.T) { checkPolicy(t, p.open(t, mixedRun(t).write(t), "")) })
	t.Run("anchor", func(t *testing.T) { checkAnchor(t, p.open(t, mixedRun(t).write(t), "restart.held")) })
	t.Run("filters", func(t *testing.T) { checkFilters(t, p.open(t, mixedRun(t).write(t), "")) })
	t.Run("keyboard", func(t *testing.T) { checkKeyboard(t, p.open(t, mixedRun(t).write(t), "reboot.bug")) })
	t.Run("contrast", func(t *testing.T) { checkContrast(t, p.open(t, mixedRun(t).write(t), "reboot.bug")) })
	t.Run("the list of failures", func(t *testing.T) { checkFailures(t, p.open(t, mixedRun(t).write(t), "")) })
	t.Run("a trial and a change", func(t *testing.T) { checkTables(t, p) })
	t.Run("a long log", func(t *testing.T) { checkLongLog(t, p) })
	t.Run("1,000 pods", func(t *testing.T) { checkCrowd(t, p) })
}

const (
	chosenPod  = ".subject b"
	chosenLine = "[aria-current] td:nth-child(2)"
)

func checkHostileNames(t *testing.T, p *tab) {
	expectEqual(t, "the chosen pod", p.texts(chosenPod), []string{hostile})
	expectEqual(t, "the break", p.texts(".why"), []string{"✕" + hostile})
	expectEqual(t, "the fault", p.texts(".flag.faults"), []string{hostile + " (simulated) on worker"})
	expectEqual(t, "the pods", p.texts(".first .title"), []string{hostile, "__proto__", "Nodes and owners"})
	p.do(`document.querySelectorAll("details").forEach(d => d.open = true); document.querySelector(".chart").focus()`)
	p.press(kb.End)
	expectEqual(t, "elements made from names", evaluate[float64](p, `document.querySelectorAll("img, [onerror], main script, a:not([href^='#'])").length`), 0)
	expectEqual(t, "a script ran", evaluate[bool](p, `"pwned" in window`), false)
}

func checkFailures(t *testing.T, p *tab) {
	const open = `[...document.querySelectorAll(".entry[open]")].map(e => e.id)`
	expectEqual(t, "the list", p.texts(".failures a"), []string{"invariant.restart-count restart.held only", "reboot.unsure only"})
	expectEqual(t, "it is in the first screen", evaluate[bool](p, `document.querySelector(".failures").getBoundingClientRect().bottom < 250`), true)
	expectEqual(t, "what is open at first", evaluate[[]string](p, open), []string{"invariant.restart-count"})
	expectEqual(t, "the kubelet's log", p.texts(".evidence.kubelet div"), []string{"kubelet -0.1s Killing"})
	p.do(`document.querySelector(".failures li:last-child a").click()`)
	expectEqual(t, "what its link opens", evaluate[[]string](p, open), []string{"invariant.restart-count", "reboot.unsure"})
}

func checkTables(t *testing.T, p *tab) {
	r := mixedRun(t)
	timeline := func(pod, changes string) []application.PodTimeline {
		return []application.PodTimeline{{Pod: pod, Workload: "Deployment web", Spans: []application.Span{{Fault: "power-cut", Changes: changes}}}}
	}
	r.Timeline, r.Baseline = timeline("web-a", hostile), &report.Comparison{Timeline: timeline("web-b", "stayed Ready")}
	r.Application = &application.Verdict{Outcomes: []application.Outcome{{Fault: "power-cut", Subject: "Pod db", Result: application.NotRecovered, Log: []string{hostile}}}}
	r.Coverage = &report.Coverage{Lines: []report.ChangedLines{{File: "a.go", From: 1, To: 1, RanUnder: []string{"a.b"}}, {File: hostile, From: 2, To: 3, Function: "f"}}}
	p = p.open(t, r.write(t), "")
	expectEqual(t, "both timelines", p.texts(".trial td"), []string{"web-a", "power-cut", "stayed Ready", hostile})
	expectEqual(t, "the log of what did not recover", p.texts(".tables .evidence div"), []string{hostile})
	expectEqual(t, "the changed lines", p.texts(".coverage .result"), []string{"never ran", "ran"})
	expectEqual(t, "a script ran", evaluate[bool](p, `"pwned" in window`), false)
}

func checkPolicy(t *testing.T, p *tab) {
	refused := func(attempt string) string {
		return evaluate[string](p, `new Promise(done => {
			document.addEventListener("securitypolicyviolation", e => done(e.effectiveDirective), {once: true});
			setTimeout(done, 5000, "allowed");
			try { `+attempt+` } catch {}
		})`)
	}
	expectEqual(t, "an image", refused(`new Image().src = "mixed.jsonl"`), "img-src")
	expectEqual(t, "a fetch", refused(`fetch("mixed.jsonl").catch(() => {})`), "connect-src")
	expectEqual(t, "markup from a string", refused(`document.body.innerHTML = "<b>"`), "require-trusted-types-for")
}

func checkAnchor(t *testing.T, p *tab) {
	const drawn = `[...document.querySelectorAll(".chart")].map(c => c.closest(".entry[open]").id)`
	expectEqual(t, "timelines drawn", evaluate[[]string](p, drawn), []string{"restart.held"})
	p.press(kb.Tab)
	expectEqual(t, "where Tab leads", evaluate[string](p, "document.activeElement.parentElement.id"), "restart.held")
	expectEqual(t, "in view", evaluate[bool](p, "document.activeElement.getBoundingClientRect().top < 200"), true)
	expectEqual(t, "breaks of other guarantees in the same history", p.texts(".track .break"), []string{})

	p.press("/", "h", "e", "l", "d", "x")
	p.do(`document.querySelector("[id='restart.held'] .also a").click()`)
	expectEqual(t, "guarantees once a link has cleared the filter", len(p.texts(".entry h3")), 5)
	expectEqual(t, "the invariant's break", p.texts(".why"), []string{"✕calm ran twice"})
	expectEqual(t, "the lane it is marked on", p.texts(".row:has(.break) .name"), []string{"journal"})

	p.do(`location.hash = "%zz"`)
	expectEqual(t, "timelines after a bad anchor", evaluate[[]string](p, drawn), []string{"invariant.restart-count", "restart.held"})
}

func checkFilters(t *testing.T, p *tab) {
	for _, c := range []struct {
		result, area, text string
		want               []string
	}{
		{result: "held", want: []string{"restart.held"}},
		{area: "reboot", want: []string{"reboot.unsure", "reboot.bug"}},
		{area: "reboot", result: "known-bug", want: []string{"reboot.bug"}},
		{text: "SOON became", want: []string{"reboot.bug"}},
		{area: "invariant", text: "soon", want: []string{}},
	} {
		p.do(fmt.Sprintf(`const form = document.forms[0]; [form.result.value, form.area.value, form.text.value] = [%q, %q, %q];
			form.dispatchEvent(new Event("input"))`, c.result, c.area, c.text))
		expectEqual(t, fmt.Sprint(c), p.texts(".entry h3"), c.want)
		expectEqual(t, "count", p.texts(".filters [role=status]"), []string{fmt.Sprintf("%d of 5", len(c.want))})
	}
	expectEqual(t, "with no match", p.texts("h2, .no-match"), []string{"No guarantee matches the filters."})
	p.press("/", kb.Tab, kb.Enter)
	expectEqual(t, "guarantees after Clear", len(p.texts(".entry h3")), 5)
}

func checkKeyboard(t *testing.T, p *tab) {
	p.press(kb.Tab, kb.Tab, kb.Tab, kb.Enter) // Past the heading and the link, to "Show line".
	expectEqual(t, "focus", evaluate[string](p, "document.activeElement.className"), "chart")
	expectEqual(t, "the diff", p.texts("[aria-current] .change"), []string{"Ready: False → True", "main ready: false → true"})
	p.press(kb.ArrowLeft)
	expectEqual(t, "one event back", p.texts(chosenLine), []string{"5"})
	expectContains(t, p.texts(".spoken")[0], "slow: ", "power-cut (simulated) ends")
	p.press(kb.ArrowDown)
	expectEqual(t, "one pod down", p.texts(chosenPod), []string{"calm"})
	p.press("b")
	expectEqual(t, "the next break", p.texts(chosenPod+", "+chosenLine), []string{"slow", "6"})

	const band = `document.querySelector(".overlay .band").offsetWidth`
	fitted := evaluate[float64](p, band)
	p.press("+")
	if zoomed := evaluate[float64](p, band); zoomed <= fitted {
		t.Errorf("zooming in took the fault's band from %v to %v pixels", fitted, zoomed)
	}
	p.press("0")
	expectEqual(t, "the band after Fit", evaluate[float64](p, band), fitted)
}

// checkContrast holds all text to WCAG's ratio of 4.5 against the nearest opaque background.
func checkContrast(t *testing.T, p *tab) {
	var backgrounds []string
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		must(t, err)
		backgrounds = append(backgrounds, evaluate[string](p, "getComputedStyle(document.body).backgroundColor"))
		expectEqual(t, "faint text in "+scheme, evaluate[[]string](p, `{
			const light = colour => colour.match(/\d+/g).map(c => ((c / 255 + .055) / 1.055) ** 2.4)
				.reduce((sum, c, i) => sum + c * [.2126, .7152, .0722][i], .05);
			const behind = e => getComputedStyle(e).backgroundColor.match(/^rgb\(.*/)?.[0] ?? behind(e.parentElement);
			[...document.body.querySelectorAll("*")].filter(e => e.checkVisibility() && e.textContent).filter(e => {
				const ratio = light(getComputedStyle(e).color) / light(behind(e));
				return !(Math.max(ratio, 1 / ratio) >= 4.5);
			}).map(e => e.outerHTML.slice(0, 80));
		}`), []string{})
	}
	expectEqual(t, "different backgrounds", len(slices.Compact(backgrounds)), 2)
}

func checkLongLog(t *testing.T, p *tab) {
	s := newHistory("a.b", "only")
	var last int
	for run := range 450 {
		last = s.journal("looping", run, history.Start, "")
	}
	r := newRun(t, outcome("a.b", guarantee.Violated, "long.jsonl", guarantee.Finding{Line: last}))
	r.store(t, "long.jsonl", s.end(t))
	p.open(t, r.write(t), "a.b")
	expectEqual(t, "the page with the break", p.texts(".log button, "+chosenLine), []string{"400 earlier", "451"})
	p.do(`document.querySelector(".log button").click()`)
	expectEqual(t, "the page before", p.texts(".log button, "+chosenLine), []string{"200 earlier", "401", "50 later"})
}

// checkCrowd bounds the work, not the time, which depends on the machine. It logs the times.
func checkCrowd(t *testing.T, p *tab) {
	r := crowdedRun(t, 1000)
	timed := func(what string, step func()) {
		began := time.Now()
		step()
		t.Logf("%s: %v", what, time.Since(began).Round(time.Millisecond))
	}
	var file string
	timed("Write", func() { file = r.write(t) })
	info, err := os.Stat(file)
	must(t, err)
	if t.Logf("size: %d kB", info.Size()/1000); info.Size() > 3<<20 {
		t.Errorf("the page has %d bytes, want at most 3 MiB", info.Size())
	}

	timed("load", func() { p.open(t, file, "").do("") })
	expectEqual(t, "rows before a timeline is opened", len(p.texts(".row")), 0)
	expectEqual(t, "points in the picture", len(p.texts(".orders g")), 1000)
	timed("open the timeline", func() { p.do(`document.querySelector(".show").click()`) })
	expectEqual(t, "the first break", p.texts(".count, .why"), []string{"1000 pods, broken ones first", "✕pod-0001 started early"})
	timed("one key", func() { p.press("b") })
	expectEqual(t, "the second break", p.texts(chosenPod), []string{"pod-0003"})

	timed("scroll to the end", func() { p.do(`document.querySelector(".chart").scrollTop = 1e6`) })
	if titles := p.texts(".first .title"); !slices.Contains(titles, "pod-0998") || len(titles) > 30 {
		t.Errorf("at the end, drew %v; want only the last few pods", titles)
	}
	p.do(`document.querySelector(".find").focus()`)
	p.press("0", "7", "7")
	timed("filter by name", func() { p.press("7") })
	expectEqual(t, "pods named 0777", p.texts(".count, .first .title, "+chosenPod), []string{"1 of 1000 pods", "pod-0777", "pod-0777"})
}

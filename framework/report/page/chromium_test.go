package page

import (
	"bufio"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// chromium is a headless browser, driven through the DevTools protocol on a pair of pipes.
type chromium struct {
	commands, replies *os.File
	reader            *bufio.Reader
	lastID            int
}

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

func startChromium(t *testing.T) *chromium {
	cmd := exec.Command(findChromium(t), "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--disable-extensions", "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup", // These only cost time.
		"--remote-debugging-pipe", "--window-size=1280,900", "--user-data-dir="+t.TempDir())
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // It refuses to start as root otherwise.
	}
	theirCommands, commands, err := os.Pipe()
	must(t, err)
	replies, theirReplies, err := os.Pipe()
	must(t, err)
	log, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	must(t, err)
	cmd.ExtraFiles, cmd.Stderr = []*os.File{theirCommands, theirReplies}, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, cmd.Start())
	for _, file := range []*os.File{theirCommands, theirReplies, log} {
		must(t, file.Close())
	}
	t.Cleanup(func() {
		// The whole group, or a child would go on writing to the profile while it is removed.
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_, _, _ = cmd.Wait(), commands.Close(), replies.Close()
		if said, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("Chromium's standard error:\n%s", said)
		}
	})
	return &chromium{commands: commands, replies: replies, reader: bufio.NewReader(replies)}
}

// params are those of all the commands that the tests send.
type params struct {
	URL           string    `json:"url,omitempty"`
	TargetID      string    `json:"targetId,omitempty"`
	Flatten       bool      `json:"flatten,omitempty"`
	Expression    string    `json:"expression,omitempty"`
	ReturnByValue bool      `json:"returnByValue,omitempty"`
	AwaitPromise  bool      `json:"awaitPromise,omitempty"`
	Type          string    `json:"type,omitempty"`
	Key           string    `json:"key,omitempty"`
	KeyCode       int       `json:"windowsVirtualKeyCode,omitempty"`
	Text          string    `json:"text,omitempty"`
	Features      []feature `json:"features,omitempty"`
}

type feature struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// message is a command, its answer or an event.
type message struct {
	ID        int             `json:"id"`
	SessionID string          `json:"sessionId,omitempty"`
	Method    string          `json:"method"`
	Params    json.RawMessage `json:"params"`
	Result    *answer         `json:"result,omitempty"`
	Error     json.RawMessage `json:"error,omitempty"`
}

type answer struct {
	TargetID, SessionID string
	Result              struct{ Value json.RawMessage }
	ExceptionDetails    json.RawMessage
}

// tab is one page. An uncaught exception in it fails the test.
type tab struct {
	*chromium
	t       *testing.T
	session string
	loaded  bool
}

func (c *chromium) newTab(t *testing.T) *tab {
	p := &tab{chromium: c, t: t}
	target := p.call("Target.createTarget", params{URL: "about:blank"}).TargetID
	p.session = p.call("Target.attachToTarget", params{TargetID: target, Flatten: true}).SessionID
	p.call("Page.enable", params{})
	p.call("Runtime.enable", params{})
	return p
}

// open loads a file afresh.
func (p *tab) open(t *testing.T, file, anchor string) *tab {
	p.t, p.loaded = t, false
	p.call("Page.navigate", params{URL: (&url.URL{Scheme: "file", Path: file, Fragment: anchor}).String()})
	for !p.loaded {
		p.receive()
	}
	return p
}

func (p *tab) call(method string, with params) *answer {
	p.t.Helper()
	p.lastID++
	encoded, err := json.Marshal(with)
	must(p.t, err)
	command, err := json.Marshal(message{ID: p.lastID, SessionID: p.session, Method: method, Params: encoded})
	must(p.t, err)
	_, err = p.commands.Write(append(command, 0))
	must(p.t, err)
	for {
		if m := p.receive(); m.ID == p.lastID {
			if m.Error != nil {
				p.t.Fatalf("%s: %s", method, m.Error)
			}
			return m.Result
		}
	}
}

func (p *tab) receive() message {
	p.t.Helper()
	must(p.t, p.replies.SetReadDeadline(time.Now().Add(patience)))
	raw, err := p.reader.ReadBytes(0)
	if err != nil {
		p.t.Fatalf("Chromium did not answer: %v", err)
	}
	var m message
	must(p.t, json.Unmarshal(raw[:len(raw)-1], &m))
	switch m.Method {
	case "Page.loadEventFired":
		p.loaded = true
	case "Runtime.exceptionThrown":
		p.t.Errorf("the page threw: %s", m.Params)
	}
	return m
}

// evaluate returns the value of a JavaScript expression, once it has settled.
func evaluate[T string | []string | float64 | bool](p *tab, expression string) T {
	p.t.Helper()
	got := p.call("Runtime.evaluate", params{Expression: expression, ReturnByValue: true, AwaitPromise: true})
	if got.ExceptionDetails != nil {
		p.t.Fatalf("%s: %s", expression, got.ExceptionDetails)
	}
	var value T
	must(p.t, json.Unmarshal(got.Result.Value, &value))
	return value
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
	for _, key := range keys {
		down := params{Type: "keyDown", Key: key}
		switch {
		case key == "Tab":
			down.KeyCode = '\t'
		case key == "Enter":
			down.KeyCode, down.Text = '\r', "\r"
		case len(key) == 1:
			down.Text = key
		}
		p.call("Input.dispatchKeyEvent", down)
		p.call("Input.dispatchKeyEvent", params{Type: "keyUp", Key: key})
	}
	p.do("")
}

package nodeagent

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const configMaps = "/api/v1/namespaces/agents/configmaps"

// server is an API server whose watches each send one batch of events, and end.
type server struct {
	*http.ServeMux
	settings Settings
	batches  chan string
	answers  chan configMap
	// failures is how many answers are yet to be turned away.
	failures atomic.Int32
}

func newServer(t *testing.T) *server {
	s := &server{ServeMux: http.NewServeMux(), batches: make(chan string, 8), answers: make(chan configMap, 8)}
	s.HandleFunc("GET /version", func(http.ResponseWriter, *http.Request) {})
	s.HandleFunc("GET "+configMaps, func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.Query(); query.Get("watch") != "1" || query.Get("labelSelector") != "podproof.io/agent in (me,all)" {
			t.Errorf("it asked for %v", query)
		}
		select {
		case batch := <-s.batches:
			_, _ = io.WriteString(w, batch)
		case <-r.Context().Done():
		}
	})
	s.HandleFunc("PATCH "+configMaps+"/{name}", func(w http.ResponseWriter, r *http.Request) {
		if s.failures.Add(-1) >= 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		var answer configMap
		body, _ := io.ReadAll(r.Body)
		if json.Unmarshal(body, &answer) != nil || !strings.Contains(string(body), `{"labels":null}`) || r.Header.Get("Content-Type") != "application/merge-patch+json" {
			t.Errorf("it sent %v and %.200s", r.Header, body)
		}
		answer.Metadata.Name = r.PathValue("name")
		s.answers <- answer
	})
	listening := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer secret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		s.ServeHTTP(w, r)
	}))
	t.Cleanup(listening.Close)
	s.settings = Settings{
		Namespace: "agents", ID: "me", Patience: time.Minute, Token: "secret", Server: listening.URL,
		CA: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listening.Certificate().Raw})),
	}
	return s
}

func (s *server) serve(t *testing.T) (dir string, ended <-chan error) {
	dir, done := t.TempDir(), make(chan error, 1)
	go func() { done <- Serve(t.Context(), s.settings, dir) }()
	return dir, done
}

func request(kind, name, script string) string {
	encoded, _ := json.Marshal([]byte(script))
	return fmt.Sprintf(`{"type": %q, "object": {"metadata": {"name": %q}, "binaryData": {"script": %s}}}`+"\n", kind, name, encoded)
}

func heartbeat(count int) string {
	return fmt.Sprintf(`{"type": "MODIFIED", "object": {"metadata": {"name": "heartbeat"}, "data": {"beat": "%d"}}}`, count)
}

func next[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case got := <-from:
		return got
	case <-time.After(30 * time.Second):
		panic(t.Name() + ": nothing came")
	}
}

func TestAnswers(t *testing.T) {
	for name, c := range map[string]struct{ script, status, out, err string }{
		"success":       {`cat; printf 'a\0"b'; echo warning >&2`, OK, "a\x00\"b", ""},
		"failure":       {"echo so far; echo why >&2; (exit 3); echo too far", "exit status 3", "so far\n", "why\n"},
		"signal":        {"kill -s KILL $$", "signal: killed", "", ""},
		"long script":   {"#" + strings.Repeat("x", 200<<10) + "\necho ran", OK, "ran\n", ""},
		"process stays": {"(until [ ! -e \"$0\" ]; do sleep 0.01; done) & echo ran", OK, "ran\n", ""},
		"long output": {
			"head -c 2000000 /dev/zero; printf end; head -c 2000000 /dev/zero >&2; printf end >&2; false",
			"exit status 1", strings.Repeat("\x00", outLimit-3) + "end", strings.Repeat("\x00", errLimit-3) + "end",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			s.batches <- request("ADDED", "run-a", c.script)
			dir, _ := s.serve(t)
			got := next(t, s.answers)
			if out, err := string(got.BinaryData[Out]), string(got.BinaryData[Err]); got.Data[Status] != c.status || out != c.out || err != c.err {
				t.Errorf("it answered %q, with %.40q and %.40q", got.Data, out, err)
			}
			if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
				t.Errorf("it left %v: %v", left, err)
			}
		})
	}
}

func TestARequestRunsOnceAndHoldsUpNoOther(t *testing.T) {
	s := newServer(t)
	slow := request("ADDED", "run-slow", "echo ran >>count; until [ -e go ]; do sleep 0.01; done")
	s.batches <- slow + request("DELETED", "run-withdrawn", "echo withdrawn >>count")
	s.batches <- slow + request("ADDED", "run-quick", "touch go")
	dir, ended := s.serve(t)
	next(t, s.answers)
	next(t, s.answers)
	s.batches <- slow + request("ADDED", Last+"-a", "true")
	if last, err := next(t, s.answers), next(t, ended); last.Metadata.Name != Last+"-a" || err != nil {
		t.Errorf("it answered %s, and ended with %v", last.Metadata.Name, err)
	}
	if count, err := os.ReadFile(filepath.Join(dir, "count")); string(count) != "ran\n" {
		t.Errorf("the scripts wrote %q: %v", count, err)
	}
}

func TestItOutlastsAFailingServer(t *testing.T) {
	s := newServer(t)
	s.failures.Store(1)
	s.batches <- `{"type": "ERROR", "object": {"kind": "Status", "metadata": {}, "code": 410}}`
	s.batches <- `{"type": "ADD`
	s.batches <- request("ADDED", "run-a", "echo ran")
	s.serve(t)
	if got := next(t, s.answers); string(got.BinaryData[Out]) != "ran\n" {
		t.Errorf("it answered %+v", got)
	}
}

func TestOnlyANewHeartbeatKeepsIt(t *testing.T) {
	s := newServer(t)
	s.settings.Patience = time.Second
	_, ended := s.serve(t)
	began, count := time.Now(), 0
	for range time.Tick(50 * time.Millisecond) {
		age := time.Since(began)
		if age < 2*time.Second {
			count++
		}
		select {
		case err := <-ended:
			if age < 2*time.Second || !errors.Is(err, errSilence) {
				t.Errorf("it ended after %s with %v", age, err)
			}
			return
		case s.batches <- heartbeat(count):
		}
		if age > 30*time.Second {
			t.Fatal("a repeated heartbeat kept it")
		}
	}
}

func TestSilenceTakesOffTheRunsTaintsAndNoOthers(t *testing.T) {
	const theirs = `{"key":"podproof.io/other-a","value":"x","effect":"NoExecute","timeAdded":"2026-01-01T00:00:00Z"}`
	s, patches := newServer(t), make(chan string, 8)
	s.settings.Node, s.settings.TaintPrefix, s.settings.Patience = "worker", "podproof.io/run-", 100*time.Millisecond
	var version atomic.Int32
	s.HandleFunc("GET /api/v1/nodes/worker", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"metadata": {"name": "worker", "resourceVersion": "%d"},
			"spec": {"unschedulable": true, "taints": [{"key": "podproof.io/run-a", "effect": "NoExecute"}, %s]}}`, version.Add(1), theirs)
	})
	s.HandleFunc("PATCH /api/v1/nodes/worker", func(w http.ResponseWriter, r *http.Request) {
		if version.Load() == 1 {
			w.WriteHeader(http.StatusConflict)
			return
		}
		patch, _ := io.ReadAll(r.Body)
		patches <- string(patch)
	})
	if _, ended := s.serve(t); fmt.Sprint(next(t, ended)) != errSilence.Error() {
		t.Error("it did not end for the silence alone")
	}
	if got, want := next(t, patches), `{"metadata":{"resourceVersion":"2"},"spec":{"taints":[`+theirs+`]}}`; got != want {
		t.Errorf("it sent %s, want %s", got, want)
	}
}

func TestItEndsIfItsTokenIsRefused(t *testing.T) {
	s := newServer(t)
	s.settings.Token, s.settings.TaintPrefix, s.settings.Patience = "revoked", "podproof.io/run-", 100*time.Millisecond
	if _, ended := s.serve(t); !errors.Is(next(t, ended), errSilence) {
		t.Error("it did not report the silence")
	}
}

func TestAKnownAddressNeedsNoNameServer(t *testing.T) {
	s := newServer(t)
	found, err := Connect(t.Context(), s.settings, s.settings.Server+"/elsewhere", s.settings.Server+"/")
	if err != nil || found.Server != s.settings.Server || "https://"+found.Address != found.Server {
		t.Fatalf("it found %s at %s: %v", found.Server, found.Address, err)
	}
	connection, err := newAPI(found).dial(t.Context(), "tcp", "not even a name")
	if err != nil {
		t.Fatal(err)
	}
	_ = connection.Close()
}

func TestItFindsAServerThatMoved(t *testing.T) {
	s, old := newServer(t), httptest.NewTLSServer(http.NotFoundHandler())
	defer old.Close()
	s.settings.Address, s.settings.Patience = old.Listener.Addr().String(), 4*time.Second
	s.batches <- heartbeat(1) + request("ADDED", "run-a", "true")
	s.serve(t)
	if got := next(t, s.answers); got.Data[Status] != OK {
		t.Errorf("it answered %+v", got)
	}
}

func TestConnectTrustsOnlyTheClustersAuthority(t *testing.T) {
	s := newServer(t)
	s.settings.CA = ""
	if _, err := Connect(t.Context(), s.settings, s.settings.Server); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("it gave %v", err)
	}
}

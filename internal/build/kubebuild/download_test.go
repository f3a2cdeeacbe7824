package kubebuild

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/base/progress"
)

// stamped returns a small program of Kubernetes' that is built as the published ones are. It prints nothing.
func stamped(t *testing.T, version string) string {
	t.Helper()
	m := Module{Dir: t.TempDir(), Version: version}
	const source = "package main\n\nvar version = \"v0.0.0\"\n\nfunc main() { panic(version + \"v1.2.3\") }\n"
	program := filepath.Join(m.Dir, "kubelet")
	err := errors.Join(m.WriteFile("go.mod", "module k8s.io/kubernetes\n"), m.WriteFile("cmd/kubelet/main.go", source))
	if err == nil {
		_, err = m.Go(t.Context(), "build", "-ldflags", "-s -w -X main.version="+version, "-o", program, "./cmd/kubelet")
	}
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func TestAVersionIsReadWithoutRunningTheProgram(t *testing.T) {
	for _, want := range []string{"v1.36.1", "v1.38.0-alpha.1.25+0a1b2c-dirty"} {
		if got, err := KubeletVersion(t.Context(), stamped(t, want)); got != want || err != nil {
			t.Errorf("got %q, %v; want %s", got, err, want)
		}
	}
}

// serveRelease starts a mirror of v1.36.1. twist may answer for a file instead.
func serveRelease(t *testing.T, program []byte, twist func(w http.ResponseWriter, file string) bool) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		folder, file := path.Split(r.URL.Path)
		switch {
		case !strings.HasSuffix(folder, "/bin/linux/"+runtime.GOARCH+"/") || !strings.HasPrefix(folder, "/release/v1.36."):
			http.NotFound(w, r)
		case twist(w, file):
		case strings.HasSuffix(file, ".sha256"):
			_, _ = fmt.Fprintf(w, "%X  %s\r\n", sha256.Sum256(program), file)
		default:
			_, _ = w.Write(program)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv(MirrorVar, strings.Replace(server.URL, "//", "//user:secret@", 1)+"/release/")
}

func TestDownload(t *testing.T) {
	program, err := os.ReadFile(stamped(t, "v1.36.1"))
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		name, version, file string
		answer              http.HandlerFunc
		want                string
		unavailable         bool
	}{
		{name: "whole", version: "v1.36.1"},
		{name: "another release's programs", version: "v1.36.2", want: "those of v1.36.1"},
		{name: "no such release", version: "v1.35.0", want: "404", unavailable: true},
		{"a bad digest", "v1.36.1", "kubelet.sha256", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, strings.Repeat("0", 64)) }, "kubelet has the SHA-256", false},
		{"a page for a digest", "v1.36.1", "kubeadm.sha256", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") }, "holds no SHA-256", true},
		{"cut, with no length", "v1.36.1", "kubectl", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(program[:100]) }, "kubectl has the SHA-256", false},
		{"cut short of its length", "v1.36.1", "kubectl", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(program)))
			_, _ = w.Write(program[:100])
		}, "kubectl: the download was cut short", true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			serveRelease(t, program, func(w http.ResponseWriter, file string) bool {
				if file == tc.file {
					tc.answer(w, nil)
				}
				return file == tc.file
			})
			var said strings.Builder
			store := cache.Dir(t.TempDir())
			_, err := store.Ensure(t.Context(), "release", func(dir string) error { return download(t.Context(), progress.New(&said), tc.version, dir) })
			_, unavailable := errors.AsType[unavailableError](err)
			if (err == nil) != (tc.want == "") || !strings.Contains(fmt.Sprint(err), tc.want) || unavailable != tc.unavailable {
				t.Errorf("got %v, unavailable: %t; want %q, %t", err, unavailable, tc.want, tc.unavailable)
			}
			if store.Has("release") != (tc.want == "") {
				t.Errorf("it was kept: %t", store.Has("release"))
			}
			if text := fmt.Sprint(&said, err); strings.Contains(text, "secret") {
				t.Errorf("the mirror's password is shown: %s", text)
			}
		})
	}
}

// Only a release that cannot be had is compiled instead. One that is wrong ends the run.
func TestABadDigestIsNotPassedOver(t *testing.T) {
	serveRelease(t, nil, func(w http.ResponseWriter, file string) bool {
		if file == "kube-apiserver" {
			_, _ = io.WriteString(w, "something else")
		}
		return file == "kube-apiserver"
	})
	t.Setenv("PATH", "")
	_, err := fromVersion("v1.36.1").Release(t.Context(), cache.Dir(t.TempDir()), progress.New(io.Discard))
	if !strings.Contains(fmt.Sprint(err), "its published digest") {
		t.Errorf("got %v", err)
	}
}

func TestTheMirrorSetting(t *testing.T) {
	for value, valid := range map[string]bool{"": true, "off": true, "OFF": true, "http://localhost/x": true, "mirror.example/release": false, "no": false, "file:///x": false} {
		t.Setenv(MirrorVar, value)
		if _, err := Origin(); (err == nil) != valid {
			t.Errorf("%q gives %v", value, err)
		}
	}
}

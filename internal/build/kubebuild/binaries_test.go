package kubebuild_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/podproof/podproof/internal/build/kubebuild"
)

func TestKubeletVersion(t *testing.T) {
	needLinux(t)
	t.Setenv("GOPROXY", "off")
	module := kubebuild.Module{Version: kubebuild.Version, Dir: tree(t, map[string]string{
		"go.mod":                 "module k8s.io/kubernetes\n",
		"cmd/kube-proxy/main.go": "package main\n\nfunc main() {}\n",
	})}
	t.Chdir(t.TempDir())
	proxy := filepath.Join(module.Dir, "kubelet")
	if err := module.Build(t.Context(), "./cmd/kube-proxy", proxy); err != nil {
		t.Fatal(err)
	}
	native, err := os.ReadFile(proxy)
	if err != nil {
		t.Fatal(err)
	}

	for _, tc := range []struct {
		name, path string
		want       outcome
	}{
		{"a bare name is in this folder, not on $PATH", fakeProgram(t, "kubelet", "Kubernetes v1.36.1"), outcome{version: "v1.36.1"}},
		{"a developer's build", fakeProgram(t, "dev", "Kubernetes v1.38.0-alpha.1.25+0a1b2c-dirty"), outcome{version: "v1.38.0-alpha.1.25+0a1b2c-dirty"}},
		{"no version stamp", fakeProgram(t, "plain", "Kubernetes v0.0.0-master+$Format:%H$"), outcome{problem: "-ldflags"}},
		{"another program", fakeProgram(t, "etcd", "etcd Version: 3.6.0"), outcome{problem: "etcd is not a Kubernetes program"}},
		{"another part of Kubernetes", proxy, outcome{problem: "is kube-proxy, not a kubelet"}},
		{"wrong path", "absent", outcome{problem: "absent: no such file"}},
		{"a folder", ".", outcome{problem: "not a Linux program: read .: is a directory"}},
		{"a script", write(t, "script", "#!/bin/sh\necho Kubernetes v1.36.1\n", 0o755), outcome{problem: "not a Linux program"}},
		{"wrong architecture", write(t, "foreign", foreignProgram(t), 0o755), outcome{problem: "built for the architecture EM_SPARCV9"}},
		{"just downloaded", write(t, "download", string(native), 0o644), outcome{problem: "chmod +x"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			version, err := kubebuild.KubeletVersion(t.Context(), tc.path)
			tc.want.check(t, version, err)
		})
	}
}

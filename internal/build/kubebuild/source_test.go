package kubebuild_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/internal/build/kubebuild"
)

func resolves(t *testing.T, name string, want outcome) {
	t.Helper()
	source, err := kubebuild.Resolve(t.Context(), name)
	want.check(t, source.Version, err)
}

func TestVersionIsTheOnePinned(t *testing.T) {
	goMod, err := os.ReadFile("../../../go.mod")
	if line := kubebuild.KubernetesModule + " " + kubebuild.Version + "\n"; err != nil || !strings.Contains(string(goMod), line) {
		t.Errorf("go.mod does not require %q: %v", line, err)
	}
}

func TestResolveAName(t *testing.T) {
	t.Chdir(tree(t, map[string]string{"kubernetes.tar.gz": "", "v1.30.0/README": ""}))
	for name, want := range map[string]outcome{
		"":                  {version: kubebuild.Version},
		"v1.33.4":           {version: "v1.33.4"},
		"1.29.0":            {version: "v1.29.0"},
		"v1.38.0-alpha.1":   {version: "v1.38.0-alpha.1"},
		"v1.28.15":          {problem: "need Kubernetes 1.29 or a later"},
		"v2.30.0":           {problem: "v2.30.0 is not supported"},
		"1.33":              {problem: `"1.33" is neither a folder nor a full version`},
		"no/such/folder":    {problem: `"no/such/folder" is neither`},
		"kubernetes.tar.gz": {problem: "unpack a release archive first"},
		// A folder wins over the version that it is named after.
		"v1.30.0": {problem: "has no kube-apiserver"},
	} {
		t.Run(name, func(t *testing.T) { resolves(t, name, want) })
	}
}

func TestResolveAFolderOfBinaries(t *testing.T) {
	needLinux(t)
	const v = "v1.33.4"
	incomplete, foreign := fakeRelease(t, ".", v, v), fakeRelease(t, "bin", v, v)
	if err := os.Remove(filepath.Join(incomplete, "kubeadm")); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(foreign, "kube-scheduler"), foreignProgram(t), 0o755)

	for _, tc := range []struct {
		name, dir string
		want      outcome
	}{
		{"flat", fakeRelease(t, ".", v, v), outcome{version: v}},
		{"conda prefix", fakeRelease(t, "bin", v, v), outcome{version: v}},
		{"unpacked archive", fakeRelease(t, "kubernetes/server/bin", v, v), outcome{version: v}},
		{"older kubelet", fakeRelease(t, ".", v, "v1.31.4"), outcome{version: v}},
		{"newer kubelet", fakeRelease(t, ".", v, "v1.34.3"), outcome{problem: "newer than the control plane"}},
		{"a program is missing", incomplete, outcome{problem: "has no kubeadm"}},
		{"wrong architecture", foreign, outcome{problem: "kube-scheduler is built for the architecture"}},
	} {
		t.Run(tc.name, func(t *testing.T) { resolves(t, tc.dir, tc.want) })
	}
}

const baseFile = "staging/src/k8s.io/component-base/version/base.go"

func checkout(t *testing.T, files map[string]string) string {
	t.Helper()
	all := map[string]string{"go.mod": "// Generated.\n\nmodule k8s.io/kubernetes\n\ngo 1.26\n"}
	maps.Copy(all, files)
	return tree(t, all)
}

func TestResolveACheckoutByItsSource(t *testing.T) {
	for _, tc := range []struct {
		name  string
		files map[string]string
		want  outcome
	}{
		{
			"binary version",
			map[string]string{baseFile: `const DefaultKubeBinaryVersion = "1.38"`, "CHANGELOG/CHANGELOG-1.37.md": ""},
			outcome{version: "v1.38.0-checkout"},
		},
		{
			"newest changelog, by number",
			map[string]string{"CHANGELOG/CHANGELOG-1.9.md": "", "CHANGELOG/CHANGELOG-1.30.md": "", "CHANGELOG/README.md": ""},
			outcome{version: "v1.30.0-checkout"},
		},
		{"too old", map[string]string{"CHANGELOG/CHANGELOG-1.20.md": ""}, outcome{problem: "not supported"}},
		{"no sign", nil, outcome{problem: "git fetch --tags"}},
		{"another module", map[string]string{"go.mod": "module k8s.io/kubernetes/hack/tools\n"}, outcome{problem: "not a Kubernetes checkout"}},
	} {
		t.Run(tc.name, func(t *testing.T) { resolves(t, checkout(t, tc.files), tc.want) })
	}
}

func TestResolveACheckoutByItsTags(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("it needs git")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_SYSTEM", os.DevNull)
	dir := checkout(t, map[string]string{baseFile: `const DefaultKubeBinaryVersion = "1.38"`})
	// A git hook that runs the tests points these at the repository it is in.
	t.Setenv("GIT_DIR", filepath.Join(dir, ".git"))
	t.Setenv("GIT_INDEX_FILE", filepath.Join(dir, ".git", "index"))
	git := func(args ...string) string {
		out, err := command.Run(t.Context(), "git", append([]string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	commit := func() (hash string) {
		git("commit", "--allow-empty", "--message=change")
		return git("rev-parse", "--short", "HEAD")
	}

	git("init")
	commit()
	resolves(t, dir, outcome{version: "v1.38.0-checkout"})
	for _, tag := range []string{"v1.37.2", "v1.38.0-alpha.1"} {
		git("tag", tag)
		resolves(t, dir, outcome{version: tag})
		hash := commit()
		resolves(t, dir, outcome{version: tag + "+" + hash})
	}
}

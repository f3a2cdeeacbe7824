package suites_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Each case starts this test binary again, as `go test` would, with a
// $KUBECONFIG that leads to a server which fails the test if it is ever asked.
func TestTheEnvironmentNeverChoosesACluster(t *testing.T) {
	decoy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the decoy was asked for %s", r.URL) }))
	defer decoy.Close()
	named := httptest.NewServer(http.NotFoundHandler())
	defer named.Close()
	dir := t.TempDir()
	kubeconfig := func(name, server string) string {
		path := filepath.Join(dir, name)
		content := fmt.Sprintf("{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	env := append(os.Environ(), "KUBECONFIG="+kubeconfig("decoy", decoy.URL), "HOME="+dir, "ARTIFACTS="+dir, "KUBERNETES_SERVICE_HOST=")

	for _, tc := range []struct {
		flags, want string
		passes      bool
	}{
		{"", "--- SKIP", true},
		{"--provider=skeleton --list-tests --ginkgo.focus=ports.conflict-rules", "ports.conflict-rules pairs\n--- PASS", true},
		{"--disrupt-nodes=a=b --allow=all-faults", "name one with --kubeconfig", false},
		{"--kubeconfig=" + os.DevNull, "no current context", false},
		{"--context=other", `"other" is in none of`, false},
		{"--provider=gce", "no cloud provider", false},
		{"--kubeconfig=" + kubeconfig("named", named.URL), "asking the cluster what this user may do", false},
	} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], append([]string{"-test.v", "-test.run=^TestE2E$"}, strings.Fields(tc.flags)...)...)
		cmd.Env = env
		if out, err := cmd.CombinedOutput(); (err == nil) != tc.passes || !strings.Contains(string(out), tc.want) {
			t.Errorf("with %q it ended with %v; want %q in:\n%s", tc.flags, err, tc.want, out)
		}
	}
}

package agent

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

// scripted returns an agent whose requests the real script answers, through a
// fake API server that has lost the ConfigMaps whose names end in lost.
func scripted(t *testing.T, lost string) Agent {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("it needs curl")
	}
	client, answers, dir := fake.NewClientset(), watch.NewRaceFreeFake(), t.TempDir()
	a := Agent{Base: Base{Client: client, Prefix: "run-"}, Node: "worker"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		object, err := client.CoreV1().ConfigMaps(a.Namespace()).Get(r.Context(), path.Base(r.URL.Path), metav1.GetOptions{})
		if err != nil || strings.HasSuffix(object.Name, lost) {
			http.NotFound(w, r)
			return
		}
		if r.Method == http.MethodPatch {
			err = json.NewDecoder(r.Body).Decode(object)
			answers.Modify(object)
		}
		// The API server indents what it sends to curl.
		out := json.NewEncoder(w)
		out.SetIndent("", "  ")
		if err := errors.Join(err, out.Encode(object)); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	settings := fmt.Appendf(nil, "server=%s namespace=%s\n", server.URL, a.Namespace())
	if err := os.CopyFS(dir, fstest.MapFS{"settings": {Data: settings}, "credentials": {}, "address": {}, "requests/none": {}}); err != nil {
		t.Fatal(err)
	}

	functions, _, _ := strings.Cut(agentScript, "mkdir -p requests")
	done := make(chan error, 1)
	client.PrependWatchReactor("configmaps", clienttesting.DefaultWatchReactor(answers, nil))
	client.PrependReactor("create", "configmaps", func(action clienttesting.Action) (bool, runtime.Object, error) {
		object := action.(clienttesting.CreateAction).GetObject().(*v1.ConfigMap)
		object.ResourceVersion = "1"
		if request := object.Data["request"]; request != "" {
			cmd := exec.Command("sh", "-c", functions+"answer "+request)
			cmd.Dir = dir
			go func() { done <- cmd.Run() }()
			t.Cleanup(func() {
				if err := <-done; err != nil {
					t.Error(err)
				}
			})
		}
		return false, nil, nil
	})
	return a
}

func TestInputArrivesWholeAndLeavesNothing(t *testing.T) {
	input := make([]byte, 2*pieceSize+1)
	_, _ = rand.Read(input) // It never fails.
	a := scripted(t, "-none")
	out, err := a.Feed(t.Context(), input, `echo "$1" "$(sha256sum)"`, "sum")
	if want := fmt.Sprintf("sum %x  -", sha256.Sum256(input)); err != nil || out != want {
		t.Errorf("got %q and %v, want %q", out, err, want)
	}
	if left, err := a.Client.CoreV1().ConfigMaps(a.Namespace()).List(t.Context(), metav1.ListOptions{}); err != nil || len(left.Items) > 0 {
		t.Errorf("%d ConfigMaps are left: %v", len(left.Items), err)
	}
}

func TestAScriptDoesNotRunWithoutItsInput(t *testing.T) {
	if out, err := scripted(t, "-0").Feed(t.Context(), []byte("input"), "echo ran"); err == nil || !strings.Contains(err.Error(), "404") {
		t.Errorf("got %q and %v", out, err)
	}
}

func TestAPlainRequestHasNoInput(t *testing.T) {
	if out, err := scripted(t, "-none").Run(t.Context(), "cat; echo ran"); err != nil || out != "ran" {
		t.Errorf("got %q and %v", out, err)
	}
}

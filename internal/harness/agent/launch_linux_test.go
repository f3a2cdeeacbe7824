package agent

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/podproof/podproof/internal/base/cache"
	"github.com/podproof/podproof/internal/witness"
	"github.com/podproof/podproof/internal/witness/nodeagent"
)

// systemdRun runs a unit's program, and then what the unit does when it stops.
const systemdRun = `#!/bin/sh
while [ "$1" != /bin/sh ]; do
	case $1 in WorkingDirectory=*) cd "${1#*=}" ;; ExecStopPost=*) post=${1#*=} after="$after${post#-};" ;; esac
	shift
done
(env -i PATH="$PATH" "$@"; eval "$after") >/dev/null 2>&1 &`

// bench is an API server, and a node that is a folder. Its pods run the real scripts and the real witness.
type bench struct {
	Agent
	t      *testing.T
	client *fake.Clientset
	server *httptest.Server
	root   string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBench(t *testing.T) *bench {
	b := &bench{t: t, client: fake.NewSimpleClientset(), root: t.TempDir()}
	b.Agent = Agent{Base: Base{Client: b.client, Prefix: "run-"}, Node: "worker"}
	for _, name := range []string{"worker", "other"} {
		must(t, b.client.Tracker().Add(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1.NodeStatus{NodeInfo: v1.NodeSystemInfo{Architecture: goruntime.GOARCH}}}))
	}
	b.serveAPI()
	program := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text), Mode: 0o755} }
	must(t, os.CopyFS(b.root, fstest.MapFS{
		"run/systemd/system": {Mode: fs.ModeDir}, "var/lib": {Mode: fs.ModeDir},
		"proc/1/ns/pid": {}, "proc/7/ns": {Mode: fs.ModeDir}, "proc/7/comm": {Data: []byte("kubelet\n")},
		"proc/7/cmdline": {Data: []byte("kubelet\x00--kubeconfig\x00" + b.root + "/kubeconfig\x00")},
		"proc/9/ns/pid":  {}, "proc/9/comm": {Data: []byte("kubelet\n")}, "proc/9/cmdline": {},
		"kubeconfig": {Data: []byte("clusters:\n- cluster:\n    server: \"" + b.server.URL + "\"\n")},
		"bin/chroot": program("#!/bin/sh\nshift; exec \"$@\""), "bin/systemctl": program("#!/bin/sh\nexit 3"), "bin/systemd-run": program(systemdRun),
	}))
	must(t, os.Link(b.root+"/proc/1/ns/pid", b.root+"/proc/7/ns/pid"))
	b.client.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		b.runPod(action.(clienttesting.CreateAction).GetObject().(*v1.Pod))
		return false, nil, nil
	})
	must(t, b.Open(t.Context(), nil))
	must(t, b.Supply(t.Context()))
	return b
}

// serveAPI passes requests to the agent, and its answers to the runner.
func (b *bench) serveAPI() {
	requests, answers := make(chan *v1.ConfigMap, 8), make(chan *v1.ConfigMap, 8)
	b.client.PrependReactor("create", "configmaps", func(action clienttesting.Action) (bool, runtime.Object, error) {
		object := action.(clienttesting.CreateAction).GetObject().(*v1.ConfigMap)
		if object.ResourceVersion = "1"; object.Labels[nodeagent.AddressLabel] == b.id() {
			requests <- object.DeepCopy()
		}
		return false, nil, nil
	})
	b.client.PrependWatchReactor("configmaps", func(clienttesting.Action) (bool, watch.Interface, error) {
		changes := watch.NewRaceFreeFake()
		go func() { changes.Modify(<-answers) }()
		return true, changes, nil
	})
	mux, path := http.NewServeMux(), "/api/v1/namespaces/run-agents/configmaps"
	mux.HandleFunc("GET /version", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		select {
		case request := <-requests:
			_ = json.NewEncoder(w).Encode(metav1.WatchEvent{Type: "ADDED", Object: runtime.RawExtension{Object: request}})
		case <-r.Context().Done():
		case <-b.t.Context().Done():
		}
	})
	mux.HandleFunc("PATCH "+path+"/{name}", func(_ http.ResponseWriter, r *http.Request) {
		patch, _ := io.ReadAll(r.Body)
		answer, err := b.client.CoreV1().ConfigMaps(b.Namespace()).Patch(r.Context(), r.PathValue("name"), types.MergePatchType, patch, metav1.PatchOptions{})
		if err != nil || len(answer.Labels) > 0 {
			b.t.Errorf("the answer %s gave %v and %v", patch, answer, err)
		}
		answers <- answer
	})
	b.server = httptest.NewTLSServer(mux)
	b.t.Cleanup(b.server.Close)
}

// runPod does the kubelet's work, with the node's paths moved into the bench's folder.
func (b *bench) runPod(pod *v1.Pod) {
	given, c := b.t.TempDir(), pod.Spec.Containers[0]
	files := fstest.MapFS{"token": {Data: []byte("secret")}, "ca.crt": {Data: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: b.server.Certificate().Raw})}}
	for _, source := range pod.Spec.Volumes[0].Projected.Sources[2:] {
		object, err := b.client.Tracker().Get(v1.SchemeGroupVersion.WithResource("configmaps"), b.Namespace(), source.ConfigMap.Name)
		must(b.t, err)
		for key, content := range object.(*v1.ConfigMap).BinaryData {
			if files[key] = (&fstest.MapFile{Data: content}); len(content) > v1.MaxSecretSize {
				b.t.Errorf("%s has %d bytes", key, len(content))
			}
		}
	}
	must(b.t, os.CopyFS(given, files))
	moved := strings.NewReplacer("$$", "$", c.VolumeMounts[0].MountPath, given, "/run/", b.root+"/run/", "/proc/", b.root+"/proc/", "/var/lib/", b.root+"/var/lib/")
	cmd := exec.Command(c.Command[0], c.Command[1], moved.Replace(c.Command[2]))
	cmd.Env = []string{"PATH=" + b.root + "/bin:" + os.Getenv("PATH")}
	for _, variable := range c.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+moved.Replace(variable.Value))
	}
	out, err := cmd.CombinedOutput()
	if pod.Name, pod.Status.Phase = filepath.Base(given), v1.PodSucceeded; err != nil {
		pod.Status.Phase, pod.Status.Message = v1.PodFailed, string(out)
	}
}

func (b *bench) expectNothingLeft() {
	b.t.Helper()
	var left []string
	if wait.PollUntilContextTimeout(b.t.Context(), 10*time.Millisecond, 20*time.Second, true, func(context.Context) (bool, error) {
		inRun, runErr := filepath.Glob(b.root + "/run/run-*")
		onDisk, diskErr := filepath.Glob(b.root + "/var/lib/*")
		left = slices.Concat(inRun, onDisk)
		return len(left) == 0, errors.Join(runErr, diskErr)
	}) != nil {
		b.t.Errorf("the node still has %v", left)
	}
}

func TestAnAgent(t *testing.T) {
	t.Setenv(cache.EnvVar, t.TempDir())

	t.Run("serves, leaves nothing, and can be launched again", func(t *testing.T) {
		b := newBench(t)
		for range 2 {
			must(t, b.Launch(t.Context(), "busybox", false))
			stored := filepath.Join(b.root, "var/lib/podproof", witness.StoredName(b.Prefix))
			if out, err := b.Run(t.Context(), `"$1" check; echo "$# $2"`, stored, `it's "$x"`, ""); err != nil || out != `3 it's "$x"` {
				t.Errorf("got %q and %v", out, err)
			}
			if _, err := b.Run(t.Context(), "echo why >&2; exit 3"); fmt.Sprint(err) != "exit status 3: why" {
				t.Errorf("a failure gave %v", err)
			}
			undo := `mkdir "$1/run-hold-x"; echo 'touch undone "'"$2"'"' >"$1/run-hold-x/undo"`
			undone := filepath.Join(t.TempDir(), "undone")
			_, err := b.Run(t.Context(), undo, filepath.Dir(stored), undone)
			must(t, errors.Join(err, b.Leave(t.Context())))
			_, err = os.Stat(undone)
			must(t, err)
			b.expectNothingLeft()
		}
	})
	t.Run("shares its witness with nodes of its architecture", func(t *testing.T) {
		b := newBench(t)
		b.client.ClearActions()
		must(t, Agent{Base: b.Base, Node: "other"}.Supply(t.Context()))
		for _, action := range b.client.Actions() {
			if action.GetVerb() != "get" {
				t.Errorf("it did %s %s", action.GetVerb(), action.GetResource().Resource)
			}
		}
	})
	for why, spoil := range map[string]func(*bench) error{
		"SHA-256": func(b *bench) error {
			return b.client.Tracker().Update(v1.SchemeGroupVersion.WithResource("configmaps"),
				&v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace(), Name: "witness-" + goruntime.GOARCH + "-001"}}, b.Namespace())
		},
		"no process named kubelet": func(b *bench) error { return os.RemoveAll(b.root + "/proc/7") },
		"cannot reach the API server": func(b *bench) error {
			return os.WriteFile(b.root+"/kubeconfig", []byte("server: "+b.server.URL+"/elsewhere"), 0o600)
		},
	} {
		t.Run("is refused: "+why, func(t *testing.T) {
			b := newBench(t)
			must(t, spoil(b))
			if err := b.Launch(t.Context(), "busybox", false); err == nil || !strings.Contains(err.Error(), why) {
				t.Errorf("it gave %v", err)
			}
			b.expectNothingLeft()
		})
	}
}

package cli

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/podproof/podproof/framework/guarantee"
	"github.com/podproof/podproof/framework/report"
	"github.com/podproof/podproof/internal/base/cache"
)

// disarmed runs podproof so that even a mistake it misses starts nothing: its
// context has ended, and $PATH has no compiler, engine or package manager.
func disarmed(t *testing.T, args ...string) (code int, stdout, stderr string) {
	t.Helper()
	store, artifacts := t.TempDir(), t.TempDir()
	t.Setenv(cache.EnvVar, store)
	t.Setenv("ARTIFACTS", artifacts)
	t.Setenv("PATH", t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if args[0] != "try" { // It would not read its files.
		cancel()
	}

	var out, errOut strings.Builder
	code = execute(ctx, args, &out, &errOut)
	for _, dir := range []string{store, artifacts} {
		if made, err := os.ReadDir(dir); len(made) > 0 || err != nil {
			t.Errorf("it wrote %v: %v", made, err)
		}
	}
	return code, out.String(), errOut.String()
}

func TestMistakesExit2AndNameTheCause(t *testing.T) {
	t.Chdir(t.TempDir())
	const head = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n"
	for name, content := range map[string]string{
		"typo.yaml":       head + "nodez: []\n",
		"no-worker.yaml":  head + "nodes: [{}]\n",
		"one-worker.yaml": head + "nodes: [{}, {role: worker}]\n",
		"image.yaml":      head + "nodes: [{image: mine}, {role: worker, image: mine}, {role: worker, image: mine}]\n",
		"nginx.yaml":      "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: web, image: nginx}]}\n",
		"scripted.yaml":   "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: main, image: podproof}]}\n",
		"text":            "not a program\n",
	} {
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, tc := range []struct{ args, want string }{
		{"rnu", `unknown command "rnu"`},
		{"list --yaml", "unknown flag: --yaml"},
		{"kubectl get pods", "no kept cluster"},
		{"run restart", `"restart"`},
		{"run --fokus restart", "unknown flag: --fokus"},
		{"run --focus", "needs an argument: --focus"},
		{"run --procs many", "--procs"},
		{"run --flip-gate EnvFiles=true", "only the name of a gate"},
		{"try scripted.yaml --crash-point after:StartContainer:mian", `no pod has a container "mian"`},
		{"run --procs -1", "--procs: -1"},
		{"run --timeout 10", "--timeout"},
		{"run --timeout 0s", "--timeout: 0s"},
		{"run --artifacts text/out", "--artifacts: cannot write to text/out"},
		{"run --reuse", "no kept cluster"},
		{"run --reuse --feature-gates AllAlpha=true", "--reuse takes the kept cluster as it is"},

		{"run --stock-kubelet", "needs --reuse"},
		{"run --reuse --stock-kubelet --kubelet text", "--stock-kubelet"},

		{"run --focus (", "--focus: error parsing regexp"},
		{"run --skip [", "--skip: error parsing regexp"},
		{"run --label-filter Slow&&", `--label-filter "Slow&&"`},
		{"run --profile everything", `unknown profile "everything"`},
		{"run --focus restrat", `--focus "restrat" matches no spec`},
		{"run --skip .", `--skip "." matches no spec`},
		{"run --label-filter Quick", `--label-filter "Quick" matches no spec`},
		{"run --profile node --focus podmove", `--focus "podmove" with --profile "node" matches no spec`},

		{"run --shard 3/2", `--shard: "3/2"`},
		{"run --shard 1/2 --focus conflict-rules", "more than the 1 spec selected"},
		{"run --baseline text", "--baseline: text is not a report"},
		{"run --baseline=", "--baseline is empty"},
		{"run --rerun-failed", "needs the earlier run"},
		{"run --profile node --shard 1/2", "one whole run"},
		{"run --product mine", "--profile node"},
		{"run --runtime crio", `"crio" is neither containerd-2 nor containerd-1.7`},
		{"run --claim Magic", `--claim: "Magic" is none of`},
		{"run --vm --reuse", "--reuse"},
		{"report .", "report.json: no such file"},
		{"verify .", "is not a bundle"},

		{"run --kubeconfig=", "--kubeconfig is empty"},
		{"run --kubeconfig absent", "--kubeconfig absent"},
		{"run --kubeconfig text --kubelet text", "tested as it is"},
		{"run --disrupt-nodes a=b", "name one with --kubeconfig"},
		{"run --kubeconfig text --disrupt-nodes a=b=c", "--disrupt-nodes"},
		{"run --kubeconfig text --allow power-cut", "needs --disrupt-nodes"},
		{"run --kubeconfig text --disrupt-nodes a --allow powercut", `"powercut" is none of`},
		{"run --kubeconfig text --disrupt-nodes a --reboot-command reboot", "--allow power-cut"},
		{"images --image-mirror https://mirror", "--image-mirror"},

		{"try", "at least 1 arg"},
		{"try absent.yaml", "absent.yaml: no such file"},
		{"try text", "text: line 1: this is not a Kubernetes object"},
		{"try nginx.yaml", `nginx.yaml: line 4: spec.containers[0].image: the image "nginx" is missing`},
		{"try nginx.yaml --fault reboot", `--fault: "reboot" is not one of`},
		{"try nginx.yaml --load-image text", "text has no named image"},
		{"try nginx.yaml --kubeconfig text --load-image text", "an existing one pulls"},
		{"explore --duration 0s", "--duration"},
		{"explore --seed -1", "--seed"},

		{"run --kind-config absent.yaml", "absent.yaml: no such file"},
		{"run --kind-config typo.yaml", "line 3: nodez: there is no such field"},
		{"run --kind-config no-worker.yaml", "no worker"},
		{"run --kind-config one-worker.yaml --focus podmove", "needs 2"},
		{"run --kind-config image.yaml --runtime containerd-1.7", "cannot go with the image mine"},

		{"run --node-image Kindest/NODE", "--node-image"},
		{"run --node-image kindest/node --runtime containerd-1.7", "cannot go with the image kindest/node"},
		{"run --kubernetes 1.33", `--kubernetes: "1.33" is neither`},
		{"run --kubernetes v1.20.0", "--kubernetes: v1.20.0 is not supported"},
		{"run --kubernetes .", "has no kube-apiserver"},
		{"run --kubelet absent", "--kubelet: stat absent"},
		{"run --kubelet text", "--kubelet: text is not a Linux program"},
		{"run --feature-gates AllAlpha=maybe", `--feature-gates: "AllAlpha=maybe"`},
		{"run --feature-gates NoSuchGate=true", "NoSuchGate"},
	} {
		t.Run(tc.args, func(t *testing.T) {
			code, stdout, stderr := disarmed(t, strings.Fields(tc.args)...)
			if code != 2 || stdout != "" || !strings.Contains(stderr, tc.want) {
				t.Errorf("it exited %d, printed %q and complained %q; want 2 and %q", code, stdout, stderr, tc.want)
			}
		})
	}
}

func TestListShowsEveryGuarantee(t *testing.T) {
	code, stdout, stderr := disarmed(t, "list", "--json")
	var listed []map[string]json.RawMessage
	if err := json.Unmarshal([]byte(stdout), &listed); code != 0 || stderr != "" || err != nil || len(listed) == 0 {
		t.Fatalf("list --json exited %d, complained %q and printed no array of objects: %v", code, stderr, err)
	}
	code, table, _ := disarmed(t, "list")
	if code != 0 {
		t.Errorf("list exited %d", code)
	}
	for _, e := range guarantee.All() {
		if !slices.ContainsFunc(listed, func(l map[string]json.RawMessage) bool { return string(l["id"]) == `"`+e.ID+`"` }) {
			t.Errorf("list --json has no id %s", e.ID)
		}
		if !strings.Contains(table, e.ID+" ") || !strings.Contains(table, e.Claim) {
			t.Errorf("list lacks %s or its claim", e.ID)
		}
	}
}

func TestAClusterHasOnlyTheWorkersThatAreNeeded(t *testing.T) {
	for args, want := range map[string]string{
		"run":                            "12 workers",
		"run --focus conflict-rules":     "1 worker",
		"run --focus policy-validation":  "1 worker",
		"run --focus rolls-node-by-node": "2 workers",
		"run --focus conflict-rules --focus rolls-node-by-node":                    "3 workers",
		"run --focus conflict-rules --keep":                                        "2 workers",
		"run --focus conflict-rules --kind-config ../../kind-configs/default.yaml": "12 workers",
		"run --profile node": "1 worker",
		"explore":            "12 workers",
	} {
		if code, stdout, stderr := disarmed(t, append(strings.Fields(args), "--dry-run")...); code != 0 || !strings.Contains(stdout, "with "+want+",") {
			t.Errorf("%s exited %d, and does not make %s: %s%s", args, code, want, stdout, stderr)
		}
	}
}

func TestASignalEndsTheReadingOfAFile(t *testing.T) {
	for _, name := range []string{"try", "check"} {
		pipe := filepath.Join(t.TempDir(), "endless")
		if err := syscall.Mkfifo(pipe, 0o600); err != nil {
			t.Fatal(err)
		}
		ctx, signal := context.WithCancel(t.Context())
		var stderr strings.Builder
		exited := make(chan int)
		go func() { exited <- execute(ctx, []string{name, pipe}, io.Discard, &stderr) }()
		// This returns once the command has opened the other end.
		writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		signal()
		if code := <-exited; code != report.ExitNoVerdict || !strings.Contains(stderr.String(), "cut short") {
			t.Errorf("%s exited %d, and complained %q", name, code, &stderr)
		}
		if err := writer.Close(); err != nil {
			t.Error(err)
		}
	}
}

package scenario_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podproof/podproof/internal/scenario"
)

func load(content string) (*scenario.Input, error) {
	return scenario.Load([]string{"-"}, strings.NewReader(content))
}

func mustLoad(t *testing.T, paths ...string) *scenario.Input {
	t.Helper()
	in, err := scenario.Load(paths, nil)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func TestScenariosReadBackAsTheyAreWritten(t *testing.T) {
	examples, _ := filepath.Glob("../../examples/scenarios/*.yaml")
	if len(examples) == 0 {
		t.Fatal("there is no example")
	}
	for _, path := range append(examples, "testdata/format-1.yaml", "testdata/format-2.yaml") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			first := mustLoad(t, path)
			content, _ := os.ReadFile(path)
			_, list, _ := bytes.Cut(content, []byte("steps:"))
			if steps := bytes.Count(list, []byte("\n  - ")); steps != len(first.Steps) {
				t.Errorf("it has %d steps, and %d were read", steps, len(first.Steps))
			}
			if lines := bytes.Count(content, []byte("\n")); lines >= 40 && strings.Contains(path, "examples") {
				t.Errorf("it has %d lines", lines)
			}
			written := first.YAML()
			second, err := load(written)
			if err != nil {
				t.Fatalf("%v in:\n%s", err, written)
			}
			if diff := cmp.Diff(first.Scenario, second.Scenario); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestObjectsFromAClusterAreAsNew(t *testing.T) {
	in := mustLoad(t, "testdata/from-kubectl.yaml")
	pod := in.Objects[0].Pod()
	if diff := cmp.Diff(metav1.ObjectMeta{Name: "web-7d9f-x2x", Namespace: "shop", Labels: map[string]string{"app": "web"}}, pod.ObjectMeta); diff != "" {
		t.Error(diff)
	}
	if s := pod.Spec; s.NodeName != "" || s.Priority != nil || pod.Status.Phase != "" {
		t.Errorf("the pod is %+v", pod)
	}
	if class, _ := in.Find("PriorityClass", "shop-high"); !cmp.Equal(class, scenario.NewClass("shop-high", 500)) {
		t.Errorf("its class is %+v", class)
	}
	if _, found := in.Find("ServiceAccount", pod.Spec.ServiceAccountName); !found || in.Images(nil) != nil {
		t.Errorf("it has the account %q: %t, and needs the images %q", pod.Spec.ServiceAccountName, found, in.Images(nil))
	}
	if image := in.WithBusybox("local", true).Objects[0].Pod().Spec.Containers[0].Image; image != "local" || pod.Spec.Containers[0].Image == "local" {
		t.Errorf("the copy has %s, and the original %s", image, pod.Spec.Containers[0].Image)
	}
}

const web = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n  - name: main\n    image: podproof\n"

func TestAFolderGivesItsManifestsAlone(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"a.YML": web, "b.yaml": "", "README.md": "# words", ".#a.yaml": "an editor's lock"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if in := mustLoad(t, dir); len(in.Objects) != 1 {
		t.Errorf("it has %d objects", len(in.Objects))
	}
}

func TestALoadedImageIsFoundByAnyOfItsNames(t *testing.T) {
	in, err := load(strings.Replace(web, "podproof", "nginx", 1))
	if err != nil {
		t.Fatal(err)
	}
	for loaded, missing := range map[string]bool{"docker.io/library/nginx:latest": false, "index.docker.io/nginx": false, "nginx:1.27": true} {
		if got := in.Images([]string{loaded}); (got != nil) != missing {
			t.Errorf("with %s, it needs %q", loaded, got)
		}
	}
}

// BenchmarkLoad should show the same time for a pod at every size.
func BenchmarkLoad(b *testing.B) {
	for _, pods := range []int{1000, 10_000} {
		var objects, steps strings.Builder
		for i := range pods {
			fmt.Fprintf(&objects, "%s---\n", strings.Replace(web, "web", fmt.Sprint("web-", i), 1))
			fmt.Fprintf(&steps, "- delete: {name: web-%d}\n", i)
		}
		b.Run(fmt.Sprint(pods), func(b *testing.B) {
			for b.Loop() {
				in, err := load(objects.String() + "kind: Scenario\nformatVersion: 1\nsteps:\n" + steps.String())
				if err != nil || len(in.Objects) != pods {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*pods), "µs/pod")
		})
	}
}

func TestANameIsFreeAgainOnlyForAStepAndIfDeleted(t *testing.T) {
	const (
		head   = "---\nkind: Scenario\nformatVersion: 1\nsteps:\n"
		remove = "- delete: {name: web}\n"
		create = "- create: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: busybox}]}}\n"
		other  = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n" + head + "- delete: {kind: ConfigMap, name: web}\n"
	)
	for content, free := range map[string]bool{
		web + head + remove + create: true, web + head + create: false, web + "---\n" + web + head + remove: false, web + other + create: false,
	} {
		if _, err := load(content); (err == nil) != free || !free && !strings.Contains(err.Error(), "there is already a Pod") {
			t.Errorf("%q gives %v", content, err)
		}
	}
}

func TestAStepActsOnTheLatestPodOfAName(t *testing.T) {
	in, err := load(web + `---
kind: Scenario
formatVersion: 1
steps:
- exit: {name: web}
- delete: {name: web}
- create: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: second, image: podproof}]}}
- exit: {name: web}
`)
	if err != nil {
		t.Fatal(err)
	}
	if before, after := in.Steps[0].Exit.Container, in.Steps[3].Exit.Container; before != "main" || after != "second" {
		t.Errorf("the steps act on %q and %q", before, after)
	}
}

func TestMistakesNameTheLineAndTheField(t *testing.T) {
	steps := func(list string) string { return web + "---\nkind: Scenario\nformatVersion: 1\nsteps:\n" + list + "\n" }
	for content, want := range map[string]string{
		"":                                     "no pod to try",
		"- a\n":                                "line 1: this is not a Kubernetes object",
		"kind: Pud\napiVersion: v1\n":          `line 1: kind: v1 has no kind "Pud"`,
		"kind: Deployment\napiVersion: v1\n":   "line 2: apiVersion: a Deployment has apps/v1",
		web + "---\n" + web:                    "line 11: metadata.name: there is already a Pod",
		web + "  - name: main\n    image: x\n": "line 8: spec.containers[1].name: Duplicate value",
		web + "  - name: other\n":              "line 8: spec.containers[1].image: Required value",
		web + "  restartPolicy: always\n":      "line 8: spec.restartPolicy: Unsupported value",
		web + "  priorityClassName: high\n":    "line 8: spec.priorityClassName: no file has",
		web + "    args: [forever]\n":          `line 8: spec.containers[0].args: "forever"`,
		web + "    envFrom: [{configMapRef: {name: c}}]\n":        `line 8: spec.containers[0].envFrom[0]: no file has the ConfigMap "c"`,
		web + "  volumes: [{name: s, secret: {secretName: s}}]\n": `line 8: spec.volumes[0]: no file has the Secret "s"`,
		web + "    livenessProbe: {exec: {command: [ls]}}\n":      "line 8: spec.containers[0].livenessProbe.exec.command",
		"kind: Scenario\nformatVersion: 3\nnewField: 1\n":         "line 2: formatVersion: the scenario is in format 3",
		"kind: Scenario\n":                                                            "needs `formatVersion: 2`",
		steps("- fault: reboot"):                                                      `line 12: steps[0].fault: "reboot" is not one of`,
		steps("- sleep: 3s"):                                                          "line 12: steps[0].sleep: there is no such field",
		steps("- wait: 3s\n  fault: none"):                                            "line 12: steps[0]: a step does one thing",
		steps("- wait: soon"):                                                         `line 12: steps[0].wait: "soon" is not`,
		steps("- wait: web happy"):                                                    `"happy" is not one of`,
		steps("- delete: {name: wbe}"):                                                `no Pod named "wbe"`,
		steps("- exit: {name: web, code: 256}"):                                       "line 12: steps[0].exit.code: expected a whole number of 8 bits",
		steps("- exit: {name: web, container: x}"):                                    `has no container "x"`,
		steps("- probe: {name: web, kind: startup, answer: fail}"):                    "no exec startup probe",
		steps("- kubelet: stop"):                                                      "line 12: steps[0].kubelet: no later step starts",
		steps("- kubelet: start"):                                                     "no earlier step stopped",
		steps("- kubelet: stop\n- fault: power-cut"):                                  "line 13: steps[1].fault: this needs the kubelet",
		steps("- kubelet: stop\n- wait: 1m\n- kubelet: start"):                        "30s at most",
		steps("- partition: begin"):                                                   "line 12: steps[0].partition: no later step ends",
		steps("- partition: end"):                                                     "no earlier step began",
		steps("- partition: begin\n- wait: web ready\n- partition: end"):              "cut off from the API server",
		steps("- partition: begin\n- wait: 5m\n- partition: end"):                     "4m0s at most",
		steps("- crashPoint: {before: StopContainer}"):                                "would be held for good",
		steps("- crashPoint: {before: Stop, fault: none}"):                            `steps[0].crashPoint.before: "Stop" is not one of`,
		steps("- crashPoint: {name: web, fault: none}"):                               "either before or after",
		steps("- crashPoint: {name: wbe, after: Status, fault: none}"):                `no Pod named "wbe"`,
		steps("- crashPoint: {container: main, before: RunPodSandbox, fault: none}"):  "about a whole pod",
		steps("- fault: call-failure"):                                                "needs an earlier crashPoint",
		steps("- wait: held"):                                                         "no earlier crashPoint",
		steps("- wait: 1s\nendsAs: {web: fine}"):                                      `"fine" is not one of`,
		steps("- taint: {key: a, effect: Evict}"):                                     "steps[0].taint.effect",
		steps("- patch: {name: web, with: {spec: {nodeSelector: null}}}"):             "line 12: steps[0].patch.with: a patch cannot change where pods go",
		steps("- patch: {name: web, with: {spek: {}}}"):                               `line 12: steps[0].patch.with: unknown field "spek"`,
		steps("- expect: {name: web}"):                                                "it asserts nothing",
		steps("- expect: {name: web, phase: running}"):                                `steps[0].expect.phase: "running" is not one of`,
		steps("- expect: {name: web, conditions: {Ready: maybe}}"):                    "is not True, False or Unknown",
		steps("- expect: {name: web, exitCode: 0, within: 1s, notBefore: 2s}"):        "shorter than within",
		steps("- expect: {name: web, phase: Failed}\n  optional: true"):               "cannot be optional",
		steps("- expect: {name: web, restarts: 1}"):                                   "the fields here are conditions, container, exitCode, kind, name, notBefore, phase, reason, restartCount, stays, within",
		steps("- expect: {name: web, conditions: {ready: true}}"):                     `steps[0].expect.conditions: "ready" is not one of`,
		steps("- expect: {name: web, phase: Failed, within: 30}"):                     "within: expected a duration such as 30s",
		steps("- delete: {name: web, kind: Deployment}"):                              "there is a Pod of that name",
		steps("- exec: {name: web}"):                                                  "steps[0].exec.command: it is missing",
		steps("- exec: {name: web, command: [id], output: 010}"):                      "put it in quotes, or it reads as 8",
		steps("- pressure: memory"):                                                   "no later step ends the pressure",
		steps("- pressure: memory\n- fault: power-cut\n- pressure: end"):              "line 13: steps[1]: a fault cannot come",
		steps("- kubeletSettings: {maxPods: -1}"):                                     "maxPods",
		steps("- kubeletSettings: {maxPod: 1}"):                                       "steps[0].kubeletSettings.maxPod: there is no such field",
		steps("- removeStaticPod: {name: web}"):                                       "no static pod",
		web + "    resources: {requests: {cpu: '1e100000000'}}\n":                     "line 8: spec.containers[0].resources.requests.cpu: \"1e100000000\" is past the limit",
		steps("- patch: {name: web, with: {spec: {overhead: {cpu: '1e-99999999'}}}}"): "past the limit of a quantity",
		steps("- label: {a b: c}"):                                                    `steps[0].label: "a b"`,
		steps("- create: {kind: Pod, apiVersion: v1, spek: {}}"):                      "line 12: steps[0].create.spek: there is no such field",
	} {
		if _, err := load(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", content, err, want)
		}
	}
}

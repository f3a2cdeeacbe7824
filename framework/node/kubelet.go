package node

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/internal/base/command"
	"github.com/podproof/podproof/reference/podorder"
)

// changeLimit is longer than any spec.
const changeLimit = 15 * time.Minute

// KubeletSettings is a change to a node's kubelet. Empty fields change nothing.
type KubeletSettings struct {
	// Program is the path, on the node, of another kubelet to run.
	Program string `json:"-"`

	FeatureGates        map[string]bool   `json:"featureGates,omitempty"`
	EvictionHard        map[string]string `json:"evictionHard,omitempty"`
	ShutdownGracePeriod string            `json:"shutdownGracePeriod,omitempty"`
	// ShutdownGracePeriodByPodPriority also has logind wait for that long.
	ShutdownGracePeriodByPodPriority []podorder.ShutdownGroup `json:"-"`
	CrashLoopBackOff                 BackOff                  `json:"crashLoopBackOff,omitzero"`
	// CPUManagerPolicy needs CPU in KubeReserved. The checkpoints of the CPU and memory managers are deleted before and after.
	CPUManagerPolicy         string            `json:"cpuManagerPolicy,omitempty"`
	KubeReserved             map[string]string `json:"kubeReserved,omitempty"`
	ContainerRuntimeEndpoint string            `json:"containerRuntimeEndpoint,omitempty"`
	VolumeStatsAggPeriod     string            `json:"volumeStatsAggPeriod,omitempty"`
	// Fields are any others of a KubeletConfiguration, as a JSON merge patch.
	Fields json.RawMessage `json:"-"`
	// DropIns are further files for its --config-dir, by name. The other settings outrank them.
	DropIns map[string]string `json:"-"`
	// Standalone takes its kubeconfig away. It then stops every pod but the static ones, and obeys any client with a certificate.
	Standalone bool `json:"-"`
	// Kubeconfig is the path, on the node, of one to use in place of its own.
	Kubeconfig string `json:"-"`
}

// BackOff is the kubelet's settings for containers that crash.
type BackOff struct {
	MaxContainerRestartPeriod metav1.Duration `json:"maxContainerRestartPeriod"`
}

// KubeletChange returns the change that restarts the node's kubelet with other settings.
func (n Node) KubeletChange(ctx context.Context, settings KubeletSettings) (Change, error) {
	// An earlier change may be in force, so the node is surveyed anew.
	d, args, err := n.describe(ctx, KubeletConfiguration{})
	var current string
	if err == nil && d.KubeletConfig != "" {
		current, err = n.Run(ctx, `cat "$1"`, d.KubeletConfig)
	}
	if err != nil {
		return Change{}, err
	}
	l, err := settings.layers(current, args)
	if err != nil {
		return Change{}, fmt.Errorf("changing the kubelet of node %s: %w", n.Name, err)
	}
	var inhibit int64
	for _, group := range settings.ShutdownGracePeriodByPodPriority {
		inhibit += group.Seconds
	}
	q, dropIns := command.Quote, ":"
	for name, content := range settings.DropIns {
		dropIns += fmt.Sprintf("; printf %%s %s >dropins/%s", q(content), q(name))
	}
	change := faultWith(fault.KubeletSettings, fmt.Sprintf("program=%s config=%s dropin=%s dropins=%s start=%s inhibit=%d policy=%s\nmore_dropins() { %s; }",
		q(settings.Program), q(l.config), q(l.dropIn), q(l.dropInDir), q(execStart(d.KubeletProgram, l.args)), inhibit, q(settings.CPUManagerPolicy), dropIns)).Change
	change.Limit = changeLimit
	return change, nil
}

// KubeconfigForPort returns the path of a copy of the kubelet's kubeconfig that names another port of the API server's host, and the change that makes it.
func KubeconfigForPort(port int) (string, Change) {
	const file = "/run/podproof-kubeconfig"
	return file, Change{
		Name:  "kubeconfig",
		Do:    fmt.Sprintf(`(umask 077; sed -E '/^ *server:/s/:[0-9]+$/:%d/' "$KUBELET_KUBECONFIG" >%s)`, port, file),
		Undo:  "rm -f " + file,
		Limit: changeLimit,
	}
}

// ownDropIns is the --config-dir of a kubelet that has only flags.
const ownDropIns = "/run/podproof-kubelet.conf.d"

// layers are the places that settings must go into. Each outranks the one before, and one that the kubelet does not use is empty.
type layers struct {
	config            string
	dropIn, dropInDir string
	args              []string
}

// layers takes the content of the kubelet's --config, and its arguments.
func (s KubeletSettings) layers(config string, args []string) (l layers, err error) {
	if reflect.DeepEqual(s, KubeletSettings{Program: s.Program}) { // With no mount but its own, it can be undone at any time.
		return layers{}, nil
	}
	flags := kubeletFlags()
	flags.StringVar(&l.dropInDir, "config-dir", "", "")
	asFlags := map[string][]string{}
	for _, gate := range slices.Sorted(maps.Keys(s.FeatureGates)) {
		asFlags["feature-gates"] = append(asFlags["feature-gates"], fmt.Sprint(gate, "=", s.FeatureGates[gate]))
	}
	for _, signal := range slices.Sorted(maps.Keys(s.EvictionHard)) {
		asFlags["eviction-hard"] = append(asFlags["eviction-hard"], signal+"<"+s.EvictionHard[signal])
	}
	if s.ContainerRuntimeEndpoint != "" {
		asFlags["container-runtime-endpoint"] = []string{s.ContainerRuntimeEndpoint}
	}
	if s.Kubeconfig != "" {
		asFlags["kubeconfig"] = []string{s.Kubeconfig}
	}
	if s.Standalone {
		asFlags["kubeconfig"], asFlags["bootstrap-kubeconfig"] = nil, nil
	}
	for name := range asFlags {
		flags.String(name, "", "")
	}
	if err := flags.Parse(args); err != nil {
		return layers{}, err
	}
	var more []string // A flag that holds a map adds to it when it is repeated.
	for _, name := range slices.Sorted(maps.Keys(asFlags)) {
		if flags.Changed(name) {
			more = append(more, "--"+name+"="+strings.Join(asFlags[name], ","))
		}
	}
	if (config == "" || len(s.DropIns) > 0) && l.dropInDir == "" {
		l.dropInDir, more = ownDropIns, append(more, "--config-dir="+ownDropIns)
	}
	if len(more) > 0 {
		l.args = slices.Concat(args, more)
	}
	if l.dropInDir != "" {
		l.dropIn = string(s.patch())
	}
	if config != "" {
		changed, err := s.applyTo([]byte(config))
		l.config = string(changed)
		return l, err
	}
	return l, nil
}

// patch returns the settings as a JSON merge patch, which is also what a drop-in is.
func (s KubeletSettings) patch() []byte {
	patch := struct {
		metav1.TypeMeta
		KubeletSettings
		Critical       json.RawMessage `json:"shutdownGracePeriodCriticalPods,omitempty"`
		ByPriority     json.RawMessage `json:"shutdownGracePeriodByPodPriority,omitempty"`
		Authentication json.RawMessage `json:"authentication,omitempty"`
		Authorization  json.RawMessage `json:"authorization,omitempty"`
	}{TypeMeta: metav1.TypeMeta{APIVersion: "kubelet.config.k8s.io/v1beta1", Kind: "KubeletConfiguration"}, KubeletSettings: s}
	if s.ShutdownGracePeriod != "" {
		// A kubelet does not start if the node's other periods contradict this one.
		patch.Critical, patch.ByPriority = json.RawMessage("null"), json.RawMessage("null")
	}
	if len(s.ShutdownGracePeriodByPodPriority) > 0 {
		patch.ShutdownGracePeriod, patch.Critical = "0s", json.RawMessage(`"0s"`)
		patch.ByPriority, _ = json.Marshal(s.ShutdownGracePeriodByPodPriority)
	}
	if s.Standalone {
		patch.Authentication, patch.Authorization = json.RawMessage(`{"webhook": {"enabled": false}}`), json.RawMessage(`{"mode": "AlwaysAllow"}`)
	}
	content, _ := json.Marshal(patch) // It has only plain values.
	if merged, err := jsonpatch.MergeMergePatches(content, s.Fields); len(s.Fields) > 0 && err == nil {
		return merged
	}
	return content
}

func (s KubeletSettings) applyTo(config []byte) ([]byte, error) {
	original, err := yaml.YAMLToJSON(config)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(original, s.patch())
}

// execStart writes a command as a systemd unit has it, or nothing if there are no arguments.
func execStart(program string, args []string) (line string) {
	if len(args) == 0 {
		return ""
	}
	for _, word := range append([]string{program}, args...) {
		line += strings.NewReplacer("%", "%%", "$", "$$").Replace(strconv.Quote(word)) + " "
	}
	return strings.TrimSpace(line)
}

// StaticPodChange returns the change that puts a static pod into the kubelet's folder of them.
func StaticPodChange(dir, name string, manifest []byte) Change {
	// The kubelet ignores a file whose name begins with a dot.
	file, draft := command.Quote(path.Join(dir, name+".json")), command.Quote(path.Join(dir, "."+name))
	return Change{
		Name:  "static-pod",
		Do:    fmt.Sprintf("printf %%s %s >%s\nmv %[2]s %s", command.Quote(string(manifest)), draft, file),
		Undo:  "rm -f " + draft + " " + file,
		Limit: changeLimit,
	}
}

package node

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/podproof/podproof/framework/fault"
	"github.com/podproof/podproof/internal/base/command"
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
}

// KubeletChange returns the change that restarts the node's kubelet with other settings.
func (n Node) KubeletChange(ctx context.Context, settings KubeletSettings) (Change, error) {
	d, err := n.described(ctx)
	if err != nil {
		return Change{}, err
	}
	if d.KubeletConfig == "" {
		return Change{}, fmt.Errorf("the kubelet of node %s has no --config file to change", n.Name)
	}
	current, err := n.Run(ctx, `cat "$1"`, d.KubeletConfig)
	if err != nil {
		return Change{}, err
	}
	config, err := settings.applyTo([]byte(current))
	if err != nil {
		return Change{}, fmt.Errorf("changing %s: %w", d.KubeletConfig, err)
	}
	change := faultWith(fault.KubeletSettings, "config="+command.Quote(string(config))+" program="+command.Quote(settings.Program)).Change
	change.Limit = changeLimit
	return change, nil
}

func (s KubeletSettings) applyTo(config []byte) ([]byte, error) {
	original, err := yaml.YAMLToJSON(config)
	if err != nil {
		return nil, err
	}
	patch, err := json.Marshal(s)
	if err == nil && s.ShutdownGracePeriod != "" {
		// A kubelet does not start if the node's other periods contradict this one.
		original, err = jsonpatch.MergePatch(original, []byte(`{"shutdownGracePeriodCriticalPods": null, "shutdownGracePeriodByPodPriority": null}`))
	}
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(original, patch)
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

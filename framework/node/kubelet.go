package node

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/podproof/podproof/internal/command"
)

const (
	kubeletConfigPath = "/var/lib/kubelet/config.yaml"
	// changeLimit is longer than any spec.
	changeLimit = 15 * time.Minute
)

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
	current, err := n.Run(ctx, `cat "$1"`, kubeletConfigPath)
	if err != nil {
		return Change{}, err
	}
	config, err := settings.applyTo([]byte(current))
	if err != nil {
		return Change{}, fmt.Errorf("changing %s: %w", kubeletConfigPath, err)
	}
	// Both files are covered by mounts, so the originals are never written to.
	do := fmt.Sprintf("printf %%s %s >config\nmount --bind config %s\n", command.Quote(string(config)), kubeletConfigPath)
	undo := "trap 'systemctl restart kubelet' EXIT\numount --lazy " + kubeletConfigPath + "\n"
	if settings.Program != "" {
		do += fmt.Sprintf("mount --bind %s \"$(command -v kubelet)\"\n", command.Quote(settings.Program))
		undo += "umount --lazy \"$(command -v kubelet)\"\n"
	}
	return Change{Name: "kubelet-settings", Do: do + "stop_unit kubelet TERM\nstart_unit kubelet", Undo: undo, Limit: changeLimit}, nil
}

func (s KubeletSettings) applyTo(config []byte) ([]byte, error) {
	original, err := yaml.YAMLToJSON(config)
	if err != nil {
		return nil, err
	}
	patch, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(original, patch)
}

// StaticPodChange returns the change that gives the kubelet a static pod.
func StaticPodChange(name string, manifest []byte) Change {
	file := command.Quote("/etc/kubernetes/manifests/" + name + ".json")
	return Change{
		Name:  "static-pod",
		Do:    fmt.Sprintf("printf %%s %s >manifest\ncp manifest /etc/kubernetes/podproof.new\nmv /etc/kubernetes/podproof.new %s", command.Quote(string(manifest)), file),
		Undo:  "rm -f " + file,
		Limit: changeLimit,
	}
}

package cluster_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/podproof/podproof/internal/provision/cluster"
)

const (
	head = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n"
	// small ends inside its last worker, so that a test can add to either.
	small = head + "nodes:\n- role: control-plane\n- role: worker\n- role: worker\n"
)

func writeConfig(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kind.yaml")
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func ports(mappings string) string {
	return small + "  extraPortMappings: [" + mappings + "]\n"
}

func TestShippedConfigsRunEverySpec(t *testing.T) {
	paths, _ := filepath.Glob("../../../kind-configs/*")
	if len(paths) == 0 {
		t.Fatal("kind-configs is empty")
	}
	const builtIn = ""
	for _, path := range append(paths, builtIn) {
		if config, err := cluster.LoadConfig(path); err != nil {
			t.Error(err)
		} else if config.Workers() < 2 {
			t.Errorf("%q has %d workers, and a pod move needs two", path, config.Workers())
		}
	}
}

func TestLoadConfigReadsTwoWorkers(t *testing.T) {
	for name, content := range map[string]string{
		"saved on Windows":     "\ufeff" + strings.ReplaceAll(small, "\n", "\r\n"),
		"no final newline":     strings.TrimSpace(small),
		"document markers":     "---\n" + small + "---\n# nothing more\n",
		"anchors":              head + "nodes:\n- role: control-plane\n- &worker {role: worker}\n- *worker\n",
		"JSON":                 `{"kind": "Cluster", "apiVersion": "kind.x-k8s.io/v1alpha4", "nodes": [{}, {"role": "worker"}, {"role": "worker"}]}`,
		"odd space in comment": small + "# see\u00a0kind\n",
		"networking":           small + "networking: {ipFamily: ipv4, podSubnet: 10.9.0.0/16, apiServerAddress: 127.0.0.1, kubeProxyMode: nftables}\n",
		"patch":                small + "  kubeadmConfigPatches:\n  - |\n    kind: JoinConfiguration\n",
		"ports left to kind":   ports("{containerPort: 80}, {containerPort: 81}"),
		"two protocols":        ports("{hostPort: 53}, {hostPort: 53, protocol: udp}"),
		"two addresses":        ports("{hostPort: 80, listenAddress: 127.0.0.1}, {hostPort: 80, listenAddress: 127.0.0.2}"),
	} {
		t.Run(name, func(t *testing.T) {
			config, err := cluster.LoadConfig(writeConfig(t, content))
			if err != nil {
				t.Fatal(err)
			}
			if config.Workers() != 2 {
				t.Errorf("it has %d workers", config.Workers())
			}
		})
	}
}

func TestLoadConfigKeepsImageAndGates(t *testing.T) {
	config, err := cluster.LoadConfig(writeConfig(t, head+"featureGates: {Alpha: true}\nnodes:\n- {image: mine}\n- {role: worker, image: mine}\n"))
	if err != nil {
		t.Fatal(err)
	}
	if config.Image() != "mine" || !config.FeatureGates["Alpha"] {
		t.Errorf("it has the image %q and the gates %v", config.Image(), config.FeatureGates)
	}
}

func TestLoadConfigNamesTheFileAndTheCause(t *testing.T) {
	file := func(content string) string { return writeConfig(t, content) }
	for _, tc := range []struct{ name, path, want string }{
		{"absent", filepath.Join(t.TempDir(), "kind.yaml"), "no such file"},
		{"a folder", t.TempDir(), "is a directory"},
		{"huge", file(small + strings.Repeat("#", 1<<20)), "larger than the limit"},
		{"endless", file(small + "featureGates: &a {a: *a}\n"), "nested deeper than the limit"},
		{"empty", file(""), "0 YAML documents"},
		{"two documents", file(small + "---\n" + small), "2 YAML documents"},
		{"not YAML", file(head + "nodes: [\n"), "line 3"},
		{"tab", file(head + "nodes:\n\t- role: worker\n"), "line 4 is indented with a tab"},
		{"no-break space", file(strings.Replace(small, ": ", ":\u00a0", 1)), "line 1 has a no-break space"},
		{"unknown field", file(small + "workers: 3\n"), "line 7: workers: there is no such field"},
		{"repeated field", file(small + "nodes: []\n"), "line 7: nodes: it is given twice"},
		{"wrong kind", file(strings.Replace(small, "Cluster", "CLUSTER", 1)), `kind "CLUSTER"`},
		{"old version", file(strings.Replace(small, "v1alpha4", "v1alpha3", 1)), "v1alpha3"},
		{"no nodes", file(head), "no worker"},
		{"no control plane", file(head + "nodes:\n- role: worker\n"), "0 control-plane nodes"},
		{"two control planes", file(small + "- role: control-plane\n"), "2 control-plane nodes"},
		{"unknown role", file(small + "- role: master\n"), `line 7: nodes[3].role: "master"`},
		{"mixed images", file(small + "  image: mine\n"), "nodes[2].image"},
		{"absent mount", file(small + "  extraMounts: [{hostPath: no-such-folder, containerPath: /x}]\n"), "no-such-folder"},
		{"port out of range", file(ports("{hostPort: 70000, containerPort: 80}")), "70000:80"},
		{"host name to listen on", file(ports("{hostPort: 80, listenAddress: localhost}")), `listenAddress "localhost"`},
		{"port mapped twice", file(ports("{hostPort: 80}, {hostPort: 80, protocol: tcp, listenAddress: 127.0.0.1}")), "port 80 is mapped twice"},
		{"IPv6", file(small + "networking: {ipFamily: ipv6}\n"), "networking.ipFamily"},
		{"proxy mode", file(small + "networking: {kubeProxyMode: userspace}\n"), "networking.kubeProxyMode"},
		{"API port", file(small + "networking: {apiServerPort: 70000}\n"), "networking.apiServerPort"},
		{"API address", file(small + "networking: {apiServerAddress: localhost}\n"), "networking.apiServerAddress"},
		{"pod subnet", file(small + "networking: {podSubnet: 10.9.0.0}\n"), "networking.podSubnet"},
		{"service subnet", file(small + "networking: {serviceSubnet: 'fd00::/112'}\n"), "networking.serviceSubnet"},
		{"cluster's patch", file(small + "kubeadmConfigPatches: ['kind: [']\n"), `patch that begins "kind: ["`},
		{"node's patch", file(small + "  kubeadmConfigPatches: [words]\n"), `patch that begins "words"`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, err := cluster.LoadConfig(tc.path)
			if err == nil || !strings.Contains(err.Error(), tc.want) || !strings.Contains(err.Error(), tc.path) {
				t.Errorf("LoadConfig = %v, want an error with the path and %q", err, tc.want)
			}
		})
	}
}

package cluster

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/podproof/podproof"
	"github.com/podproof/podproof/internal/base/document"
)

const (
	apiVersion = "kind.x-k8s.io/v1alpha4"
	// maxConfigSize is far above any real kind file.
	maxConfigSize = 1 << 20
)

// Config is a kind file that podproof can make a cluster from.
type Config struct {
	v1alpha4.Cluster
}

// LoadConfig reads and checks a kind file; an empty path means the default one.
// kind's own checks are private, and run only once an engine and image exist.
func LoadConfig(path string) (*Config, error) {
	content, err := readConfig(path)
	if err != nil {
		return nil, fmt.Errorf("kind config: %w", err)
	}
	documents, err := document.Read("kind config "+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("kind config %s: it holds %d YAML documents; expected one", path, len(documents))
	}
	c, root := &Config{}, documents[0]
	if kind, version := root.At("kind").Text(), root.At("apiVersion").Text(); kind != "Cluster" || version != apiVersion {
		return nil, root.Errorf("it has kind %q and apiVersion %q; expected Cluster and %s", kind, version, apiVersion)
	}
	if err := root.DecodeYAML(&c.Cluster); err != nil {
		return nil, err
	}
	return c, cmp.Or(c.checkNodes(root), c.checkNetworking(root), c.checkPatches(root))
}

// KeepWorkers drops the last nodes until the cluster has no more workers than count.
func (c *Config) KeepWorkers(count int) {
	for c.Workers() > count {
		c.Nodes = c.Nodes[:len(c.Nodes)-1]
	}
}

func readConfig(path string) ([]byte, error) {
	if path == "" {
		return fs.ReadFile(podproof.Files, "kind-configs/default.yaml")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxConfigSize+1))
	if len(content) > maxConfigSize {
		return nil, fmt.Errorf("%s is larger than the limit of 1 MiB", path)
	}
	return content, err
}

// Workers returns the number of worker nodes.
func (c *Config) Workers() int {
	workers := 0
	for _, node := range c.Nodes {
		if node.Role == v1alpha4.WorkerRole {
			workers++
		}
	}
	return workers
}

// Image returns the node image that the file names, if any.
func (c *Config) Image() string {
	return c.Nodes[0].Image
}

func (c *Config) checkNodes(root document.Node) error {
	for i, node := range c.Nodes {
		if err := c.checkNode(node, root.At(fmt.Sprintf("nodes[%d]", i))); err != nil {
			return err
		}
	}
	if c.Workers() == 0 {
		return root.At("nodes").Errorf("there is no worker, and specs never run on the control plane")
	}
	if n := len(c.Nodes) - c.Workers(); n != 1 {
		return root.At("nodes").Errorf("there are %d control-plane nodes; podproof needs exactly one", n)
	}
	return nil
}

func (c *Config) checkNode(node v1alpha4.Node, source document.Node) error {
	if !slices.Contains([]v1alpha4.NodeRole{"", v1alpha4.ControlPlaneRole, v1alpha4.WorkerRole}, node.Role) {
		return source.At("role").Errorf("%q is neither control-plane nor worker", node.Role)
	}
	if node.Image != c.Image() {
		return source.At("image").Errorf("every node must name the same image, or none")
	}
	for _, mount := range node.ExtraMounts {
		if _, err := os.Stat(mount.HostPath); err != nil {
			return source.At("extraMounts").Errorf("%v", err)
		}
	}
	for i, m := range node.ExtraPortMappings {
		if !validPort(m.HostPort) || !validPort(m.ContainerPort) {
			return source.At("extraPortMappings").Errorf("%d:%d is not a pair of ports", m.HostPort, m.ContainerPort)
		}
		if _, err := netip.ParseAddr(m.ListenAddress); m.ListenAddress != "" && err != nil {
			return source.At("extraPortMappings").Errorf("listenAddress %q is not an IP address", m.ListenAddress)
		}
		if slices.ContainsFunc(node.ExtraPortMappings[:i], func(earlier v1alpha4.PortMapping) bool { return overlap(earlier, m) }) {
			return source.At("extraPortMappings").Errorf("host port %d is mapped twice", m.HostPort)
		}
	}
	return nil
}

// overlap reports whether two mappings need the same socket on the host.
func overlap(a, b v1alpha4.PortMapping) bool {
	everywhere := func(m v1alpha4.PortMapping) bool {
		return slices.Contains([]string{"", "0.0.0.0", "::"}, m.ListenAddress)
	}
	const tcp = v1alpha4.PortMappingProtocolTCP
	return a.HostPort > 0 && a.HostPort == b.HostPort && cmp.Or(a.Protocol, tcp) == cmp.Or(b.Protocol, tcp) &&
		(a.ListenAddress == b.ListenAddress || everywhere(a) || everywhere(b))
}

// validPort allows 0 and -1, which ask kind and the engine to pick.
func validPort(port int32) bool {
	return port >= -1 && port <= 65535
}

func (c *Config) checkNetworking(root document.Node) error {
	n := c.Networking
	if n.IPFamily != "" && n.IPFamily != v1alpha4.IPv4Family {
		return root.At("networking.ipFamily").Errorf("podproof supports ipv4, not %q", n.IPFamily)
	}
	if !slices.Contains([]v1alpha4.ProxyMode{"", "none", "iptables", "ipvs", "nftables"}, n.KubeProxyMode) {
		return root.At("networking.kubeProxyMode").Errorf("unknown mode %q", n.KubeProxyMode)
	}
	if !validPort(n.APIServerPort) {
		return root.At("networking.apiServerPort").Errorf("%d is not a port", n.APIServerPort)
	}
	if _, err := netip.ParseAddr(n.APIServerAddress); n.APIServerAddress != "" && err != nil {
		return root.At("networking.apiServerAddress").Errorf("%q is not an IP address", n.APIServerAddress)
	}
	for field, subnet := range map[string]string{"podSubnet": n.PodSubnet, "serviceSubnet": n.ServiceSubnet} {
		if prefix, err := netip.ParsePrefix(subnet); subnet != "" && (err != nil || !prefix.Addr().Is4()) {
			return root.At("networking."+field).Errorf("%q is not an IPv4 subnet", subnet)
		}
	}
	return nil
}

func (c *Config) checkPatches(root document.Node) error {
	patches := slices.Clone(c.KubeadmConfigPatches)
	for _, node := range c.Nodes {
		patches = append(patches, node.KubeadmConfigPatches...)
	}
	for _, patch := range patches {
		var target struct{ Kind string }
		if err := yaml.Unmarshal([]byte(patch), &target); err != nil {
			first, _, _ := strings.Cut(strings.TrimSpace(patch), "\n")
			return root.At("kubeadmConfigPatches").Errorf("the patch that begins %q: %v", first, err)
		}
	}
	return nil
}

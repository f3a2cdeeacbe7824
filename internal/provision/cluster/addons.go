package cluster

import (
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/podproof/podproof/internal/build/addons"
)

// The add-ons run as systemd units, so that they need no image and leave the workers without pods.
const (
	addOnsDir        = "/var/lib/podproof-addons"
	addOnsKubeconfig = addOnsDir + "/kubeconfig"
	// volumesDir is also named in the fault scratch-disks.
	volumesDir = "/var/lib/podproof-volumes"
	className  = "standard"
)

// kubeProxyFlags leave alone the kernel settings, which a node may share with its host.
const kubeProxyFlags = "--kubeconfig=" + addOnsKubeconfig + " --detect-local-mode=NodeCIDR --iptables-min-sync-period=0 --iptables-localhost-nodeports=false" +
	" --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0"

// corefile has every name outside the cluster fail at once.
const corefile = `%s:1053 in-addr.arpa:1053 {
	errors
	loadbalance
	kubernetes {
		kubeconfig ` + addOnsKubeconfig + `
		pods insecure
	}
}
.:1053 {
	template ANY ANY {
		rcode NXDOMAIN
	}
}`

const addOnObjects = `
apiVersion: v1
kind: Service
metadata: {name: kube-dns, namespace: kube-system, labels: {k8s-app: kube-dns}}
spec: {clusterIP: %q, ports: [{name: dns, port: 53, protocol: UDP}, {name: dns-tcp, port: 53}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: kube-dns, namespace: kube-system, labels: {kubernetes.io/service-name: kube-dns}}
addressType: IPv4
ports: [{name: dns, port: 1053, protocol: UDP}, {name: dns-tcp, port: 1053}]
endpoints: [{addresses: [%q]}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: ` + className + `, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: podproof.io/local
volumeBindingMode: WaitForFirstConsumer`

// startUnit takes a program on its input, its name, its arguments, and more lines of its unit.
const startUnit = `
cat >"` + addOnsDir + `/$1.new"; chmod +x "` + addOnsDir + `/$1.new"; mv "` + addOnsDir + `/$1.new" "` + addOnsDir + `/$1"
printf '[Service]\nRestart=always\nRestartSec=1\nExecStart=%s\n%s\n[Install]\nWantedBy=multi-user.target\n' "` + addOnsDir + `/$1 $2" "$3" >"/etc/systemd/system/$1.service"
systemctl enable --now "$1"`

// awaitDNS goes through kube-proxy's rules, so it shows that both work.
const awaitDNS = `for _ in $(seq 60); do timeout 1 bash -c ': </dev/tcp/$0/53' "$0" 2>/dev/null && exit; sleep 0.2; done
echo "the DNS Service does not answer:"; journalctl --no-pager -o cat -n 8 -u kube-proxy -u coredns; exit 1`

type kubeletDNS struct {
	ClusterDNS    []string
	ClusterDomain string
}

// StartAddOns gives the cluster Services, DNS, routes between the nodes' pods, and a default storage class.
func (c *Cluster) StartAddOns(ctx context.Context, programs addons.Programs) error {
	var nodes v1.NodeList
	var dns kubeletDNS
	if err := c.readYAML(ctx, &nodes, "kubectl", "get", "nodes", "-o", "json"); err != nil {
		return err
	}
	if err := c.readYAML(ctx, &dns, "cat", "/var/lib/kubelet/config.yaml"); err != nil || len(dns.ClusterDNS) == 0 {
		return fmt.Errorf("finding the kubelet's clusterDNS: %w", err)
	}
	kubeconfig, err := c.output(ctx, c.ControlPlane(), nil, "cat", "/etc/kubernetes/admin.conf")
	if err != nil {
		return err
	}
	var starting errgroup.Group
	for _, node := range nodes.Items {
		starting.Go(func() error {
			if err := c.on(ctx, node.Name, strings.NewReader(kubeconfig), "sh", "-ec", `mkdir -p "${0%/*}"; umask 077; cat >"$0"`, addOnsKubeconfig); err != nil {
				return err
			}
			if err := c.startRole(ctx, node, programs, dns); err != nil {
				return err
			}
			if err := c.startUnit(ctx, node.Name, programs.KubeProxy, "kube-proxy", kubeProxyFlags, routes(node, nodes.Items)); err != nil {
				return err
			}
			return c.on(ctx, node.Name, nil, "sh", "-c", awaitDNS, dns.ClusterDNS[0])
		})
	}
	return starting.Wait()
}

// startRole puts DNS on the control plane, which no fault reaches, and the provisioner on a worker.
func (c *Cluster) startRole(ctx context.Context, node v1.Node, programs addons.Programs, dns kubeletDNS) error {
	if node.Name != c.ControlPlane() {
		return c.startUnit(ctx, node.Name, programs.Provisioner, "provisioner", strings.Join([]string{addOnsKubeconfig, node.Name, className, volumesDir}, " "), "ExecStartPre=mkdir -p "+volumesDir)
	}
	objects := fmt.Sprintf(addOnObjects, dns.ClusterDNS[0], address(node))
	const script = `printf '%s\n' "$0" >` + addOnsDir + `/Corefile; kubectl --kubeconfig ` + addOnsKubeconfig + ` replace --force -f -`
	if err := c.on(ctx, node.Name, strings.NewReader(objects), "sh", "-ec", script, fmt.Sprintf(corefile, dns.ClusterDomain)); err != nil {
		return err
	}
	return c.startUnit(ctx, node.Name, programs.CoreDNS, "coredns", "-conf "+addOnsDir+"/Corefile", "")
}

func (c *Cluster) startUnit(ctx context.Context, node, program, name, arguments, more string) error {
	file, err := os.Open(program)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return c.on(ctx, node, file, "sh", "-ec", startUnit, "sh", name, arguments, more)
}

// routes returns lines of a unit. They fail on a virtual machine, which is behind a NAT of its own.
func routes(from v1.Node, nodes []v1.Node) string {
	lines := "ExecStartPre=sysctl net.ipv4.ip_forward=1\n"
	for _, to := range nodes {
		if to.Name != from.Name {
			lines += fmt.Sprintf("ExecStartPre=-ip route replace %s via %s\n", to.Spec.PodCIDR, address(to))
		}
	}
	return lines
}

func address(node v1.Node) string {
	for _, a := range node.Status.Addresses {
		if a.Type == v1.NodeInternalIP {
			return a.Address
		}
	}
	return ""
}

func (c *Cluster) readYAML(ctx context.Context, into any, args ...string) error {
	out, err := c.Engine.Run(ctx, append([]string{"exec", c.ControlPlane()}, args...)...)
	if err != nil {
		return err
	}
	return yaml.Unmarshal([]byte(out), into)
}

package node

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/podproof/podproof/internal/base/command"
)

// Description is how a node is set up. Faults and specs read it, and assume nothing.
type Description struct {
	// KubeletUnit is the systemd unit that runs KubeletProgram.
	KubeletUnit, KubeletProgram string
	// KubeletConfig is the file of --config, if there is one, and KubeletRoot the folder of --root-dir.
	KubeletConfig, KubeletRoot string
	// KubeletKubeconfig is the file of --kubeconfig.
	KubeletKubeconfig string
	// Runtime is containerd or crio. It and its unit are empty if no unit runs either.
	Runtime, RuntimeUnit string
	// Socket is where the runtime serves CRI.
	Socket string
	// Cgroup is v1 or v2.
	Cgroup string
	// DBus is set if there is a system bus, through which a kubelet hears of a shutdown.
	DBus bool
	// StaticPods is the kubelet's folder of static pods, if it has one.
	StaticPods string
	// SELinux is set if that is enforcing.
	SELinux bool
	// Patches names, with spaces between them, the workarounds that podproof has put on the node.
	Patches string
}

// KubeletConfiguration is the part of a running kubelet's /configz that describes its node.
type KubeletConfiguration struct{ ContainerRuntimeEndpoint, StaticPodPath string }

// survey prints the processes that matter, and then a paragraph for each service.
const survey = `
[ -e /sys/fs/cgroup/cgroup.controllers ] && echo Cgroup=v2 || echo Cgroup=v1
[ ! -e /run/dbus/system_bus_socket ] || echo DBus=yes
! grep -qs 1 /sys/fs/selinux/enforce || echo SELinux=yes
echo Patches=$(ls /run/podproof-patches 2>/dev/null)
for pid in $(grep -lsxE 'kubelet|containerd|crio' /proc/[0-9]*/comm | cut -d / -f 3); do
	printf '%s=%s\t%s\t%s\n' "$pid" "$(cat "/proc/$pid/comm")" "$(readlink "/proc/$pid/exe")" "$(tr '\0\n' '\t ' <"/proc/$pid/cmdline")"
done
echo
systemctl show --state=running,activating,reloading -p Id -p MainPID '*.service'`

// Describe surveys a node whose kubelet is running, with that configuration.
func (n Node) Describe(ctx context.Context, config KubeletConfiguration) (Description, error) {
	d, _, err := n.describe(ctx, config)
	return d, err
}

// describe also returns the kubelet's arguments.
func (n Node) describe(ctx context.Context, config KubeletConfiguration) (d Description, args []string, err error) {
	out, err := n.Run(ctx, survey)
	if err != nil {
		return Description{}, nil, err
	}
	paragraphs := strings.Split(out, "\n\n")
	machine := facts(paragraphs[0])
	d = Description{Cgroup: machine["Cgroup"], DBus: machine["DBus"] != "", StaticPods: config.StaticPodPath, SELinux: machine["SELinux"] != "", Patches: machine["Patches"]}
	flags := kubeletFlags()
	flags.StringVar(&d.KubeletConfig, "config", "", "")
	flags.StringVar(&d.KubeletKubeconfig, "kubeconfig", "", "")
	flags.StringVar(&d.KubeletRoot, "root-dir", "/var/lib/kubelet", "")
	flags.StringVar(&d.Socket, "container-runtime-endpoint", config.ContainerRuntimeEndpoint, "")
	for _, paragraph := range paragraphs[1:] {
		service := facts(paragraph)
		unit, process := strings.TrimSuffix(service["Id"], ".service"), strings.Split(machine[service["MainPID"]], "\t")
		switch name := process[0]; {
		case len(process) < 2:
		case name == "kubelet":
			d.KubeletUnit, d.KubeletProgram, err = unit, strings.TrimSuffix(process[1], " (deleted)"), flags.Parse(process[2:])
			args = process[min(3, len(process)):]
		case d.Runtime == "" || unit == name: // Docker may run a containerd of its own, under another name.
			d.Runtime, d.RuntimeUnit = name, unit
		}
	}
	if d.KubeletUnit == "" {
		return Description{}, nil, fmt.Errorf("no systemd service of node %s is running a kubelet", n.Name)
	}
	d.Socket = cmp.Or(d.Socket, fmt.Sprintf("/run/%s/%[1]s.sock", cmp.Or(d.Runtime, "containerd")))
	return d, args, err
}

func kubeletFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("kubelet", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	return flags
}

// described returns the node's description, and surveys a node that was given none.
func (n Node) described(ctx context.Context) (Description, error) {
	if n.Description != (Description{}) {
		return n.Description, nil
	}
	return n.Describe(ctx, KubeletConfiguration{})
}

// variables returns the description as the shell variables of a change's scripts.
func (d Description) variables() string {
	q := command.Quote
	return fmt.Sprintf("KUBELET_UNIT=%s KUBELET_PROGRAM=%s KUBELET_CONFIG=%s KUBELET_KUBECONFIG=%s KUBELET_ROOT=%s RUNTIME=%s RUNTIME_UNIT=%s\n",
		q(d.KubeletUnit), q(d.KubeletProgram), q(d.KubeletConfig), q(d.KubeletKubeconfig), q(d.KubeletRoot), q(d.Runtime), q(d.RuntimeUnit))
}

// facts reads lines of NAME=VALUE.
func facts(text string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		found[name] = value
	}
	return found
}

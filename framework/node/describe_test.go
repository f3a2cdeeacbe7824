package node

import (
	"context"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// printing is a Shell whose every script prints the same.
type printing struct {
	Shell
	out string
}

func (p printing) Run(context.Context, string, ...string) (string, error) { return p.out, nil }

func TestDescribe(t *testing.T) {
	for name, c := range map[string]struct {
		survey string
		config KubeletConfiguration
		want   Description
	}{
		"a kubeadm node": {
			survey: "Cgroup=v2\nDBus=yes\nSELinux=yes\nPatches=a b\n7=kubelet\t/usr/bin/kubelet\tkubelet\t--v\t2\t--config=/c.yaml\t\n8=containerd\t/bin/containerd\tcontainerd\t\n\n" +
				"MainPID=0\nId=idle.service\n\nMainPID=7\nId=kubelet.service\n\nMainPID=8\nId=containerd.service",
			config: KubeletConfiguration{ContainerRuntimeEndpoint: "unix:///configured", StaticPodPath: "/manifests"},
			want: Description{
				KubeletUnit: "kubelet", KubeletProgram: "/usr/bin/kubelet", KubeletConfig: "/c.yaml", KubeletRoot: "/var/lib/kubelet",
				Runtime: "containerd", RuntimeUnit: "containerd", Socket: "unix:///configured", Cgroup: "v2", DBus: true, StaticPods: "/manifests",
				SELinux: true, Patches: "a b",
			},
		},
		"other units, flags only, and a kubelet inside a pod": {
			survey: "Cgroup=v1\n7=kubelet\t/opt/k (deleted)\tk\t--root-dir\t/data\t--container-runtime-endpoint\t/flag\n8=crio\t/bin/crio\tcrio\n9=kubelet\t/inner\tk\n\n" +
				"Id=node-agent.service\nMainPID=7\n\nId=cri.service\nMainPID=8",
			config: KubeletConfiguration{ContainerRuntimeEndpoint: "/configured"},
			want:   Description{KubeletUnit: "node-agent", KubeletProgram: "/opt/k", KubeletRoot: "/data", Runtime: "crio", RuntimeUnit: "cri", Socket: "/flag", Cgroup: "v1"},
		},
		"two containerds, and no socket named": {
			survey: "Cgroup=v1\n7=kubelet\t/k\tk\n8=containerd\t/c\tc\n9=containerd\t/c\tc\n10=containerd\t/c\tc\n\n" +
				"MainPID=9\nId=a.service\n\nMainPID=8\nId=containerd.service\n\nMainPID=10\nId=z.service\n\nMainPID=7\nId=kubelet.service",
			want: Description{
				KubeletUnit: "kubelet", KubeletProgram: "/k", KubeletRoot: "/var/lib/kubelet",
				Runtime: "containerd", RuntimeUnit: "containerd", Socket: "/run/containerd/containerd.sock", Cgroup: "v1",
			},
		},
	} {
		got, err := Node{Shell: printing{out: c.survey}}.Describe(t.Context(), c.config)
		if diff := cmp.Diff(c.want, got); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestANodeWithoutAKubeletServiceIsRefused(t *testing.T) {
	n := Node{Name: "worker", Shell: printing{out: "Cgroup=v1\n7=kubelet\t/k\tk\n\nMainPID=0\nId=kubelet.service"}}
	if _, err := n.Describe(t.Context(), KubeletConfiguration{}); err == nil || !strings.Contains(err.Error(), "worker is running a kubelet") {
		t.Errorf("it gave %v", err)
	}
}

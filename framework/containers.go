package framework

import (
	"context"
	"errors"
	"strconv"

	"github.com/onsi/ginkgo/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/podproof/podproof/framework/history"
	"github.com/podproof/podproof/framework/node"
	"github.com/podproof/podproof/framework/until"
	"github.com/podproof/podproof/framework/workload"
)

// Exit tells a running container to exit, and returns once it has journaled that.
func (n *Node) Exit(ctx context.Context, pod, container string, code int) {
	ginkgo.GinkgoHelper()
	n.tell(ctx, pod, container, history.Exit, code)
}

// Fill has a running container take memory, up to 64 MiB, and keep it.
func (n *Node) Fill(ctx context.Context, pod, container string, mebibytes int) {
	ginkgo.GinkgoHelper()
	n.tell(ctx, pod, container, history.Fill, mebibytes)
}

func (n *Node) tell(ctx context.Context, pod, container string, action history.Action, argument int) {
	ginkgo.GinkgoHelper()
	before := n.run.recorder.Now()
	Must(n.workloads.Tell(ctx, pod, container, action, argument))
	n.run.Need(ctx, until.Did(pod, container, action, 1, before))
}

// AwaitDeath waits for a container to die, however it does, and notes whether
// it did: the mark has the pod's name, and the fact "alive".
func (n *Node) AwaitDeath(ctx context.Context, pod, container string) {
	ginkgo.GinkgoHelper()
	alive := true
	err := wait.PollUntilContextTimeout(ctx, pollInterval, scaled(outcomeTimeout), true, func(context.Context) (_ bool, err error) {
		alive, err = n.workloads.Alive(ctx, pod, container)
		return !alive, err
	})
	if !errors.Is(err, context.DeadlineExceeded) {
		Must(err)
	}
	n.run.Note(ctx, pod, map[string]string{"alive": strconv.FormatBool(alive)})
}

// SetProbes changes what a container's probes answer, one kind after the other.
func (n *Node) SetProbes(ctx context.Context, pod, container string, answer workload.Answer, kinds ...history.Action) {
	ginkgo.GinkgoHelper()
	Must(n.workloads.SetProbes(ctx, pod, container, answer, kinds...))
}

// RemoveContainer has the runtime forget a container that has exited, as a cleaner other than the kubelet would.
func (n *Node) RemoveContainer(ctx context.Context, pod, container string) {
	ginkgo.GinkgoHelper()
	n.run.recorder.Record(history.Record{Request: &history.Request{Verb: history.RemoveContainer, Pod: pod}})
	// The runtime hears of an exit a moment after the journal.
	Must(poll(ctx, "container "+container+" is removed", func(ctx context.Context) error {
		return n.workloads.RemoveContainer(ctx, n.run.Namespace, pod, container)
	}))
}

// KillSandboxes kills the sandboxes of running pods, whether or not the kubelet is up. It needs history.PauseProcesses.
func (n *Node) KillSandboxes(ctx context.Context, pods ...string) {
	ginkgo.GinkgoHelper()
	var uids []string
	for _, pod := range pods {
		uids = append(uids, string(n.run.Latest(pod).UID))
	}
	release := n.begin(ctx, node.SandboxKill(uids...))
	release()
}

// PodLimits returns the memory limit in bytes, the CPU quota and the CPU weight of a pod's own cgroup, with spaces between them.
func (n *Node) PodLimits(ctx context.Context, pod string) string {
	ginkgo.GinkgoHelper()
	limits, err := n.inside.PodLimits(ctx, n.run.Latest(pod).UID)
	Must(err)
	return limits
}

// Alive reports whether a container's program is running.
func (n *Node) Alive(ctx context.Context, pod, container string) bool {
	alive, _ := n.workloads.Alive(ctx, pod, container) // It fails for one that has never run.
	return alive
}

// Running returns the IDs of the containers that the runtime has running, whoever's they are.
func (n *Node) Running(ctx context.Context) (ids []string, err error) {
	containers, err := n.workloads.Runtime(ctx, metav1.NamespaceAll)
	for _, c := range containers {
		if c.Running {
			ids = append(ids, c.ID)
		}
	}
	return ids, err
}

// AskToExit is Exit without the wait, for a container that may end in some other way first.
func (n *Node) AskToExit(ctx context.Context, pod, container string, code int) {
	ginkgo.GinkgoHelper()
	Must(n.workloads.Tell(ctx, pod, container, history.Exit, code))
}
